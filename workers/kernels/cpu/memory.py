"""The arrays of a program: its planned buffers, and the kernels' scratch space."""

from collections.abc import Hashable

import numpy as np

from nsganet.workers.kernels.buffers import BufferPlan
from nsganet.workers.kernels.program import Value

from .geometry import Floats
from .registers import LANES

_CHUNK_FLOATS = 16 << 20  # NumPy asks for huge pages for large arrays, which makes first touches cheap
_CACHE_LINE = 64
_IDENTITY = np.array([[1, 0]], np.float32)
_GAP = 17 * LANES  # keeps equal positions of different buffers out of the same cache sets


def identity_affine(channels: int) -> Floats:
    return _IDENTITY.repeat(channels, axis=0)


class Memory:
    def __init__(self, plan: BufferPlan, batch_size: int) -> None:
        self.groups = -(-batch_size // LANES)
        self.real_lanes = (np.arange(self.groups * LANES) < batch_size).astype(np.float32).reshape(-1, LANES)
        self._plan = plan
        self._free: Floats = np.empty(0, np.float32)
        buffers = [self.allocate(size * self.groups) for size in plan.sizes]
        self._wholes = {
            whole: buffers[index].reshape(whole.shape.channels, -1, LANES) for whole, index in plan.buffers.items()
        }
        self._affines: dict[Value, Floats] = {}
        self._scratch: dict[tuple[int, ...], list[Floats]] = {}
        self._planes: dict[Hashable, Floats] = {}

    def data(self, value: Value) -> Floats:
        """[channel, group and pixel, lane], still to be scaled and shifted by its `affine`."""
        whole, first = self._plan.places[value]
        return self._wholes[whole][first : first + value.shape.channels]

    def affine(self, value: Value) -> Floats:
        """[channel] -> scale and shift. They change nothing, unless a normalisation fills them in."""
        whole, first = self._plan.places[value]
        if whole not in self._affines:
            self._affines[whole] = identity_affine(whole.shape.channels)
        return self._affines[whole][first : first + value.shape.channels]

    def scratch(self, *vectors: int) -> list[Floats]:
        """Separate arrays of these lengths, whose contents last for one call of a kernel."""
        if vectors not in self._scratch:
            self._scratch[vectors] = [self.allocate(length) for length in vectors]
        return self._scratch[vectors]

    def plane(self, layout: Hashable, vectors: int) -> Floats:
        """Scratch whose padding stays zero, since all the users of one `layout` write the same places."""
        if layout not in self._planes:
            self._planes[layout] = self.allocate(vectors)
        return self._planes[layout]

    def allocate(self, vectors: int) -> Floats:
        """Zeros, aligned to a vector."""
        floats = vectors * LANES
        if floats > len(self._free):
            chunk = np.zeros(max(floats, _CHUNK_FLOATS) + _CACHE_LINE, np.float32)
            self._free = chunk[-chunk.ctypes.data % _CACHE_LINE // chunk.itemsize :]
        array, self._free = self._free[:floats], self._free[floats + _GAP :]
        return array.reshape(vectors, LANES)
