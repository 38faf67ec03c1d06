"""Everything that a search and a final training would read from a source."""

from dataclasses import dataclass

import numpy as np

from nsganet.genome.layers import Pair

from .dataset import Dataset, Splitter, is_cifar10, usual_val_size
from .images import stack_images
from .loading import Loader, Split
from .notes import PassedOver, Reading, UnreadableFiles
from .sources import open_source
from .splitting import count_leaked, first_copies


@dataclass(frozen=True)
class Inspection:
    dataset: Dataset  # as a search has it
    test: Split | None
    duplicates: int  # extra copies, in all splits together
    leaked_into_test: int
    passed_over: tuple[PassedOver, ...]


def inspect_source(
    data: object,
    image_size: Pair | None,
    train_size: int | None,
    val_size: int | None,
    split_seed: int,
    paper_split: bool,
    reading: Reading,
) -> Inspection:
    loader = Loader(open_source(data, reading), reading, image_size)
    val_size = val_size or usual_val_size(train_size, len(loader.names))
    splitter = Splitter(loader, train_size, val_size, split_seed, paper_split and is_cifar10(data))
    chosen = loader.test()
    try:
        dataset = splitter.with_validation()
    except UnreadableFiles as error:
        in_test = chosen.part.read(chosen.indices, loader.size, loader.scaling).unreadable if chosen else {}
        raise UnreadableFiles([*error.files, *in_test.values()], most=None) from error
    test = loader.read_test(chosen) if chosen else None
    splits = [dataset.train, dataset.validation, *([test] if test else [])]
    firsts = first_copies(stack_images([split.images for split in splits]))
    places = np.arange(len(firsts))
    leaked = count_leaked(firsts, places >= len(dataset.train.labels) + len(dataset.validation.labels))
    return Inspection(dataset, test, int((firsts != places).sum()), leaked, tuple(loader.passed_over))
