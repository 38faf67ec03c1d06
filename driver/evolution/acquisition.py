"""Which of many forecast networks to train: those with the highest expected gain in hypervolume.

Costs are certain and errors are not. So the space of costs is cut into regions, in each of which the front has one
best error, and a network gains in every region that costs more than it does, by its expected improvement there.
"""

import numpy as np
from scipy import special, stats

from nsganet.driver.record.pareto import Points, front_indices, staircase

_SAMPLES = 256  # stand for the regions when there are several costs


def most_promising(points: Points, doubt: Points, expected: Points, count: int, margin: Points) -> list[int]:
    """Rows of `points`, whose errors have the deviation `doubt`, given the `expected` results of all earlier choices.

    Each choice joins the expected front as if it had turned out well, which steers the next one elsewhere.
    Gains count up to `margin` beyond the highest costs.
    """
    if not len(points):
        return []
    everything = np.vstack([expected, points])
    cheapest, reference = everything.min(axis=0)[1:], everything.max(axis=0)
    reference += [doubt.max(initial=0), *margin]
    front = expected[front_indices(expected)]
    chosen: list[int] = []
    for _ in range(min(count, len(points))):
        if points.shape[1] == 2:
            best_errors, sizes = _steps(front, reference, points[:, 1:])
        else:
            best_errors, sizes = _sampled_regions(front, cheapest, reference, points[:, 1:])
        margins = (best_errors - points[:, :1]) / doubt[:, None]
        gains = (sizes * _expected_improvement(margins)).sum(axis=1) * doubt
        gains[chosen] = -1
        chosen.append(best := int(gains.argmax()))
        hoped_for = points[best].copy()
        hoped_for[0] -= doubt[best]
        front = np.vstack([front, hoped_for])
    return chosen


def _steps(front: Points, reference: Points, costs: Points) -> tuple[Points, Points]:
    """Each step's error, and [network, step] -> how much of the step's width lies above that network's cost."""
    errors, edges = staircase(front, reference)
    return errors, np.diff(np.maximum(edges, costs), axis=1)


def _sampled_regions(front: Points, cheapest: Points, reference: Points, costs: Points) -> tuple[Points, Points]:
    """The best error at each sample of the costs, and [network, sample] -> whether that network is within them."""
    samples = cheapest + (reference[1:] - cheapest) * stats.qmc.Sobol(len(cheapest), rng=0).random(_SAMPLES)
    samples[0] = reference[1:]  # where the dearest network counts too

    def within(costs: Points) -> Points:
        return np.asarray((costs[:, None] <= samples).all(axis=2), np.float64)

    return np.where(within(front[:, 1:]), front[:, :1], reference[0]).min(axis=0, initial=reference[0]), within(costs)


def _expected_improvement(margins: Points) -> Points:
    """Of a standard normal error on one that is `margins` higher."""
    return np.asarray(margins * special.ndtr(margins) + np.exp(-margins * margins / 2) / np.sqrt(2 * np.pi))
