"""What the run's results say about any architecture's score at the last stage."""

import contextlib
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
from threadpoolctl import ThreadpoolController

from nsganet.driver.record.history import History
from nsganet.driver.record.pareto import Points
from nsganet.driver.record.scored import Scored

from .costing import Child, Costing
from .predictor import Predictor
from .scale import CostScale

_UNEXPLAINED = 0.5  # the share of the predictor's scatter that is taken as merit it can't see, and not as luck
_STAGE_OFFSET = 30  # so large that the fit doesn't shrink it
_STAGE_CHANGE = 0.5  # how much a feature's effect may differ between the first stage and the last
_STAGE_WEIGHT = 2  # of a training, against one of the stage before
_MOST_UNLEARNED_EPOCHS = 3
_BLAS = ThreadpoolController()


@contextlib.contextmanager
def on_one_thread() -> Iterator[None]:
    """The cores belong to the workers."""
    with _BLAS.limit(limits=1):
        yield


def steering_score(metrics: Mapping[str, float], trusts_training: bool) -> float:
    """Of a staged search. Losses rank short trainings better than the error does, and they vary by factors."""
    loss = (metrics["loss"] + metrics["training_loss"]) / 2 if trusts_training else metrics["loss"]
    return math.log(loss + 1e-3)


class Forecast:
    """Its points are rows of an expected score and the costs on the search's scale.

    With one stage the score is the error. With several, one model learns from them all and is asked about the highest.
    """

    @on_one_thread()
    def __init__(self, history: History, costing: Costing, tried: Sequence[Scored]) -> None:
        self.tried, self.scale = tried, CostScale(history)
        self._costing, self._names = costing, history.settings.cost
        self._row_of = {scored.id: row for row, scored in enumerate(tried)}
        self._stages = max(len(history.header.stages), 1)
        # Over more epochs, the training loss would reward learning by heart. It is also blind to class weights.
        is_brief = all(budget.epochs <= _MOST_UNLEARNED_EPOCHS for budget in history.header.stages)
        self._trusts_training = is_brief and not history.settings.balanced
        self._target = max(scored.stage for scored in tried)

        lessons = [(row, stage) for row, scored in enumerate(tried) for stage in scored.results]
        rows, stages = np.array(lessons).T
        scores, weights = np.array([self._lesson(tried[row], stage) for row, stage in lessons]).T
        own = np.array([costing.catalogue.features(scored.genome) for scored in tried])
        self._centre = own.mean(axis=0)
        known, failed = self._at_stages(own[rows], stages), np.isnan(scores)
        self._risk = Predictor(known, failed.astype(float), weights, own.shape[1]) if failed.any() else None
        scores[failed] = self._worst = np.nanmax(scores)
        self.predictor = Predictor(known, scores, weights, own.shape[1])

        # A measured score is believed only in part, so that a lucky one doesn't shut out its part of the front.
        fitted = self.predictor.predict(known)[0]
        evidence = np.bincount(rows, weights)
        belief = evidence * _UNEXPLAINED / (evidence * _UNEXPLAINED + 1 - _UNEXPLAINED)
        surprise = np.bincount(rows, weights / evidence[rows] * (scores - fitted))
        expected = self.predictor.predict(self._at_stages(own, self._target))[0]
        costs = [{name: self._cost(scored, name) for name in self._names} for scored in tried]
        self.estimates = self._points(expected + belief * surprise, costs)
        self._doubts = self.predictor.scatter * np.sqrt(1 - belief)

    def of_tried(self, architectures: Iterable[Scored]) -> tuple[Points, Points]:
        """Their points, and the standard deviation of each true score."""
        rows = [self._row_of[scored.id] for scored in architectures]
        return self.estimates[rows], self._doubts[rows]

    def of_new(self, children: Sequence[Child]) -> tuple[Points, Points]:
        if not children:
            return np.empty((0, 1 + len(self._names))), np.empty(0)
        own = np.array([self._costing.catalogue.features(child.genome) for child in children])
        rows = self._at_stages(own, self._target)
        scores, doubt = self.predictor.predict(rows)
        doubt = np.sqrt(doubt**2 + _UNEXPLAINED * self.predictor.scatter**2)
        if self._risk:  # a network that is likely to fail promises nothing, however cheap it is
            scores = np.where(self._risk.predict(rows)[0] > 0.5, self._worst + 3 * doubt, scores)
        return self._points(scores, [child.costs for child in children]), doubt

    def _lesson(self, scored: Scored, stage: int) -> tuple[float, float]:
        """Its mean score at that stage, or NaN if it failed, and the weight of that."""
        successes = [result.metrics for result in scored.results[stage] if result.failure is None]
        scores = [
            steering_score(metrics, self._trusts_training) if self._stages > 1 else metrics["error"]
            for metrics in successes
        ]
        return sum(scores) / len(scores) if scores else math.nan, max(len(scores), 1) * _STAGE_WEIGHT**stage

    def _cost(self, scored: Scored, name: str) -> float:
        is_known = name in scored.bred.costs or scored.errors
        return scored.cost(name) if is_known else self._costing.costed(scored.genome).costs[name]

    def _at_stages(self, own: Points, stages: np.ndarray | int) -> Points:
        if self._stages == 1:
            return own
        column = np.broadcast_to(stages, len(own))[:, None]
        shortfall = (self._target - column) / (self._stages - 1)
        changes = _STAGE_CHANGE * shortfall * (own - self._centre)
        return np.hstack([own, changes, _STAGE_OFFSET * (column == np.arange(self._stages))])

    def _points(self, scores: Points, costs: Sequence[Mapping[str, float]]) -> Points:
        return self.scale(np.column_stack([scores, [[each[name] for name in self._names] for each in costs]]))
