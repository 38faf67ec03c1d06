"""The networks that people write by hand, as points of the network space."""

from typing import NamedTuple

from .genotype import Branch, Genotype
from .layers import Pair
from .lean_cells import NO_BRANCH, pruned
from .network_space import lean_genotype
from .operations import SKIP
from .sizes import NetworkSizes

_LARGEST_LAST_MAP = 7


class _Family(NamedTuple):
    normal: tuple[Branch, ...]
    reduce: tuple[Branch, ...]
    first_growth: float  # later reductions double the width
    first_depth: int
    later_depth: int
    head: int


_CONVOLUTION = (("conv_3x3", 1), NO_BRANCH)
_BASIC_BLOCK = (*_CONVOLUTION, ("conv_3x3", 2), (SKIP, 1))
_FAMILIES = {
    "plain": _Family(_CONVOLUTION, _CONVOLUTION, 2, first_depth=0, later_depth=1, head=0),
    "resnet": _Family(_BASIC_BLOCK, _BASIC_BLOCK, 2, first_depth=1, later_depth=0, head=0),
    "mobilenet": _Family(
        (("mb3_conv_3x3", 1), (SKIP, 1)), (("mb3_conv_3x3", 1), NO_BRANCH), 1.5, first_depth=0, later_depth=1, head=4
    ),
}
FAMILIES = tuple(_FAMILIES)


def yardstick(name: str, width: int, image_size: Pair, in_channels: int = 3) -> Genotype:
    """A stride-2 stem, unless the image is tiny, and then two reductions, or as many as a large image needs."""
    family = _FAMILIES[name]
    stem_stride = 2 if max(image_size) > 16 else 1
    widths = [width, round(width * family.first_growth)]
    while len(widths) < 3 or max(image_size) / stem_stride / 2 ** (len(widths) - 1) > _LARGEST_LAST_MAP:
        widths.append(2 * widths[-1])
    depths = (family.first_depth, *[family.later_depth] * (len(widths) - 1))
    sizes = NetworkSizes(image_size, in_channels, stem_stride, tuple(widths), depths, family.head * widths[-1], "mean")
    return lean_genotype(pruned(family.normal, False), pruned(family.reduce, True), sizes, ())
