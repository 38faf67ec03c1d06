"""An .npz file, whose arrays' names say which split they are, and whether images or labels."""

import re
import zipfile
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nsganet.genome import InputError
from nsganet.workers.data.names import Role, listed, role_of
from nsganet.workers.data.notes import PassedOver
from nsganet.workers.data.strays import Values
from nsganet.workers.host import memory_limit

from .arrays import part_from_arrays
from .base import Part, Source

# Each word may be joined to a split's name on either side, and the earlier ones are preferred.
_IMAGE_WORDS = ("x", "images", "image", "imgs", "img", "data", "inputs", "features", "arr0")
_LABEL_WORDS = ("y", "labels", "label", "targets", "target", "lbls", "arr1")


class _Keys(NamedTuple):
    images: str
    labels: str


def open_npz(path: Path) -> Source:
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.namelist()
    except (OSError, zipfile.BadZipFile) as error:
        raise InputError(f"data: {path} is not a folder, a table or a whole .npz file") from error
    if not all(member.endswith(".npy") for member in members):
        raise InputError(f"data: {path} is an archive: unpack it, and give the folder")
    names = [member.removesuffix(".npy") for member in members]
    train = _keys(path, names, Role.TRAIN) or _keys(path, names, None)
    if train is None:
        raise InputError(
            f"data: {path} needs the arrays x_train and y_train, train_images and train_labels, images and labels, "
            f"or x and y, but has {listed(names) or 'none'}"
        )
    validation, test = _keys(path, names, Role.VALIDATION), _keys(path, names, Role.TEST)

    def open_test() -> Part | PassedOver | None:
        try:
            return _part(path, test) if test else None
        except InputError as error:
            return PassedOver(f"the test set of {path}", str(error).removeprefix("data: "))

    used = {*train, *(validation or ()), *(test or ())}
    unused = (PassedOver(f"{path}:{name}", "not one of a split's two arrays") for name in names if name not in used)
    return Source(
        _part(path, train), _part(path, validation) if validation else None, None, open_test, passed_over=tuple(unused)
    )


def _keys(path: Path, names: list[str], role: Role | None) -> _Keys | None:
    images, labels = (_key(path, names, role, words) for words in (_IMAGE_WORDS, _LABEL_WORDS))
    return _Keys(images, labels) if images and labels else None


def _key(path: Path, names: list[str], role: Role | None, words: tuple[str, ...]) -> str | None:
    for word in words:
        found = []
        for name in names:
            joined = re.sub(r"[\W_]", "", name.lower())
            rests = {joined.removeprefix(word), joined.removesuffix(word)} - {joined}
            if any(role_of(rest) == role if role else not rest for rest in rests):
                found.append(name)
        found.sort(key=len)
        if found[1:] and len(found[0]) == len(found[1]):
            raise InputError(f"data: {path} has both {found[0]} and {found[1]}: save only the one to use")
        if found:
            return found[0]
    return None


def _part(path: Path, keys: _Keys) -> Part:
    return part_from_arrays(_array(path, keys.images), _array(path, keys.labels), f"{path}:{keys.images}")


def _array(path: Path, key: str) -> Values:
    try:
        with np.load(path, allow_pickle=False) as archive:
            if archive.zip.getinfo(f"{key}.npy").file_size > memory_limit() // 2:
                raise ValueError("it is larger than half of this machine's memory, so save a part of it")
            values = np.asarray(archive[key])
    except (ValueError, KeyError, OSError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"data: can't read {key} in {path}: {error}") from error
    return values if values.dtype.isnative else values.astype(values.dtype.newbyteorder())
