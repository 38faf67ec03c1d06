"""Short trainings are noisy, and a front collects the lucky ones. Training its members again finds them out."""

import numpy as np

from nsganet.driver.record.history import History
from nsganet.driver.record.pareto import hypervolume
from nsganet.driver.record.scored import Scored

MOST_TRAININGS = 4


def choose_repeats(history: History, tried: list[Scored], generation_size: int) -> list[Scored]:
    """For the next generation, of those `tried`: the members whose luck matters most."""
    share, bred = history.settings.retrain, len(history.trials)
    count = int(share * (bred + generation_size) + 1e-9) - int(share * bred + 1e-9)
    measured = [scored for scored in tried if scored.errors]
    front = history.front_of(measured) if count else []
    if not front:
        return []
    points = history.objectives(front)
    reference = history.objectives(measured).max(axis=0)
    whole = hypervolume(points, reference)
    claims = []
    for index, member in enumerate(front):
        trainings = 1 + len(history.trials[member.id].later)  # those under way count too
        if trainings < MOST_TRAININGS:
            contribution = whole - hypervolume(np.delete(points, index, axis=0), reference)
            claims.append((-contribution / trainings, index))
    return [front[index] for _, index in sorted(claims)[:count]]
