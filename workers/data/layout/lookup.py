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


def is_file_name(cell: str) -> bool:
    return cell.lower().endswith(IMAGE_SUFFIXES)


def _parts(path: str) -> list[str]:
    return unicodedata.normalize("NFC", path).replace("\\", "/").split("/")


def _stem(name: str) -> str:
    return name.rpartition(".")[0] if is_file_name(name) else name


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
        for path in self.paths:
            self._by_key[self.key(path)].append(path)
        self._roles = set(map(self.role, self.paths))
        self._folders = {folder.path for folder in root.walk() if folder.entries}

    @staticmethod
    def key(cell: str) -> str:
        stem = _stem(_parts(cell)[-1]).casefold()
        number = re.fullmatch(r"0*(\d+)(?:\.0+)?", stem)  # spreadsheets drop leading zeros, and pandas adds .0
        return number[1] if number else stem

    def knows(self, cell: str) -> bool:
        return self.key(cell) in self._by_key

    def role(self, path: str) -> Role | None:
        """The split of the folder that a file is in."""
        return _role_in(path.removeprefix(self._root).rpartition(os.sep)[0])

    def find(self, cell: str, table: str, role: Role | None) -> str | None:
        found = self._by_key.get(self.key(cell), [])
        home, wanted = table.rpartition(os.sep)[0], _parts(cell)
        if home in self._folders:
            found = [path for path in found if path.startswith(home + os.sep)]
        # The splits' folders often have the same file names.
        folder_role = (role_of(wanted[-2]) if wanted[1:] and is_split_name(wanted[-2]) else None) or role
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
