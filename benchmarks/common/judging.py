"""How good a search's front really is: its members' errors are measured afresh, not taken from the search."""

import math

import numpy as np

from nsganet.driver.record.pareto import hypervolume

from .tables import random_table

_ROWS = random_table()
REFERENCE = (max(row["error"] for row in _ROWS), max(row["flops"] for row in _ROWS))  # the worst random networks


def judged(front, true_error, reference=REFERENCE):
    """Hypervolume, in points of error averaged over the FLOPs up to the reference."""
    points = np.array([(true_error(member.genome), member.flops) for member in front], np.float64).reshape(-1, 2)
    return hypervolume(points, reference) / reference[1]


def fronts(history, step=10):
    """Trainings -> the front that the search reported after that many."""
    return {count: history.front(count) for count in range(step, history.total + 1, step)}


def first_reaching(curve, target):
    return next((count for count, volume in curve.items() if volume >= target), math.inf)


def staying_above(curve, target):
    """Judged errors are noisy too, so the first to reach the target may be luck."""
    return min((at for at in curve if all(curve[later] >= target for later in curve if later >= at)), default=math.inf)
