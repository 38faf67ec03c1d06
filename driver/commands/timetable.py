"""Fitting a search and its confirmation into a time limit."""

import math
from collections.abc import Callable
from statistics import fmean

from nsganet.driver.evolution.promotion import finalist_count
from nsganet.driver.record.history import History
from nsganet.driver.settings.sizing import STAGE_FACTOR

_RECENT_RESULTS = 150
_LARGEST_SHARE = 0.35  # of the limit, for the confirmation
_FEWEST_FINALISTS = 4
_CLOSING_SECONDS = 2


class Timetable:
    def __init__(self, history: History, clock: Callable[[], float], workers: Callable[[], int]) -> None:
        self._history, self._clock, self._workers = history, clock, workers
        self._limit = history.settings.time_limit or math.inf
        self.deadline = history.elapsed + self._limit
        self._last_stage = max(len(history.header.stages) - 1, 0)
        self._search_is_over = False

    def is_up(self) -> bool:
        return self._clock() > self.deadline

    def search_is_over(self) -> bool:
        """Once it is, it stays so."""
        self._search_is_over |= self._clock() + self.seconds_to_confirm() > self.deadline
        return self._search_is_over

    def seconds_to_confirm(self) -> float:
        """With the wait for the search's last trainings, and for its own."""
        history = self._history
        if not history.settings.confirm or not history.results:
            return 0
        trainings = finalist_count(history) * history.settings.confirm
        needed = self._training_seconds(self._last_stage) * (trainings / self._workers() + 1.5) + _CLOSING_SECONDS
        return min(needed, _LARGEST_SHARE * self._limit)

    def affordable(self) -> tuple[int, int]:
        """How many finalists there is time for, and at which stage."""
        wanted = finalist_count(self._history)
        for stage in range(self._last_stage, -1, -1):
            left = (self.deadline - self._clock() - _CLOSING_SECONDS) * self._workers()
            count = min(left / (self._training_seconds(stage) * self._history.settings.confirm), wanted)
            if count >= _FEWEST_FINALISTS:
                return int(count), stage
        return _FEWEST_FINALISTS, 0

    def _training_seconds(self, stage: int) -> float:
        """From the recent trainings of the nearest stage that has had some."""
        history = self._history
        recent = [(history.trials[each.id].bred.stage, each.seconds) for each in history.results[-_RECENT_RESULTS:]]
        nearest = min((own for own, _ in recent), key=lambda own: abs(own - stage))
        seconds = fmean(seconds for own, seconds in recent if own == nearest)
        return max(seconds * math.pow(STAGE_FACTOR, stage - nearest), 1e-3)
