"""Where new genomes come from: always within the run's limits, and never an architecture seen before."""

from collections.abc import Callable, Container, Iterable
from typing import NamedTuple

import numpy as np

from nsganet.driver.record.pareto import Points
from nsganet.driver.settings.model import Settings
from nsganet.genome import Genome, InputError, Scaffold, canonical, decode, plan_network
from nsganet.genome.operations import OPERATIONS

from . import operators

_BREEDING_ROUNDS = 50  # without a new child, the population has converged
_DRAWS_AT_ONCE = 100
_FRUITLESS_DRAWS = 50_000  # without a new genome, the space has run out


class Child(NamedTuple):
    genome: Genome
    costs: dict[str, float]


class Limits:
    def __init__(self, settings: Settings, scaffold: Scaffold) -> None:
        self._scaffold = scaffold
        self._most = {"flops": settings.max_flops, "params": settings.max_params}
        self.applies = any(self._most.values())
        # A cell is cheapest as one chain of its cheapest operation, since then it has a single output.
        chains = [
            [gene for block in range(settings.blocks) for gene in (OPERATIONS.index(op), block + 1) * 2] * 2
            for op in settings.ops
        ]
        self.cheapest = min((self.costed(tuple(genes)) for genes in chains), key=lambda child: child.costs["flops"])
        if problem := self.breach(self.cheapest):
            raise InputError(f"even the smallest network {problem}")

    def costed(self, genome: Genome) -> Child:
        plan = plan_network(decode(genome), self._scaffold)
        return Child(genome, {"flops": plan.flops, "params": plan.params})

    def breach(self, child: Child) -> str | None:
        for name, most in self._most.items():
            if most is not None and child.costs[name] > most:
                return f"has {child.costs[name]:,} {name}, more than max-{name} ({most:,})"
        return None


class Nursery:
    """For one generation. Whatever it hands out counts as seen from then on."""

    def __init__(self, settings: Settings, limits: Limits, seen: Container[Genome], rng: np.random.Generator) -> None:
        self.rng = rng
        self._space, self._limits, self._seen_before = settings.space, limits, seen
        self._seen_now: set[Genome] = set()

    def admit(self, genomes: Iterable[Genome], count: int) -> list[Child]:
        """The first `count` that are new and within the limits."""
        children: list[Child] = []
        for genome in genomes:
            if len(children) == count:
                break
            if (key := canonical(genome)) not in self._seen_before and key not in self._seen_now:
                self._seen_now.add(key)
                if not self._limits.breach(child := self._limits.costed(genome)):
                    children.append(child)
        return children

    def release(self, children: Iterable[Child]) -> None:
        """They won't be trained after all, so they may be handed out again."""
        self._seen_now.difference_update(canonical(child.genome) for child in children)

    def draw(self, count: int, patience: int | None = None) -> list[Child]:
        """Uniformly between the bounds. Unless `patience` is cut, fewer than `count` means the space has run out."""
        # Shrinking makes a draw far dearer, and leads to few genomes.
        patience = patience or _FRUITLESS_DRAWS // _DRAWS_AT_ONCE // (20 if self._limits.applies else 1)
        return self._collect(lambda: map(self._shrunk, self._space.sample(_DRAWS_AT_ONCE, self.rng)), count, patience)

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

    def _shrunk(self, genome: Genome) -> Genome:
        """Within the limits. Tight ones reject nearly every draw, so genes give way to the cheapest network's."""
        if not self._limits.applies:
            return genome
        genes = list(genome)
        for position in self.rng.permutation(len(genes)):
            if not self._limits.breach(self._limits.costed(tuple(genes))):
                break
            genes[position] = self._limits.cheapest.genome[position]
        return tuple(genes)
