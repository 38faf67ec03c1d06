"""Decoded image files, kept under a key made of their paths, sizes and times."""

import contextlib
import hashlib
import json
import os
from dataclasses import asdict
from pathlib import Path

import numpy as np

from nsganet.genome.layers import Pair
from nsganet.workers.data.scaling import Scaling

from .base import Decoded, cache_folder
from .files import read_files

_FORMAT = 2


def read_cached(paths: list[str], size: Pair, scaling: Scaling) -> Decoded:
    stamps = [_stamp(path) for path in paths]
    digest = hashlib.sha256(repr((_FORMAT, size, scaling)).encode())
    digest.update(os.fsencode("\0".join(paths)))
    digest.update(np.array(stamps, np.float64).data)
    cached = cache_folder() / "decoded" / digest.hexdigest()
    with contextlib.suppress(OSError, ValueError, EOFError):
        return _load(cached)
    decoded = read_files(paths, size, scaling, sum(stamp[0] for stamp in stamps))
    if not decoded.unreadable:
        with contextlib.suppress(OSError):  # without a writable cache, the next run only decodes again
            _save(cached, decoded)
    return decoded


def _stamp(path: str) -> tuple[int, int, int]:
    try:
        status = os.stat(path)  # noqa: PTH116  (Path is much slower)
    except OSError:
        return 0, 0, 0  # decoding names the fault
    return status.st_size, status.st_ctime_ns, status.st_mtime_ns


def _load(path: Path) -> Decoded:
    with path.open("rb") as file:
        facts = json.loads(file.readline(), object_hook=_with_tuples)
        images = np.load(file, allow_pickle=False)
    return Decoded(images, Scaling(**facts["scaling"]), facts["extent"], facts["blank_share"])


def _with_tuples(facts: dict[str, object]) -> dict[str, object]:
    return {name: tuple(value) if isinstance(value, list) else value for name, value in facts.items()}


def _save(path: Path, decoded: Decoded) -> None:
    """A line of JSON, then the images as .npy."""
    facts = {"scaling": asdict(decoded.scaling), "extent": decoded.extent, "blank_share": decoded.blank_share}
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    unfinished = path.with_suffix(f".{os.getpid()}")
    try:
        with unfinished.open("wb") as file:
            file.write(json.dumps(facts).encode() + b"\n")
            np.save(file, decoded.images)
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)
