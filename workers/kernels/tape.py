"""Layers recorded once as lists of kernel calls on fixed buffers: the CPU's counterpart of a CUDA graph."""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from torch import Tensor, nn

from nsganet.genome.layers import Conv, Pair, Pool, Shape

from . import dense, depthwise, elementwise, pooling
from .geometry import PADDING, Floats, Indices, stencils, windows
from .simd import LANES

_CHUNK_FLOATS = 16 << 20  # NumPy asks for huge pages for large arrays, which makes first touches cheap
_CACHE_LINE = 64


@dataclass
class Value:
    """An activation, still to be scaled and shifted by `affine`. `grad` is with respect to the result of that."""

    shape: Shape
    data: Floats
    affine: Floats
    role: Hashable  # values of one role never need their gradients at the same time, and share that buffer
    grad: Floats | None = None

    @property
    def size(self) -> Pair:
        return self.shape.height, self.shape.width


def _array(tensor: Tensor | None) -> Floats:
    assert tensor is not None
    return tensor.detach().numpy()


def _weight_and_grad(conv: nn.Conv2d) -> tuple[Floats, Floats]:
    weight, grad = (_array(t).reshape(conv.out_channels, -1) for t in (conv.weight, conv.weight.grad))
    return weight, grad


def _floor(relu: bool) -> float:
    return 0.0 if relu else -math.inf


class Tape:
    """Each layer's method appends its forward calls, and notes how to append its backward ones."""

    def __init__(self, batch_size: int) -> None:
        self.groups = -(-batch_size // LANES)
        self.training: list[Callable[[], Any]] = []
        self.inference: list[Callable[[], Any]] = []
        self.backward: list[Callable[[], Any]] = []
        self._reversals: list[tuple[Value, Callable[[Floats], None]]] = []
        self._free: Floats = np.empty(0, np.float32)
        self._shared: dict[Hashable, Floats] = {}
        self._mask = (np.arange(self.groups * LANES) < batch_size).astype(np.float32).reshape(-1, LANES)

    def value(self, shape: Shape, role: Hashable) -> Value:
        data = self._allocate(shape.channels, self.groups * shape.height * shape.width)
        return Value(shape, data, np.tile(np.array([1, 0], np.float32), (shape.channels, 1)), role)

    def part(self, whole: Value, start: int, channels: int) -> Value:
        """Some channels of `whole`. Writing the parts is concatenation."""
        rows = slice(start, start + channels)
        return Value(whole.shape._replace(channels=channels), whole.data[rows], whole.affine[rows], None)

    def join(self, whole: Value, parts: list[Value]) -> None:
        def reverse(grad: Floats) -> None:
            start = 0
            for part in parts:
                part.grad = grad[start : start + part.shape.channels]
                start += part.shape.channels

        self._reversals.append((whole, reverse))

    def dense(self, x: Value, relu: bool, conv: nn.Conv2d, first_tap: Pair, out: Value) -> None:
        table = windows(x.size, conv.kernel_size, conv.stride, first_tap, self.groups)
        weight, weight_grad = _weight_and_grad(conv)
        tile = self._scratch("tile", weight.shape[1], dense.PITCH)
        shared = (x.data, x.affine, _floor(relu), weight, table, tile)
        self._forward(dense.dense_forward, *shared, out.data)

        def reverse(grad: Floats) -> None:
            x_grad, accumulate = (x.data[:0], True) if x.role == "images" else self.grad_of(x)
            if not accumulate and not conv.kernel_size == conv.stride == (1, 1):  # some pixels are read twice, or never
                self.backward.append(partial(x_grad.fill, 0))
                accumulate = True
            tiles = self._scratch("grad tile", len(weight), dense.PITCH), self._scratch("result", 4, dense.PITCH)
            self.backward.append(partial(dense.dense_backward, grad, *shared, *tiles, weight_grad, x_grad, accumulate))

        self._reversals.append((out, reverse))

    def depthwise(self, x: Value, layer: Conv, conv: nn.Conv2d, out: Value) -> None:
        forward, backward, area = stencils(x.size, layer)
        weight, weight_grad = _weight_and_grad(conv)
        shared = (x.data, x.affine, _floor(layer.relu), weight)

        def plane(stride: Pair) -> Floats:  # its padding stays zero while every user writes the same places
            return self._scratch(("plane", x.size, layer.padding, stride), 1, area)

        self._forward(depthwise.depthwise_forward, *shared, forward, plane((1, 1)), out.data)

        def reverse(grad: Floats) -> None:
            scratch = plane(layer.stride), self._scratch("tap sums", 1, weight.shape[1])
            call = partial(
                depthwise.depthwise_backward, grad, *shared, backward, *scratch, weight_grad, *self.grad_of(x)
            )
            self.backward.append(call)

        self._reversals.append((out, reverse))

    def norm(self, x: Value, norm: nn.BatchNorm2d) -> Value:
        out = Value(x.shape, x.data, np.empty_like(x.affine), x.role)
        moments = np.empty_like(x.affine)
        state = _array(norm.weight), _array(norm.bias), _array(norm.running_mean), _array(norm.running_var)
        assert norm.momentum is not None
        call = partial(
            elementwise.norm_forward, x.data, self._mask, *state, norm.momentum, norm.eps, moments, out.affine
        )
        self.training.append(partial(call, True))
        self.inference.append(partial(call, False))

        def reverse(grad: Floats) -> None:
            grads = _array(norm.weight.grad), _array(norm.bias.grad)
            self.backward.append(
                partial(elementwise.norm_backward, grad, x.data, self._mask, moments, out.affine, *grads)
            )
            x.grad = x.data

        self._reversals.append((out, reverse))
        return out

    def pool(self, x: Value, layer: Pool, out: Value) -> None:
        area = math.prod(x.size)
        table = windows(x.size, (3, 3), (layer.stride, layer.stride), (-1, -1)).T
        shares = 1 / (table != PADDING).sum(axis=1, dtype=np.float32)
        sources: Indices = np.ascontiguousarray(np.where(table == PADDING, area, table))
        shared = (x.data, x.affine, layer.kind == "max", sources, shares, self._scratch("pool", 1, area + 1), out.data)
        self._forward(pooling.pool_forward, *shared)

        def reverse(grad: Floats) -> None:
            sums = self._scratch("pool sums", 1, area + 1)
            self.backward.append(partial(pooling.pool_backward, grad, *shared, sums, *self.grad_of(x)))

        self._reversals.append((out, reverse))

    def add(self, a: Value, b: Value, out: Value, owned: tuple[bool, bool]) -> None:
        """An `owned` operand has no other reader, so the sum's gradient serves as its own."""
        self._forward(elementwise.add, a.data, a.affine, b.data, b.affine, out.data)

        def reverse(grad: Floats) -> None:
            for operand, is_owned in zip((a, b), owned, strict=True):
                if is_owned:
                    operand.grad = grad
                else:
                    target, accumulate = self.grad_of(operand)
                    self.backward.append(
                        partial(np.add, target, grad, target) if accumulate else partial(np.copyto, target, grad)
                    )

        self._reversals.append((out, reverse))

    def grad_of(self, x: Value) -> tuple[Floats, bool]:
        """The buffer for the gradient of `x`, and whether it already holds a part of it."""
        started = x.grad is not None
        if x.grad is None:
            x.grad = self._scratch(("grad", x.role), *x.data.shape[:2])
        return x.grad, started

    def finish(self) -> None:
        """Record the backward pass, once the last value has its gradient buffer."""
        while self._reversals:
            value, reverse = self._reversals.pop()
            if value.grad is not None:
                reverse(value.grad)

    def _forward(self, kernel: Callable[..., None], *arguments: object) -> None:
        call = partial(kernel, *arguments)
        self.training.append(call)
        self.inference.append(call)

    def _scratch(self, purpose: Hashable, rows: int, vectors: int) -> Floats:
        key = (purpose, rows, vectors)
        if key not in self._shared:
            self._shared[key] = self._allocate(rows, vectors)
        return self._shared[key]

    def _allocate(self, rows: int, vectors: int) -> Floats:
        """Zeros, aligned to a vector."""
        floats = rows * vectors * LANES
        if floats > len(self._free):
            chunk = np.zeros(max(floats, _CHUNK_FLOATS) + _CACHE_LINE, np.float32)
            self._free = chunk[-chunk.ctypes.data % _CACHE_LINE // chunk.itemsize :]
        # The gap keeps equal positions of different buffers out of the same cache sets.
        array, self._free = self._free[:floats], self._free[floats + 17 * LANES :]
        return array.reshape(rows, vectors, LANES)
