"""A source's images as a search uses them: split, subsampled, decoded, with their statistics."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nsganet.genome import InputError
from nsganet.genome.layers import Pair

from .images import stack_images
from .labels import Labels
from .loading import Loader, Selection, Split
from .notes import PassedOver, Reading
from .scaling import Pixels, ValueType
from .sources import known_name, open_source
from .splitting import at_most, count_leaked, first_copies, hold_out, without_leaks

__all__ = ["Dataset", "Labels", "Split", "load_dataset"]

PAPER_TRAIN_IMAGES = 40_000


@dataclass(frozen=True)
class Dataset:
    train: Split
    validation: Split
    class_names: tuple[str, ...]
    mean: tuple[float, ...]  # of each channel's bytes in the training split
    deviation: tuple[float, ...]
    mirrorable: bool | None
    value_range: tuple[float, float]  # the source's values that became 0 and 255
    validation_is_test: bool
    value_type: ValueType | None = None
    leaked: int = 0  # validation images that are copies of training images
    is_own_split: bool = False  # whether the source chose the validation images
    passed_over: tuple[PassedOver, ...] = ()
    remarks: tuple[str, ...] = ()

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
    final: bool = False,
    reading: Reading | None = None,
) -> Dataset:
    """`paper_split` validates on CIFAR-10's last 10,000 training images. Other data may be sorted, so it is ignored.

    With `final`, a test set takes the place of the validation split, whose images join the training.
    """
    reading = reading or Reading()
    loader = Loader(open_source(data, reading), reading, image_size)
    if not final:
        val_size = val_size or usual_val_size(train_size, len(loader.names))
    splitter = Splitter(loader, train_size, val_size, split_seed, paper_split and is_cifar10(data))
    return (splitter.with_test() if final else None) or splitter.with_validation()


def usual_val_size(train_size: int | None, classes: int) -> int | None:
    """So that validation doesn't take longer than training."""
    return train_size and max(train_size, 1000, classes)


def is_cifar10(data: object) -> bool:
    return isinstance(data, str | Path) and known_name(data) == "cifar10"


class Splitter:
    def __init__(self, loader: Loader, train_size: int | None, val_size: int | None, seed: int, is_papers: bool):
        self._loader, self._seed, self._is_papers = loader, seed, is_papers
        self._train_size, self._val_size = train_size, val_size
        self._train, self._validation = loader.training(), loader.validation()

    def with_test(self) -> Dataset | None:
        """None if there is no test set that can be used."""
        if (test := self._loader.test()) is None:
            return None
        train, test = self._subsampled(self._train, test, np.random.default_rng(self._seed))
        more = [self._validation] if self._validation and not self._train_size else []
        trained = self._loader.read([train, *more])
        scored = self._loader.read_test(test)
        return self._joined([*trained, scored], is_test=True) if scored else None

    def with_validation(self) -> Dataset:
        rng = np.random.default_rng(self._seed)
        if self._validation:
            return self._joined(self._loader.read(list(self._subsampled(self._train, self._validation, rng))))
        part, labels, indices = self._train
        held = indices >= PAPER_TRAIN_IMAGES if self._is_papers else hold_out(labels[indices], self._loader.names, rng)
        train, scored = (Selection(part, labels, indices[side]) for side in (~held, held))
        train, scored = self._subsampled(train, scored, rng)
        [both] = self._loader.read([Selection(part, labels, np.concatenate([train.indices, scored.indices]))])
        cut = len(train.indices)
        leaked = count_leaked(firsts := first_copies(both.images), np.arange(len(firsts)) >= cut)
        if leaked and not self._is_papers and not self._loader.reading.format_1:
            return self._mended(both, firsts, cut, rng)
        return self._dataset(both, cut, leaked, is_own_split=self._is_papers)

    def _subsampled(self, train: Selection, scored: Selection, rng: np.random.Generator) -> tuple[Selection, Selection]:
        return (
            train._replace(indices=at_most(train.indices, train.labels, self._train_size, rng, "train-size")),
            scored._replace(indices=at_most(scored.indices, scored.labels, self._val_size, rng, "val-size")),
        )

    def _mended(self, both: Split, firsts: Labels, cut: int, rng: np.random.Generator) -> Dataset:
        held = without_leaks(firsts, both.labels, np.arange(len(firsts)) >= cut, rng)
        for side in (~held, held):
            counts = np.bincount(both.labels[side], minlength=len(self._loader.names))
            if not counts.all():
                raise InputError(
                    f"data: the images of the class {self._loader.names[counts.argmin()]!r} are copies of one "
                    "picture or of another class's, so they can't be split into training and validation"
                )
        train = at_most(np.flatnonzero(~held), both.labels, self._train_size, rng, "train-size")
        scored = at_most(np.flatnonzero(held), both.labels, self._val_size, rng, "val-size")
        order = np.concatenate([train, scored])
        copies = np.count_nonzero(firsts != np.arange(len(firsts)))
        self._loader.remarks.append(f"{copies:,} extra copies of pictures, each kept on one side of the split")
        return self._dataset(Split(both.images[order], both.labels[order]), len(train), leaked=0, is_own_split=False)

    def _joined(self, splits: list[Split], is_test: bool = False) -> Dataset:
        """The last is scored."""
        both = Split(stack_images([each.images for each in splits]), np.concatenate([each.labels for each in splits]))
        cut = len(both.labels) - len(splits[-1].labels)
        leaked = count_leaked(first_copies(both.images), np.arange(len(both.labels)) >= cut)
        return self._dataset(both, cut, leaked, is_own_split=True, is_test=is_test)

    def _dataset(self, both: Split, cut: int, leaked: int, is_own_split: bool, is_test: bool = False) -> Dataset:
        loader, (images, labels) = self._loader, both
        assert loader.scaling.value_range is not None
        return Dataset(
            Split(images[:cut], labels[:cut]),
            Split(images[cut:], labels[cut:]),
            loader.names,
            *_statistics(images[:cut]),
            loader.source.mirrorable,
            loader.scaling.value_range,
            is_test,
            loader.scaling.value_type,
            leaked,
            is_own_split,
            tuple(loader.passed_over),
            tuple(loader.remarks),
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
