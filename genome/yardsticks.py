"""Families of networks, as points of the network space: the yardsticks, which people write by hand, and the starters.

A starter has the outline that searches on small images kept arriving at: reductions that only pool, and a classifier
that sees every position. It gives a search good parents early, and has no part in any comparison.
"""

from typing import NamedTuple

from .genotype import Branch, Genotype
from .layers import Pair
from .lean_cells import INPUT, NO_BRANCH, pruned
from .network_space import lean_genotype
from .operations import SKIP
from .sizes import NetworkSizes, Readout

_LARGEST_LAST_MAP = 7


class _Family(NamedTuple):
    normal: tuple[Branch, ...]
    reduce: tuple[Branch, ...]
    growths: tuple[float, float]  # of the width, at the first reduction and at each later one
    depths: tuple[int, int]  # before the first reduction, and after each
    head: int = 0
    readout: Readout = "mean"


def _alone(operation: str) -> tuple[Branch, ...]:
    return (operation, INPUT), NO_BRANCH


def _residual(operation: str) -> tuple[Branch, ...]:
    return (operation, INPUT), (SKIP, INPUT)


_BASIC_BLOCK = (*_alone("conv_3x3"), ("conv_3x3", INPUT + 1), (SKIP, INPUT))
_YARDSTICKS = {
    "plain": _Family(_alone("conv_3x3"), _alone("conv_3x3"), (2, 2), (0, 1)),
    "resnet": _Family(_BASIC_BLOCK, _BASIC_BLOCK, (2, 2), (1, 0)),
    "mobilenet": _Family(_residual("mb3_conv_3x3"), _alone("mb3_conv_3x3"), (1.5, 2), (0, 1), head=4),
}
_STARTERS = {
    "pooled dense": _Family(_alone("conv_3x3"), _alone("max_pool_3x3"), (1.5, 1.5), (0, 1), readout="flat"),
    "pooled separable": _Family(_residual("dws_conv_3x3"), _alone("max_pool_3x3"), (2, 2), (1, 1), readout="flat"),
    "pooled inverted": _Family(_residual("mb2_conv_3x3"), _alone("max_pool_3x3"), (1.5, 1.5), (0, 1), readout="flat"),
}
FAMILIES, STARTERS = tuple(_YARDSTICKS), tuple(_STARTERS)


def yardstick(name: str, width: int, image_size: Pair, in_channels: int = 3) -> Genotype:
    """Or a starter. A stride-2 stem, unless the image is tiny, and two reductions, or as many as a large one needs."""
    family = (_YARDSTICKS | _STARTERS)[name]
    stem_stride = 2 if max(image_size) > 16 else 1
    widths = [width, round(width * family.growths[0])]
    while len(widths) < 3 or max(image_size) / stem_stride / 2 ** (len(widths) - 1) > _LARGEST_LAST_MAP:
        widths.append(round(widths[-1] * family.growths[1]))
    depths = (family.depths[0], *[family.depths[1]] * (len(widths) - 1))
    head = family.head * widths[-1]
    sizes = NetworkSizes(image_size, in_channels, stem_stride, tuple(widths), depths, head, family.readout)
    return lean_genotype(pruned(family.normal, False), pruned(family.reduce, True), sizes, ())
