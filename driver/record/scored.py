"""An architecture with its results, as users and the search see it."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from nsganet.genome import Genome, Genotype, Scaffold, Space
from nsganet.genome.resizing import with_sizes

from .events import Bred, Outcome


@dataclass(frozen=True)
class Scored:
    """`id` and `generation` are those of its first training. Its figures are those of the highest stage it reached."""

    bred: Bred
    generation: int
    results: Mapping[int, Sequence[Outcome]]  # by stage
    space: Space
    scaffold: Scaffold
    interval: tuple[float, float] | None = None  # of its error, once confirmed

    def __repr__(self) -> str:
        names = ("id", "generation", "error", "interval", "flops", "params", "failure", "genome")
        return f"Scored({', '.join(f'{name}={getattr(self, name)!r}' for name in names)})"

    @property
    def id(self) -> int:
        return self.bred.id

    @property
    def genome(self) -> Genome:
        return self.bred.genome

    @cached_property
    def genotype(self) -> Genotype:
        return self.space.decode(self.genome)

    @property
    def architecture(self) -> str:
        """Text that holds the sizes too."""
        return str(with_sizes(self.genotype, self.scaffold))

    @property
    def image_size(self) -> tuple[int, int]:
        return (self.genotype.sizes or self.scaffold).image_size

    @property
    def yardstick(self) -> str | None:
        return self.bred.yardstick

    @property
    def flops(self) -> int:
        return int(self.bred.costs["flops"])

    @property
    def params(self) -> int:
        return int(self.bred.costs["params"])

    @cached_property
    def stage(self) -> int:
        return max(self.results)

    @cached_property
    def errors(self) -> tuple[float, ...]:
        return tuple(result.error for result in self.results[self.stage] if result.error is not None)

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

    @property
    def seconds(self) -> float:
        """Of one training."""
        return round(statistics.fmean(result.seconds for result in self.results[self.stage]), 3)

    @property
    def failure(self) -> str | None:
        return None if self.errors else self.results[self.stage][0].failure

    @cached_property
    def metrics(self) -> dict[str, float]:
        """The means of what its trainings reported besides the error."""
        reported = [result.metrics for result in self.results[self.stage]]
        names = dict.fromkeys(name for metrics in reported for name in metrics if name != "error")
        return {name: statistics.fmean(metrics[name] for metrics in reported if name in metrics) for name in names}

    def at_stage(self, stage: int) -> "Scored":
        return self if stage == self.stage else replace(self, results={stage: self.results[stage]})

    def cost(self, name: str) -> float:
        return self.bred.costs[name] if name in self.bred.costs else self.metrics[name]

    def as_dict(self) -> dict[str, Any]:
        names = ("id", "generation", "error", "spread", "trainings", "flops", "params", "seconds", "failure")
        row = {name: getattr(self, name) for name in names} | {"genome": self.genome, "genotype": str(self.genotype)}
        row |= {name: getattr(self, name) for name in ("architecture", "image_size", "interval", "stage", "yardstick")}
        measured = {"latency_ms" if name == "latency" else name: cost for name, cost in self.bred.costs.items()}
        return row | {name: cost for name, cost in measured.items() if name not in row} | {"metrics": self.metrics}
