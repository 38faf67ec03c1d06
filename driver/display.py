"""A search's progress: a live panel on a terminal, and plain lines anywhere else."""

import contextlib
import math
import sys
import time
from collections.abc import Callable
from statistics import fmean
from typing import TextIO

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.text import Text

from nsganet.cluster.outcome import Activity

from .history import History
from .quantities import show_duration
from .tables import printable, progress_summary, results_text

_REDRAW_SECONDS = 0.5
_LINE_SECONDS = 2  # at least this long between plain lines
_QUIET_SECONDS = 60  # and at most this long
_RECENT_RESULTS = 50
_MOST_WORKERS_SHOWN = 8


def seconds_left(history: History, activities: list[Activity], first_result: int) -> float | None:
    """From this session's finished trainings or, until there are some, from the pace of those under way."""
    recent = history.results[max(first_result, len(history.results) - _RECENT_RESULTS) :]
    seconds = [result.seconds for result in recent]
    paces = [activity.expected_seconds for activity in activities if activity.expected_seconds]
    durations = seconds[len(activities) :] or paces or seconds  # each worker's first training includes compilation
    if not durations or not activities:
        return None
    left = history.total - len(history.results) - sum(activity.done for activity in activities)
    return max(left, 0) * fmean(durations) / len(activities)


class Display:
    def __init__(self, progress: TextIO | bool) -> None:
        stream = sys.stderr if progress is True else progress or None
        self._console = Console(file=stream, quiet=stream is None, markup=False, highlight=False, emoji=False)
        self._live = Live(console=self._console, auto_refresh=False, transient=True)
        self._first_result: int | None = None
        self._shown_at = -math.inf
        self._shown: object = None

    def say(self, message: str) -> None:
        self._write(lambda: self._console.print(printable(message), soft_wrap=True))

    def update(self, history: History, activities: list[Activity], elapsed: float) -> None:
        if self._first_result is None:
            self._first_result = len(history.results)
        waited = time.monotonic() - self._shown_at
        interactive = self._console.is_interactive
        if self._console.quiet or waited < (_REDRAW_SECONDS if interactive else _LINE_SECONDS):
            return
        left = seconds_left(history, activities, self._first_result)
        news = (len(history.results), left is None)
        if not interactive and news == self._shown and waited < _QUIET_SECONDS:
            return
        self._shown_at, self._shown = time.monotonic(), news
        front = history.front()
        summary = progress_summary(history, front)
        timing = f"{len(activities)} worker{'s' * (len(activities) != 1)}, {show_duration(elapsed)} so far"
        if left is not None:
            timing += f", about {show_duration(left)} left of {show_duration(elapsed + left)}"
        if not interactive:
            self.say(f"{summary}; {timing}")
            return
        workers = [_describe(activity) for activity in activities[:_MOST_WORKERS_SHOWN]]
        room = max(self._console.height - len(workers) - 7, 2)
        table = results_text(front[:: -(-len(front) // room)]) if front else ""
        text = Text("\n".join([summary, timing, *workers, "", table]), no_wrap=True, overflow="ellipsis")
        panel = Group(ProgressBar(history.total, len(history.results), width=60), Text(), text)
        self._write(self._live.start)
        self._write(lambda: self._live.update(panel, refresh=True))

    def close(self) -> None:
        self._write(self._live.stop)

    def _write(self, write: Callable[[], None]) -> None:
        # A closed terminal or pipe must not end the search. On a broken pipe, rich raises SystemExit.
        with contextlib.suppress(OSError, SystemExit):
            write()


def _describe(activity: Activity) -> str:
    if activity.description is None:
        return f"  {activity.worker}  starting"
    doing = "idle" if activity.candidate is None else f"candidate {activity.candidate}, {activity.done:.0%}"
    return f"  {activity.worker}  {doing}"
