"""A command's progress: a live panel on a terminal, and plain lines anywhere else."""

import contextlib
import math
import sys
import time
from collections import deque
from collections.abc import Callable
from statistics import fmean
from typing import Protocol, TextIO

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.text import Text

from nsganet.cluster.pool.interface import Activity
from nsganet.driver.settings.quantities import show_duration

from .tables import printable

_REDRAW_SECONDS = 0.5
_LINE_SECONDS = 2  # at least this long between plain lines
_QUIET_SECONDS = 60  # and at most this long
_RECENT_RESULTS = 50
_MOST_WORKERS_SHOWN = 8


class Watched(Protocol):
    """Work whose progress can be shown. `done` and `total` count tasks."""

    @property
    def done(self) -> int: ...

    @property
    def total(self) -> int: ...

    def summary(self) -> str: ...

    def table(self, most_rows: int) -> str: ...


def seconds_left(tasks_left: int, finished: list[float], activities: list[Activity]) -> float | None:
    """From the seconds of the `finished` tasks or, until there are some, from the pace of those under way."""
    paces = [activity.expected_seconds for activity in activities if activity.expected_seconds]
    durations = finished[len(activities) :] or paces or finished  # each worker's first task includes compilation
    if not durations or not activities:
        return None
    left = tasks_left - sum(activity.done for activity in activities)
    return max(left, 0) * fmean(durations) / len(activities)


class Display:
    def __init__(self, progress: TextIO | bool, seconds_before: float = 0) -> None:
        stream = sys.stderr if progress is True else progress or None
        self._console = Console(file=stream, quiet=stream is None, markup=False, highlight=False, emoji=False)
        self._live = Live(console=self._console, auto_refresh=False, transient=True)
        self._started = time.monotonic() - seconds_before
        self._durations: deque[float] = deque(maxlen=_RECENT_RESULTS)
        self._shown_at = -math.inf
        self._shown: object = None
        self.deadline = math.inf  # on the clock of `elapsed`
        self.seconds_afterwards: Callable[[], float] = float  # that follow the work that is shown

    def elapsed(self) -> float:
        return time.monotonic() - self._started

    def say(self, message: str) -> None:
        self._write(lambda: self._console.print(printable(message), soft_wrap=True))

    def begin_part(self) -> None:
        """The last part of the work, whose tasks are unlike those before."""
        self._durations.clear()
        self.seconds_afterwards = float

    def note_duration(self, seconds: float) -> None:
        self._durations.append(seconds)

    def update(self, work: Watched, activities: list[Activity]) -> None:
        waited = time.monotonic() - self._shown_at
        interactive = self._console.is_interactive
        if self._console.quiet or waited < (_REDRAW_SECONDS if interactive else _LINE_SECONDS):
            return
        left = seconds_left(work.total - work.done, list(self._durations), activities)
        if left is not None:
            left = min(left + self.seconds_afterwards(), max(self.deadline - self.elapsed(), 0))
        news = (work.done, left is None)
        if not interactive and news == self._shown and waited < _QUIET_SECONDS:
            return
        self._shown_at, self._shown = time.monotonic(), news
        timing = f"{len(activities)} worker{'s' * (len(activities) != 1)}, {show_duration(self.elapsed())} so far"
        if left is not None:
            timing += f", about {show_duration(left)} left of {show_duration(self.elapsed() + left)}"
        if not interactive:
            self.say(f"{work.summary()}; {timing}")
            return
        workers = [_describe(activity) for activity in activities[:_MOST_WORKERS_SHOWN]]
        table = work.table(most_rows=max(self._console.height - len(workers) - 7, 2))
        lines = [work.summary(), timing, *workers, "", table]
        text = Text(printable("\n".join(lines)), no_wrap=True, overflow="ellipsis")
        panel = Group(
            ProgressBar(self.elapsed() + (left or 0), 0 if left is None else self.elapsed(), width=60), Text(), text
        )
        self._write(self._live.start)
        self._write(lambda: self._live.update(panel, refresh=True))

    def close(self) -> None:
        self._write(self._live.stop)

    def _write(self, write: Callable[[], None]) -> None:
        # A closed terminal or pipe must not end the work. On a broken pipe, rich raises SystemExit.
        with contextlib.suppress(OSError, SystemExit):
            write()


def _describe(activity: Activity) -> str:
    if activity.description is None:
        return f"  {activity.worker}  starting"
    doing = "idle" if activity.key is None else f"training {activity.key}, {activity.done:.0%}"
    return f"  {activity.worker}  {doing}"
