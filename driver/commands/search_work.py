"""A search as work for a pool: for new runs and resumed ones, on real workers and simulated ones."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from nsganet.driver.evolution.nsga2 import Evolution
from nsganet.driver.evolution.promotion import finalist_count
from nsganet.driver.record.events import Bred, Trained
from nsganet.driver.record.history import History
from nsganet.driver.record.trials import Trial
from nsganet.driver.views.tables import progress_summary, results_text
from nsganet.genome import RunError
from nsganet.workers.task import Job, Result, Task

from .measuring import check_metric_names

_SUSPICIOUS_STREAK = 10  # failures in a row


def task_for(history: History, job: Job, key: int, bred: Bred, repeat: int) -> Task:
    task = replace(job.task(key, history.space.decode(bred.genome), repeat), genome=bred.genome)
    return replace(task, budget=history.header.stages[bred.stage]) if history.header.stages else task


def outcome_fields(result: Result, elapsed: float) -> dict[str, Any]:
    return {
        "metrics": {name: value for name, value in result.metrics.items() if name != "flops"},  # the plan's, as checked
        "failure": result.failure,
        "seconds": round(result.seconds, 3),
        "worker": result.worker,
        "trainer": result.trainer,
        "elapsed": round(elapsed, 3),
    }


class SearchWork:
    """Failures are held back until a later success shows that the candidates were at fault, and not the set-up.

    So when everything fails, the run stops with those candidates unrecorded, and `resume` tries them again.
    """

    def __init__(self, evolution: Evolution, job: Job, clock: Callable[[], float]) -> None:
        self._evolution, self._history, self._job = evolution, evolution.history, job
        self._clock = clock
        self._handed_out = self._history.first_unfinished
        self._held: list[Result] = []
        self._streak = 0

    @property
    def done(self) -> int:
        return len(self._history.results)

    @property
    def total(self) -> int:
        return self._history.total

    @property
    def most_at_once(self) -> int:
        return max(self.total - self.done, finalist_count(self._history) if self._history.settings.confirm else 0)

    def summary(self) -> str:
        return progress_summary(self._history, self._history.front())

    def table(self, most_rows: int) -> str:
        front = self._history.front()
        return results_text(self._history, front[:: -(-len(front) // most_rows)]) if front else ""

    def new_tasks(self, idle: bool) -> list[Task]:
        trials = self._ready_trials()
        if idle and not trials and self._held:
            trials = self._judge_held_failures()
        return [task_for(self._history, self._job, trial.bred.id, trial.bred, trial.repeat) for trial in trials]

    def receive(self, result: Result) -> None:
        is_probe = not self._history.is_waiting_for(result.key)
        if result.failure is None:
            self._streak = 0
            if not is_probe:
                self._record(result)
            self._record_held()
        elif is_probe:
            raise RunError(f"every training now fails, even one that worked before. The cause: {result.failure}")
        else:
            self._held.append(result)
            self._streak += 1

    def _ready_trials(self) -> list[Trial]:
        history = self._history
        # A generation is always bred whole, so a run that is extended later equals one that was longer from the start.
        while len(history.trials) < history.total and self._evolution.breed():
            pass
        fresh = history.trials[self._handed_out : history.total]
        self._handed_out += len(fresh)
        return [trial for trial in fresh if trial.result is None]

    def _judge_held_failures(self) -> list[Trial]:
        """Nothing else can run until they are recorded. After a long streak, one that worked before runs again."""
        good = next((result for result in reversed(self._history.results) if result.failure is None), None)
        if good is None:
            raise RunError(f"all {len(self._held)} trainings failed. The last cause: {self._held[-1].failure}")
        if self._streak >= _SUSPICIOUS_STREAK:
            return [self._history.trials[good.id]]
        self._record_held()
        return self._ready_trials()

    def _record_held(self) -> None:
        while self._held:
            self._record(self._held.pop(0))

    def _record(self, result: Result) -> None:
        check_metric_names(self._history.header, result.metrics)
        self._evolution.record(Trained(id=result.key, **outcome_fields(result, self._clock())))
