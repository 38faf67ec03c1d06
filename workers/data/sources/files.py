"""Image files, decoded on all cores."""

import contextlib
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from nsganet.genome.layers import Pair
from nsganet.genome.plan import LARGEST_CELL_SIDE
from nsganet.workers.data.decoding import UnreadableImage, decode
from nsganet.workers.data.images import file_bytes, go_together
from nsganet.workers.data.notes import PassedOver
from nsganet.workers.data.scaling import BYTES, UNIT, WORDS, Pixels, Scaling, is_flattened, value_type
from nsganet.workers.data.strays import Range, Values, extent, finite, sample_of

from .base import CHECKED_IMAGES, Decoded, check_memory, shrunk_to

_Answer = TypeVar("_Answer")

_SIZE_SAMPLE = 32
_BYTES_PER_PROCESS = 1 << 20  # less than this decodes faster than a process starts
_SAMPLED_VALUES = 192  # of each wide image
_EXTREME_VALUES = 8


class _WideImage(NamedTuple):
    """What the value range needs to know of an image with more than 8 bits."""

    sample: Values
    extremes: Values
    channels: int


def usual_size(paths: list[str], largest_side: int | None) -> Pair:
    """The commonest size in a sample, shrunk to `largest_side`, or else to what the cell space works on."""
    side = largest_side or LARGEST_CELL_SIDE
    sizes: Counter[tuple[int, ...]] = Counter()
    for path in paths[:: -(-len(paths) // _SIZE_SAMPLE)]:
        with contextlib.suppress(UnreadableImage):  # it is named with the others, if it is chosen
            sizes[decode(path, (side, side)).shape[:2]] += 1
    return shrunk_to(sizes.most_common(1)[0][0] if sizes else (1, 1), side)


def read_files(paths: list[str], size: Pair, scaling: Scaling, total_bytes: int) -> Decoded:
    """8-bit files are decoded once. Wider ones are decoded twice, so that their own values are never all in memory."""
    found = list(_in_parallel(partial(_first_look, size=size), paths, total_bytes))
    wide = {index: image for index, image in enumerate(found) if isinstance(image, _WideImage)}
    scaling, values = _fitted(scaling, list(wide.values()), [each for each in found if isinstance(each, np.ndarray)])
    channels = _common_channels(paths, found)
    check_memory(len(paths), size, channels)

    bytes_are_scaled = scaling.value_range != BYTES and (scaling.value_type == "8-bit" or not wide)
    again = list(range(len(paths))) if bytes_are_scaled else list(wide)
    second_look = partial(_scaled, size=size, scaling=scaling)
    for index, image in zip(again, _in_parallel(second_look, [paths[i] for i in again], total_bytes), strict=True):
        found[index] = found[index] if isinstance(found[index], PassedOver) else image

    images = np.zeros((len(paths), *size, channels), np.uint8)
    unreadable = {}
    for index, each in enumerate(found):
        if isinstance(each, PassedOver):
            unreadable[index] = each
        else:
            images[index] = each
    checked = [paths[index] for index in range(0, len(paths), len(paths) // CHECKED_IMAGES + 1) if index in wide]
    blank = sum(is_flattened(own := decode(path), scaling.range_for(own)) for path in checked if not unreadable)
    return Decoded(images, scaling, values, blank / min(len(paths), CHECKED_IMAGES), unreadable)


def _first_look(path: str, size: Pair) -> Pixels | _WideImage | PassedOver:
    try:
        values = decode(path, size)
    except UnreadableImage as error:
        return PassedOver(path, error.reason)
    if values.dtype == np.uint8:
        return file_bytes(values, BYTES, size)
    distinct = np.unique(finite(values))
    extremes = np.concatenate([distinct[:_EXTREME_VALUES], distinct[-_EXTREME_VALUES:]])
    return _WideImage(sample_of(values, _SAMPLED_VALUES), extremes, values.shape[2])


def _scaled(path: str, size: Pair, scaling: Scaling) -> Pixels | PassedOver:
    try:
        values = decode(path, size)
    except UnreadableImage as error:
        return PassedOver(path, error.reason)
    return file_bytes(values, scaling.range_for(values), size)


def _fitted(scaling: Scaling, wide: list[_WideImage], pictures: list[Pixels]) -> tuple[Scaling, Range | None]:
    """The scaling, and the extent of the wide values that it applies to."""
    is_training = scaling.value_type is None
    if not wide:
        if is_training:
            is_binary = all(picture.max() <= 1 for picture in pictures) and any(map(np.any, pictures))
            scaling = scaling.fitted(np.zeros(1, np.uint8), UNIT if is_binary else BYTES)
        return scaling, None
    kind = scaling.value_type or Counter(value_type(image.sample) for image in wide).most_common(1)[0][0]
    alike = [image for image in wide if value_type(image.sample) == kind]
    if not alike:
        return scaling, None
    sample = np.concatenate([image.sample for image in alike])
    values = extent([sample, np.concatenate([image.extremes for image in alike])], sample)
    if is_training and scaling.format_1:
        scaling = replace(scaling, value_range=UNIT if kind == "float" else WORDS)
    return scaling.fitted(sample, values) if is_training else scaling, values


def _common_channels(paths: list[str], found: list[Pixels | _WideImage | PassedOver]) -> int:
    """Marks the images that have another number of channels as unreadable."""
    counts = {
        index: image.channels if isinstance(image, _WideImage) else image.shape[2]
        for index, image in enumerate(found)
        if not isinstance(image, PassedOver)
    }
    kinds = Counter(counts.values())
    if len(kinds) < 2:
        return next(iter(kinds), 1)
    usual = kinds.most_common(1)[0][0]
    for index, count in counts.items():
        if not go_together(count, usual):
            found[index] = PassedOver(paths[index], f"it has {count} bands or pages, where most images have {usual}")
    return max(count for count in kinds if go_together(count, usual))


def _in_parallel(function: Callable[[str], _Answer], paths: list[str], total_bytes: int) -> Iterator[_Answer]:
    from joblib.externals import loky  # unlike multiprocessing, it doesn't run the user's script again

    processes = min(loky.cpu_count(), total_bytes // _BYTES_PER_PROCESS, len(paths))
    if processes < 2:
        yield from map(function, paths)
        return
    executor = loky.ProcessPoolExecutor(processes, timeout=5)  # the timeout ends them if we are killed
    try:
        yield from executor.map(function, paths, chunksize=min(500, -(-len(paths) // (4 * processes))))
    finally:
        executor.shutdown(kill_workers=True)
