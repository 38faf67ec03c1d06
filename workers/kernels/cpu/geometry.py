"""Index tables that tell the kernels which pixel each tap reads, so that they know no strides or padding."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nsganet.genome.layers import Pair
from nsganet.workers.kernels.program import Window

Floats = NDArray[np.float32]
Indices = NDArray[np.int64]

BLOCK = 8  # pixels that a depthwise kernel sums at once: enough to hide the latency of a multiply-add
PADDING = -1
_SPAN = 8  # output pixels that a sweep sums at once: few enough for the L1 cache


def _grid(size: Pair, step: Pair = (1, 1)) -> tuple[Indices, Indices]:
    rows, columns = np.mgrid[0 : size[0] : step[0], 0 : size[1] : step[1]]
    return rows.ravel(), columns.ravel()


@lru_cache(maxsize=256)
def windows(size: Pair, window: Window, groups: int = 1) -> Indices:
    """[tap, output pixel] -> input pixel, or PADDING."""
    tap_rows, tap_columns = _grid(window.kernel)
    rows, columns = _grid(size, window.stride)
    rows = np.add.outer(tap_rows * window.dilation + window.first_tap[0], rows)
    columns = np.add.outer(tap_columns * window.dilation + window.first_tap[1], columns)
    inside = (rows >= 0) & (rows < size[0]) & (columns >= 0) & (columns < size[1])
    pixels = rows * size[1] + columns
    return np.hstack([np.where(inside, pixels + group * size[0] * size[1], PADDING) for group in range(groups)])


@lru_cache(maxsize=256)
def pool_windows(size: Pair, window: Window) -> tuple[Indices, Floats]:
    """[output pixel, tap] -> input pixel, with padding one past the last; and one over each window's real pixels."""
    table = windows(size, window).T
    shares = 1 / (table != PADDING).sum(axis=1, dtype=np.float32)
    return np.ascontiguousarray(np.where(table == PADDING, size[0] * size[1], table)), shares


class Sweep(NamedTuple):
    """Visits pixels in order, `span` at a time, while the pixels that their taps reach pass through a ring."""

    span: int
    ring: int  # pixels in it
    slots: Indices  # [tap, pixel] -> where in the ring it reaches, or PADDING
    packed: Indices  # [n] -> how many pixels must have entered the ring for the first n spans


@lru_cache(maxsize=256)
def output_sweep(size: Pair, window: Window) -> Sweep:
    return _sweep(windows(size, window), _SPAN)


@lru_cache(maxsize=256)
def input_sweep(size: Pair, window: Window) -> Sweep:
    """From each input pixel to the outputs that read it."""
    sources = windows(size, window)
    taps, outputs = np.nonzero(sources != PADDING)
    readers = np.full((len(sources), size[0] * size[1]), PADDING)
    readers[taps, sources[taps, outputs]] = outputs
    return _sweep(readers, _SPAN * window.stride[0] * window.stride[1])


def _sweep(reached: Indices, span: int) -> Sweep:
    packed, ring = [0], 1
    for first in range(0, reached.shape[1], span):
        pixels = reached[:, first : first + span]
        packed.append(max(packed[-1], int(pixels.max()) + 1))
        ring = max(ring, packed[-1] - int(pixels.min(initial=packed[-1], where=pixels != PADDING)))
    return Sweep(span, ring, np.where(reached == PADDING, PADDING, reached % ring), np.array(packed))


class Stencil(NamedTuple):
    """A depthwise convolution as sums over a zero-padded plane, BLOCK results at a time."""

    places: Indices  # [source pixel] -> where it goes in the plane
    corners: Indices  # [block, BLOCK] -> where the result's window starts in the plane
    targets: Indices  # [block, BLOCK] -> the result's pixel; the last block is filled up with repeats
    offsets: Indices  # [tap] -> its distance from the corner
    taps: Indices  # the taps that see more than padding, block after block
    tap_starts: Indices  # [block] -> its first entry in `taps`


class Stencils(NamedTuple):
    forward: Stencil
    backward: Stencil  # for the input's gradient
    area: int  # pixels in their plane


@lru_cache(maxsize=256)
def stencils(size: Pair, window: Window) -> Stencils:
    pad_rows, pad_columns = -window.first_tap[0], -window.first_tap[1]
    pitch = size[1] + 2 * pad_columns
    area = (size[0] + 2 * pad_rows) * pitch
    centre = pad_rows * pitch + pad_columns
    rows, columns = _grid(size)
    inputs = rows * pitch + columns
    outputs = inputs[(rows % window.stride[0] == 0) & (columns % window.stride[1] == 0)]
    tap_rows, tap_columns = _grid(window.kernel)
    offsets = (tap_rows * pitch + tap_columns) * window.dilation

    def stencil(sources: Indices, results: Indices, order: Indices, offsets: Indices) -> Stencil:
        targets = np.pad(order, (0, -len(order) % BLOCK), mode="edge").reshape(-1, BLOCK)
        occupied = np.zeros(area, bool)
        occupied[sources + centre] = True
        used = occupied[results[targets][:, :, None] + offsets].any(axis=1)
        tap_starts = np.concatenate([[0], used.sum(axis=1).cumsum()])
        return Stencil(sources + centre, results[targets], targets, offsets, np.nonzero(used)[1].copy(), tap_starts)

    # Under a stride, inputs of one parity are reached by the same few taps, so they share blocks.
    by_parity = np.lexsort((columns % window.stride[1], rows % window.stride[0]))
    forward = stencil(inputs, outputs, np.arange(len(outputs)), offsets)
    return Stencils(forward, stencil(outputs, inputs, by_parity, offsets[::-1].copy()), area)
