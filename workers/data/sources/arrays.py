"""Images that are already in memory."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nsganet.genome import InputError
from nsganet.genome.layers import Pair
from nsganet.workers.data.images import resize_images, stack_images
from nsganet.workers.data.scaling import Scaling, is_flattened, to_bytes, value_type
from nsganet.workers.data.strays import Range, Values, extent, sample_of, whole_extent

from .base import CHECKED_IMAGES, Decoded, Indices, Part, check_memory, shrunk_to

_SAMPLED_VALUES = 2**18
_CHUNK_VALUES = 2**22  # converted at once


def part_from_arrays(images: Values, labels: NDArray[Any], name: str) -> Part:
    images = _channels_last(images, name)
    step = max(1, _CHUNK_VALUES // images[0].size)

    def read(indices: Indices, size: Pair, scaling: Scaling) -> Decoded:
        check_memory(len(indices), size, images.shape[3])
        chunks = [images[start : start + step] for start in range(0, len(images), step)]
        scaling, values = _fitted(scaling, chunks, name)
        # Arrays of another type than the training's are on another scale only if they are 8-bit.
        value_range = scaling.range_for(images) if values is None else scaling.value_range
        assert value_range is not None
        result = np.empty((len(indices), *size, images.shape[3]), np.uint8)
        for start in range(0, len(indices), step):
            chosen = images[indices[start : start + step]]
            result[start : start + step] = resize_images(to_bytes(chosen, value_range), size)
        checked = list(images[:: len(images) // CHECKED_IMAGES + 1]) if values else []
        blank = sum(is_flattened(image, value_range) for image in checked)
        return Decoded(result, scaling, values, blank / max(len(checked), 1))

    return Part(_class_labels(labels, len(images), name), partial(shrunk_to, images.shape[1:3]), read, name)


def part_from_list(images: list[Values], labels: NDArray[Any], name: str) -> Part:
    """The images may differ in size and type."""
    if len({(image.shape, image.dtype == np.uint8) for image in images}) <= 1:
        return part_from_arrays(np.array(images), labels, name)
    singles = [_channels_last(image[None], name) for image in images]

    def read(indices: Indices, size: Pair, scaling: Scaling) -> Decoded:
        check_memory(len(indices), size, singles[0].shape[3])
        scaling, values = _fitted(scaling, [each for each in singles if each.dtype != np.uint8] or singles, name)
        chosen = [singles[index] for index in indices]
        result = stack_images([resize_images(to_bytes(image, scaling.range_for(image)), size) for image in chosen])
        checked = chosen[:: len(chosen) // CHECKED_IMAGES + 1]
        blank = sum(is_flattened(image, scaling.range_for(image)) for image in checked if image.dtype != np.uint8)
        return Decoded(result, scaling, values, blank / len(checked))

    return Part(_class_labels(labels, len(singles), name), partial(shrunk_to, singles[0].shape[1:3]), read, name)


def _fitted(scaling: Scaling, chunks: Sequence[Values], name: str) -> tuple[Scaling, Range | None]:
    """The scaling, and the extent of the values unless they are 8-bit."""
    sample = np.concatenate([sample_of(chunk, _SAMPLED_VALUES // len(chunks) + 1) for chunk in chunks])
    is_8_bit = value_type(sample) == "8-bit"
    values = whole_extent(chunks) if is_8_bit or scaling.format_1 else extent(chunks, sample)
    if values is None:
        raise InputError(f"data: the images of {name} hold only NaN or infinite values")
    return scaling if scaling.value_type else scaling.fitted(sample, values), None if is_8_bit else values


def _channels_last(images: Values, name: str) -> Values:
    if images.ndim not in (3, 4) or images.size == 0:
        raise InputError(
            f"data: the images of {name} have the shape {images.shape}, not (N, H, W), (N, H, W, C) or (N, C, H, W)"
        )
    if images.dtype.kind not in "buif":
        raise InputError(f"data: the images of {name} must hold numbers, not {images.dtype}")
    if images.ndim == 3:
        return images[..., None]
    _, first, middle, last = images.shape
    # Two equal axes are a square image's sides. Otherwise the channels are the shorter of the outer axes.
    channels_first = first != middle and (middle == last or first < last)
    return images.transpose(0, 2, 3, 1) if channels_first else images


def _class_labels(labels: NDArray[Any], count: int, name: str) -> NDArray[Any]:
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    elif labels.ndim == 2 and np.isin(labels, (0, 1)).all():
        if (labels.sum(axis=1) != 1).any():
            raise InputError(f"data: some images of {name} have several labels or none, and each needs exactly one")
        labels = labels.argmax(axis=1)
    if labels.shape != (count,):
        raise InputError(f"data: {name} has {count} images and needs one label for each, not the shape {labels.shape}")
    is_fraction = labels.dtype.kind == "f" and not (np.isfinite(labels) & (labels == labels.round())).all()
    if is_fraction or labels.dtype.kind not in "buifSU":
        raise InputError(f"data: the labels of {name} must be whole numbers or names")
    if labels.dtype.kind == "f":
        return labels.astype(np.int64)
    return np.char.decode(labels, "utf-8", "replace") if labels.dtype.kind == "S" else labels
