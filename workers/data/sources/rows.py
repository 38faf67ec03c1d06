"""A Dataset in Python: rows that are (image, label) pairs or dictionaries, or a dictionary of such splits."""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from nsganet.genome import InputError
from nsganet.workers.data.decoding import decode, picture_values
from nsganet.workers.data.names import Role, listed, role_of
from nsganet.workers.data.notes import PassedOver, Reading
from nsganet.workers.data.strays import Values

from .arrays import part_from_list
from .base import Part, Source

_IMAGE_KEYS = ("image", "img", "images", "pixel_values", "x", "input", "data", "file_name", "path")
_LABEL_KEYS = ("label", "labels", "target", "targets", "y", "class", "category", "class_name", "fine_label")


def open_rows(data: Any, reading: Reading) -> Source:
    if not isinstance(data, Mapping) or not all(isinstance(name, str) for name in data):
        return Source(_part(data, "the Dataset", reading))
    splits = {role_of(name): name for name in reversed(list(data))}
    if Role.TRAIN not in splits:
        raise InputError(f"data: a dictionary of Datasets needs one called train, but has {listed(list(data))}")
    splits.pop(None, None)

    def part(role: Role) -> Part:
        return _part(data[splits[role]], f"the Dataset {splits[role]}", reading)

    def open_test() -> Part | PassedOver | None:
        try:
            return part(Role.TEST) if Role.TEST in splits else None
        except InputError as error:
            return PassedOver(f"the Dataset {splits[Role.TEST]}", str(error).removeprefix("data: "))

    unused = (PassedOver(f"the Dataset {name}", "not a split") for name in data if name not in splits.values())
    validation = part(Role.VALIDATION) if Role.VALIDATION in splits else None
    return Source(part(Role.TRAIN), validation, None, open_test, tuple(unused))


def _part(dataset: Any, name: str, reading: Reading) -> Part:
    images, labels, label_key = [], [], None
    try:
        is_indexed = hasattr(dataset, "__len__") and hasattr(dataset, "__getitem__")
        for row in (dataset[index] for index in range(len(dataset))) if is_indexed else dataset:
            if isinstance(row, Mapping):
                label_key = _key(row, reading.label_column, _LABEL_KEYS, "label-column")
                image, label = row[_key(row, reading.file_column, _IMAGE_KEYS, "file-column")], row[label_key]
            else:
                image, label, *_ = row
            images.append(_values(image))
            labels.append(np.asarray(-1 if label is None else label))
        stacked = np.array(labels)
    except InputError:
        raise
    except (TypeError, ValueError, KeyError, OSError) as error:
        expected = "a name, a path, or a Dataset of (image, label) pairs or dictionaries"
        raise InputError(f"data: expected {expected}: {error}") from error
    # Hugging Face's Datasets number their classes, and keep the names aside.
    features = getattr(dataset, "features", None)
    class_names = getattr(features.get(label_key), "names", None) if isinstance(features, Mapping) else None
    if class_names and stacked.dtype.kind in "iu":
        stacked = np.array([*class_names, ""])[stacked]
    return part_from_list(images, stacked, name)


def _key(row: Mapping[Any, Any], chosen: str | None, usual: tuple[str, ...], setting: str) -> Any:
    keys = {str(key).lower(): key for key in row}
    for name in (chosen.lower(),) if chosen else usual:
        if name in keys:
            return keys[name]
    raise InputError(f"data: the Dataset's rows have the keys {listed(list(row))}: choose one with {setting}")


def _values(image: Any) -> Values:
    if isinstance(image, Mapping):  # Hugging Face's, when they are not decoded
        image = Image.open(io.BytesIO(image["bytes"])) if image.get("bytes") else image["path"]
    if isinstance(image, str | Path):
        values = decode(str(image))
    elif isinstance(image, Image.Image):
        values = picture_values(image)
    else:
        return np.asarray(image)
    return values[..., 0] if values.shape[2] == 1 else values
