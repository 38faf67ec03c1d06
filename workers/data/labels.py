"""From the labels that a source has to numbered classes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nsganet.genome import InputError

from .names import class_key, commonest_spellings, listed
from .sources import Part

Labels = NDArray[np.int64]

NO_CLASS = -1
_NO_LABEL = ("", "-1")


class Numbered(NamedTuple):
    labels: Labels  # NO_CLASS where there is none
    unknown: list[str]  # the part's labels that are not classes


def class_names(part: Part) -> tuple[str, ...]:
    """In the labels' own order. -1 marks a row without a label, unless the classes are -1 and one other."""
    distinct, counts = np.unique(part.labels, return_counts=True)
    names = [str(label) for label in distinct]
    spellings = set(commonest_spellings(dict(zip(names, counts.tolist(), strict=True))).values())
    names = [name for name in names if name in spellings and name.strip()]
    if len(names) > 2 and not any(name.startswith("-") for name in names if name != "-1"):
        names = [name for name in names if name != "-1"]
    if len(names) < 2:
        found = f"the only one is {names[0]!r}" if names else "no image has a label"
        raise InputError(f"data: at least two classes are needed, but {found}")
    return tuple(names)


def numbered(part: Part, names: tuple[str, ...]) -> Numbered:
    numbers = {class_key(name): index for index, name in enumerate(names)}
    distinct, places = np.unique(part.labels, return_inverse=True)
    spelled = [str(label) for label in distinct]
    found = np.array([numbers.get(class_key(name), NO_CLASS) for name in spelled], np.int64)
    unknown = [name for name in spelled if class_key(name) not in numbers and name.strip() not in _NO_LABEL]
    return Numbered(found[places], unknown)


def other_spellings(part: Part, names: tuple[str, ...]) -> list[str]:
    """A line for the labels that were taken as another spelling of a class."""
    classes = {class_key(name): name for name in names}
    spelled = [str(label) for label in np.unique(part.labels)]
    pairs = [(name, classes[class_key(name)]) for name in spelled if classes.get(class_key(name), name) != name]
    return [f"one class: {listed([f'{name!r} is {usual!r}' for name, usual in pairs])}"] if pairs else []
