"""An architecture at the sizes that a user asks for, and as text that holds its sizes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from .errors import InputError
from .genotype import Genotype
from .layers import Pair
from .network_space import lean_genotype
from .plan import NetworkPlan, Scaffold, plan_network
from .sizes import CellSizes


def resized(
    genotype: Genotype, channels: int | None = None, layers: int | None = None, image_size: Pair | None = None
) -> Genotype:
    """Sizes that aren't given stay. A genotype that has none gets them from its scaffold, and is left as it is."""
    sizes = genotype.sizes
    if sizes is None:
        return genotype
    Scaffold(channels or 16, layers or 8, image_size=image_size or (32, 32))  # refuses what is out of range
    sizes = sizes._replace(image_size=image_size or sizes.image_size)
    if isinstance(sizes, CellSizes):
        return replace(
            genotype, sizes=sizes._replace(channels=channels or sizes.channels, layers=layers or sizes.layers)
        )
    sizes = sizes.with_channels(channels) if channels else sizes
    sizes = sizes.with_layers(layers) if layers else sizes
    if any(sizes.depths) and not genotype.normal.branches:
        raise InputError(f"layers: this network has no normal cell to repeat, so it can't have {layers} cells")
    return lean_genotype(genotype.normal, genotype.reduce, sizes, genotype.operations)


def plan_at(genotype: Genotype, defaults: Scaffold, given: Mapping[str, Any]) -> NetworkPlan:
    """The fields of a scaffold that are `given` go first, then the genotype's own sizes, then the `defaults`."""
    chosen = {name: value for name, value in given.items() if value is not None}
    own: dict[str, Any] = {"in_channels": genotype.sizes.in_channels} if genotype.sizes else {}
    scaffold = replace(defaults, **own | chosen)
    return plan_network(resized(genotype, given["channels"], given["layers"], given["image_size"]), scaffold)


def largest_image(genotypes: Sequence[Genotype]) -> Pair | None:
    """The size to read images at for all of them, if each has one of its own."""
    sizes = [genotype.sizes.image_size for genotype in genotypes if genotype.sizes]
    return max(sizes, key=math.prod) if sizes and len(sizes) == len(genotypes) else None


def with_sizes(genotype: Genotype, scaffold: Scaffold) -> Genotype:
    """So that its text alone builds the network that it is on `scaffold`."""
    if genotype.sizes:
        return genotype
    sizes = CellSizes(scaffold.channels, scaffold.layers, scaffold.image_size, scaffold.in_channels)
    return replace(genotype, sizes=sizes)
