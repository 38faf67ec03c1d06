"""The lowest and highest of some pixel values, not counting strays such as a hot pixel or a no-data marker."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Range = tuple[float, float]
Values = NDArray[Any]

_MARKERS = (-99999, -32768, -32767, -9999, -999, 9999, 32767, 65535, 99999)
_CORE_MARGIN = 0.02  # of the distinct values, at each end
_RARE = 0.001  # of the pixels
_FAR = 8  # times the span of the rest


def finite(values: Values) -> Values:
    return values[np.isfinite(values)] if values.dtype.kind == "f" else values.ravel()


def sample_of(values: Values, count: int) -> Values:
    """At random, since a stride could fall on one channel or column."""
    if values.size > count:
        values = values.flat[np.random.default_rng(0).integers(values.size, size=count)]
    return finite(values)


def whole_extent(chunks: Sequence[Values]) -> Range | None:
    """None if there is no finite value."""
    ends = [(float(values.min()), float(values.max())) for values in map(finite, chunks) if values.size]
    return (min(low for low, _ in ends), max(high for _, high in ends)) if ends else None


def extent(chunks: Sequence[Values], sample: Values) -> Range | None:
    """`chunks` hold at least the extreme values, and `sample` shows how common each value is."""
    whole = whole_extent(chunks)
    sample = sample.astype(np.float64)
    distinct = np.unique(sample)
    if whole is None or len(distinct) < 2:
        return whole
    if whole[1] - whole[0] <= 255 and (distinct == distinct.round()).all():
        return whole  # every value keeps a level of its own

    margin = max(1, int(len(distinct) * _CORE_MARGIN)) if len(distinct) > 2 else 0
    core_low, core_high = distinct[margin], distinct[-1 - margin]
    span = max(core_high - core_low, np.diff(distinct).min())
    low, high = whole
    if high - core_high > span:
        tail = np.concatenate([np.unique(values[values > core_high]) for values in map(finite, chunks)])
        high = _end_of(tail.astype(np.float64), core_high, span, sample)
    if core_low - low > span:
        tail = np.concatenate([np.unique(values[values < core_low]) for values in map(finite, chunks)])
        low = -_end_of(-tail.astype(np.float64), -core_low, span, -sample)

    # A long thin tail has no gap, but would leave few levels for the rest.
    usual_low, usual_high = np.quantile(sample.clip(low, high), [_RARE, 1 - _RARE])
    if 0 < 2 * _FAR * (usual_high - usual_low) < high - low:
        return float(usual_low), float(usual_high)
    return float(low), float(high)


def _end_of(tail: Values, start: float, span: float, sample: Values) -> float:
    """The last value before the first wide gap that has only strays beyond it."""
    values = np.unique(np.append(tail, start))
    spans = span + values - start  # of everything up to each value
    for gap in np.flatnonzero(np.diff(values) > spans[:-1]):
        last, beyond = values[gap], values[gap + 1 :]
        is_rare = np.count_nonzero(sample > last) <= max(3, _RARE * len(sample))
        is_one_far_value = len(beyond) == 1 and beyond[0] - last > _FAR * spans[gap]
        if is_rare or is_one_far_value or np.isin(np.abs(beyond), np.abs(_MARKERS)).all():
            return float(last)
    return float(values[-1])
