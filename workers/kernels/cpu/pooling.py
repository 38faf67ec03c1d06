"""3x3 pooling. `windows` is [output pixel, 9]; padding points at a spare vector after the plane's last pixel."""

import numpy as np

from .compiling import inlined, kernel
from .geometry import Floats, Indices
from .simd import ONE, index_at, load, store, where_less, zeros

_TAPS = 9


@inlined
def _fill_plane(x: Floats, image: int, area: int, scale: float, shift: float, padding: float, plane: Floats) -> None:
    for pixel in range(area):
        store(plane, ONE, pixel, load(x, ONE, image * area + pixel) * scale + shift)
    store(plane, ONE, area, padding)


@kernel
def pool_forward(
    x: Floats, affine: Floats, is_max: bool, windows: Indices, shares: Floats, plane: Floats, out: Floats
) -> None:
    """`shares` is one over the number of real pixels in each window."""
    groups = out.shape[1] // len(windows)
    for image in range(len(x) * groups):
        scale, shift = affine[image // groups, 0], affine[image // groups, 1]
        _fill_plane(x, image, x.shape[1] // groups, scale, shift, -np.inf if is_max else 0.0, plane)
        for pixel in range(len(windows)):
            pooled = load(plane, ONE, index_at(windows, pixel * _TAPS))
            for tap in range(1, _TAPS):
                value = load(plane, ONE, index_at(windows, pixel * _TAPS + tap))
                pooled = where_less(pooled, value, value, pooled) if is_max else pooled + value
            store(out, ONE, image * len(windows) + pixel, pooled if is_max else pooled * shares[pixel])


@kernel
def pool_backward(
    x: Floats,
    affine: Floats,
    is_max: bool,
    windows: Indices,
    shares: Floats,
    plane: Floats,
    out: Floats,
    grad: Floats,
    sums: Floats,
    x_grad: Floats,
    accumulate: bool,
) -> None:
    groups = out.shape[1] // len(windows)
    area = x.shape[1] // groups
    for image in range(len(x) * groups):
        if is_max:
            _fill_plane(x, image, area, affine[image // groups, 0], affine[image // groups, 1], -np.inf, plane)
        for pixel in range(area + 1):
            store(
                sums, ONE, pixel, load(x_grad, ONE, image * area + pixel) if accumulate and pixel < area else zeros(ONE)
            )
        for pixel in range(len(windows)):
            left = load(grad, ONE, image * len(windows) + pixel)
            if is_max:
                largest = load(out, ONE, image * len(windows) + pixel)
                for tap in range(_TAPS):  # as in PyTorch, the first of equal maxima takes the whole gradient
                    source = index_at(windows, pixel * _TAPS + tap)
                    value = load(plane, ONE, source)
                    store(sums, ONE, source, load(sums, ONE, source) + where_less(value, largest, 0.0, left))
                    left = where_less(value, largest, left, 0.0)
            else:
                left *= shares[pixel]
                for tap in range(_TAPS):
                    source = index_at(windows, pixel * _TAPS + tap)
                    store(sums, ONE, source, load(sums, ONE, source) + left)
        for pixel in range(area):
            store(x_grad, ONE, image * area + pixel, load(sums, ONE, pixel))
