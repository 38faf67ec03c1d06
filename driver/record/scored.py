"""An architecture with its results, as users and the search see it."""

import statistics
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from nsganet.genome import Genome, Genotype, decode


@dataclass(frozen=True)
class Scored:
    """An architecture, with all its finished trainings. `id` and `generation` are those of the first."""

    id: int
    generation: int
    genome: Genome
    costs: Mapping[str, float]
    errors: tuple[float, ...]
    seconds: float  # of one training
    failure: str | None = None

    @property
    def genotype(self) -> Genotype:
        return decode(self.genome)

    @property
    def flops(self) -> int:
        return int(self.costs["flops"])

    @property
    def params(self) -> int:
        return int(self.costs["params"])

    @property
    def error(self) -> float | None:
        """The mean validation error in percent. None if it failed."""
        return sum(self.errors) / len(self.errors) if self.errors else None

    @property
    def spread(self) -> float | None:
        """The standard deviation between seeds."""
        return statistics.stdev(self.errors) if len(self.errors) > 1 else None

    @property
    def trainings(self) -> int:
        return len(self.errors)

    def as_dict(self) -> dict[str, Any]:
        names = ("id", "generation", "error", "spread", "trainings", "flops", "params", "seconds", "failure")
        row = {name: getattr(self, name) for name in names}
        return row | {"genome": list(self.genome), "genotype": str(self.genotype)}
