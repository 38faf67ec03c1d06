"""A network taken apart into pieces that can be built and checked alone, each at the shape that it reads."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field

from torch import nn

from nsganet.genome import OPERATIONS, Cell, Genotype, NetworkPlan, Scaffold, plan_network
from nsganet.genome.layers import Chain, Shape
from nsganet.genome.plan import CellPlan
from nsganet.genome.sizes import Readout
from nsganet.workers.network.modules import SqueezeExcite, build_chain

from .regularisation import auxiliary_head, tapped_shape


@dataclass(frozen=True)
class Part:
    """Equal parts run the same kernels, whichever network they come from."""

    name: str = field(compare=False)
    shape: Shape
    builder: Callable[..., nn.Module]
    arguments: tuple[Hashable, ...]

    def __str__(self) -> str:
        return f"{self.name} on {'x'.join(map(str, self.shape))}"

    def build(self) -> nn.Module:
        return self.builder(*self.arguments)


def network_parts(plan: NetworkPlan, auxiliary: bool) -> list[Part]:
    return [*_outside_cells(plan, auxiliary), *(part for cell in plan.cells for part in _cell_parts(cell))]


def sample_parts(scaffold: Scaffold, auxiliary: bool) -> list[Part]:
    """Every operation at both strides, in the first cell and the first that reduces, and all that surrounds them."""
    parts: list[Part] = []
    for name in OPERATIONS:
        cell = Cell.from_branches(((name, 0), (name, 1), (name, 1), (name, 2)))
        plan = plan_network(Genotype(cell, cell), scaffold)
        parts += _outside_cells(plan, auxiliary)
        for index in (0, scaffold.reductions[0]):
            parts += _cell_parts(plan.cells[index])
    return list(dict.fromkeys(parts))


def _outside_cells(plan: NetworkPlan, auxiliary: bool) -> Iterator[Part]:
    classes, features = plan.scaffold.classes, plan.head.output
    yield from _chain_parts("the stem", plan.stem)
    yield from _chain_parts("the head", plan.head)
    yield Part("the classifier", features, _classifier, (plan.readout, plan.features, classes))
    if auxiliary:
        tapped = tapped_shape(plan)
        yield Part("the auxiliary head", tapped, auxiliary_head, (tapped, classes))


def _cell_parts(plan: CellPlan) -> Iterator[Part]:
    for chain in plan.inputs:
        yield from _chain_parts("a cell's input", chain)
    for (name, _), chain in zip(plan.cell.branches, plan.branches, strict=True):
        yield from _chain_parts(name, chain)
    if plan.squeezed:
        yield Part("squeeze-and-excitation", plan.output, SqueezeExcite, (plan.output.channels, plan.squeezed))


def _chain_parts(name: str, chain: Chain) -> Iterator[Part]:
    if chain.layers:  # the identity runs no kernel
        _, shape = chain.layers[0]
        yield Part(name, shape, build_chain, (chain,))


def _classifier(readout: Readout, features: int, classes: int) -> nn.Module:
    pool = nn.AdaptiveAvgPool2d(1) if readout == "mean" else nn.Identity()
    return nn.Sequential(pool, nn.Flatten(), nn.Linear(features, classes))
