"""A folder of images, labelled by its layout or by a table."""

from functools import partial
from pathlib import Path

import numpy as np

from nsganet.genome.layers import Pair
from nsganet.workers.data.layout.contents import Labelled
from nsganet.workers.data.layout.deciding import read_layout
from nsganet.workers.data.names import Role
from nsganet.workers.data.notes import Reading
from nsganet.workers.data.scaling import Scaling

from .base import Decoded, Indices, Part, Source
from .cache import read_cached
from .files import usual_size


def open_folder(path: Path, reading: Reading) -> Source:
    """`path` is the folder, or a table in it."""
    contents = read_layout(path, reading)
    parts = {role: _part(labelled) for role, labelled in contents.splits.items()}
    return Source(
        parts[Role.TRAIN],
        parts.get(Role.VALIDATION),
        open_test=lambda: parts.get(Role.TEST),
        passed_over=tuple(contents.passed_over),
    )


def _part(labelled: Labelled) -> Part:
    def read(indices: Indices, size: Pair, scaling: Scaling) -> Decoded:
        return read_cached([labelled.paths[index] for index in indices.tolist()], size, scaling)

    return Part(np.array(labelled.labels), partial(usual_size, labelled.paths), read, labelled.name)
