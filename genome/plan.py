"""The one plan of a network's layers and shapes. Its cost and its modules are both made from it."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from .errors import InputError
from .genotype import CELL_INPUTS, Cell, Genotype
from .layers import Chain, Conv, FactorizedReduce, Pair, Shape, chain
from .operations import NO_OPERATION, OPERATIONS, operation_layers

STEM_MULTIPLIER = 3
SQUEEZE_RATIO = 16
LARGEST_CELL_SIDE = 64  # the stem halves larger images until they fit
MAX_LAYERS = 200
MAX_CHANNELS = 4096


@dataclass(frozen=True)
class Scaffold:
    """All that defines a network besides its two cells."""

    channels: int = 16
    layers: int = 8
    classes: int = 10
    image_size: Pair = (32, 32)
    in_channels: int = 3
    increment: int = 0  # 0 doubles the width at each reduction
    se: bool = False

    def __post_init__(self) -> None:
        for name, value, least, most in (
            ("channels", self.channels, 2, MAX_CHANNELS),
            ("layers", self.layers, 1, MAX_LAYERS),
            ("classes", self.classes, 1, 1_000_000),
            ("image-size", min(self.image_size), 1, 65_536),
            ("in-channels", self.in_channels, 1, MAX_CHANNELS),
            ("increment", self.increment, 0, MAX_CHANNELS),
        ):
            if not least <= value <= most:
                raise InputError(f"{name} must be from {least} to {most:,}, not {value}")

    @property
    def reductions(self) -> tuple[int, int]:
        """The indices of the reduction cells. With a single cell, they are the same."""
        return self.layers // 3, 2 * self.layers // 3


class CellPlan(NamedTuple):
    cell: Cell
    inputs: tuple[Chain, Chain]  # bring the outputs of the last two cells to this cell's width
    branches: list[Chain]
    output: Shape
    squeezed: int  # hidden width of squeeze-and-excitation, 0 without it


class NetworkPlan(NamedTuple):
    scaffold: Scaffold
    stem: Chain
    cells: list[CellPlan]
    head: Chain  # between the last cell and the global average pool
    relu_before_pool: bool
    flops: int  # multiply-adds of convolution and linear layers, for one image
    params: int


def as_pair(size: int | Pair) -> Pair:
    return (size, size) if isinstance(size, int) else (size[0], size[1])


def plan_network(genotype: Genotype, scaffold: Scaffold) -> NetworkPlan:
    stem = _stem(scaffold)
    flops, params = stem.flops, stem.params
    before_last = last = stem.output
    cells = []
    for reduces, channels, after_reduction in _stages(scaffold):
        cell = genotype.reduce if reduces else genotype.normal
        inputs = _input(before_last, channels, after_reduction), _input(last, channels, False)
        on_inputs, on_blocks, size = _operations(inputs[1].output, reduces)
        branches = [(on_inputs if state < CELL_INPUTS else on_blocks)[name] for name, state in cell.branches]
        output = Shape(channels * len(cell.concat), *size)
        squeezed = max(output.channels // SQUEEZE_RATIO, 1) if scaffold.se else 0
        for part in (*inputs, *branches):
            flops += part.flops
            params += part.params
        flops += 2 * squeezed * output.channels
        params += 2 * squeezed * output.channels
        cells.append(CellPlan(cell, inputs, branches, output, squeezed))
        before_last, last = last, output
    classifier = last.channels * scaffold.classes
    return NetworkPlan(
        scaffold, stem, cells, chain(last), False, flops + classifier, params + classifier + scaffold.classes
    )


# Genomes share nearly all their parts, so a plan is mostly look-ups in the caches below.


@lru_cache(maxsize=64)
def _stages(scaffold: Scaffold) -> list[tuple[bool, int, bool]]:
    """For each cell: whether it reduces, its width, and whether the cell before it reduced."""
    reductions = set(scaffold.reductions)
    stages = []
    for index in range(scaffold.layers):
        doubled = scaffold.channels << sum(reduction <= index for reduction in reductions)
        channels = scaffold.channels + index * scaffold.increment if scaffold.increment else doubled
        stages.append((index in reductions, channels, index - 1 in reductions))
    return stages


@lru_cache(maxsize=64)
def _stem(scaffold: Scaffold) -> Chain:
    halvings = ((max(scaffold.image_size) - 1) // LARGEST_CELL_SIDE).bit_length()
    strides = [(2, 2)] * halvings or [(1, 1)]
    width = STEM_MULTIPLIER * scaffold.channels
    convs = [Conv(width, (3, 3), stride, relu=index > 0, norm=True) for index, stride in enumerate(strides)]
    return chain(Shape(scaffold.in_channels, *scaffold.image_size), *convs)


@lru_cache(maxsize=4096)
def _input(shape: Shape, channels: int, halve: bool) -> Chain:
    return chain(shape, FactorizedReduce(channels) if halve else Conv(channels, relu=True, norm=True))


@lru_cache(maxsize=1024)
def _operations(shape: Shape, reduces: bool) -> tuple[dict[str, Chain], dict[str, Chain], Pair]:
    """Every operation as applied to a cell's inputs and to its blocks, and the blocks' height and width."""

    def applied_to(source: Shape, stride: int) -> dict[str, Chain]:
        names = (*OPERATIONS, NO_OPERATION)
        return {name: chain(source, *operation_layers(name, source.channels, stride)) for name in names}

    on_inputs = applied_to(shape, 2 if reduces else 1)
    block = on_inputs[NO_OPERATION].output
    return on_inputs, applied_to(block, 1), (block.height, block.width)
