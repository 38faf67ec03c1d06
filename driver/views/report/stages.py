"""A search's successful trainings as arrays, each stage's apart, so that fronts of the past are quick to find."""

from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from nsganet.driver.record.events import Trained
from nsganet.driver.record.history import History
from nsganet.driver.record.pareto import Points


class StageResults:
    """In the order of their arrival. Confirmation's are not among them."""

    def __init__(self, history: History, results: list[Trained]) -> None:
        trials = [history.trials[result.id] for result in results]
        self.elapsed = [result.elapsed for result in results]
        self.generations = np.array([trial.generation for trial in trials])
        self.ids, self._owners = np.unique([trial.architecture_id for trial in trials], return_inverse=True)
        known = (result.metrics | trial.bred.costs for result, trial in zip(results, trials, strict=True))
        names = ("error", *history.settings.cost)
        self._objectives = np.array([[each[name] for name in names] for each in known], np.float64)

    def means(self, chosen: slice | NDArray[np.bool_] = slice(None)) -> Points:
        """A row of objectives for each architecture, over the `chosen` trainings."""
        owners = self._owners[chosen]
        counts = np.bincount(owners)
        sums = np.column_stack([np.bincount(owners, column) for column in self._objectives[chosen].T])
        return np.asarray(sums[counts > 0] / counts[counts > 0, None])


def results_by_stage(history: History) -> dict[int, StageResults]:
    results = defaultdict(list)
    for result in history.results:
        if result.error is not None:
            results[history.trials[result.id].bred.stage].append(result)
    return {stage: StageResults(history, results[stage]) for stage in sorted(results)}
