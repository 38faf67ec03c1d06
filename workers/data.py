"""A source's images as a search uses them: split, subsampled, decoded, with their statistics."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil
from numpy.typing import NDArray

from nsganet.genome import InputError
from nsganet.genome.layers import Pair

from .images import Pixels, stack_images
from .sources import Part, known_name, open_source

Labels = NDArray[np.int64]

VALIDATION_SHARE = 0.2
PAPER_TRAIN_IMAGES = 40_000


class Split(NamedTuple):
    images: Pixels
    labels: Labels


@dataclass(frozen=True)
class Dataset:
    train: Split
    validation: Split
    class_names: tuple[str, ...]
    mean: tuple[float, ...]  # of each channel's bytes in the training split
    deviation: tuple[float, ...]
    mirrorable: bool | None

    def fingerprint(self) -> str:
        digest = hashlib.sha256(repr((self.class_names, self.train.images.shape)).encode())
        for array in (*self.train, *self.validation):
            digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()


def load_dataset(
    data: object,
    image_size: Pair | None = None,
    train_size: int | None = None,
    val_size: int | None = None,
    split_seed: int = 0,
    paper_split: bool = False,
) -> Dataset:
    """`paper_split` validates on CIFAR-10's last 10,000 training images. Other data may be sorted, so it is ignored."""
    source = open_source(data)
    rng = np.random.default_rng(split_seed)
    classes, labels = np.unique(source.train.labels, return_inverse=True)
    names = tuple(map(str, classes))
    if len(names) < 2:
        raise InputError(f"data: at least two classes are needed, but the only one is {names[0]!r}")
    train = np.arange(len(labels))
    if source.validation:
        validation_labels = _known_labels(source.validation, names)
        validation = np.arange(len(validation_labels))
    elif paper_split and isinstance(data, str | Path) and known_name(data) == "cifar10":
        validation_labels, (train, validation) = labels, np.split(train, [PAPER_TRAIN_IMAGES])
    else:
        validation_labels, (train, validation) = labels, _hold_out(labels, names, rng)
    if val_size is None and train_size is not None:
        val_size = max(train_size, 1000, len(names))  # or validation would take longer than training
    train = _subsample(train, labels, train_size, rng, "train-size")
    validation = _subsample(validation, validation_labels, val_size, rng, "val-size")

    size = image_size or source.train.size
    _check_memory(len(train) + len(validation), size)
    if source.validation:
        images = _joined(source.train.read(train, size), source.validation.read(validation, size))
    else:
        images = source.train.read(np.concatenate([train, validation]), size)
    train_images, validation_images = np.split(images, [len(train)])
    return Dataset(
        Split(train_images, labels[train]),
        Split(validation_images, validation_labels[validation]),
        names,
        *_statistics(train_images),
        source.mirrorable,
    )


def _known_labels(validation: Part, names: tuple[str, ...]) -> Labels:
    number = {name: index for index, name in enumerate(names)}
    try:
        return np.array([number[str(label)] for label in validation.labels])
    except KeyError as error:
        raise InputError(f"data: the validation class {error} has no training images") from error


def _joined(train: Pixels, validation: Pixels) -> Pixels:
    if train.shape[3] != validation.shape[3] and {train.shape[3], validation.shape[3]} != {1, 3}:
        raise InputError(f"data: training images have {train.shape[3]} channels, validation {validation.shape[3]}")
    return stack_images([train, validation])


def _class_ranks(labels: Labels, rng: np.random.Generator) -> tuple[Labels, Labels]:
    """For each image: its place in a shuffle of its class, and the size of that class."""
    order = np.lexsort((rng.random(len(labels)), labels))
    counts = np.bincount(labels)
    ranks = np.empty_like(labels)
    ranks[order] = np.arange(len(labels)) - (counts.cumsum() - counts)[labels[order]]
    return ranks, counts[labels]


def _hold_out(labels: Labels, names: tuple[str, ...], rng: np.random.Generator) -> tuple[Labels, Labels]:
    ranks, sizes = _class_ranks(labels, rng)
    if sizes.min() < 2:
        name = names[labels[sizes.argmin()]]
        raise InputError(f"data: the class {name!r} has one image, too few to split into training and validation")
    held_out = ranks < np.maximum(1, np.round(sizes * VALIDATION_SHARE))
    return np.flatnonzero(~held_out), np.flatnonzero(held_out)


def _subsample(indices: Labels, labels: Labels, count: int | None, rng: np.random.Generator, setting: str) -> Labels:
    """At most `count` of `indices`, with the classes in proportion and none left out."""
    if count is None or count >= len(indices):
        return indices
    ranks, sizes = _class_ranks(labels[indices], rng)
    if count < (classes := np.count_nonzero(ranks == 0)):
        raise InputError(f"{setting} is {count}, fewer than the {classes} classes")
    return np.sort(indices[np.argsort(ranks / sizes, kind="stable")[:count]])


def _check_memory(count: int, size: Pair) -> None:
    needed, limit = count * size[0] * size[1] * 3, psutil.virtual_memory().total // 4
    if needed > limit:
        raise InputError(
            f"data: {count:,} images of {size[0]}x{size[1]} pixels need {needed / 2**30:.1f} GiB, more than a quarter "
            "of this machine's memory: lower image-size or train-size"
        )


def _statistics(images: Pixels) -> tuple[tuple[float, ...], tuple[float, ...]]:
    pixels = images.reshape(-1, images.shape[3])
    counts = np.zeros((pixels.shape[1], 256))
    for chunk in np.array_split(pixels, len(pixels) // 2**18 + 1):
        counts += [np.bincount(channel, minlength=256) for channel in chunk.T]
    shares, values = counts / len(pixels), np.arange(256)
    mean = (shares * values).sum(axis=1)
    deviation = np.sqrt((shares * (values - mean[:, None]) ** 2).sum(axis=1))
    return tuple(mean.tolist()), tuple(np.maximum(deviation, 1).tolist())  # a constant channel must not divide by 0
