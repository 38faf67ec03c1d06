"""Depthwise convolution, one channel of one group at a time."""

import numpy as np

from .compiling import inlined, kernel
from .elementwise import activate
from .geometry import BLOCK, Floats, Stencil
from .simd import (
    ONE,
    add_lane_sums,
    add_products,
    broadcast,
    index_at,
    indices_at,
    load,
    prefetch,
    store,
    where_less,
    zeros,
)

_EACH = tuple(range(BLOCK))
_STEP = np.repeat(np.array([1, 0], np.float32), BLOCK)  # a slice of it keeps the first few pixels of a block


@inlined
def _prefetch_next(array: Floats, image: int, area: int, block: int, blocks: int) -> None:
    """One block's share of the next plane, so that memory works while this plane is summed."""
    share = area // blocks
    for at in range(block * share, (block + 1) * share, 2):
        prefetch(array, (0, 1), (image + 1) * area + at)


@kernel
def depthwise_forward(
    x: Floats, affine: Floats, floor: float, weight: Floats, stencil: Stencil, plane: Floats, out: Floats
) -> None:
    places, corners, targets, offsets, taps, tap_starts = stencil
    groups = x.shape[1] // len(places)
    out_area = out.shape[1] // groups
    for channel in range(len(x)):
        scale, shift = affine[channel, 0], affine[channel, 1]
        for image in range(channel * groups, (channel + 1) * groups):
            for pixel in range(len(places)):
                store(
                    plane,
                    ONE,
                    index_at(places, pixel),
                    activate(load(x, ONE, image * len(places) + pixel), scale, shift, floor),
                )
            for block in range(len(corners)):
                window = indices_at(corners, _EACH, block * BLOCK)
                sums = zeros(window)
                _prefetch_next(x, image, len(places), block, len(corners))
                _prefetch_next(out, image, out_area, block, len(corners))
                for entry in range(tap_starts[block], tap_starts[block + 1]):
                    tap = index_at(taps, entry)
                    at = channel * len(offsets) + tap
                    sums += load(plane, window, index_at(offsets, tap)) * broadcast(weight, ONE, at)
                store(out, indices_at(targets, _EACH, block * BLOCK), image * out_area, sums)


@kernel
def depthwise_backward(
    grad: Floats,
    x: Floats,
    affine: Floats,
    floor: float,
    weight: Floats,
    stencil: Stencil,
    plane: Floats,
    tap_sums: Floats,
    weight_grad: Floats,
    x_grad: Floats,
    accumulate: bool,
) -> None:
    """Both gradients are sums over the same windows of `grad`, so each window is loaded once."""
    places, corners, targets, offsets, taps, tap_starts = stencil
    groups = grad.shape[1] // len(places)
    area = x.shape[1] // groups
    for channel in range(len(x)):
        scale, shift = affine[channel, 0], affine[channel, 1]
        for tap in range(len(offsets)):
            store(tap_sums, ONE, tap, 0.0)
        for image in range(channel * groups, (channel + 1) * groups):
            for pixel in range(len(places)):
                store(plane, ONE, index_at(places, pixel), load(grad, ONE, image * len(places) + pixel))
            for block in range(len(corners)):
                window, pixels = indices_at(corners, _EACH, block * BLOCK), indices_at(targets, _EACH, block * BLOCK)
                inputs = activate(load(x, pixels, image * area), scale, shift, floor)
                _prefetch_next(grad, image, len(places), block, len(corners))
                _prefetch_next(x, image, area, block, len(corners))
                _prefetch_next(x_grad, image, area, block, len(corners))
                counted = inputs
                if (block + 1) * BLOCK > area:  # the repeats that fill the last block add nothing to the weights
                    counted = inputs * broadcast(_STEP, _EACH, BLOCK - area % BLOCK)
                sums = zeros(window)
                for entry in range(tap_starts[block], tap_starts[block + 1]):
                    tap = index_at(taps, entry)
                    seen = load(plane, window, index_at(offsets, tap))
                    sums += seen * broadcast(weight, ONE, channel * len(offsets) + tap)
                    store(tap_sums, ONE, tap, add_products(load(tap_sums, ONE, tap), seen, counted))
                sums = where_less(floor, inputs, sums, 0.0)
                if accumulate:
                    sums += load(x_grad, pixels, image * area)
                store(x_grad, pixels, image * area, sums)
        for tap in range(len(offsets)):
            add_lane_sums(weight_grad, ONE, channel * len(offsets) + tap, load(tap_sums, ONE, tap))
