"""An architecture as the numbers that its error is predicted from."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from nsganet.driver.record.pareto import Points
from nsganet.genome import OPERATIONS, Cell, Genotype
from nsganet.genome.genotype import CELL_INPUTS
from nsganet.genome.operations import NO_OPERATION, STEPS, depth_of

# The model shrinks every weight alike, so these bring each feature to about the spread of a count.
_FLOW_SCALE = 10
_LOG_COST_SCALE = 4
_FIRST_INPUT_SCALE = 4
_DEPTH_SCALE = 2
_BYPASS_SCALE = 6
_ANY_BYPASS_SCALE = 2


class _Edge(NamedTuple):
    operation: str
    source: int
    block: int


def features(genotypes: Sequence[Genotype], costs: Points) -> Points:
    """`costs` is rows of (FLOPs, parameters)."""
    cells = np.array([_cell_features(cell) for genotype in genotypes for cell in genotype])
    return np.hstack([cells.reshape(len(genotypes), -1), _LOG_COST_SCALE * np.log(costs)])


@lru_cache(maxsize=1 << 15)
def _cell_features(cell: Cell) -> Points:
    """Which operations a cell has, how much of its output flows through each, and how deep its paths are."""
    edges = [
        _Edge(operation, source, CELL_INPUTS + index // 2)
        for index, (operation, source) in enumerate(cell.branches)
        if operation != NO_OPERATION
    ]
    states = CELL_INPUTS + len(cell.branches) // 2
    shares = _output_shares(edges, states, cell.concat)
    counts, on_inputs, flows = (dict.fromkeys(OPERATIONS, 0.0) for _ in range(3))
    for operation, source, block in reversed(edges):
        counts[operation] += 1
        on_inputs[operation] += source < CELL_INPUTS
        flows[operation] += _FLOW_SCALE * shares[block] / 2
    all_depths, all_bypasses = _shallowest_depths(edges, states), _bypass_shares(edges, states)
    depths = [all_depths[state] for state in cell.concat]
    bypasses = [all_bypasses[state] for state in cell.concat]
    outline = [
        len(cell.concat),
        _FIRST_INPUT_SCALE * shares[0],
        _DEPTH_SCALE * sum(depths) / len(depths),
        min(depths),
        _BYPASS_SCALE * sum(bypasses) / len(bypasses),
        _ANY_BYPASS_SCALE * any(bypasses),
    ]
    return np.array([*counts.values(), *on_inputs.values(), *flows.values(), *outline])


def _output_shares(edges: list[_Edge], states: int, outputs: tuple[int, ...]) -> list[float]:
    """For each state, the share of the cell's output that passes through it."""
    shares = [(state in outputs) / len(outputs) for state in range(states)]
    for _, source, block in reversed(edges):
        shares[source] += shares[block] / 2
    return shares


def _shallowest_depths(edges: list[_Edge], states: int) -> list[int]:
    """For each state, the fewest convolutions on a path to it."""
    depths: dict[int, int] = {}
    for operation, source, block in edges:
        depth = depths.get(source, 0) + depth_of(STEPS[operation])
        depths[block] = min(depths.get(block, depth), depth)
    return [depths.get(state, 0) for state in range(states)]


def _bypass_shares(edges: list[_Edge], states: int) -> list[float]:
    """For each state, the share of it that has passed through no convolution."""
    shares = [float(state < CELL_INPUTS) for state in range(states)]
    for operation, source, block in edges:
        if not depth_of(STEPS[operation]):
            shares[block] += shares[source] / 2
    return shares
