"""Dense convolution that copies each pixel once, not once for each tap, and spends nothing on padding.

A tile of sums holds a few channels of one pixel, in a bundle of groups, so they all have the same taps. The pixels
that are being read wait in a ring, as [pixel, channel, group], which stays in the cache.
"""

from typing import Any

import numpy as np

from .compiling import inlined, kernel
from .elementwise import activate
from .geometry import PADDING, Floats, Sweep
from .registers import LANES
from .simd import ONE, broadcast, index_at, lane_sums, load, outer, outer_sum, store, where_less, zeros

BUNDLE = 4 if LANES == 16 else 2  # groups. AVX2 has half as many registers.
WIDTH = 4 if LANES == 16 else 6  # channels in a tile
SUMS = -(-WIDTH * BUNDLE // LANES)  # vectors that hold a tile's weight gradients

_EACH_GROUP = tuple(range(BUNDLE))
_EACH_SUM = tuple(range(SUMS))
_FEW_CHANNELS = tuple(range(0, BUNDLE * BUNDLE, BUNDLE))
_TILE_CHANNELS = tuple(range(0, WIDTH * BUNDLE, BUNDLE))


@inlined
def _run(first: int, end: int, step: int) -> tuple[int, ...]:
    """WIDTH consecutive positions. Past the end the last repeats, which only stores the same result again."""
    last = end - 1
    return (
        first * step,
        min(first + 1, last) * step,
        min(first + 2, last) * step,
        min(first + 3, last) * step,
        min(first + 4, last) * step,
        min(first + 5, last) * step,
    )[:WIDTH]


@inlined
def _pack(x: Floats, affine: Floats, floor: float, bundle: Any, first: int, end: int, ring: Floats) -> None:
    slots, pitch, _ = ring.shape
    for channel in range(len(x)):
        scale, shift = affine[channel, 0], affine[channel, 1]
        slot = first % slots
        for pixel in range(first, end):
            value = activate(load(x, bundle, channel * x.shape[1] + pixel), scale, shift, floor)
            store(ring, _EACH_GROUP, slot * pitch + channel * BUNDLE, value)
            slot = slot + 1 if slot + 1 < slots else 0


@inlined
def _tile(ring: Floats, channels: int, slots: Any, pixel: int, weight: Floats, rows: Any, step: int) -> Any:
    """The sum over taps and the ring's channels. A channel's weights lie `step` after the last one's."""
    taps, pixels = slots.shape
    sums = zeros(outer_sum(rows, _EACH_GROUP))
    for tap in range(taps):
        slot = index_at(slots, tap * pixels + pixel)
        if slot != PADDING:
            start = slot * ring.shape[1]
            for channel in range(channels):
                values = load(ring, _EACH_GROUP, start + channel * BUNDLE)
                sums += outer(broadcast(weight, rows, channel * step + tap), values)
    return sums


@kernel
def direct_forward(
    x: Floats, affine: Floats, floor: float, weight: Floats, sweep: Sweep, ring: Floats, out: Floats
) -> None:
    channels, depth = weight.shape
    taps, area = sweep.slots.shape
    groups = out.shape[1] // area
    for group in range(0, groups, BUNDLE):
        x_bundle, out_bundle = _run(group, groups, x.shape[1] // groups)[:BUNDLE], _run(group, groups, area)[:BUNDLE]
        for index, first in enumerate(range(0, area, sweep.span)):
            _pack(x, affine, floor, x_bundle, sweep.packed[index], sweep.packed[index + 1], ring)
            for channel in range(0, channels, WIDTH):
                rows = _run(channel, channels, depth)
                targets = outer_sum(_run(channel, channels, out.shape[1]), out_bundle)
                for pixel in range(first, min(first + sweep.span, area)):
                    store(out, targets, pixel, _tile(ring, len(x), sweep.slots, pixel, weight, rows, taps))


@kernel
def direct_backward(
    grad: Floats,
    x: Floats,
    affine: Floats,
    floor: float,
    weight: Floats,
    sweep: Sweep,
    identity: Floats,
    ring: Floats,
    inputs: Floats,
    weight_sums: Floats,
    weight_grad: Floats,
    x_grad: Floats,
    accumulate: bool,
) -> None:
    """The ring holds `grad`, and `inputs` one span of `x`. An empty `x_grad` is not computed."""
    channels, depth = weight.shape
    taps, area = sweep.slots.shape
    groups = x.shape[1] // area
    for at in range(len(weight_sums)):
        store(weight_sums, ONE, at, 0.0)
    for group in range(0, groups, BUNDLE):
        x_bundle = _run(group, groups, area)[:BUNDLE]
        grad_bundle = _run(group, groups, grad.shape[1] // groups)[:BUNDLE]
        for index, first in enumerate(range(0, area, sweep.span)):
            end = min(first + sweep.span, area)
            _pack(grad, identity, -np.inf, grad_bundle, sweep.packed[index], sweep.packed[index + 1], ring)
            _pack(x, affine, floor, x_bundle, first, end, inputs)
            real_groups = min(BUNDLE, groups - group)
            _add_weight_sums(ring, channels, inputs, len(x), sweep.slots, first, end, real_groups, weight_sums)
            for channel in range(0, len(x_grad), WIDTH):
                rows = _run(channel, len(x), taps)
                sources = outer_sum(_run(channel, len(x), BUNDLE), _EACH_GROUP)
                targets = outer_sum(_run(channel, len(x), x.shape[1]), x_bundle)
                for pixel in range(first, end):
                    sums = _tile(ring, channels, sweep.slots, pixel, weight, rows, depth)
                    sums = where_less(floor, load(inputs, sources, (pixel - first) * inputs.shape[1]), sums, 0.0)
                    if accumulate:
                        sums += load(x_grad, targets, pixel)
                    store(x_grad, targets, pixel, sums)
    _unpack_weight_sums(weight_sums, len(x), weight_grad)


@inlined
def _add_weight_sums(
    ring: Floats,
    channels: int,
    inputs: Floats,
    in_channels: int,
    slots: Any,
    first: int,
    end: int,
    groups: int,
    weight_sums: Floats,
) -> None:
    """Tiles of WIDTH output channels by BUNDLE input ones. Sums past the last channel are never unpacked."""
    taps, pixels = slots.shape
    at = 0
    for channel in range(0, channels, WIDTH):
        for in_channel in range(0, in_channels, BUNDLE):
            for tap in range(taps):
                sums = zeros(outer_sum(_TILE_CHANNELS, _FEW_CHANNELS))
                for pixel in range(first, end):
                    slot = index_at(slots, tap * pixels + pixel)
                    if slot != PADDING:
                        grad_start = slot * ring.shape[1] + channel * BUNDLE
                        x_start = (pixel - first) * inputs.shape[1] + in_channel * BUNDLE
                        for group in range(groups):
                            values = load(inputs, _FEW_CHANNELS, x_start + group)
                            sums += outer(load(ring, _TILE_CHANNELS, grad_start + group), values)
                store(weight_sums, _EACH_SUM, at, load(weight_sums, _EACH_SUM, at) + lane_sums(sums))
                at += SUMS


@inlined
def _unpack_weight_sums(weight_sums: Floats, in_channels: int, weight_grad: Floats) -> None:
    channels, depth = weight_grad.shape
    taps = depth // in_channels
    tiles_across = (in_channels + BUNDLE - 1) // BUNDLE
    for channel in range(channels):
        for in_channel in range(in_channels):
            tile = channel // WIDTH * tiles_across + in_channel // BUNDLE
            vector, lane = divmod(channel % WIDTH * BUNDLE + in_channel % BUNDLE, LANES)
            for tap in range(taps):
                weight_grad[channel, in_channel * taps + tap] += weight_sums[(tile * taps + tap) * SUMS + vector, lane]
