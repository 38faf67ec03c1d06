"""Images that arrive as arrays: .npz files and torch Datasets."""

import zipfile
import zlib
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from numpy.typing import NDArray
from PIL import Image

from nsganet.genome import InputError
from nsganet.genome.layers import Pair
from nsganet.workers.data.images import Pixels, resize_images, stack_images, to_grey_or_rgb

from .base import Part, Source

# Keys of images and labels, in Keras's style and MedMNIST's.
_TRAIN_KEYS = (("x_train", "y_train"), ("train_images", "train_labels"), ("images", "labels"), ("x", "y"))
_VALIDATION_KEYS = (("x_val", "y_val"), ("x_valid", "y_valid"), ("val_images", "val_labels"))
_TEST_KEYS = (("x_test", "y_test"), ("test_images", "test_labels"))


def open_npz(path: Path) -> Source:
    if not zipfile.is_zipfile(path):
        raise InputError(f"data: {path} is neither a folder nor a whole .npz file")
    train = _npz_part(path, _TRAIN_KEYS)
    if train is None:
        expected = ", or ".join(" and ".join(pair) for pair in _TRAIN_KEYS)
        with np.load(path, allow_pickle=False) as archive:
            raise InputError(f"data: {path} needs the arrays {expected}, but has {', '.join(archive.files) or 'none'}")
    scaled_alike = partial(_npz_part, path, value_range=train.value_range)
    return Source(train, scaled_alike(_VALIDATION_KEYS), open_test=lambda: scaled_alike(_TEST_KEYS))


def _npz_part(
    path: Path, names: tuple[tuple[str, str], ...], value_range: tuple[float, float] | None = None
) -> Part | None:
    with np.load(path, allow_pickle=False) as archive:
        keys = {key.lower(): key for key in archive.files}

        def array(key: str) -> NDArray[Any]:
            try:
                if archive.zip.getinfo(f"{keys[key]}.npy").file_size > psutil.virtual_memory().total // 2:
                    raise ValueError("it is larger than half of this machine's memory, so save a part of it")
                return np.asarray(archive[keys[key]])
            except (ValueError, KeyError, OSError, zipfile.BadZipFile, zlib.error) as error:
                raise InputError(f"data: can't read {keys[key]} in {path}: {error}") from error

        found = ((array(x), array(y)) for x, y in names if x in keys and y in keys)
        return next((part_from_arrays(images, labels, str(path), value_range) for images, labels in found), None)


def open_torch_dataset(dataset: Any) -> Source:
    try:
        items = (dataset[i] for i in range(len(dataset))) if hasattr(dataset, "__len__") else iter(dataset)
        pairs = [
            (np.asarray(to_grey_or_rgb(image) if isinstance(image, Image.Image) else image), np.asarray(label))
            for image, label, *_ in items
        ]
        images, labels = [image for image, _ in pairs], np.array([label for _, label in pairs])
    except (TypeError, ValueError) as error:
        raise InputError(f"data: expected a name, a path or a Dataset of (image, label) pairs: {error}") from error
    if len({image.shape for image in images}) <= 1:
        return Source(part_from_arrays(np.array(images), labels, "the Dataset"))
    value_range = _value_range(np.array([(image.min(), image.max()) for image in images]), "the Dataset")
    singles = [_to_bytes(_channels_last(image[None], "the Dataset"), value_range) for image in images]

    def read(indices: NDArray[np.int64], size: Pair) -> Pixels:
        return stack_images([resize_images(singles[index], size) for index in indices])

    return Source(Part(_class_labels(labels, len(singles), "the Dataset"), singles[0].shape[1:3], read, value_range))


def part_from_arrays(
    images: NDArray[Any], labels: NDArray[Any], name: str, value_range: tuple[float, float] | None = None
) -> Part:
    images = _channels_last(images, name)
    own_range = _value_range(images, name)
    value_range = value_range or own_range

    def read(indices: NDArray[np.int64], size: Pair) -> Pixels:
        return resize_images(_to_bytes(images[indices], value_range), size)

    return Part(_class_labels(labels, len(images), name), images.shape[1:3], read, value_range)


def _channels_last(images: NDArray[Any], name: str) -> NDArray[Any]:
    if images.ndim not in (3, 4) or images.size == 0:
        raise InputError(
            f"data: the images of {name} have the shape {images.shape}, not (N, H, W), (N, H, W, C) or (N, C, H, W)"
        )
    if images.ndim == 3:
        return images[..., None]
    _, first, middle, last = images.shape
    # Two equal axes are a square image's sides. Otherwise the channels are the shorter of the outer axes.
    channels_first = first != middle and (middle == last or first < last)
    return images.transpose(0, 2, 3, 1) if channels_first else images


def _value_range(images: NDArray[Any], name: str) -> tuple[float, float]:
    """The values that become 0 and 255."""
    if images.dtype.kind not in "buif" or images.size == 0:
        raise InputError(f"data: the images of {name} must hold numbers, not {images.dtype} of shape {images.shape}")
    if images.dtype == np.uint8:
        return 0, 255
    low, high = float(images.min()), float(images.max())
    if not np.isfinite([low, high]).all():
        raise InputError(f"data: the images of {name} hold NaN or infinite values")
    if low >= 0 and high <= 1:
        return 0, 1
    if low >= 0 and high <= 255 and (high > 64 or low == high):
        return 0, 255
    return low, max(high, low + 1e-12)


def _to_bytes(images: NDArray[Any], value_range: tuple[float, float]) -> Pixels:
    if images.dtype == np.uint8 and value_range == (0, 255):
        return np.ascontiguousarray(images)
    low, high = value_range
    scaled = (images.astype(np.float32) - low) * (255 / (high - low))
    return np.ascontiguousarray(scaled.round().clip(0, 255), np.uint8)


def _class_labels(labels: NDArray[Any], count: int, name: str) -> NDArray[Any]:
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    elif labels.ndim == 2 and np.isin(labels, (0, 1)).all() and (labels.sum(axis=1) == 1).all():
        labels = labels.argmax(axis=1)
    if labels.shape != (count,):
        raise InputError(f"data: {name} has {count} images and needs one label for each, not the shape {labels.shape}")
    if labels.dtype.kind == "f":
        if not (np.isfinite(labels) & (labels == labels.round())).all():
            raise InputError(f"data: the labels of {name} must be whole numbers or names")
        return labels.astype(np.int64)
    return np.char.decode(labels, "utf-8", "replace") if labels.dtype.kind == "S" else labels
