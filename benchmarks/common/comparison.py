"""Judged fronts, and how their costs compare at equal error."""

from typing import NamedTuple

import numpy as np

from nsganet.driver.record.history import History
from nsganet.driver.record.pareto import front_indices
from nsganet.driver.record.yardsticks import cost_ratio
from nsganet.workers.model.latency import onnx_latency
from nsganet.workers.model.onnx_graph import onnx_model

COSTS = ("flops", "latency")
_LATENCY_ROUNDS = 3


class Judged(NamedTuple):
    error: float
    flops: int
    latency: float  # in microseconds


class Run(NamedTuple):
    name: str
    kind: str
    history: History
    members: list[Judged]


class Ratio(NamedTuple):
    """Their cost over ours, and the errors that both fronts span."""

    times: float
    lowest_error: float
    highest_error: float


def latencies(plans):
    """In microseconds. A network's rounds lie far apart, so that one busy moment can't spoil them all."""
    halves = [[0.5] * plan.scaffold.in_channels for plan in plans]
    models = [onnx_model(plan, None, half, half, {}) for plan, half in zip(plans, halves, strict=True)]
    return 1e6 * np.min([[onnx_latency(model) for model in models] for _ in range(_LATENCY_ROUNDS)], axis=0)


def points_of(networks, cost):
    return np.array([(each.error, getattr(each, cost)) for each in networks], np.float64).reshape(-1, 2)


def front_of(networks, cost):
    points = points_of(networks, cost)
    return points[front_indices(points)]


def ratio(ours, theirs, cost):
    """None if the fronts share no errors."""
    fronts = front_of(ours, cost), front_of(theirs, cost)
    if (times := cost_ratio(*fronts)) is None:
        return None
    return Ratio(times, max(front[:, 0].min() for front in fronts), min(front[:, 0].max() for front in fronts))


def spread_over(costs, count):
    """The positions of at most `count` costs, evenly spread over their logarithm, with both ends."""
    logs, chosen = np.log(costs), []
    ends_first = np.roll(np.linspace(logs.min(), logs.max(), count), 1)
    for target in ends_first[: len(costs)]:
        left = [position for position in range(len(costs)) if position not in chosen]
        chosen.append(left[np.abs(logs[left] - target).argmin()])
    return sorted(chosen)


def _of_first_kind(runs, kinds):
    return next((found for kind in kinds if (found := [run for run in runs if run.kind == kind])), [])


def cell_run(runs, cost):
    """The cell space's search for this cost, or else its search for the other."""
    kinds = ("cell", "cell-latency") if cost == "flops" else ("cell-latency", "cell")
    return next(iter(_of_first_kind(runs, kinds)), None)


def median_run(runs, yardsticks, cost):
    """Of our searches for this cost, or else for the other, by their lead. Of two in the middle, the worse."""

    def lead(run):
        found = ratio(run.members, yardsticks, cost)
        return found.times if found else 0

    ranked = sorted(_of_first_kind(runs, (cost, *COSTS)), key=lead)
    return ranked[(len(ranked) - 1) // 2] if ranked else None
