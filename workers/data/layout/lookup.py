"""From a table's cell to an image file, whether or not it has the folder, the suffix or the leading zeros."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from pathlib import Path

from nsganet.genome import InputError
from nsganet.workers.data.names import Role, role_of

from .kinds import is_split_name
from .tree import IMAGE_SUFFIXES, Folder

_NUMBER = re.compile(r"0*(\d+)(?:\.0+)?")  # spreadsheets drop leading zeros, and pandas adds .0


def is_file_name(cell: str) -> bool:
    return cell.lower().endswith(IMAGE_SUFFIXES)


def _parts(path: str) -> list[str]:
    return unicodedata.normalize("NFC", path).replace("\\", "/").split("/")


def _stem(name: str) -> str:
    return name.rpartition(".")[0] if is_file_name(name) else name


def _key(cell: str) -> str:
    stem = _stem(_parts(cell)[-1]).casefold()
    number = _NUMBER.fullmatch(stem)
    return number[1] if number else stem


@cache
def _split_named(name: str) -> Role | None:
    return role_of(name) if is_split_name(name) else None


@cache
def _role_in(folder: str) -> Role | None:
    named = [name for name in _parts(folder) if role_of(name)]
    surest = [name for name in named if is_split_name(name)]
    return role_of(surest[-1] if surest else named[0]) if named else None


class ImageIndex:
    def __init__(self, root: Folder) -> None:
        self._root = root.path
        self.paths = root.images()
        self._by_key: dict[str, list[str]] = defaultdict(list)
        self._by_folder: dict[tuple[str, str], list[str]] = defaultdict(list)  # every class may have a 1.png
        self._roles: set[Role | None] = set()
        self.key = cache(_key)
        for folder in root.walk():
            name, paths = _parts(folder.name)[-1].casefold(), folder.loose_images
            self._roles.update(map(self.role, paths[:1]))
            for path in paths:
                key = self.key(path.rpartition(os.sep)[2])
                self._by_key[key].append(path)
                self._by_folder[name, key].append(path)
        self._folders = {folder.path for folder in root.walk() if folder.entries}

    def knows(self, cell: str) -> bool:
        return self.key(cell) in self._by_key

    def role(self, path: str) -> Role | None:
        """The split of the folder that a file is in."""
        return _role_in(path.removeprefix(self._root).rpartition(os.sep)[0])

    def find(self, cell: str, table: str, role: Role | None) -> str | None:
        home, wanted, key = table.rpartition(os.sep)[0], _parts(cell), self.key(cell)
        found = (wanted[1:] and self._by_folder.get((wanted[-2].casefold(), key))) or self._by_key.get(key, [])
        if home in self._folders:
            found = [path for path in found if path.startswith(home + os.sep)]
        # The splits' folders often have the same file names.
        folder_role = _split_named(wanted[-2] if wanted[1:] else "") or role
        if folder_role and folder_role in self._roles:
            found = [path for path in found if self.role(path) in (folder_role, None) or _tail(path, wanted) > 0]
        preferences: list[Callable[[str], int]] = [
            lambda path: _tail(path, wanted),
            lambda path: self.role(path) == (folder_role or Role.TRAIN),
            lambda path: _stem(_parts(path)[-1]) == _stem(wanted[-1]),
            lambda path: _parts(path)[-1] == wanted[-1],
            lambda path: path.count(os.sep) == home.count(os.sep) + len(wanted),
        ]
        for preference in preferences if found[1:] else ():
            best = max(map(preference, found))
            found = [path for path in found if preference(path) == best]
        if found[1:]:
            raise InputError(f"data: {cell!r} in {table} may be {found[0]} or {found[1]}: give its path in the table")
        # cat/1.png is not dog/1.png, though a path from another machine may differ in every folder.
        if found and wanted[1:] and not _tail(found[0], wanted):
            sibling = str(Path(found[0]).parent.parent / wanted[-2])
            return None if sibling in self._folders else found[0]
        return found[0] if found else None


def _tail(path: str, wanted: list[str]) -> int:
    """How many of their innermost folders agree."""
    count = 0
    for ours, theirs in zip(_parts(path)[-2::-1], wanted[-2::-1], strict=False):
        if ours.casefold() != theirs.casefold():
            break
        count += 1
    return count
