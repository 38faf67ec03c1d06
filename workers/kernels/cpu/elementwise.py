"""Batch normalisation, sums and copies.

BN's output is never written. A tensor travels with an `affine`, a (scale, shift) for each channel, which its
readers apply as they load it, followed by a `floor`: 0 for ReLU, minus infinity for none.
"""

from typing import Any

import numpy as np

from .compiling import inlined, kernel
from .geometry import Floats
from .registers import LANES
from .simd import ONE, load, store, total, where_less, zeros

_SUM_RUN = 256  # vectors summed in float32 before the sum moves to float64


@inlined
def activate(value: Any, scale: float, shift: float, floor: float) -> Any:
    value = value * scale + shift
    return where_less(value, floor, floor, value)


@inlined
def _sums(a: Floats, a_pivot: float, b: Floats, b_pivot: float, row: int, mask: Floats) -> tuple[float, float]:
    """Over one channel's real images: the sums of (a - a_pivot) and of its product with (b - b_pivot)."""
    groups = len(mask)
    area = a.shape[1] // groups
    plain = product = 0.0
    for group in range(groups):
        first = (row * groups + group) * area
        real = load(mask, ONE, group)
        for start in range(first, first + area, _SUM_RUN):
            plain_lanes, product_lanes = zeros(ONE), zeros(ONE)
            for at in range(start, min(start + _SUM_RUN, first + area)):
                centred = load(a, ONE, at) - a_pivot
                plain_lanes += centred
                product_lanes += centred * (load(b, ONE, at) - b_pivot)
            plain += total(plain_lanes * real)
            product += total(product_lanes * real)
    return plain, product


@kernel
def norm_forward(
    x: Floats,
    mask: Floats,
    weight: Floats,
    bias: Floats,
    running_mean: Floats,
    running_var: Floats,
    momentum: float,
    epsilon: float,
    moments: Floats,
    affine: Floats,
    training: bool,
) -> None:
    """Fill `affine`, and `moments` with each channel's mean and inverse deviation."""
    count = _real_values(x, mask)
    for channel in range(len(x)):
        mean, variance = float(running_mean[channel]), float(running_var[channel])
        if training:
            pivot = x[channel, x.shape[1] // 2, 0]  # any value of the channel keeps the squares from cancelling
            plain, squares = _sums(x, pivot, x, pivot, channel, mask)
            mean = pivot + plain / count
            variance = max(squares / count - (plain / count) ** 2, 0.0)
            running_mean[channel] += momentum * (mean - running_mean[channel])
            running_var[channel] += momentum * (variance * count / (count - 1) - running_var[channel])
        inverse = 1 / np.sqrt(variance + epsilon)
        moments[channel, 0], moments[channel, 1] = mean, inverse
        affine[channel, 0] = weight[channel] * inverse
        affine[channel, 1] = bias[channel] - mean * weight[channel] * inverse


@inlined
def _real_values(x: Floats, mask: Floats) -> float:
    images = 0.0
    for group in range(len(mask)):
        images += total(load(mask, ONE, group))
    return float(images * (x.size // (len(x) * len(mask) * LANES)))


@kernel
def norm_backward(
    grad: Floats, x: Floats, mask: Floats, moments: Floats, affine: Floats, weight_grad: Floats, bias_grad: Floats
) -> None:
    """Replace `x`, which nothing reads again, by its gradient."""
    count = _real_values(x, mask)
    groups = len(mask)
    area = x.shape[1] // groups
    for channel in range(len(x)):
        mean, inverse, scale = moments[channel, 0], moments[channel, 1], affine[channel, 0]
        plain, product = _sums(grad, 0.0, x, mean, channel, mask)
        bias_grad[channel] += plain
        weight_grad[channel] += product * inverse
        for group in range(groups - 1, -1, -1):  # backwards, to start with what is still in the cache
            real = load(mask, ONE, group)
            slope, level = real * (-scale * product * inverse * inverse / count), real * (-scale * plain / count)
            first = (channel * groups + group) * area
            for at in range(first, first + area):
                store(x, ONE, at, load(grad, ONE, at) * scale + ((load(x, ONE, at) - mean) * slope + level))


@kernel
def add(a: Floats, a_affine: Floats, b: Floats, b_affine: Floats, out: Floats) -> None:
    pixels = out.shape[1]
    for channel in range(len(out)):
        a_scale, b_scale = a_affine[channel, 0], b_affine[channel, 0]
        shift = a_affine[channel, 1] + b_affine[channel, 1]
        for at in range(channel * pixels, (channel + 1) * pixels):
            store(out, ONE, at, load(a, ONE, at) * a_scale + (load(b, ONE, at) * b_scale + shift))


@kernel
def copy_forward(x: Floats, affine: Floats, relu: bool, out: Floats) -> None:
    pixels, floor = x.shape[1], 0.0 if relu else -np.inf
    for channel in range(len(x)):
        scale, shift = affine[channel, 0], affine[channel, 1]
        for at in range(channel * pixels, (channel + 1) * pixels):
            store(out, ONE, at, activate(load(x, ONE, at), scale, shift, floor))


@kernel
def copy_backward(x: Floats, affine: Floats, relu: bool, grad: Floats, x_grad: Floats, accumulate: bool) -> None:
    pixels, floor = x.shape[1], 0.0 if relu else -np.inf
    for channel in range(len(x)):
        scale, shift = affine[channel, 0], affine[channel, 1]
        for at in range(channel * pixels, (channel + 1) * pixels):
            value = where_less(floor, load(x, ONE, at) * scale + shift, load(grad, ONE, at), 0.0)
            store(x_grad, ONE, at, value + load(x_grad, ONE, at) if accumulate else value)
