"""How far a measured error may be from the next one."""

import math
import statistics
from collections.abc import Sequence

from .scored import Scored

_DEVIATIONS = 1.96


def seed_noise(architectures: Sequence[Scored]) -> float:
    """The variance between seeds over `_room`. It is pooled, since two or three trainings say little on their own."""
    repeated = [scored.errors for scored in architectures if scored.trainings > 1]
    weighted = [
        statistics.variance(errors) / _room(statistics.fmean(errors)) * (len(errors) - 1) for errors in repeated
    ]
    return sum(weighted) / sum(len(errors) - 1 for errors in repeated) if repeated else 0


def _room(error: float) -> float:
    """Errors near 0% and 100% vary less."""
    return (error + 1) * (101 - error)


def sampling_variance(error: float, images: float) -> float:
    """With two more right and two more wrong, so that 0% is not taken as certain."""
    share = (error / 100 * images + 2) / (images + 4)
    return 100**2 * share * (1 - share) / (images + 4)


def interval(scored: Scored, noise: float, images: float, rivals: int) -> tuple[float, float]:
    """For the error of another training, on other images. The best of several rivals was also the luckiest."""
    assert scored.error is not None
    seeds = noise * _room(scored.error)
    of_its_mean = seeds / scored.trainings
    margin = _DEVIATIONS * math.sqrt(seeds + of_its_mean + sampling_variance(scored.error, images))
    luck = math.sqrt(2 * math.log(rivals) * of_its_mean)
    return round(max(scored.error - margin, 0), 2), round(min(scored.error + margin + luck, 100), 2)


def are_within_noise(front: Sequence[Scored], noise: float, images: float) -> bool:
    """Whether not even the least and the most accurate member can be told apart."""
    if len(front) < 2:
        return False
    by_error = sorted((member.error, member.trainings) for member in front if member.error is not None)
    ends = by_error[0], by_error[-1]
    variance = sum(noise * _room(error) / trainings + sampling_variance(error, images) for error, trainings in ends)
    return ends[1][0] - ends[0][0] < _DEVIATIONS * math.sqrt(variance)
