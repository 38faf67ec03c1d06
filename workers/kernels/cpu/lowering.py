"""The kernel calls that carry out each step."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import assert_never

import numpy as np
from torch import Tensor, nn

from nsganet.workers.kernels.program import (
    Add,
    Backpropagate,
    BackwardStep,
    Concatenate,
    Convolve,
    Copy,
    ForwardStep,
    Normalise,
    PassOn,
    Pool,
    Program,
    Split,
    Value,
    Zeros,
)

from . import convolutions, elementwise, pooling
from .convolutions import Call
from .geometry import Floats, pool_windows
from .memory import Memory


def in_place(program: Program) -> dict[Value, Value]:
    """BN's output is its input with an affine, and its backward kernel overwrites that input with the gradient."""
    shared = {step.x: step.out for step in program.forward if isinstance(step, Normalise)}
    for backward in program.backward:
        match backward:
            case Backpropagate(step=Normalise(x=x), x_grad=Value() as x_grad):
                shared[x_grad] = x
    return shared


class Lowering:
    """The calls of a forward pass in training, of one in inference, and of the backward pass."""

    def __init__(self, program: Program, memory: Memory, modules: Mapping[str, nn.Module]) -> None:
        self.training: list[Call] = []
        self.inference: list[Call] = []
        self.backward: list[Call] = []
        self._memory, self._modules = memory, modules
        self._convolutions: dict[Convolve, convolutions.Convolution] = {}
        self._moments: dict[Normalise, Floats] = {}
        self._images = program.images
        for step in program.forward:
            self._add_forward(step)
        for backward_step in program.backward:
            self._add_backward(backward_step)

    def _add_forward(self, step: ForwardStep) -> None:
        data, affine = self._memory.data, self._memory.affine
        call: Call
        match step:
            case Concatenate():
                return
            case Normalise():
                normalise = self._normalise(step)
                self.training.append(partial(normalise, True))
                self.inference.append(partial(normalise, False))
                return
            case Convolve():
                weight = _array(self._conv(step).weight)
                self._convolutions[step] = convolutions.choose(step, weight, self._memory, step.x is self._images)
                call = self._convolutions[step].forward()
            case Pool():
                call = self._pool(pooling.pool_forward, step)
            case Copy():
                call = partial(elementwise.copy_forward, data(step.x), affine(step.x), step.relu, data(step.out))
            case Add(terms=(a, b)):
                call = partial(elementwise.add, data(a), affine(a), data(b), affine(b), data(step.out))
            case Zeros():
                call = partial(data(step.out).fill, 0)
            case _:
                assert_never(step)
        self.training.append(call)
        self.inference.append(call)

    def _add_backward(self, step: BackwardStep) -> None:
        match step:
            case Split():
                pass
            case PassOn():
                grad, target = self._memory.data(step.grad), self._memory.data(step.target)
                call = partial(np.add, target, grad, target) if step.accumulate else partial(np.copyto, target, grad)
                self.backward.append(call)
            case Backpropagate():
                self.backward.extend(self._backpropagate(step))
            case _:
                assert_never(step)

    def _backpropagate(self, backward: Backpropagate) -> list[Call]:
        step, accumulate, memory = backward.step, backward.accumulate, self._memory
        grad = memory.data(backward.out_grad)
        x_grad = None if backward.x_grad is None else memory.data(backward.x_grad)
        match step:
            case Convolve():
                weight_grad = _array(self._conv(step).weight.grad)
                return self._convolutions[step].backward(grad, weight_grad, x_grad, accumulate)
            case Normalise():
                norm = self._norm(step)
                forward = memory.data(step.x), memory.real_lanes, self._moments[step], memory.affine(step.out)
                grads = _array(norm.weight.grad), _array(norm.bias.grad)
                return [partial(elementwise.norm_backward, grad, *forward, *grads)]
            case Pool():
                _, sums = self._pool_planes(step)
                return [partial(self._pool(pooling.pool_backward, step), grad, sums, x_grad, accumulate)]
            case Copy():
                assert x_grad is not None
                x, affine = memory.data(step.x), memory.affine(step.x)
                return [partial(elementwise.copy_backward, x, affine, step.relu, grad, x_grad, accumulate)]
        assert_never(step)

    def _normalise(self, step: Normalise) -> Callable[[bool], None]:
        norm, memory = self._norm(step), self._memory
        assert norm.momentum is not None
        affine = memory.affine(step.out)
        moments = self._moments[step] = np.empty_like(affine)
        state = _array(norm.weight), _array(norm.bias), _array(norm.running_mean), _array(norm.running_var)
        x = memory.data(step.x)
        return partial(elementwise.norm_forward, x, memory.real_lanes, *state, norm.momentum, norm.eps, moments, affine)

    def _conv(self, step: Convolve) -> nn.Conv2d:
        conv = self._modules[step.module]
        assert isinstance(conv, nn.Conv2d)
        return conv

    def _norm(self, step: Normalise) -> nn.BatchNorm2d:
        norm = self._modules[step.module]
        assert isinstance(norm, nn.BatchNorm2d)
        return norm

    def _pool(self, kernel: Callable[..., None], step: Pool) -> Callable[..., None]:
        """`kernel`, given the arguments that both directions take."""
        memory = self._memory
        windows, shares = pool_windows(step.x.size, step.window)
        plane, _ = self._pool_planes(step)
        is_max = step.layer.kind == "max"
        x, affine, out = memory.data(step.x), memory.affine(step.x), memory.data(step.out)
        return partial(kernel, x, affine, is_max, windows, shares, plane, out)

    def _pool_planes(self, step: Pool) -> list[Floats]:
        vectors = math.prod(step.x.size) + 1
        return self._memory.scratch(vectors, vectors)


def _array(tensor: Tensor | None) -> Floats:
    assert tensor is not None
    return tensor.data.numpy()
