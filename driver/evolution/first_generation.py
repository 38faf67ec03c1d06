"""The known networks that a search of the network space begins with."""

from collections.abc import Sequence

import numpy as np

from nsganet.genome import Genome, InputError, NetworkSpace
from nsganet.genome.yardsticks import yardstick

from .costing import Costing

_SIZES = 4  # of each family
_PIXELS_PER_CHANNEL, _WIDE_ENOUGH = 5, (6, 16)  # narrower than this, fewer pixels do better than fewer channels


def family_genomes(families: Sequence[str], costing: Costing) -> dict[Genome, str]:
    """Each family whose operations the search has, at sizes spread over its range. Every family comes early."""
    space = costing.catalogue.space
    if not isinstance(space, NetworkSpace):
        return {}
    low, high = costing.flops_range
    members = {family: _members(family, space, costing) for family in families}
    found: dict[Genome, str] = {}
    for target in np.geomspace(high, 2 * low, _SIZES):
        for family, genomes in members.items():
            if within := [genome for genome in genomes if costing.catalogue.plan(genome).flops <= target]:
                found.setdefault(max(within, key=lambda genome: _preference(genome, costing)), family)
    return found


def _members(family: str, space: NetworkSpace, costing: Costing) -> list[Genome]:
    networks = (yardstick(family, width, size) for width in space.widths for size in space.image_sizes)
    try:
        genomes = [space.nearest(network) for network in networks]
    except InputError:  # its operations aren't all among the search's
        return []
    return [genome for genome in genomes if not costing.breach(costing.costed(genome).costs)]


def _preference(genome: Genome, costing: Costing) -> tuple[float, int, int]:
    """As many pixels as leave it wide enough for them, and then the widest."""
    plan = costing.catalogue.plan(genome)
    side = max(plan.scaffold.image_size)
    wide_enough = np.clip(side // _PIXELS_PER_CHANNEL, *_WIDE_ENOUGH)
    return min(plan.scaffold.channels / wide_enough, 1), side, plan.flops
