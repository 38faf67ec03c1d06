"""Sizes, counts and durations, as people type and read them."""

import re
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

_COUNT_UNITS = {"": 1, "k": 1e3, "m": 1e6, "g": 1e9, "b": 1e9}
_TIME_UNITS = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
_LATENCY_UNITS = {"us": 1e-3, "ms": 1, "s": 1e3}
_NUMBER_AND_UNIT = r"(\d*\.?\d+(?:e\+?\d{1,2})?)\s*([a-z]*)\s*"


def listed_names(value: Any) -> list[str]:
    """From a list, or from text with commas or spaces."""
    listed = " ".join(map(str, value)) if isinstance(value, list | tuple | set) else str(value)
    return re.findall(r"[^\s,\[\]'\"]+", listed.lower())


def _count(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    match = re.fullmatch(_NUMBER_AND_UNIT, re.sub(r"_|,(?=\d{3}\b)", "", value.strip().lower()))
    if not match or match[2] not in _COUNT_UNITS:
        raise ValueError("should be a count such as 50000000, 5e7 or 50M")
    return round(float(match[1]) * _COUNT_UNITS[match[2]])


def _bytes(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if match := re.fullmatch(r"(\d*\.?\d+)\s*([kmg])ib?", value.strip().lower()):
        return round(float(match[1]) * 1024 ** " kmg".index(match[2]))
    try:
        return _count(re.sub(r"\s*(b|bytes)$", "", value.strip().lower()))
    except ValueError:
        raise ValueError("should be a size such as 100k, 2MB or 256KiB") from None


def _milliseconds(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    match = re.fullmatch(_NUMBER_AND_UNIT, re.sub("[\u00b5\u03bc]", "u", value.strip().lower()))
    if not match or match[2] not in _LATENCY_UNITS:
        raise ValueError("should be a time with its unit, such as 0.2ms or 200us")
    return float(match[1]) * _LATENCY_UNITS[match[2]]


def _seconds(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    text = value.strip().lower()
    parts = re.findall(_NUMBER_AND_UNIT, text)
    units = [unit for _, unit in parts]
    if not parts or re.sub(_NUMBER_AND_UNIT, "", text) or set(units) - set(_TIME_UNITS) or "" in units[1:]:
        raise ValueError("should be a time such as 90 (seconds), 45m or 1h30m")
    return sum(float(number) * _TIME_UNITS[unit] for number, unit in parts)


def _sides(value: Any) -> Any:
    if isinstance(value, str):
        if not (match := re.fullmatch(r"\s*(\d+)\s*(?:[x,]\s*(\d+)\s*)?", value.lower())):
            raise ValueError("should be a side such as 32, or HEIGHTxWIDTH such as 28x36")
        return match[1], match[2] or match[1]
    return value if isinstance(value, list | tuple) else (value, value)


lower_case = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
_Side = Annotated[int, Field(ge=1, le=4096)]
Count = Annotated[int, Field(ge=1), BeforeValidator(_count)]
Bytes = Annotated[int, Field(ge=1), BeforeValidator(_bytes)]
Milliseconds = Annotated[float, Field(gt=0), BeforeValidator(_milliseconds)]
Seconds = Annotated[float, Field(gt=0), BeforeValidator(_seconds)]
ImageSize = Annotated[tuple[_Side, _Side], BeforeValidator(_sides)]


def show_count(count: float) -> str:
    for unit, size in (("G", 1e9), ("M", 1e6), ("k", 1e3)):
        if count >= size:
            return f"{count / size:.2f}{unit}"
    return f"{count:.0f}"


def show_duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes < 60:
        return f"{minutes}m{rest:02}s" if minutes else f"{rest}s"
    return f"{minutes // 60}h{minutes % 60:02}m"
