"""A folder of class folders, decoded on all cores and cached."""

import contextlib
import hashlib
import os
import unicodedata
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from nsganet.genome import InputError
from nsganet.genome.layers import Pair
from nsganet.genome.plan import LARGEST_CELL_SIDE
from nsganet.workers.data.images import Pixels, open_image, read_images, stack_images

from .base import Part, Source, cache_folder

_SUFFIXES = (".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".avif", ".ppm", ".pgm")
_UNREADABLE_SUFFIXES = (".heic", ".heif")  # taken too, so that they are refused by name and not silently left out
_SYSTEM_FOLDERS = ("__MACOSX", "__pycache__", "@eaDir", "$RECYCLE.BIN")
_SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_SIZE_SAMPLE = 32
_BYTES_PER_PROCESS = 1 << 20  # less than this decodes faster than a process starts
_CACHE_FORMAT = 1


def open_folder(root: Path) -> Source:
    splits = {_SPLITS.get(folder.name.lower()): folder for folder in _subfolders(root)}
    # Vehicles have a class called "train": a split holds folders, a class holds images.
    if "train" not in splits or not _subfolders(splits["train"]):
        return Source(_part(root))

    def optional(split: str) -> Part | None:
        return _part(splits[split]) if split in splits else None

    # A test folder of loose files, as competitions have, holds no labels to score by.
    has_labelled_test = "test" in splits and bool(_subfolders(splits["test"]))
    return Source(
        _part(splits["train"]),
        optional("validation"),
        open_test=lambda: optional("test") if has_labelled_test else None,
    )


def _entries(folder: str | Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as found:
            visible = [entry for entry in found if not entry.name.startswith(".") and entry.name not in _SYSTEM_FOLDERS]
    except OSError as error:
        raise InputError(f"data: can't read {folder}: {error.strerror}") from error
    return sorted(visible, key=lambda entry: entry.name)


def _subfolders(folder: Path) -> list[Path]:
    return [Path(entry.path) for entry in _entries(folder) if entry.is_dir()]


def image_files(folder: str | Path) -> Iterator[str]:
    for entry in _entries(folder):
        if entry.is_dir():
            yield from image_files(entry.path)
        elif entry.name.lower().endswith(_SUFFIXES + _UNREADABLE_SUFFIXES):
            yield entry.path


def _part(folder: Path) -> Part:
    paths: list[str] = []
    labels: list[str] = []
    for class_folder in _subfolders(folder):
        files = list(image_files(class_folder))
        if not files:
            raise InputError(f"data: the class folder {class_folder} has no images")
        paths += files
        labels += [unicodedata.normalize("NFC", class_folder.name)] * len(files)
    if not paths:
        raise InputError(f"data: {folder} needs one folder of images for each class")

    def read(indices: NDArray[np.int64], size: Pair) -> Pixels:
        return _read_cached([paths[index] for index in indices], size)

    return Part(np.array(labels), _usual_size(paths), read)


def _usual_size(paths: list[str]) -> Pair:
    """The commonest size in a sample, shrunk to what the cells work on."""
    sample = paths[:: -(-len(paths) // _SIZE_SAMPLE)]
    drafts = (open_image(path, (LARGEST_CELL_SIDE,) * 2).size for path in sample)
    (width, height), _ = Counter(drafts).most_common(1)[0]
    shrink = min(1, LARGEST_CELL_SIDE / max(width, height))
    return max(1, round(height * shrink)), max(1, round(width * shrink))


def _read_cached(paths: list[str], size: Pair) -> Pixels:
    try:
        stamps = [(path, (status := os.stat(path)).st_size, status.st_ctime_ns, status.st_mtime_ns) for path in paths]  # noqa: PTH116
    except OSError as error:
        raise InputError(f"can't read the image {error.filename}: {error.strerror}") from error
    key = hashlib.sha256(repr((_CACHE_FORMAT, size, stamps)).encode()).hexdigest()
    cached = cache_folder() / "decoded" / f"{key}.npy"
    with contextlib.suppress(OSError, ValueError, EOFError):
        return np.asarray(np.load(cached, allow_pickle=False))
    images = _read_in_parallel(paths, size, sum(stamp[1] for stamp in stamps))
    unfinished = cached.with_suffix(f".{os.getpid()}.npy")
    with contextlib.suppress(OSError):  # without a writable cache, the next run only decodes again
        cached.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            np.save(unfinished, images)
            unfinished.replace(cached)
        finally:
            unfinished.unlink(missing_ok=True)
    return images


def _read_in_parallel(paths: list[str], size: Pair, total_bytes: int) -> Pixels:
    from joblib.externals import loky  # unlike multiprocessing, it doesn't run the user's script again

    processes = min(loky.cpu_count(), total_bytes // _BYTES_PER_PROCESS)
    if processes < 2:
        return read_images(paths, size)
    step = min(500, -(-len(paths) // (4 * processes)))
    chunks = [paths[start : start + step] for start in range(0, len(paths), step)]
    executor = loky.ProcessPoolExecutor(processes, timeout=5)  # the timeout ends them if we are killed
    try:
        return stack_images(list(executor.map(partial(read_images, size=size), chunks)))
    finally:
        executor.shutdown(kill_workers=True)
