"""A decoded architecture: two cells of named operations, and perhaps the network's sizes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from .operations import OwnOperations
from .own_operations import as_declared
from .sizes import CellSizes, NetworkSizes

CELL_INPUTS = 2
MAX_BLOCKS = 32

Genome = tuple[int, ...]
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


@dataclass(frozen=True, slots=True)
class Genotype:
    """Two cells. Without `sizes` they are the cell space's, at whatever size they are built."""

    normal: Cell
    reduce: Cell
    sizes: CellSizes | NetworkSizes | None = None
    operations: OwnOperations = ()  # those of the user's own that the cells use

    def __iter__(self) -> Iterator[Cell]:
        return iter((self.normal, self.reduce))

    @property
    def bare(self) -> "Genotype":
        """Without the sizes that are no part of its search space."""
        return replace(self, sizes=None) if isinstance(self.sizes, CellSizes) else self

    def __repr__(self) -> str:
        """Without sizes, text that pastes into DARTS-family code."""
        fields: dict[str, object] = self.sizes._asdict() if self.sizes else {}
        for name, cell in (("normal", self.normal), ("reduce", self.reduce)):
            fields[name] = list(cell.branches)
            if not isinstance(self.sizes, NetworkSizes):
                fields[f"{name}_concat"] = list(cell.concat)
        if self.operations:
            fields["operations"] = as_declared(self.operations)
        kind = "Network" if isinstance(self.sizes, NetworkSizes) else "CellNetwork" if self.sizes else "Genotype"
        return f"{kind}({', '.join(f'{name}={value!r}' for name, value in fields.items())})"
