"""The genome that comes nearest to cells that the search could not breed."""

from .errors import InputError
from .genotype import CELL_INPUTS, Branch, Cell, Genotype
from .operations import NO_OPERATION, OPERATIONS, SKIP
from .space import Genome, SearchSpace


def nearest_genome(genotype: Genotype, space: SearchSpace) -> Genome:
    """An operation that the search lacks is refused, since no other is near it."""
    branches = [branch for name, cell in genotype._asdict().items() for branch in _nearest_cell(name, cell, space)]
    return tuple(gene for operation, state in branches for gene in (OPERATIONS.index(operation), state))


def _nearest_cell(name: str, cell: Cell, space: SearchSpace) -> list[Branch]:
    filler = SKIP if SKIP in space.ops else space.ops[0]
    branches = []
    for number, (operation, state) in enumerate(cell.branches[: 2 * space.blocks], 1):
        if operation != NO_OPERATION and operation not in space.ops:
            raise InputError(f"{name} branch {number} is {operation}, which is not among the search's ops")
        branches.append((filler if operation == NO_OPERATION else operation, state))
    # A genome outputs only the blocks that nothing reads, so spare blocks pass on the other outputs.
    read = {state for _, state in branches}
    lost_outputs = [state for state in cell.concat if state in read]
    while len(branches) < 2 * space.blocks:
        last_block = CELL_INPUTS + len(branches) // 2 - 1
        branches += [(filler, lost_outputs.pop(0) if lost_outputs else last_block)] * 2
    return branches
