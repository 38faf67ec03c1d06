"""Seeded, stratified choices of images, and keeping copies of a picture on one side of a split."""

from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from nsganet.genome import InputError

from .labels import Labels
from .scaling import Pixels

Mask = NDArray[np.bool_]

VALIDATION_SHARE = 0.2
_GLANCED_BYTES = 24


def at_most(indices: Labels, labels: Labels, count: int | None, rng: np.random.Generator, setting: str) -> Labels:
    """Some of `indices`, with the classes in proportion and none left out."""
    if count is None or count >= len(indices):
        return indices
    ranks, sizes = _class_ranks(labels[indices], rng)
    if count < (classes := np.count_nonzero(ranks == 0)):
        raise InputError(f"{setting} is {count}, fewer than the {classes} classes")
    return np.sort(indices[np.argsort(ranks / sizes, kind="stable")[:count]])


def hold_out(labels: Labels, names: tuple[str, ...], rng: np.random.Generator) -> Mask:
    ranks, sizes = _class_ranks(labels, rng)
    if sizes.min() < 2:
        name = names[labels[sizes.argmin()]]
        raise InputError(f"data: the class {name!r} has one image, too few to split into training and validation")
    return np.asarray(ranks < np.maximum(1, np.round(sizes * VALIDATION_SHARE)))


def _class_ranks(labels: Labels, rng: np.random.Generator) -> tuple[Labels, Labels]:
    """For each image: its place in a shuffle of its class, and the size of that class."""
    order = np.lexsort((rng.random(len(labels)), labels))
    counts = np.bincount(labels)
    ranks = np.empty_like(labels)
    ranks[order] = np.arange(len(labels)) - (counts.cumsum() - counts)[labels[order]]
    return ranks, counts[labels]


def first_copies(images: Pixels) -> Labels:
    """For each image, the place of the first one with the same pixels."""
    rows = images.reshape(len(images), -1)
    # A glance at a few bytes tells nearly all pictures apart, and only the rest are compared whole.
    glances = np.ascontiguousarray(rows[:, np.random.default_rng(0).integers(rows.shape[1], size=_GLANCED_BYTES)])
    words = glances.view(np.uint64)
    _, alike, counts = np.unique(words[:, 0] ^ words[:, 1] * 3 ^ words[:, 2] * 5, False, True, True)
    firsts = np.arange(len(images))
    seen: dict[int, list[int]] = defaultdict(list)
    for place in np.flatnonzero(counts[alike] > 1).tolist():
        candidates = seen[hash(rows[place].tobytes())]
        firsts[place] = next((other for other in candidates if np.array_equal(rows[other], rows[place])), place)
        if firsts[place] == place:
            candidates.append(place)
    return firsts


def count_leaked(firsts: Labels, held_out: Mask) -> int:
    """How many held-out images are also trained on."""
    return int(np.isin(firsts[held_out], firsts[~held_out]).sum())


def without_leaks(firsts: Labels, labels: Labels, held_out: Mask, rng: np.random.Generator) -> Mask:
    """Each picture with copies on both sides moves to one, so that its class keeps about its held-out count."""
    straddling = np.intersect1d(firsts[held_out], firsts[~held_out])
    is_settled = ~np.isin(firsts, straddling)
    classes = labels.max() + 1
    wanted = np.bincount(labels[held_out], minlength=classes)
    held = np.bincount(labels[held_out & is_settled], minlength=classes)
    trained = np.bincount(labels[~held_out & is_settled], minlength=classes)
    copies, moved = np.bincount(firsts), []
    for first in rng.permutation(straddling):
        label = labels[first]
        if trained[label] and (not held[label] or held[label] + copies[first] / 2 <= wanted[label]):
            held[label] += copies[first]
            moved.append(first)
        else:
            trained[label] += copies[first]
    return np.where(is_settled, held_out, np.isin(firsts, moved))
