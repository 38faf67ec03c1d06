"""Dense convolution of any kernel size, as matrix products over tiles of pixels that stay in the cache."""

from .compiling import inlined, kernel
from .elementwise import activate
from .geometry import PADDING, Floats, Indices
from .registers import LANES
from .simd import (
    ONE,
    add_lane_sums,
    broadcast,
    index_at,
    load,
    outer,
    outer_sum,
    prefetch,
    store,
    where_less,
    zeros,
)

_FEW = 4 if LANES == 16 else 3  # four by this many sums stay in registers, of which AVX2 has half as many
TILE = 32 if LANES == 16 else 48  # pixels
PITCH = TILE + 4  # not a power of two, or a tile's rows would compete for the same cache sets


@inlined
def _four(first: int, end: int, step: int) -> tuple[int, int, int, int]:
    """Four consecutive positions. Past the end the last repeats, which only stores the same result again."""
    last = end - 1
    return first * step, min(first + 1, last) * step, min(first + 2, last) * step, min(first + 3, last) * step


@inlined
def _few(first: int, end: int, step: int) -> tuple[int, ...]:
    return _four(first, end, step)[:_FEW]


@inlined
def _gather(x: Floats, affine: Floats, floor: float, windows: Indices, first: int, count: int, tile: Floats) -> None:
    """Fill `tile` with a row for each channel and tap."""
    taps, pixels = windows.shape
    for channel in range(len(x)):
        scale, shift = affine[channel, 0], affine[channel, 1]
        for tap in range(taps):
            row = (channel * taps + tap) * PITCH
            for pixel in range(count):
                source = index_at(windows, tap * pixels + first + pixel)
                value = zeros(ONE)
                if source != PADDING:
                    value = activate(load(x, ONE, channel * x.shape[1] + source), scale, shift, floor)
                store(tile, ONE, row + pixel, value)


@inlined
def _next_source(windows: Indices, first: int) -> int:
    """Roughly where the next tile starts reading. Fetching it early lets memory work during the arithmetic."""
    taps, pixels = windows.shape
    return int(index_at(windows, taps // 2 * pixels + min(first + TILE, pixels - 1)))


@kernel
def dense_forward(
    x: Floats, affine: Floats, floor: float, weight: Floats, windows: Indices, tile: Floats, out: Floats
) -> None:
    channels, depth = weight.shape
    pixels = out.shape[1]
    for first in range(0, pixels, TILE):
        count = min(TILE, pixels - first)
        _gather(x, affine, floor, windows, first, count, tile)
        ahead = _next_source(windows, first)
        for channel in range(0, channels, 4):
            rows = _four(channel, channels, depth)
            for pixel in range(0, count, _FEW):
                columns = _few(pixel, count, 1)
                targets = outer_sum(_four(channel, channels, pixels), columns)
                prefetch(out, targets, first + TILE)
                sums = zeros(targets)
                for k in range(depth):
                    prefetch(x, ONE, min(k, len(x) - 1) * x.shape[1] + ahead + pixel + channel // 4 % _FEW)
                    sums += outer(broadcast(weight, rows, k), load(tile, columns, k * PITCH))
                store(out, targets, first, sums)


@kernel
def dense_backward(
    grad: Floats,
    x: Floats,
    affine: Floats,
    floor: float,
    weight: Floats,
    windows: Indices,
    tile: Floats,
    grad_tile: Floats,
    result: Floats,
    weight_grad: Floats,
    x_grad: Floats,
    accumulate: bool,
) -> None:
    """An empty `x_grad` is not computed. Without `accumulate`, each input pixel must be read exactly once."""
    channels, depth = weight.shape
    taps, pixels = windows.shape
    steps = ((depth + _FEW - 1) // _FEW) * ((channels + 3) // 4)
    for first in range(0, pixels, TILE):
        count = min(TILE, pixels - first)
        _gather(x, affine, floor, windows, first, count, tile)
        for channel in range(channels):
            for pixel in range(count):
                store(grad_tile, ONE, channel * PITCH + pixel, load(grad, ONE, channel * pixels + first + pixel))
        ahead, step = _next_source(windows, first), 0
        for row in range(0, depth, _FEW):
            rows, tile_rows = _few(row, depth, 1), _few(row, depth, PITCH)
            for channel in range(0, channels, 4):
                grad_rows = _four(channel, channels, PITCH)
                targets = outer_sum(_four(channel, channels, depth), rows)
                sums = zeros(targets)
                x_ahead = step * len(x) // steps * x.shape[1] + ahead
                grad_ahead = step * channels // steps * pixels + first + TILE
                step += 1
                for pixel in range(count):
                    prefetch(x, ONE, x_ahead + pixel)
                    prefetch(x_grad, ONE, x_ahead + pixel)
                    prefetch(grad, ONE, grad_ahead + pixel)
                    sums += outer(load(grad_tile, grad_rows, pixel), load(tile, tile_rows, pixel))
                add_lane_sums(weight_grad, targets, 0, sums)
            if len(x_grad) == 0:
                continue
            for pixel in range(0, count, 4):
                columns = _four(pixel, count, 1)
                targets = outer_sum(columns, _few(0, _FEW, PITCH))
                sums = zeros(targets)
                for channel in range(channels):
                    sums += outer(load(grad_tile, columns, channel * PITCH), broadcast(weight, rows, channel * depth))
                store(result, targets, 0, sums)
            for k in range(row, min(row + _FEW, depth)):
                channel_start, tap_start = k // taps * x.shape[1], k % taps * pixels + first
                for pixel in range(count):
                    source = index_at(windows, tap_start + pixel)
                    if source != PADDING:
                        value = load(result, ONE, (k - row) * PITCH + pixel)
                        value = where_less(floor, load(tile, ONE, k * PITCH + pixel), value, 0.0)
                        if accumulate:
                            value += load(x_grad, ONE, channel_start + source)
                        store(x_grad, ONE, channel_start + source, value)
