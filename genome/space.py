"""The cell space, NSGA-Net's own: genes, their bounds, and what they decode to."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from numpy.typing import NDArray

from .errors import InputError
from .genotype import CELL_INPUTS, MAX_BLOCKS, Branch, Cell, Genome, Genotype
from .operations import NO_OPERATION, OPERATIONS, SKIP
from .sizes import NetworkSizes

GENES_PER_BLOCK = 8  # two cells, two branches, an operation and an input


@dataclass(frozen=True)
class SearchSpace:
    """Genomes of `blocks` blocks a cell that use only `ops`.

    An operation gene always indexes OPERATIONS, so a genome means the same in every space. Variation works on
    *choices*, where it indexes `ops` and every value between the bounds is allowed.
    """

    blocks: int = 5
    ops: tuple[str, ...] = OPERATIONS

    @cached_property
    def upper_bounds(self) -> NDArray[np.int64]:
        """The largest choice at each position. The smallest is 0."""
        cell = [bound for block in range(self.blocks) for bound in (len(self.ops) - 1, block + 1) * 2]
        return np.array(cell * 2)

    def sample(self, count: int, rng: np.random.Generator) -> list[Genome]:
        return self.to_genomes(rng.integers(0, self.upper_bounds, (count, len(self.upper_bounds)), endpoint=True))

    def to_genomes(self, choices: NDArray[np.int64]) -> list[Genome]:
        genes = choices.copy()
        genes[:, ::2] = np.array([OPERATIONS.index(name) for name in self.ops])[choices[:, ::2]]
        return [tuple(row) for row in genes.tolist()]

    def to_choices(self, genomes: Sequence[Genome]) -> NDArray[np.int64]:
        choices = np.array(genomes)
        choice_of_gene = np.array([self.ops.index(name) if name in self.ops else -1 for name in OPERATIONS])
        choices[:, ::2] = choice_of_gene[choices[:, ::2]]
        return choices

    def check(self, genome: Sequence[int]) -> None:
        """Refuse a genome outside this space, naming the gene."""
        if len(genome) != GENES_PER_BLOCK * self.blocks:
            raise InputError(f"{self.blocks} blocks need {GENES_PER_BLOCK * self.blocks} genes, not {len(genome)}")
        if len(self.ops) == len(OPERATIONS) and min(genome) >= 0 and (self.upper_bounds >= genome).all():
            return  # a replay checks thousands
        for position, gene in enumerate(genome):
            is_input = position % 2
            upper = self.upper_bounds[position] if is_input else len(OPERATIONS) - 1
            where = f"gene {position + 1} of {len(genome)} is {gene}"
            if not 0 <= gene <= upper:
                raise InputError(f"{where}, but {'an input there' if is_input else 'an operation'} is 0 to {upper}")
            if not is_input and OPERATIONS[gene] not in self.ops:
                raise InputError(f"{where} ({OPERATIONS[gene]}), which is not among the search's ops")

    def decode(self, genome: Genome) -> Genotype:
        return decode(genome)

    def cheapest(self) -> list[Genome]:
        """A cell is cheapest as one chain of its cheapest operation, since then it has a single output."""
        chains = (
            [gene for block in range(self.blocks) for gene in (OPERATIONS.index(op), block + 1) * 2] for op in self.ops
        )
        return [tuple(cell * 2) for cell in chains]

    def shrinking(self, genome: Genome, cheapest: Genome, rng: np.random.Generator) -> Iterator[Genome]:
        """`genome`, and then ever more of its genes giving way to the cheapest network's."""
        genes = list(genome)
        positions = rng.permutation(len(genes))
        yield genome
        for position in positions:
            genes[position] = cheapest[position]
            yield tuple(genes)

    def nearest(self, genotype: Genotype) -> Genome:
        """An operation that the search lacks is refused, since no other is near it."""
        if isinstance(genotype.sizes, NetworkSizes):
            raise InputError("it is of the network space, and the search is of the cell space")
        branches = self._nearest_cell("normal", genotype.normal) + self._nearest_cell("reduce", genotype.reduce)
        return tuple(gene for operation, state in branches for gene in (OPERATIONS.index(operation), state))

    def _nearest_cell(self, name: str, cell: Cell) -> list[Branch]:
        filler = SKIP if SKIP in self.ops else self.ops[0]
        branches = []
        for number, (operation, state) in enumerate(cell.branches[: 2 * self.blocks], 1):
            if operation != NO_OPERATION and operation not in self.ops:
                raise InputError(f"{name} branch {number} is {operation}, which is not among the search's ops")
            branches.append((filler if operation == NO_OPERATION else operation, state))
        # A genome outputs only the blocks that nothing reads, so spare blocks pass on the other outputs.
        read = {state for _, state in branches}
        lost_outputs = [state for state in cell.concat if state in read]
        while len(branches) < 2 * self.blocks:
            last_block = CELL_INPUTS + len(branches) // 2 - 1
            branches += [(filler, lost_outputs.pop(0) if lost_outputs else last_block)] * 2
        return branches


def check_genome(genome: Sequence[int]) -> None:
    """Refuse genes that are no genome at any block count."""
    blocks, spare = divmod(len(genome), GENES_PER_BLOCK)
    if spare or not 1 <= blocks <= MAX_BLOCKS:
        raise InputError(
            f"a genome has {GENES_PER_BLOCK} genes for each of 1 to {MAX_BLOCKS} blocks (40 for 5 blocks), "
            f"but this one has {len(genome)}"
        )
    _full_space(blocks).check(genome)


_full_space = cache(SearchSpace)


def decode(genome: Sequence[int]) -> Genotype:
    branches = tuple(zip([OPERATIONS[gene] for gene in genome[::2]], genome[1::2], strict=True))
    half = len(branches) // 2
    return Genotype(Cell.from_branches(branches[:half]), Cell.from_branches(branches[half:]))


def encode(genotype: Genotype) -> Genome | None:
    """The genome that decodes to `genotype`. Published cells that choose their own outputs have none."""
    branches = genotype.normal.branches + genotype.reduce.branches
    if isinstance(genotype.sizes, NetworkSizes) or any(name not in OPERATIONS for name, _ in branches):
        return None
    genome = tuple(gene for name, state in branches for gene in (OPERATIONS.index(name), state))
    return genome if decode(genome) == genotype.bare else None
