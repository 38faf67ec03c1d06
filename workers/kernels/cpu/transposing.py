"""Images from PyTorch's layout into the kernels'."""

import numpy as np
import torch
from torch import Tensor, nn

from nsganet.genome.layers import Shape

from .compiling import kernel
from .geometry import Floats, Indices
from .registers import LANES
from .simd import indices_at, load, store, transposed

_EACH_LANE = tuple(range(LANES))


class ImageLoader:
    """Fills `out` from batches of images. Spare lanes get zeros."""

    def __init__(self, shape: Shape, out: Floats) -> None:
        self._shape, self._out = shape, out
        self._area = shape.height * shape.width
        self._batch = out.shape[1] // self._area * LANES
        targets = np.add.outer(np.arange(self._area), np.arange(shape.channels) * out.shape[1]).ravel()
        # Rows are padded in front to whole vectors. The first real value overwrites what the padding stores.
        self._padding = -len(targets) % LANES
        self._targets = np.pad(targets, (self._padding, 0), mode="edge")

    def load(self, images: Tensor) -> None:
        if tuple(images.shape[1:]) != self._shape:
            raise ValueError(f"compiled for images of {tuple(self._shape)}, but given {tuple(images.shape[1:])}")
        rows = images.detach().to(torch.float32).permute(0, 2, 3, 1).flatten(1)  # no copy from channels-last
        if self._padding or len(rows) < self._batch:
            rows = nn.functional.pad(rows, (self._padding, 0, 0, self._batch - len(rows)))
        row_starts = np.arange(LANES) * (len(self._targets) // LANES)
        _transpose(rows.contiguous().numpy(), row_starts, self._targets, self._area, self._out)


@kernel
def _transpose(rows: Floats, row_starts: Indices, targets: Indices, area: int, out: Floats) -> None:
    sources = indices_at(row_starts, _EACH_LANE, 0)
    for group in range(len(rows) // LANES):
        for vector in range(len(targets) // LANES):
            square = load(rows, sources, group * len(targets) + vector)
            store(out, indices_at(targets, _EACH_LANE, vector * LANES), group * area, transposed(square))
