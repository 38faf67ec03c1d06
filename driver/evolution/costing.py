"""A genome's costs before it is trained, and whether they are within the run's limits."""

import math
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nsganet.driver.record.events import Header
from nsganet.driver.settings.costs import cost_named
from nsganet.genome import Genome, InputError

from .catalogue import Catalogue
from .cost_model import CostModel

_RANGE_SAMPLES = 60
_WIDEST_RANGE = 40


class Child(NamedTuple):
    genome: Genome
    costs: dict[str, float]  # FLOPs and parameters are exact, and the others estimates until they are measured


class Costing:
    def __init__(self, header: Header) -> None:
        self.catalogue = Catalogue(header)
        self.limits = header.settings.limits
        if header.network_space and header.network_space.most_flops:
            self.limits = {"flops": header.network_space.most_flops} | self.limits
        self._samples = [(each.genome, each.costs) for each in header.calibration.samples] if header.calibration else []
        self._modelled = (*header.measured_costs, *header.reported_costs)
        self._models: dict[str, CostModel] = {}
        self.learn([])
        self.cheapest = min(map(self.costed, header.space.cheapest()), key=lambda child: child.costs["flops"])
        measured = next((costs for genome, costs in self._samples if genome == self.cheapest.genome), {})
        if problem := self.breach(self.cheapest.costs | measured):
            raise InputError(f"even the smallest network {problem}")

    def learn(self, known: Iterable[tuple[Genome, Mapping[str, float]]]) -> None:
        """Estimate from these measurements and the calibration's."""
        samples = [*self._samples, *known] if self._modelled else []
        for name in self._modelled:
            if rows := [(self.catalogue.plan(genome), costs[name]) for genome, costs in samples if name in costs]:
                self._models[name] = CostModel(*zip(*rows, strict=True))

    def costed(self, genome: Genome) -> Child:
        plan = self.catalogue.plan(genome)
        estimates = {name: model(plan) for name, model in self._models.items()}
        return Child(genome, {"flops": plan.flops, "params": plan.params} | estimates)

    def shrunk(self, genome: Genome, rng: np.random.Generator, most_flops: float = math.inf) -> Genome:
        """Within the limits, since tight ones would reject nearly every draw."""
        if not self.limits and most_flops == math.inf:
            return genome
        for smaller in self.catalogue.space.shrinking(genome, self.cheapest.genome, rng):
            costs = self.costed(smaller).costs
            if costs["flops"] <= most_flops and not self.breach(costs):
                break
        return smaller

    @cached_property
    def flops_range(self) -> tuple[float, float]:
        """What the search is to cover: from the largest networks that the limits admit, down by up to a set factor."""
        rng = np.random.default_rng(0)
        drawn = [self.shrunk(genome, rng) for genome in self.catalogue.space.sample(_RANGE_SAMPLES, rng)]
        highest = max(self.catalogue.plan(genome).flops for genome in drawn)
        return max(highest / _WIDEST_RANGE, self.cheapest.costs["flops"]), highest

    def breach(self, costs: Mapping[str, float]) -> str | None:
        for name, most in self.limits.items():
            if costs.get(name, 0) > most:
                title, show, _ = cost_named(name)
                return f"has {show(costs[name])} {title}, more than max-{name} ({show(most)})"
        return None
