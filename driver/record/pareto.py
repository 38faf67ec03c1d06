"""Fronts of two minimised objectives, as rows of (error, cost)."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

Points = NDArray[np.float64]


def as_points(rows: Sequence[tuple[float | None, float]]) -> Points:
    return np.asarray(rows, np.float64).reshape(-1, 2)


def front_indices(points: Points) -> NDArray[np.int64]:
    """The rows that no other beats, cheapest first. Of equal rows, only the first."""
    order = np.lexsort((points[:, 0], points[:, 1]))
    errors = points[order, 0]
    best_before = np.minimum.accumulate(np.concatenate([[np.inf], errors]))[:-1]
    return np.asarray(order[errors < best_before])


def staircase(points: Points, reference: ArrayLike) -> tuple[Points, Points]:
    """The best error at each cost: `errors[i]` holds from `edges[i]` to `edges[i + 1]`, up to the reference."""
    worst_error, worst_cost = np.asarray(reference, np.float64)
    front = np.minimum(points[front_indices(points)], (worst_error, worst_cost))
    return np.concatenate([[worst_error], front[:, 0]]), np.concatenate([[0], front[:, 1], [worst_cost]])


def hypervolume(points: Points, reference: ArrayLike) -> float:
    errors, edges = staircase(points, reference)
    return float((errors[0] - errors) @ np.diff(edges))
