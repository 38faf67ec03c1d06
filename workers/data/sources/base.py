"""What every source of images provides."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
from numpy.typing import NDArray

from nsganet.genome import InputError
from nsganet.genome.layers import Pair
from nsganet.workers.data.notes import PassedOver
from nsganet.workers.data.scaling import Pixels, Scaling
from nsganet.workers.data.strays import Range
from nsganet.workers.host import memory_limit

Indices = NDArray[np.int64]

CHECKED_IMAGES = 64  # how many of a part's images are checked for coming out blank


@dataclass(frozen=True)
class Decoded:
    images: Pixels  # black where a file was unreadable
    scaling: Scaling
    extent: Range | None = None  # of the source's values, unless they are 8-bit or on a full scale of their own
    blank_share: float = 0  # of the images, which show something but came out blank
    unreadable: dict[int, PassedOver] = field(default_factory=dict)  # by place in `images`


@dataclass(frozen=True)
class Part:
    """Labelled images, of which only those that a run uses are read."""

    labels: NDArray[Any]
    size: Callable[[int | None], Pair]  # within a largest side; used unless the settings give one
    read: Callable[[Indices, Pair, Scaling], Decoded]  # fits a scaling that has no value type yet
    name: str


@dataclass(frozen=True)
class Source:
    train: Part
    validation: Part | None = None
    mirrorable: bool | None = None  # whether a horizontal flip keeps an image's class; None when unknown
    open_test: Callable[[], Part | PassedOver | None] = lambda: None  # a search never calls it
    passed_over: tuple[PassedOver, ...] = ()


def cache_folder() -> Path:
    return Path(os.environ.get("NSGANET_CACHE") or platformdirs.user_cache_path("nsganet"))


def shrunk_to(size: tuple[int, ...], largest_side: int | None) -> Pair:
    share = min(1, (largest_side or max(size)) / max(size))
    return max(1, round(size[0] * share)), max(1, round(size[1] * share))


def check_memory(count: int, size: Pair, channels: int = 3) -> None:
    needed = count * size[0] * size[1] * max(channels, 3)
    if needed > memory_limit() // 4:
        raise InputError(
            f"data: {count:,} images of {size[0]}x{size[1]} pixels need {needed / 2**30:.1f} GiB, more than a quarter "
            "of this machine's memory: lower image-size or train-size"
        )
