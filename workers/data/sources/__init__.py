"""Where images come from: a data set's name, a folder, an .npz file or a torch Dataset."""

from pathlib import Path

from nsganet.genome import InputError

from .arrays import open_npz, open_torch_dataset
from .base import Part, Source
from .folders import open_folder
from .named import NAMES, known_name, open_named

__all__ = ["Part", "Source", "known_name", "open_source"]


def open_source(data: object) -> Source:
    if not isinstance(data, str | Path):
        return open_torch_dataset(data)
    if name := known_name(data):
        return open_named(name)
    path = Path(data).expanduser()
    if path.is_dir():
        return open_folder(path)
    if path.is_file():
        return open_npz(path)
    raise InputError(f"data: there is no folder or .npz file {data}, and the known names are {', '.join(NAMES)}")
