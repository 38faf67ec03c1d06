"""Which kernels run a convolution, and with what tables and scratch space."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial

from nsganet.genome.layers import Pair
from nsganet.genome.plan import LARGEST_CELL_SIDE
from nsganet.workers.kernels.program import Convolve

from . import dense, depthwise, direct
from .geometry import Floats, input_sweep, output_sweep, stencils, windows
from .memory import Memory, identity_affine

Call = Callable[[], object]

_MOST_SPARE = 1 / 3  # of the groups. Filling up a bundle with more costs what the direct kernels gain.


class Convolution(ABC):
    def __init__(self, step: Convolve, weight: Floats, memory: Memory) -> None:
        self.step, self.memory = step, memory
        self.weight = _matrix(weight)
        self.x, self.out = memory.data(step.x), memory.data(step.out)
        floor = 0.0 if step.relu else -math.inf
        self.operands = self.x, memory.affine(step.x), floor, self.weight  # every kernel takes these

    @abstractmethod
    def forward(self) -> Call: ...

    @abstractmethod
    def backward(self, grad: Floats, weight_grad: Floats, x_grad: Floats | None, accumulate: bool) -> list[Call]: ...


def choose(step: Convolve, weight: Floats, memory: Memory, reads_images: bool) -> Convolution:
    if step.depthwise:
        return _Depthwise(step, weight, memory)
    spare_groups = -memory.groups % direct.BUNDLE
    if _in_cell_space(step, reads_images) or spare_groups > _MOST_SPARE * memory.groups:
        return _Gathered(step, weight, memory)
    return _Direct(step, weight, memory)


def _in_cell_space(step: Convolve, reads_images: bool) -> bool:
    """Such layers keep their order of summation, so that a seed gives the results of earlier releases."""
    if min(step.window.kernel) == 1:
        return True
    # Only the stem is left. It has a stride for large images alone.
    return reads_images if step.window.stride == (1, 1) else max(step.x.size) > LARGEST_CELL_SIDE


class _Direct(Convolution):
    def forward(self) -> Call:
        sweep = output_sweep(self.step.x.size, self.step.window)
        pitch = _pitch(len(self.x))
        (ring,) = self.memory.scratch(sweep.ring * pitch)
        return partial(direct.direct_forward, *self.operands, sweep, ring.reshape(sweep.ring, pitch, -1), self.out)

    def backward(self, grad: Floats, weight_grad: Floats, x_grad: Floats | None, accumulate: bool) -> list[Call]:
        sweep = input_sweep(self.step.x.size, self.step.window)
        grad_pitch, x_pitch = _pitch(len(grad)), _pitch(len(self.x))
        tiles = math.ceil(len(grad) / direct.WIDTH) * math.ceil(len(self.x) / direct.BUNDLE) * len(sweep.slots)
        ring, inputs, sums = self.memory.scratch(sweep.ring * grad_pitch, sweep.span * x_pitch, tiles * direct.SUMS)
        identity = identity_affine(len(grad))
        scratch = identity, ring.reshape(sweep.ring, grad_pitch, -1), inputs.reshape(sweep.span, x_pitch, -1), sums
        gradients = _matrix(weight_grad), self.x[:0] if x_grad is None else x_grad, accumulate
        return [partial(direct.direct_backward, grad, *self.operands, sweep, *scratch, *gradients)]


def _pitch(channels: int) -> int:
    """Vectors for a pixel in a ring: room for a last tile's spare channels, and odd, to use all the cache's sets."""
    return (channels + direct.WIDTH - 1) * direct.BUNDLE + 1


class _Gathered(Convolution):
    def forward(self) -> Call:
        table = windows(self.step.x.size, self.step.window, self.memory.groups)
        return partial(dense.dense_forward, *self.operands, table, self._tiles()[0], self.out)

    def backward(self, grad: Floats, weight_grad: Floats, x_grad: Floats | None, accumulate: bool) -> list[Call]:
        window = self.step.window
        calls: list[Call] = []
        if x_grad is None:
            x_grad = self.x[:0]
        elif not accumulate and not window.kernel == window.stride == (1, 1):  # some pixels are read twice, or never
            calls.append(partial(x_grad.fill, 0))
            accumulate = True
        tile, grad_tile, result = self._tiles()
        tables = windows(self.step.x.size, window, self.memory.groups), tile, grad_tile, result
        gradients = _matrix(weight_grad), x_grad, accumulate
        return [*calls, partial(dense.dense_backward, grad, *self.operands, *tables, *gradients)]

    def _tiles(self) -> list[Floats]:
        channels, depth = self.weight.shape
        return self.memory.scratch(depth * dense.PITCH, channels * dense.PITCH, 4 * dense.PITCH)


class _Depthwise(Convolution):
    def forward(self) -> Call:
        stencil = stencils(self.step.x.size, self.step.window).forward
        return partial(depthwise.depthwise_forward, *self.operands, stencil, self._plane((1, 1)), self.out)

    def backward(self, grad: Floats, weight_grad: Floats, x_grad: Floats | None, accumulate: bool) -> list[Call]:
        if x_grad is None:  # the kernel can't leave it out
            x_grad = self.memory.allocate(math.prod(self.x.shape[:2])).reshape(self.x.shape)
        stencil = stencils(self.step.x.size, self.step.window).backward
        (tap_sums,) = self.memory.scratch(self.weight.shape[1])
        tables = stencil, self._plane(self.step.window.stride), tap_sums
        gradients = _matrix(weight_grad), x_grad, accumulate
        return [partial(depthwise.depthwise_backward, grad, *self.operands, *tables, *gradients)]

    def _plane(self, spacing: Pair) -> Floats:
        size, window = self.step.x.size, self.step.window
        return self.memory.plane((size, window.first_tap, spacing), stencils(size, window).area)


def _matrix(weight: Floats) -> Floats:
    assert weight.flags.c_contiguous  # or reshaping would copy it
    return weight.reshape(len(weight), -1)
