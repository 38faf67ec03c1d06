"""A decoded architecture: two cells of named operations."""

from typing import NamedTuple

CELL_INPUTS = 2
MAX_BLOCKS = 32

Branch = tuple[str, int]  # an operation and the state it reads


class Cell(NamedTuple):
    """Branches 2b and 2b + 1 add up to state b + 2. The output concatenates the states in `concat`."""

    branches: tuple[Branch, ...]
    concat: tuple[int, ...]

    @classmethod
    def from_branches(cls, branches: tuple[Branch, ...]) -> "Cell":
        """The cell that outputs every block that no other block reads."""
        read = {state for _, state in branches}
        blocks = range(CELL_INPUTS, CELL_INPUTS + len(branches) // 2)
        return cls(branches, tuple([state for state in blocks if state not in read]))


class Genotype(NamedTuple):
    normal: Cell
    reduce: Cell

    def __repr__(self) -> str:
        """Text that pastes into DARTS-family code."""
        return (
            f"Genotype(normal={list(self.normal.branches)}, normal_concat={list(self.normal.concat)}, "
            f"reduce={list(self.reduce.branches)}, reduce_concat={list(self.reduce.concat)})"
        )
