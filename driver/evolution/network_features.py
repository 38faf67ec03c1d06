"""A network of the network space as the numbers that its error is predicted from."""

import math
from collections.abc import Sequence

import numpy as np

from nsganet.driver.record.pareto import Points
from nsganet.genome import Genotype, NetworkPlan
from nsganet.genome.layers import Chain, Conv, Pool
from nsganet.genome.operations import NO_OPERATION, SKIP
from nsganet.genome.plan import CellPlan

_MAP_SIDES = (2, 4, 8, 16)  # the FLOPs are shared out by the size of the map that they are spent on


def network_features(genotype: Genotype, plan: NetworkPlan, ops: Sequence[str]) -> Points:
    """Each has about the same spread, since the model shrinks every weight alike."""
    chains = [chain for chain in plan.chains() if chain.layers]
    longest = [chain for cell in plan.cells for chain in _longest_path(cell)]
    path = [plan.stem, *longest, plan.head]
    layers = [layer for chain in path for layer, _ in chain.layers]
    nonlinear = sum(isinstance(layer, Conv) and layer.relu for layer in layers)
    widths = [plan.stem.output.channels, *(cell.output.channels for cell in plan.cells)]
    side, last_map = max(plan.scaffold.image_size), max(plan.head.output[1:])
    field = math.log2(_receptive_field(path) / side)
    sizes = [
        1.5 * math.log2(plan.flops),
        math.log2(plan.params),
        3 * math.log2(side),
        2 * math.log2(max(plan.stem.output[1:])),
        math.log2(last_map),
        math.log2(widths[0]),
        math.log2(min(widths[1:] or widths)),
        math.log2(widths[-1]),
        math.log2(plan.head.output.channels),
        2 * math.log2(1 + nonlinear),
        nonlinear / 3,
        len(plan.cells) / 2,
        2 * min(field, 0),
        max(field, 0),
    ]
    is_flat = plan.readout == "flat"
    ending = [bool(plan.head.layers), is_flat, is_flat * math.log2(last_map), 2 * is_flat * min(field, 0)]
    shares = [0.0] * (len(_MAP_SIDES) + 1)
    for chain in chains:
        shares[sum(max(chain.output[1:]) > most for most in _MAP_SIDES)] += 3 * chain.flops / plan.flops
    ends = [3 * plan.stem.flops / plan.flops, 3 * plan.head.flops / plan.flops]
    return np.array([*sizes, *ending, *shares, *ends, *_cells(genotype, ops), *_operation_shares(plan, ops)], float)


def _cells(genotype: Genotype, ops: Sequence[str]) -> list[float]:
    row: list[float] = []
    for cell in genotype:
        names = [name for name, _ in cell.branches]
        pairs = list(zip(names[::2], names[1::2], strict=True))
        row += [min(names.count(name), 2) * 0.7 for name in ops if name != NO_OPERATION]
        row += [len(pairs), len(cell.concat), sum(NO_OPERATION not in pair and SKIP not in pair for pair in pairs)]
    return row


def _operation_shares(plan: NetworkPlan, ops: Sequence[str]) -> list[float]:
    shares = dict.fromkeys(ops, 0.0)
    for cell in plan.cells:
        for (name, _), chain in zip(cell.cell.branches, cell.branches, strict=True):
            if name in shares:
                shares[name] += 3 * chain.flops / plan.flops
    return list(shares.values())


def _longest_path(cell: CellPlan) -> list[Chain]:
    paths: dict[int, list[Chain]] = {}
    for index, ((name, source), chain) in enumerate(zip(cell.cell.branches, cell.branches, strict=True)):
        if name != NO_OPERATION:
            block = 2 + index // 2
            paths[block] = max(paths.get(block, []), [*paths.get(source, []), chain], key=_length)
    return max((paths[state] for state in cell.cell.concat), key=_length)


def _length(path: list[Chain]) -> int:
    return sum(len(chain.layers) for chain in path)


def _receptive_field(path: list[Chain]) -> int:
    field = jump = 1
    for layer in (layer for chain in path for layer, _ in chain.layers):
        if isinstance(layer, Conv):
            field, jump = field + 2 * layer.padding[0] * jump, jump * layer.stride[0]
        elif isinstance(layer, Pool):
            field, jump = field + 2 * jump, jump * layer.stride
    return field
