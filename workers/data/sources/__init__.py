"""Where images come from: a data set's name, a folder, a table, an .npz file or a Dataset."""

from pathlib import Path

from nsganet.genome import InputError
from nsganet.workers.data.layout.tree import ARCHIVE_SUFFIXES, TABLE_SUFFIXES, only_npz
from nsganet.workers.data.notes import Reading

from .base import Part, Source
from .folders import open_folder
from .named import NAMES, known_name, open_named
from .npz import open_npz
from .rows import open_rows

__all__ = ["Part", "Source", "known_name", "open_source"]


def open_source(data: object, reading: Reading) -> Source:
    if not isinstance(data, str | Path):
        return open_rows(data, reading)
    if name := known_name(data):
        return open_named(name)
    path = Path(data).expanduser()
    try:
        is_folder, is_file = path.is_dir(), path.is_file()
    except OSError as error:
        raise InputError(f"data: can't read {path!s:.200}: {error.strerror}") from error
    if is_folder:
        return open_npz(npz) if (npz := only_npz(path)) else open_folder(path, reading)
    if not is_file:
        raise InputError(f"data: there is no folder or file {data}, and the known names are {', '.join(NAMES)}")
    if path.name.lower().endswith(TABLE_SUFFIXES):
        return open_folder(path, reading)
    if path.name.lower().endswith(ARCHIVE_SUFFIXES) and path.suffix.lower() != ".zip":  # which may be an .npz
        raise InputError(f"data: {path} is an archive: unpack it, and give the folder")
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".parquet"):
        raise InputError(f"data: {path} can't be read: save the table as CSV, beside its image files")
    return open_npz(path)
