"""A folder's files, listed once."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from nsganet.genome import InputError
from nsganet.workers.data.notes import PassedOver

IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".avif", ".jp2"),
    *(".ppm", ".pgm", ".pbm", ".pnm", ".tga"),
    *(".heic", ".heif"),  # taken too, so that they are refused by name and not silently left out
)
TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl", ".txt")
ARCHIVE_SUFFIXES = (".zip", ".tar", ".gz", ".tgz", ".bz2", ".xz", ".zst", ".7z", ".rar")
_SYSTEM_FOLDERS = ("__MACOSX", "__pycache__", "@eaDir", "$RECYCLE.BIN", "lost+found", "System Volume Information")
_SYSTEM_FILES = ("thumbs.db", "desktop.ini")
_DEEPEST = 100


@dataclass(eq=False)
class Folder:
    path: str
    entries: "list[str | Folder]" = field(default_factory=list)  # images and the folders that hold some, by name
    bare: "list[Folder]" = field(default_factory=list)  # folders without images
    other_files: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        return Path(self.path).name

    @property
    def folders(self) -> "list[Folder]":
        return [entry for entry in self.entries if isinstance(entry, Folder)]

    @property
    def loose_images(self) -> list[str]:
        return [entry for entry in self.entries if isinstance(entry, str)]

    def images(self) -> list[str]:
        found: list[str] = []
        for entry in self.entries:
            found += [entry] if isinstance(entry, str) else entry.images()
        return found

    def walk(self) -> "Iterator[Folder]":
        yield self
        for folder in (*self.folders, *self.bare):
            yield from folder.walk()


def scan(path: str | Path, passed_over: list[PassedOver], above: tuple[str, ...] = ()) -> Folder:
    """Without hidden files, system folders, runs, models, and links that lead back up."""
    folder = Folder(str(path))
    above = (*above, os.path.realpath(path))
    if len(above) > _DEEPEST:
        raise InputError(f"data: {path!s:.200} is more than {_DEEPEST} folders deep")
    for entry in _entries(path):
        name = entry.name.lower()
        if not _is_folder(entry):
            if name.endswith(IMAGE_SUFFIXES):
                folder.entries.append(entry.path)
            elif name not in _SYSTEM_FILES:
                folder.other_files.append(entry.path)
        elif entry.is_symlink() and any(Path(each).is_relative_to(os.path.realpath(entry.path)) for each in above):
            passed_over.append(PassedOver(entry.path, "a link to a folder above it"))
        elif is_ours(Path(entry.path)):
            passed_over.append(PassedOver(entry.path, "a run or a model"))
        else:
            inner = scan(entry.path, passed_over, above)
            (folder.entries if inner.entries else folder.bare).append(inner)
    return folder


def image_files(folder: str | Path) -> list[str]:
    return scan(folder, []).images()


def is_ours(folder: Path) -> bool:
    """A run's folder or a model's."""

    def has(name: str) -> bool:
        return os.path.isfile(folder / name)  # noqa: PTH113  (Path's raises where access is denied)

    return has("journal.jsonl") or (has("model.json") and (has("model.safetensors") or has("checkpoint.safetensors")))


def holds_data(path: Path) -> bool:
    """Whether this is a folder of the user's images, and not just something of that name."""
    return path.is_dir() and not is_ours(path) and bool(scan(path, []).entries or only_npz(path))


def only_npz(folder: Path) -> Path | None:
    """The .npz file in a folder that has no other, and no folders of images."""
    found = [entry.path for entry in _entries(folder) if entry.name.lower().endswith(".npz")]
    if len(found) != 1:
        return None
    tree = scan(folder, [])
    has_table = any(path.lower().endswith((".csv", ".tsv")) for path in tree.other_files)
    return None if tree.folders or (tree.entries and has_table) else Path(found[0])


def _entries(folder: str | Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as found:
            visible = [entry for entry in found if not entry.name.startswith(".") and entry.name not in _SYSTEM_FOLDERS]
    except OSError as error:
        raise InputError(f"data: can't read {folder}: {error.strerror}") from error
    return sorted(visible, key=lambda entry: entry.name)


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # a link to itself
        return False
