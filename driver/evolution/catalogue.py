"""What follows from a genome by arithmetic. A search asks again and again, so the latest answers are kept."""

from collections.abc import Hashable
from functools import lru_cache

import numpy as np

from nsganet.driver.record.events import Header
from nsganet.driver.record.pareto import Points
from nsganet.genome import Genome, NetworkPlan, NetworkSpace, canonical, plan_network
from nsganet.genome.network_space import plan_identity

from .features import features
from .network_features import network_features

_KEPT = 4096


class Catalogue:
    def __init__(self, header: Header) -> None:
        self.space, self._scaffold = header.space, header.scaffold
        self.genotype = lru_cache(_KEPT)(self.space.decode)
        self.plan = lru_cache(_KEPT)(self._plan)
        self.features = lru_cache(_KEPT)(self._features)

    def identity(self, genome: Genome) -> Hashable:
        """Equal for all genomes that build the same network."""
        return plan_identity(self.plan(genome)) if isinstance(self.space, NetworkSpace) else canonical(genome)

    def _plan(self, genome: Genome) -> NetworkPlan:
        return plan_network(self.genotype(genome), self._scaffold)

    def _features(self, genome: Genome) -> Points:
        genotype, plan = self.genotype(genome), self.plan(genome)
        if isinstance(self.space, NetworkSpace):
            return network_features(genotype, plan, self.space.ops)
        return np.asarray(features([genotype], np.array([[plan.flops, plan.params]], float))[0])
