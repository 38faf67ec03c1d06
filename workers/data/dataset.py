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
    value_range: tuple[float, float]
    validation_is_test: bool

    def fingerprint(self) -> str:
        digest = hashlib.sha256(repr((self.class_names, self.train.images.shape)).encode())
        for array in (*self.train, *self.validation):
            digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()


class _Selection(NamedTuple):
    """Some of a part's images. `labels` covers the whole part."""

    part: Part
    labels: Labels
    indices: Labels

    def at_most(self, count: int | None, rng: np.random.Generator, setting: str) -> "_Selection":
        """With the classes in proportion and none left out."""
        if count is None or count >= len(self.indices):
            return self
        ranks, sizes = _class_ranks(self.labels[self.indices], rng)
        if count < (classes := np.count_nonzero(ranks == 0)):
            raise InputError(f"{setting} is {count}, fewer than the {classes} classes")
        return self._replace(indices=np.sort(self.indices[np.argsort(ranks / sizes, kind="stable")[:count]]))


def load_dataset(
    data: object,
    image_size: Pair | None = None,
    train_size: int | None = None,
    val_size: int | None = None,
    split_seed: int = 0,
    paper_split: bool = False,
    final: bool = False,
) -> Dataset:
    """`paper_split` validates on CIFAR-10's last 10,000 training images. Other data may be sorted, so it is ignored.

    With `final`, a test set takes the place of the validation split, whose images join the training.
    """
    source = open_source(data)
    rng = np.random.default_rng(split_seed)
    classes, labels = np.unique(source.train.labels, return_inverse=True)
    names = tuple(map(str, classes))
    if len(names) < 2:
        raise InputError(f"data: at least two classes are needed, but the only one is {names[0]!r}")
    train = _Selection(source.train, labels, np.arange(len(labels)))
    test = source.open_test() if final else None
    more_training = []
    if test:
        scored = _whole(test, names, "test")
        more_training = [_whole(source.validation, names, "validation")] if source.validation and not train_size else []
    elif source.validation:
        scored = _whole(source.validation, names, "validation")
    else:
        is_papers = paper_split and isinstance(data, str | Path) and known_name(data) == "cifar10"
        held_out = train.indices >= PAPER_TRAIN_IMAGES if is_papers else _hold_out(labels, names, rng)
        train, scored = (train._replace(indices=train.indices[chosen]) for chosen in (~held_out, held_out))
    if val_size is None and train_size is not None and not final:
        val_size = max(train_size, 1000, len(names))  # or validation would take longer than training
    selections = [
        train.at_most(train_size, rng, "train-size"),
        *more_training,
        scored.at_most(val_size, rng, "val-size"),
    ]

    size = image_size or source.train.size
    count = sum(len(selection.indices) for selection in selections)
    _check_memory(count, size)
    images = stack_images([selection.part.read(selection.indices, size) for selection in selections])
    labels = np.concatenate([selection.labels[selection.indices] for selection in selections])
    cut = count - len(selections[-1].indices)
    splits = Split(images[:cut], labels[:cut]), Split(images[cut:], labels[cut:])
    return Dataset(*splits, names, *_statistics(images[:cut]), source.mirrorable, source.train.value_range, bool(test))


def _whole(part: Part, names: tuple[str, ...], role: str) -> _Selection:
    number = {name: index for index, name in enumerate(names)}
    try:
        return _Selection(part, np.array([number[str(label)] for label in part.labels]), np.arange(len(part.labels)))
    except KeyError as error:
        raise InputError(f"data: the {role} class {error} has no training images") from error


def _class_ranks(labels: Labels, rng: np.random.Generator) -> tuple[Labels, Labels]:
    """For each image: its place in a shuffle of its class, and the size of that class."""
    order = np.lexsort((rng.random(len(labels)), labels))
    counts = np.bincount(labels)
    ranks = np.empty_like(labels)
    ranks[order] = np.arange(len(labels)) - (counts.cumsum() - counts)[labels[order]]
    return ranks, counts[labels]


def _hold_out(labels: Labels, names: tuple[str, ...], rng: np.random.Generator) -> NDArray[np.bool_]:
    ranks, sizes = _class_ranks(labels, rng)
    if sizes.min() < 2:
        name = names[labels[sizes.argmin()]]
        raise InputError(f"data: the class {name!r} has one image, too few to split into training and validation")
    return np.asarray(ranks < np.maximum(1, np.round(sizes * VALIDATION_SHARE)))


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
