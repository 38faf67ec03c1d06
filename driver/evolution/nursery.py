"""Where new genomes come from: always within the run's limits, and never an architecture seen before."""

import math
from collections.abc import Callable, Container, Hashable, Iterable

import numpy as np

from nsganet.driver.record.pareto import Points
from nsganet.genome import Genome

from . import operators
from .costing import Child, Costing

_BREEDING_ROUNDS = 50  # without a new child, the population has converged
_TRIES = 3  # for a network near a given size
_DRAWS_AT_ONCE = 100
_FRUITLESS_DRAWS = 50_000  # without a new genome, the space has run out


class Nursery:
    """For one generation. Whatever it hands out counts as seen from then on."""

    def __init__(self, costing: Costing, seen: Container[Hashable], rng: np.random.Generator) -> None:
        self.rng, self.costing = rng, costing
        self._space, self._identity = costing.catalogue.space, costing.catalogue.identity
        self._seen_before = seen
        self._seen_now: set[Hashable] = set()

    def admit(self, genomes: Iterable[Genome], count: int) -> list[Child]:
        """The first `count` that are new and within the limits."""
        children: list[Child] = []
        for genome in genomes:
            if len(children) == count:
                break
            if (key := self._identity(genome)) not in self._seen_before and key not in self._seen_now:
                self._seen_now.add(key)
                child = self.costing.costed(genome)
                if not self.costing.breach(child.costs):
                    children.append(child)
        return children

    def release(self, children: Iterable[Child]) -> None:
        """They won't be trained after all, so they may be handed out again."""
        self._seen_now.difference_update(self._identity(child.genome) for child in children)

    def draw(self, count: int, patience: int | None = None) -> list[Child]:
        """Uniformly between the bounds. Unless `patience` is cut, fewer than `count` means the space has run out."""
        # Shrinking makes a draw far dearer, and leads to few genomes.
        patience = patience or _FRUITLESS_DRAWS // _DRAWS_AT_ONCE // (20 if self.costing.limits else 1)
        return self._collect(lambda: map(self._shrunk, self._space.sample(_DRAWS_AT_ONCE, self.rng)), count, patience)

    def draw_spread(self, count: int) -> list[Child]:
        """Evenly over the logarithm of the FLOPs, where uniform draws would bunch."""
        low, high = self.costing.flops_range
        children: list[Child] = []
        for target in low * (high / low) ** ((np.arange(count) + self.rng.random(count)) / max(count, 1)):
            drawn = [self._shrunk(genome, most_flops=target) for genome in self._space.sample(_TRIES, self.rng)]
            children += self.admit(sorted(drawn, key=lambda genome: -self.costing.catalogue.plan(genome).flops), 1)
        return children + self.draw(count - len(children))

    def breed(self, parents: list[Genome], objectives: Points, crowding: Points, count: int) -> list[Child]:
        if not parents:
            return []
        choices = self._space.to_choices(parents)

        def litter() -> list[Genome]:
            size = max(count, 20)
            children = operators.offspring(choices, objectives, crowding, size, self._space.upper_bounds, self.rng)
            return self._space.to_genomes(children)

        return self._collect(litter, count, _BREEDING_ROUNDS)

    def _collect(self, source: Callable[[], Iterable[Genome]], count: int, patience: int) -> list[Child]:
        children: list[Child] = []
        fruitless = 0
        while len(children) < count and fruitless < patience:
            found = self.admit(source(), count - len(children))
            children += found
            fruitless = 0 if found else fruitless + 1
        return children

    def _shrunk(self, genome: Genome, most_flops: float = math.inf) -> Genome:
        return self.costing.shrunk(genome, self.rng, most_flops)
