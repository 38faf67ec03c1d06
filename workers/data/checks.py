"""Refusing images that would reach the network blank, or on another scale than the training's."""

import numpy as np

from nsganet.genome import InputError

from .scaling import Pixels, show_range
from .sources.base import Decoded

_MOST_BLANK = 0.4  # of the images
_MOST_SCALE_RATIO = 8
_FEWEST_LEVELS = 4


def check_contrast(decoded: Decoded, name: str) -> None:
    if decoded.blank_share >= _MOST_BLANK:
        assert decoded.scaling.value_range is not None
        raise InputError(
            f"data: {decoded.blank_share:.0%} of the images in {name} would be nearly constant, with "
            f"{show_range(decoded.scaling.value_range)} as black to white. Put all images on one scale, or give the "
            "values that matter as --value-range LOW,HIGH"
        )


def check_scale(other: Decoded, name: str, training: Decoded) -> None:
    trained = training.extent or training.scaling.value_range
    if other.extent is None or trained is None:
        return
    (low, high), (other_low, other_high) = trained, other.extent
    spans = sorted([high - low, other_high - other_low])
    is_apart = max(other_low - high, low - other_high) > spans[1] / 2
    if spans[0] > 0 and (is_apart or spans[1] > _MOST_SCALE_RATIO * spans[0]):
        raise InputError(
            f"data: the training images have values from {show_range(trained)}, but those in {name} "
            f"from {show_range(other.extent)}: put every split on one scale"
        )


def check_levels(images: Pixels, name: str) -> None:
    for chunk in (images[:: len(images) // 16 + 1], images):  # a few images nearly always settle it
        low, high = np.min(chunk), np.max(chunk)
        if high - low >= _FEWEST_LEVELS - 1:
            return
    cure = "" if low == high else ". If that is right, give those values as --value-range LOW,HIGH"
    raise InputError(f"data: the images in {name} are nearly constant, with only the levels {low} to {high}{cure}")
