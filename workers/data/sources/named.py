"""Data sets by name."""

import contextlib
import re
import sys
from functools import partial
from pathlib import Path

import numpy as np

from nsganet.genome import InputError
from nsganet.workers.data.layout.tree import holds_data

from .arrays import part_from_arrays
from .base import Part, Source, cache_folder

_TORCHVISION = {  # the class, and whether its images can be mirrored
    "cifar10": ("CIFAR10", True),
    "cifar100": ("CIFAR100", True),
    "svhn": ("SVHN", False),
    "mnist": ("MNIST", False),
    "fashion-mnist": ("FashionMNIST", True),
}
NAMES = ("digits", *_TORCHVISION)


def known_name(data: str | Path) -> str | None:
    """The data set that `data` names, however it is spelled. A folder of that name wins if it holds data."""
    spelled = re.sub(r"[-_ ]", "", str(data).lower())
    name = next((name for name in NAMES if name.replace("-", "") == spelled), None)
    if name is None or isinstance(data, Path):
        return None
    return None if holds_data(Path(data)) else name


def open_named(name: str) -> Source:
    if name == "digits":
        from sklearn.datasets import load_digits

        digits = load_digits()
        return Source(part_from_arrays(digits.images / 16, digits.target, name), mirrorable=False)

    class_name, mirrorable = _TORCHVISION[name]
    load = partial(_load, name, class_name)
    return Source(load("train"), mirrorable=mirrorable, open_test=lambda: load("test"))


def _load(name: str, class_name: str, split: str) -> Part:
    from torchvision import datasets

    root = cache_folder() / "datasets"
    which = {"split": split} if name == "svhn" else {"train": split == "train"}
    try:
        with contextlib.redirect_stdout(sys.stderr):
            loaded = getattr(datasets, class_name)(root, download=True, **which)
    except (OSError, RuntimeError) as error:
        reason = " ".join(str(error).split())
        raise InputError(f"data: can't download {name} ({reason}). Put torchvision's files in {root}") from error
    labels = np.asarray(loaded.labels if name == "svhn" else np.array(loaded.classes)[np.asarray(loaded.targets)])
    return part_from_arrays(np.asarray(loaded.data), labels, name)
