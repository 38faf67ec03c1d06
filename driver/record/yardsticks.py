"""How a front stands against the hand-designed networks."""

import numpy as np

from .history import History
from .pareto import Points, front_indices
from .scored import Scored

_ERRORS_COMPARED = 50


def yardsticks_of(history: History) -> list[Scored]:
    """Those that can be compared with the front."""
    return [scored for scored in history.comparable() if scored.yardstick]


def cost_ratios(history: History) -> dict[str, float]:
    """For each objective: the best yardstick's cost over the found networks', at equal error. Empty if unknown."""
    found = [scored for scored in history.comparable() if not scored.yardstick]
    ours, theirs = history.objectives(found), history.objectives(yardsticks_of(history))
    ratios = {
        name: cost_ratio(ours[:, [0, at]], theirs[:, [0, at]]) for at, name in enumerate(history.settings.cost, 1)
    }
    return {name: ratio for name, ratio in ratios.items() if ratio is not None}


def cost_ratio(ours: Points, theirs: Points) -> float | None:
    """For rows of (error, cost): the geometric mean of their front's cost over ours, over the errors that both span.

    Each front is joined by straight lines in the logarithm of cost, so a sparse one is not at a disadvantage.
    """
    if not len(ours) or not len(theirs) or min(ours[:, 1].min(), theirs[:, 1].min()) <= 0:
        return None
    fronts = [points[front_indices(points)][::-1] for points in (ours, theirs)]
    low, high = max(front[0, 0] for front in fronts), min(front[-1, 0] for front in fronts)
    if low > high:
        return None
    errors = np.linspace(low, high, _ERRORS_COMPARED)
    our_costs, their_costs = (np.interp(errors, front[:, 0], np.log(front[:, 1])) for front in fronts)
    return float(np.exp((their_costs - our_costs).mean()))
