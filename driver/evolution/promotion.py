"""Which architectures earn a longer training: the next stage, and in the end the confirmation."""

from collections.abc import Sequence

import numpy as np

from nsganet.driver.record.history import History
from nsganet.driver.record.scored import Scored

from .acquisition import most_promising
from .forecast import Forecast

_PROMOTED_SHARE = 1 / 3
_FEWEST_FINALISTS, _MOST_FINALISTS = 6, 14
_YARDSTICK_FINALISTS = 5


def choose_promotions(history: History, forecast: Forecast, most: int) -> list[tuple[Scored, int]]:
    """Architectures with their next stage, the longest trainings first, so that no worker waits for them later.

    Each competes with those of like cost that have already been promoted.
    """
    measured = [scored for scored in forecast.tried if scored.errors]
    highest = {scored.id: _highest_stage_bred(history, scored) for scored in measured}
    promotions: list[tuple[Scored, int]] = []
    for stage in reversed(range(1, len(history.header.stages))):
        due = int(_PROMOTED_SHARE * history.bred_by_stage[stage - 1]) - history.bred_by_stage[stage]
        waiting = [scored for scored in measured if highest[scored.id] == scored.stage == stage - 1]
        ahead = [scored for scored in measured if highest[scored.id] >= stage]
        promotions += [(scored, stage) for scored in _best(forecast, waiting, ahead, min(due, most - len(promotions)))]
    return promotions


def finalist_count(history: History) -> int:
    """At most, yardsticks included. It grows with the search, of whose time it takes a small part."""
    last_stage = history.bred_by_stage[max(len(history.header.stages) - 1, 0)]
    found = int(np.clip(last_stage // 2, _FEWEST_FINALISTS, _MOST_FINALISTS))
    return found + (_YARDSTICK_FINALISTS if history.header.network_space else 0)


def choose_finalists(forecast: Forecast, count: int) -> list[Scored]:
    """The expected front and its nearest rivals, and the best of the yardsticks to hold them against."""
    measured = [scored for scored in forecast.tried if scored.errors]
    yardsticks = _best(
        forecast, [scored for scored in measured if scored.yardstick], [], min(_YARDSTICK_FINALISTS, count // 2)
    )
    found, count = [scored for scored in measured if not scored.yardstick], count - len(yardsticks)
    # A forecast from a short training alone is no match for a long one, unless there are too few of those.
    stage = max((scored.stage for scored in found), default=0)
    while stage and sum(scored.stage >= stage for scored in found) < 2 * count:
        stage -= 1
    return _best(forecast, [scored for scored in found if scored.stage >= stage], [], count) + yardsticks


def _highest_stage_bred(history: History, scored: Scored) -> int:
    return max((trial.bred.stage for trial in history.trials[scored.id].later), default=0)


def _best(forecast: Forecast, rivals: Sequence[Scored], ahead: Sequence[Scored], count: int) -> list[Scored]:
    points, doubt = forecast.of_tried(rivals)
    rows = most_promising(points, doubt, forecast.of_tried(ahead)[0], count, forecast.scale.margin)
    return [rivals[row] for row in rows]
