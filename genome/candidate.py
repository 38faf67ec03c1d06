"""An architecture as a user's function and ask/tell see it."""

from dataclasses import dataclass

from .genotype import Genotype
from .space import Genome, encode


@dataclass(frozen=True)
class Candidate:
    """One training. `repeat` counts the earlier trainings of the same architecture, each with its own seed."""

    id: int
    genotype: Genotype
    flops: int
    params: int
    repeat: int = 0

    @property
    def genome(self) -> Genome | None:
        """Every searched candidate has one. A published cell given to `evaluate` may not."""
        return encode(self.genotype)
