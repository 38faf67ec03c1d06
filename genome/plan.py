"""The one plan of a network's layers and shapes. Its cost and its modules are both made from it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

from .errors import InputError
from .genotype import CELL_INPUTS, Cell, Genotype
from .layers import Chain, Conv, FactorizedReduce, Pair, Shape, chain
from .lean_cells import lean_branches
from .operations import NO_OPERATION, OPERATIONS, operation_layers, reads_without_relu
from .sizes import CellSizes, NetworkSizes, Readout

STEM_MULTIPLIER = 3
SQUEEZE_RATIO = 16
LARGEST_CELL_SIDE = 64  # the stem halves larger images until they fit
_UNSCALED_FEATURES = 32
MAX_LAYERS = 200
MAX_CHANNELS = 4096


@dataclass(frozen=True)
class Scaffold:
    """All that defines a network besides its genotype, whose own sizes go first."""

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
    branches: Sequence[Chain]
    output: Shape
    squeezed: int  # hidden width of squeeze-and-excitation, 0 without it


class NetworkPlan(NamedTuple):
    scaffold: Scaffold
    stem: Chain
    cells: list[CellPlan]
    head: Chain  # between the last cell and the global average pool
    relu_before_pool: bool
    readout: Readout
    flops: int  # multiply-adds of convolution and linear layers, for one image
    params: int

    @property
    def features(self) -> int:
        """What the classifier reads."""
        return _features(self.head.output, self.readout)

    @property
    def feature_scale(self) -> float:
        """Multiplies them. Over many positions, a classifier's every step would otherwise move the logits too far."""
        return min(math.sqrt(_UNSCALED_FEATURES / self.features), 1) if self.readout == "flat" else 1

    def chains(self) -> list[Chain]:
        return [self.stem, *(part for cell in self.cells for part in (*cell.inputs, *cell.branches)), self.head]


def as_pair(size: int | Pair) -> Pair:
    return (size, size) if isinstance(size, int) else (size[0], size[1])


def plan_network(genotype: Genotype, scaffold: Scaffold) -> NetworkPlan:
    match sizes := genotype.sizes:
        case NetworkSizes():
            return _plan_in_network_space(genotype, sizes, scaffold)
        case CellSizes():
            scaffold = replace(scaffold, channels=sizes.channels, layers=sizes.layers, image_size=sizes.image_size)
    stem = _stem(scaffold)
    before_last = last = stem.output
    cells = []
    for reduces, channels, after_reduction in _stages(scaffold):
        cell = genotype.reduce if reduces else genotype.normal
        inputs = _input(before_last, channels, after_reduction), _input(last, channels, False)
        on_inputs, on_blocks, size = _operations(inputs[1].output, reduces)
        branches = [(on_inputs if state < CELL_INPUTS else on_blocks)[name] for name, state in cell.branches]
        output = Shape(channels * len(cell.concat), *size)
        cells.append(CellPlan(cell, inputs, branches, output, _squeezed(output, scaffold)))
        before_last, last = last, output
    return _with_costs(scaffold, stem, cells, _short_chain(last), relu_before_pool=False, readout="mean")


def _plan_in_network_space(genotype: Genotype, sizes: NetworkSizes, scaffold: Scaffold) -> NetworkPlan:
    if scaffold.increment:
        raise InputError("increment is for the cell space: this network has widths of its own")
    kernel = max(3, sizes.stem_stride | 1)  # so that it reads every pixel
    stem_layer = Conv(sizes.widths[0], (kernel, kernel), (sizes.stem_stride,) * 2, norm=True)
    stem = _short_chain(Shape(scaffold.in_channels, *sizes.image_size), stem_layer)
    last = stem.output
    cells: list[CellPlan] = []
    for stage, (width, depth) in enumerate(zip(sizes.widths, sizes.depths, strict=True)):
        for reduces in [True] * (stage > 0) + [False] * depth:
            cell = genotype.reduce if reduces else genotype.normal
            branches, output = lean_branches(cell, last, width, reduces, genotype.operations, follows_stem=not cells)
            cells.append(CellPlan(cell, (_short_chain(last),) * 2, branches, output, _squeezed(output, scaffold)))
            last = output
    # An inverted bottleneck's narrow output would lose much to a ReLU, so the head reads it as its like would.
    is_linear = bool(cells) and any(
        reads_without_relu(name, genotype.operations) for name, _ in cells[-1].cell.branches
    )
    head = _short_chain(last, Conv(sizes.head, relu=not is_linear, norm=True)) if sizes.head else _short_chain(last)
    scaffold = _sized(scaffold, sizes.widths[0], max(len(cells), 1), sizes.image_size)
    return _with_costs(scaffold, stem, cells, head, relu_before_pool=True, readout=sizes.readout)


def _with_costs(
    scaffold: Scaffold, stem: Chain, cells: list[CellPlan], head: Chain, relu_before_pool: bool, readout: Readout
) -> NetworkPlan:
    linear = _features(head.output, readout) * scaffold.classes
    flops, params = stem.flops + head.flops, stem.params + head.params + scaffold.classes
    for cell in cells:
        linear += 2 * cell.squeezed * cell.output.channels
        for part in (*cell.inputs, *cell.branches):
            flops += part.flops
            params += part.params
    return NetworkPlan(scaffold, stem, cells, head, relu_before_pool, readout, flops + linear, params + linear)


def _features(shape: Shape, readout: Readout) -> int:
    return shape.channels * shape.height * shape.width if readout == "flat" else shape.channels


def _squeezed(output: Shape, scaffold: Scaffold) -> int:
    return max(output.channels // SQUEEZE_RATIO, 1) if scaffold.se else 0


# Genomes share nearly all their parts, so a plan is mostly look-ups in the caches below.


_short_chain = lru_cache(maxsize=1 << 13)(chain)


@lru_cache(maxsize=4096)
def _sized(scaffold: Scaffold, channels: int, layers: int, image_size: Pair) -> Scaffold:
    return replace(scaffold, channels=channels, layers=layers, image_size=image_size)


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
