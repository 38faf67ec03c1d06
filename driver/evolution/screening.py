"""Breed many offspring, and train only those that promise to widen the front."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from nsganet.driver.record.pareto import Points
from nsganet.driver.record.scored import Scored
from nsganet.genome import Genome, NetworkSpace

from . import operators
from .acquisition import most_promising
from .costing import Child
from .forecast import Forecast, on_one_thread
from .nursery import Nursery

FEWEST_RESULTS = 10
_LARGEST_LITTER = 400
_FEWEST_PARENTS = 40


class _Effort(NamedTuple):
    rounds: int  # generations of NSGA-II on the forecast
    litter: int  # offspring in each, for every one that will be trained
    drawn: float  # random genomes, as a share of a litter. They bring genes that the population has lost


_IN_CELL_SPACE = _Effort(rounds=8, litter=16, drawn=1)
_IN_NETWORK_SPACE = _Effort(rounds=4, litter=12, drawn=0.1)  # its trainings are short, and its random draws poor


@dataclass(frozen=True)
class Screening:
    chosen: list[Child] = field(default_factory=list)
    predicted: dict[Genome, float] = field(default_factory=dict)
    correlation: float | None = None


@on_one_thread()
def screen(
    nursery: Nursery, forecast: Forecast, parents: list[Scored], unfinished: list[Child], count: int
) -> Screening:
    """Up to `count` children. The less the predictor knows, the more places it leaves to plain offspring."""
    correlation = round(forecast.predictor.held_out_correlation, 3)
    trust = min(0.5 + max(correlation, 0), 1)  # even without a clue about errors, it knows the costs
    pool, points, doubt = _evolve(nursery, forecast, parents, count)
    expected = np.vstack([forecast.estimates, forecast.of_new(unfinished)[0]])
    rows = most_promising(points, doubt, expected, round(trust * count), forecast.scale.margin)
    nursery.release([child for row, child in enumerate(pool) if row not in rows])
    predicted = {pool[row].genome: round(float(points[row, 0]), 3) for row in rows}
    return Screening([pool[row] for row in rows], predicted, correlation)


def _evolve(
    nursery: Nursery, forecast: Forecast, parents: list[Scored], count: int
) -> tuple[list[Child], Points, Points]:
    """Everything that NSGA-II breeds in a few generations on the forecast, with that forecast."""
    effort = _IN_NETWORK_SPACE if isinstance(nursery.costing.catalogue.space, NetworkSpace) else _IN_CELL_SPACE
    litter = min(effort.litter * count, _LARGEST_LITTER)
    pool = nursery.draw(round(effort.drawn * litter), patience=1)
    forecasts = [forecast.of_new(pool)]
    genomes = [parent.genome for parent in parents] + [child.genome for child in pool]
    objectives = np.vstack([forecast.of_tried(parents)[0], forecasts[0][0]])
    for _ in range(effort.rounds):
        rows, crowding = operators.survive(objectives, max(len(parents), _FEWEST_PARENTS), nursery.rng)
        genomes, objectives = [genomes[row] for row in rows], objectives[rows]
        children = nursery.breed(genomes, objectives, crowding, litter)
        points, doubt = forecast.of_new(children)
        pool += children
        forecasts.append((points, doubt))
        if len(children) < litter:
            break
        genomes, objectives = genomes + [child.genome for child in children], np.vstack([objectives, points])
    all_points, all_doubt = map(np.concatenate, zip(*forecasts, strict=True))
    return pool, all_points, all_doubt
