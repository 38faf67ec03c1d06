"""Reading the chosen images of a source's splits, all on the training's scale."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from nsganet.genome import InputError
from nsganet.genome.layers import Pair

from .checks import check_contrast, check_levels, check_scale
from .images import go_together
from .labels import NO_CLASS, Labels, class_names, numbered, other_spellings
from .names import listed
from .notes import PassedOver, Reading, UnreadableFiles
from .scaling import Pixels, Scaling
from .sources import Part, Source
from .sources.base import Decoded, check_memory

_USUAL_BYTES = 2 << 30


class Split(NamedTuple):
    images: Pixels
    labels: Labels


class Selection(NamedTuple):
    """Some of a part's images. `labels` covers the whole part."""

    part: Part
    labels: Labels
    indices: Labels


@dataclass
class Loader:
    """Collects what it passes over."""

    source: Source
    reading: Reading
    image_size: Pair | None
    passed_over: list[PassedOver] = field(init=False)
    remarks: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.passed_over = list(self.source.passed_over)
        self.names = class_names(self.source.train)
        self.size = self.image_size or self.source.train.size(self._largest_side())
        self.scaling = Scaling(self.reading.value_range, format_1=self.reading.format_1)

    def training(self) -> Selection:
        self.remarks += other_spellings(self.source.train, self.names)
        return self._labelled(self.source.train, numbered(self.source.train, self.names).labels)

    def validation(self) -> Selection | None:
        if (part := self.source.validation) is None:
            return None
        labels, unknown = numbered(part, self.names)
        if unknown:
            raise InputError(f"data: the validation class {unknown[0]!r} has no training images")
        if missing := [name for name, count in zip(self.names, self._counts(labels), strict=True) if not count]:
            self.remarks.append(f"{part.name} has no labelled images of {listed(missing)}")
        selection = self._labelled(part, labels)
        return selection if len(selection.indices) else None

    def test(self) -> Selection | None:
        """A search never looks at it, so nothing in it may stop the final training."""
        part = self.source.open_test()
        if not isinstance(part, Part):
            self.passed_over += [part] if part else []
            return None
        labels, unknown = numbered(part, self.names)
        self.passed_over += [PassedOver(f"{name} in {part.name}", "not a training class") for name in unknown]
        selection = self._labelled(part, labels)
        return selection if len(selection.indices) else None

    def read(self, selections: list[Selection]) -> list[Split]:
        """The first is the training part, which sets the scale."""
        check_memory(sum(len(selection.indices) for selection in selections), self.size)
        decoded = []
        for part, _, indices in selections:
            decoded.append(part.read(indices, self.size, self.scaling))
            self.scaling = decoded[0].scaling
        if unreadable := [file for each in decoded for file in each.unreadable.values()]:
            raise UnreadableFiles(unreadable)
        self._training = decoded[0]
        for selection, each in zip(selections, decoded, strict=True):
            self._check(each, selection.part.name)
        if not self.reading.format_1:
            check_levels(decoded[0].images, selections[0].part.name)
        pairs = zip(selections, decoded, strict=True)
        return [Split(each.images, selection.labels[selection.indices]) for selection, each in pairs]

    def read_test(self, test: Selection) -> Split | None:
        """After `read`. Without what can't be used."""
        decoded = test.part.read(test.indices, self.size, self.scaling)
        self.passed_over += [PassedOver(path, f"a test image: {why}") for path, why in decoded.unreadable.values()]
        if len(decoded.unreadable) == len(test.indices):
            return None
        try:
            self._check(decoded, test.part.name)
        except InputError as error:
            self.passed_over.append(PassedOver(test.part.name, str(error).removeprefix("data: ")))
            return None
        unreadable = list(decoded.unreadable)
        return Split(np.delete(decoded.images, unreadable, axis=0), np.delete(test.labels[test.indices], unreadable))

    def _check(self, decoded: Decoded, name: str) -> None:
        channels, expected = decoded.images.shape[3], self._training.images.shape[3]
        if not go_together(channels, expected):
            raise InputError(f"data: the images in {name} have {channels} channels, and those of training {expected}")
        check_scale(decoded, name, self._training)
        if self.reading.value_range is None:
            check_contrast(decoded, name)

    def _largest_side(self) -> int | None:
        """Smaller where there are very many images. It doesn't depend on the machine, since a run may move."""
        if self.reading.largest_side is None:
            return None
        fitting = math.isqrt(_USUAL_BYTES // (3 * len(self.source.train.labels)))
        return min(self.reading.largest_side, max(fitting // 8 * 8, 32))

    def _counts(self, labels: Labels) -> Labels:
        return np.bincount(labels[labels != NO_CLASS], minlength=len(self.names))

    def _labelled(self, part: Part, labels: Labels) -> Selection:
        indices = np.flatnonzero(labels != NO_CLASS)
        if left_out := len(labels) - len(indices):
            self.passed_over.append(PassedOver(f"{left_out:,} images of {part.name}", "no class"))
        return Selection(part, labels, indices)
