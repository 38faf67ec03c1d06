"""Fronts of minimised objectives, as rows of an error and then one or more costs."""

import moocore
import numpy as np
from numpy.typing import ArrayLike, NDArray

Points = NDArray[np.float64]


def front_indices(points: Points) -> NDArray[np.int64]:
    """The rows that no other beats, by their first cost. Of equal rows, only the first."""
    order = np.lexsort((points[:, 0], points[:, 1]))
    if points.shape[1] > 2 and len(points):
        return np.asarray(order[moocore.is_nondominated(points[order])])
    errors = points[order, 0]
    best_before = np.minimum.accumulate(np.concatenate([[np.inf], errors]))[:-1]
    return np.asarray(order[errors < best_before])


def staircase(points: Points, reference: ArrayLike) -> tuple[Points, Points]:
    """With one cost, the best error at each: `errors[i]` holds from `edges[i]` to `edges[i + 1]`."""
    worst_error, worst_cost = np.asarray(reference, np.float64)
    front = np.minimum(points[front_indices(points)], (worst_error, worst_cost))
    return np.concatenate([[worst_error], front[:, 0]]), np.concatenate(
        [[front[:, 1].min(initial=0)], front[:, 1], [worst_cost]]
    )


def hypervolume(points: Points, reference: ArrayLike) -> float:
    if points.shape[1] > 2:
        return float(moocore.hypervolume(points, ref=reference)) if len(points) else 0
    errors, edges = staircase(points, reference)
    return float((errors[0] - errors) @ np.diff(edges))


def knee_index(front: Points) -> int:
    """The row furthest below the plane through the front's extremes. Of equal ones, the most accurate."""
    order = np.argsort(front[:, 0], kind="stable")
    scaled = (front[order] - front.min(axis=0)) / np.maximum(np.ptp(front, axis=0), 1e-12)
    return int(order[scaled.sum(axis=1).round(9).argmin()])
