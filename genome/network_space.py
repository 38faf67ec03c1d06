"""The network space: lean cells, and genes for the input size, the stem, each stage's width and depth, and the head.

A gene is an index into one of the space's ladders. A run's journal holds them, so its genomes keep their meaning.
"""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .errors import InputError
from .genotype import Branch, Cell, Genome, Genotype
from .layers import Pair
from .lean_cells import INPUT, NO_BRANCH, pruned
from .operations import FAST_OPERATIONS, NO_OPERATION, STEPS, OwnOperations
from .own_operations import Declared, read_operations
from .plan import NetworkPlan
from .sizes import NetworkSizes, Readout

_SMALLEST_MAP = 2  # nothing is reduced further
_POOL_ONLY = (("max_pool_3x3", INPUT), NO_BRANCH)  # a cell that is needed, when its genes leave nothing


class _Genes(NamedTuple):
    """In the genome's order, which keeps what works together close, for crossover."""

    image_size: int
    stem_stride: int
    width: int
    normal: Genome
    reduce: Genome
    reductions: int
    growths: Genome
    depths: Genome
    head: int
    readout: int

    def flat(self) -> Genome:
        return tuple(gene for part in self for gene in (part if isinstance(part, tuple) else (part,)))


@dataclass(frozen=True)
class NetworkSpace:
    image_sizes: tuple[Pair, ...]
    in_channels: int = 3
    blocks: int = 2
    ops: tuple[str, ...] = FAST_OPERATIONS
    operations: Declared | None = None
    stem_strides: tuple[int, ...] = (4, 3, 2, 1)
    widths: tuple[int, ...] = (4, 6, 8, 12, 16, 20, 24, 32, 40, 48, 64, 96, 128)
    most_reductions: int = 3
    growths: tuple[float, ...] = (1, 1.25, 1.5, 2, 2.5, 3)  # of the width, at a reduction
    most_depth: int = 2
    heads: tuple[int, ...] = (0, 1, 2, 4)  # multiples of the last stage's width
    readouts: tuple[Readout, ...] = ("mean", "flat")
    layers: int | None = None  # the number of cells, if it is fixed
    most_flops: int | None = None  # a limit that follows the data, where the user gave none

    def __post_init__(self) -> None:
        if unknown := set(self.ops) - set(STEPS) - set(self.operations or ()):
            raise InputError(f"there is no operation {min(unknown)!r}")

    @cached_property
    def _own(self) -> OwnOperations:
        return read_operations(self.operations or {})

    @cached_property
    def _tops(self) -> _Genes:
        cell = tuple(top for block in range(self.blocks) for top in (len(self.ops) - 1, block) * 2)
        return _Genes(
            len(self.image_sizes) - 1,
            len(self.stem_strides) - 1,
            len(self.widths) - 1,
            cell,
            cell,
            self.most_reductions - 1,
            (len(self.growths) - 1,) * self.most_reductions,
            (self.most_depth,) * (self.most_reductions + 1),
            len(self.heads) - 1,
            len(self.readouts) - 1,
        )

    @cached_property
    def upper_bounds(self) -> NDArray[np.int64]:
        return np.array(self._tops.flat())

    def sample(self, count: int, rng: np.random.Generator) -> list[Genome]:
        return self.to_genomes(rng.integers(0, self.upper_bounds, (count, len(self.upper_bounds)), endpoint=True))

    def to_genomes(self, choices: NDArray[np.int64]) -> list[Genome]:
        return [tuple(row) for row in choices.tolist()]

    def to_choices(self, genomes: Sequence[Genome]) -> NDArray[np.int64]:
        return np.array(genomes)

    def check(self, genome: Sequence[int]) -> None:
        if len(genome) != len(self.upper_bounds) or min(genome) < 0 or (self.upper_bounds < genome).any():
            raise InputError("the genome is outside its space")

    def decode(self, genome: Genome) -> Genotype:
        genes = self._split(genome)
        normal = pruned(self._branches(genes.normal), False, self._own)
        if self.layers and not normal.branches:  # there must be something to repeat
            normal = Cell.from_branches(_POOL_ONLY)
        reduce = pruned(self._branches(genes.reduce), True, self._own)
        return lean_genotype(normal, reduce, self._sizes(genes), self._own)

    def cheapest(self) -> list[Genome]:
        return [(0,) * len(self.upper_bounds)]

    def shrinking(self, genome: Genome, cheapest: Genome, rng: np.random.Generator) -> Iterator[Genome]:
        """`genome`, and then ever smaller networks. The sizes give way first, a step at a time, and then the cells."""
        yield genome
        genes, first_cell_gene = list(genome), 3
        in_cells = range(first_cell_gene, first_cell_gene + 2 * len(self._tops.normal))
        sizes = [position for position in range(len(genes)) if position not in in_cells]
        for positions in (sizes, in_cells):
            steps = [position for position in positions for _ in range(genes[position] - cheapest[position])]
            for position in rng.permutation(steps).tolist():
                genes[position] -= 1
                yield tuple(genes)

    def nearest(self, genotype: Genotype) -> Genome:
        sizes = genotype.sizes
        if not isinstance(sizes, NetworkSizes):
            raise InputError("it is of the cell space, and the search is of the network space: add --space cell")
        if any(operation not in self._own for operation in genotype.operations):
            raise InputError("it has operations of its own that the search lacks, or declares differently")
        first = _nearest(self.widths, sizes.widths[0])
        width, growths = self.widths[first], []
        for wanted in sizes.widths[1 : self.most_reductions + 1]:
            growths.append(_nearest([_grown(width, growth) for growth in self.growths], wanted))
            width = _grown(width, self.growths[growths[-1]])
        depths = [min(depth, self.most_depth) for depth in sizes.depths[: len(growths) + 1]]
        return _Genes(
            _nearest([max(size) for size in self.image_sizes], max(sizes.image_size)),
            _nearest(self.stem_strides, sizes.stem_stride),
            first,
            self._cell_genes(genotype.normal),
            self._cell_genes(genotype.reduce),
            max(len(growths) - 1, 0),
            tuple(growths + [_nearest(self.growths, 1.5)] * (self.most_reductions - len(growths))),
            tuple(depths + [0] * (self.most_reductions + 1 - len(depths))),
            _nearest(self.heads, sizes.head / width),
            self.readouts.index(sizes.readout) if sizes.readout in self.readouts else 0,
        ).flat()

    def _split(self, genome: Genome) -> _Genes:
        parts: list[int | Genome] = []
        start = 0
        for top in self._tops:
            count = len(top) if isinstance(top, tuple) else 1
            parts.append(genome[start : start + count] if isinstance(top, tuple) else genome[start])
            start += count
        return _Genes._make(parts)

    def _branches(self, genes: Genome) -> tuple[Branch, ...]:
        return tuple((self.ops[op], INPUT + source) for op, source in zip(genes[::2], genes[1::2], strict=True))

    def _cell_genes(self, cell: Cell) -> Genome:
        branches = [*cell.branches, *[NO_BRANCH] * 2 * self.blocks][: 2 * self.blocks]
        if missing := [name for name, _ in branches if name not in self.ops]:
            raise InputError(f"it has {missing[0]}, which is not among the search's ops")
        return tuple(gene for name, source in branches for gene in (self.ops.index(name), source - INPUT))

    def _sizes(self, genes: _Genes) -> NetworkSizes:
        image_size, stem_stride = self.image_sizes[genes.image_size], self.stem_strides[genes.stem_stride]
        side, widths = -(-max(image_size) // stem_stride), [self.widths[genes.width]]
        for growth in genes.growths[: genes.reductions + 1]:
            if side > _SMALLEST_MAP:
                side = -(-side // 2)
                widths.append(_grown(widths[-1], self.growths[growth]))
        depths, head = genes.depths[: len(widths)], self.heads[genes.head] * widths[-1]
        readout = self.readouts[genes.readout]
        sizes = NetworkSizes(image_size, self.in_channels, stem_stride, tuple(widths), depths, head, readout)
        return sizes.with_layers(self.layers) if self.layers else sizes


def lean_genotype(normal: Cell, reduce: Cell, sizes: NetworkSizes, own: OwnOperations) -> Genotype:
    """From pruned cells. It holds nothing that its network doesn't use."""
    if not normal.branches:
        sizes = sizes._replace(depths=(0,) * len(sizes.depths))
    unused = Cell((), ())
    normal = normal if any(sizes.depths) else unused
    reduce = unused if len(sizes.widths) == 1 else reduce if reduce.branches else Cell.from_branches(_POOL_ONLY)
    used = {name for name, _ in normal.branches + reduce.branches} - {NO_OPERATION}
    return Genotype(normal, reduce, sizes, tuple(operation for operation in own if operation[0] in used))


def plan_identity(plan: NetworkPlan) -> Hashable:
    """Equal for networks of the same layers and wiring, whatever genes or unused sizes they came from."""
    wiring = tuple((tuple(source for _, source in cell.cell.branches), cell.branches) for cell in plan.cells)
    return plan.stem, wiring, plan.head, plan.features


def _grown(width: int, growth: float) -> int:
    """Vector units like multiples of four, and of eight in wide layers."""
    step = 4 if width * growth < 48 else 8
    return width if growth == 1 else max(round(width * growth / step) * step, width)


def _nearest(ladder: Sequence[float], wanted: float) -> int:
    return min(range(len(ladder)), key=lambda index: abs(ladder[index] - wanted))
