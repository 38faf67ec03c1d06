"""Breed many offspring, and train only those that promise to widen the front."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from threadpoolctl import ThreadpoolController

from nsganet.driver.record.events import Bred
from nsganet.driver.record.pareto import Points
from nsganet.driver.record.scored import Scored
from nsganet.genome import Genome, decode

from . import operators
from .acquisition import most_promising
from .features import features
from .nursery import Child, Nursery
from .predictor import Predictor

_FEWEST_RESULTS = 10
_MOST_RESULTS = 1000  # the latest, which lie nearest the front
_ROUNDS = 8  # generations of NSGA-II on the predictions
_LITTER = 16  # offspring in each, for every one that will be trained
_LARGEST_LITTER = 400
_FEWEST_PARENTS = 40
_UNEXPLAINED = 0.5  # the share of the predictor's scatter that is taken as merit it can't see, and not as luck
_BLAS = ThreadpoolController()

Costed = Scored | Bred | Child


@dataclass(frozen=True)
class Screening:
    chosen: list[Child] = field(default_factory=list)
    predicted: dict[Genome, float] = field(default_factory=dict)
    correlation: float | None = None


def screen(
    nursery: Nursery,
    cost: Sequence[str],
    tried: list[Scored],
    parents: list[Scored],
    unfinished: list[Bred],
    count: int,
) -> Screening:
    """Up to `count` children. The less the predictor knows, the more places it leaves to plain offspring."""
    if len(tried) < _FEWEST_RESULTS or not parents or not count:
        return Screening()
    with _BLAS.limit(limits=1):  # the cores belong to the workers
        forecast = _Forecast(list({scored.id: scored for scored in (*tried[-_MOST_RESULTS:], *parents)}.values()), cost)
        correlation = round(forecast.predictor.held_out_correlation, 3)
        trust = min(0.5 + max(correlation, 0), 1)  # even without a clue about errors, it knows the costs
        pool, points, doubt = _evolve(nursery, forecast, parents, min(_LITTER * count, _LARGEST_LITTER))
        expected = np.vstack([forecast.estimates, forecast(unfinished)[0]])
    rows = most_promising(points, doubt, expected, round(trust * count))
    nursery.release([child for row, child in enumerate(pool) if row not in rows])
    predicted = {pool[row].genome: round(float(points[row, 0]), 3) for row in rows}
    return Screening([pool[row] for row in rows], predicted, correlation)


class _Forecast:
    def __init__(self, tried: list[Scored], cost: Sequence[str]) -> None:
        self._cost = cost
        errors, trainings = np.array([(scored.error, scored.trainings or 1) for scored in tried], float).T
        known, failed = self._features(tried), np.isnan(errors)
        self._risk = Predictor(known, failed.astype(float), trainings) if failed.any() else None
        errors[failed] = self._worst = np.nanmax(errors)
        self.predictor = Predictor(known, errors, trainings)
        # A measured error is believed only in part, so that a lucky one doesn't shut out its part of the front.
        fitted = self.predictor.predict(known)[0]
        belief = trainings * _UNEXPLAINED / (trainings * _UNEXPLAINED + 1 - _UNEXPLAINED)
        self.estimates = self._points(fitted + belief * (errors - fitted), tried)
        self.row_of = {scored.id: row for row, scored in enumerate(tried)}

    def __call__(self, architectures: Sequence[Costed]) -> tuple[Points, Points]:
        """Rows of (expected error, cost), and the standard deviation of each true error."""
        if not architectures:
            return np.empty((0, 1 + len(self._cost))), np.empty(0)
        rows = self._features(architectures)
        errors, doubt = self.predictor.predict(rows)
        doubt = np.sqrt(doubt**2 + _UNEXPLAINED * self.predictor.scatter**2)
        if self._risk:  # a network that is likely to fail promises nothing, however cheap it is
            errors = np.where(self._risk.predict(rows)[0] > 0.5, self._worst + 3 * doubt, errors)
        return self._points(errors, architectures), doubt

    def _points(self, errors: Points, architectures: Sequence[Costed]) -> Points:
        return np.column_stack([errors, [[each.costs[name] for name in self._cost] for each in architectures]])

    @staticmethod
    def _features(architectures: Sequence[Costed]) -> Points:
        costs = np.array([(each.costs["flops"], each.costs["params"]) for each in architectures], float)
        return features([decode(each.genome) for each in architectures], costs)


def _evolve(
    nursery: Nursery, forecast: _Forecast, parents: list[Scored], litter: int
) -> tuple[list[Child], Points, Points]:
    """Everything that NSGA-II breeds in a few generations on the forecast, with that forecast."""
    pool = nursery.draw(litter, patience=1)  # they bring genes that the population has lost
    forecasts = [forecast(pool)]
    genomes = [parent.genome for parent in parents] + [child.genome for child in pool]
    objectives = np.vstack([forecast.estimates[[forecast.row_of[parent.id] for parent in parents]], forecasts[0][0]])
    for _ in range(_ROUNDS):
        rows, crowding = operators.survive(objectives, max(len(parents), _FEWEST_PARENTS), nursery.rng)
        genomes, objectives = [genomes[row] for row in rows], objectives[rows]
        children = nursery.breed(genomes, objectives, crowding, litter)
        points, doubt = forecast(children)
        pool += children
        forecasts.append((points, doubt))
        if len(children) < litter:
            break
        genomes, objectives = genomes + [child.genome for child in children], np.vstack([objectives, points])
    all_points, all_doubt = map(np.concatenate, zip(*forecasts, strict=True))
    return pool, all_points, all_doubt
