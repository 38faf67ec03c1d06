"""What a user may choose about how data is read, and what they are told was left out."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from nsganet.genome import InputError

from .names import listed

Layout = Literal["auto", "classes", "splits"]

_MOST_UNREADABLE = 50


@dataclass(frozen=True)
class Reading:
    layout: Layout = "auto"
    file_column: str | None = None
    label_column: str | None = None
    value_range: tuple[float, float] | None = None
    largest_side: int | None = (
        None  # without it, files are shrunk to what the cell space works on, and arrays not at all
    )
    format_1: bool = False  # with the value ranges and splits that runs and models of format 1 were made with


class PassedOver(NamedTuple):
    path: str
    reason: str


def by_reason(passed_over: tuple[PassedOver, ...], most: int) -> list[str]:
    paths: dict[str, list[str]] = {}
    for path, reason in passed_over:
        paths.setdefault(reason, []).append(path)
    return [f"passed over ({reason}): {listed(named, most)}" for reason, named in paths.items()]


class UnreadableFiles(InputError):
    def __init__(self, files: list[PassedOver], most: int | None = _MOST_UNREADABLE) -> None:
        lines = [f"can't read {len(files):,} image{'s' * (len(files) > 1)}: mend or remove"]
        lines += [f"  {path}: {reason}" for path, reason in files[:most]]
        if most and len(files) > most:
            lines.append(f"  and {len(files) - most:,} more, which `nsganet inspect` lists")
        super().__init__("\n".join(lines))
        self.files = files
