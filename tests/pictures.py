"""Small data sets on disk, and what is read from them."""

import zlib
from collections import Counter

import numpy as np
from PIL import Image

from nsganet.workers.data.dataset import load_dataset
from nsganet.workers.data.notes import Reading


def picture(path, level=None):
    """Noise of its own. `level` marks its first pixel, so that a test can tell which label it should have."""
    path.parent.mkdir(parents=True, exist_ok=True)
    pixels = np.random.default_rng(zlib.crc32(bytes(path))).integers(0, 256, (4, 4), np.uint8)
    if level is not None:
        pixels[0, 0] = level
    Image.fromarray(pixels).save(path, "PNG")


def fill(root, *folders, count=5):
    for folder in folders:
        for index in range(count):
            picture(root / folder / f"{index}.png", level=index % 2)
    return root


def load(data, final=False, **reading):
    return load_dataset(data, final=final, reading=Reading(**reading))


def counts(dataset, split):
    return dict(Counter(dataset.class_names[label] for label in split.labels))


def passed_over(dataset, root):
    return {each.path.removeprefix(f"{root}/") for each in dataset.passed_over}
