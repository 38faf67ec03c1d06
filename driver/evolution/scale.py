"""The scale on which the search weighs costs."""

import numpy as np

from nsganet.driver.record.history import History
from nsganet.driver.record.pareto import Points

_BELOW_THE_FLOOR = 0.15  # of the first generation, whose smallest draws are often far too small to learn


class CostScale:
    """The network space spans decades, so there a factor counts, and nothing is gained below a floor."""

    def __init__(self, history: History) -> None:
        names, first_generation = history.settings.cost, history.trials[: history.end_of(1)]
        floors = [
            np.quantile([trial.bred.costs.get(name, 0) for trial in first_generation], _BELOW_THE_FLOOR)
            for name in names
        ]
        self._floors = np.array(floors, np.float64)
        self._is_logarithmic = (self._floors > 0) & (history.header.network_space is not None)
        # Without a margin, the most accurate network would have no width to gain over.
        self.margin = np.where(self._is_logarithmic, 0.5, 0)

    def __call__(self, points: Points) -> Points:
        """From and to rows of a score and the costs."""
        scaled, columns = points.copy(), 1 + np.flatnonzero(self._is_logarithmic)
        scaled[:, columns] = np.log(np.maximum(points[:, columns] / self._floors[self._is_logarithmic], 1))
        return scaled
