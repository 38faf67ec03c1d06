"""The one rule that turns pixel values into bytes, for files and arrays, in training and in prediction."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from .strays import Range, Values, finite, whole_extent

Pixels = NDArray[np.uint8]
ValueType = Literal["8-bit", "integer", "float"]

UNIT: Range = (0, 1)
BYTES: Range = (0, 255)
WORDS: Range = (0, 65535)

_WELL_USED = 0.4  # of a full scale, which leaves over 100 levels
_DIM = 64  # whole numbers that stay below this are counts, not grey levels


def value_type(values: Values) -> ValueType:
    if values.dtype == np.uint8:
        return "8-bit"
    return "float" if values.dtype.kind == "f" else "integer"


@dataclass(frozen=True)
class Scaling:
    value_range: Range | None = None  # the values that become 0 and 255; None until it is given or found
    value_type: ValueType | None = None  # of the training images
    format_1: bool = False  # by the rules that runs and models of format 1 were made with

    def fitted(self, sample: Values, extent: Range | None) -> "Scaling":
        """To training images, of which `sample` has the type."""
        chosen = self.value_range or (_usual_range(sample, extent, self.format_1) if extent else BYTES)
        return replace(self, value_range=chosen, value_type=value_type(sample))

    def range_for(self, values: Values) -> Range:
        """The training's range. Images of another type, whose values don't fit it, use their type's full scale."""
        trained = self.value_range or BYTES
        if value_type(values) == self.value_type:
            return trained
        low, high = trained
        if values.dtype == np.uint8:
            fits = not self.format_1 and 1 < high <= _DIM and values.max() <= 2 * high
            return trained if fits else BYTES
        if values.dtype == np.uint16:
            was_full_scale = self.format_1 and trained in (UNIT, BYTES)
            return WORDS if was_full_scale or (high <= 255 and np.quantile(values, 0.99) > 2 * high - low) else trained
        if values.dtype.kind == "f":
            own_low, own_high = whole_extent([values]) or trained
            return UNIT if own_low >= 0 and own_high <= 1 and high > _DIM else trained
        return WORDS if self.format_1 and trained in (UNIT, BYTES) else trained


def _usual_range(sample: Values, extent: Range, format_1: bool) -> Range:
    low, high = extent
    if sample.dtype == np.uint8:
        return UNIT if high == 1 and not format_1 else BYTES
    if low >= 0:
        well_used = 0 if format_1 or low == high else _WELL_USED
        if high <= 1 and high - low >= well_used:
            return UNIT
        is_whole = sample.dtype.kind != "f" or (sample == sample.round()).all()
        if (high > _DIM or low == high) and high <= 255 and (is_whole or high - low >= 255 * well_used):
            return BYTES
        if sample.dtype == np.uint16 and high - low >= 65535 * _WELL_USED and not format_1:
            return WORDS
    return low, high if high > low else low + 1


def to_bytes(values: Values, value_range: Range) -> Pixels:
    """Values outside the range are clipped, and NaN is black."""
    if values.dtype == np.uint8 and value_range == BYTES:
        return np.ascontiguousarray(values)
    low, high = value_range
    needs_precision = high - low < 1e-4 * max(abs(low), abs(high)) or not 1e-30 < high - low < 1e30
    with np.errstate(over="ignore", invalid="ignore"):
        floats: Values = values.astype(np.float64 if needs_precision else np.float32)
        scaled = (floats - low) * (255 / (high - low))
    return np.ascontiguousarray(np.fmin(np.fmax(scaled.round(), 0), 255), np.uint8)


def is_flattened(image: Values, value_range: Range) -> bool:
    """Whether an image that shows something comes out blank."""
    values = finite(image)
    levels = np.bincount(to_bytes(values, value_range), minlength=256)
    if np.convolve(levels, np.ones(3)).max() < 0.98 * len(values):
        return False
    _, counts = np.unique(values, return_counts=True)
    return bool(np.sort(counts)[-8:].sum() < 0.75 * len(values))


def show_range(value_range: Range) -> str:
    return f"{value_range[0]:.6g} to {value_range[1]:.6g}"
