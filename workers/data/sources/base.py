"""What every source of images provides."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
from numpy.typing import NDArray

from nsganet.genome.layers import Pair
from nsganet.workers.data.images import Pixels


@dataclass(frozen=True)
class Part:
    """Labelled images, of which only those that a run uses are read."""

    labels: NDArray[Any]
    size: Pair  # used unless the settings give one
    read: Callable[[NDArray[np.int64], Pair], Pixels]
    value_range: tuple[float, float] = (0, 255)  # the source's values that became 0 and 255


@dataclass(frozen=True)
class Source:
    train: Part
    validation: Part | None = None
    mirrorable: bool | None = None  # whether a horizontal flip keeps an image's class; None when unknown
    open_test: Callable[[], Part | None] = lambda: None  # only final training calls it


def cache_folder() -> Path:
    return Path(os.environ.get("NSGANET_CACHE") or platformdirs.user_cache_path("nsganet"))
