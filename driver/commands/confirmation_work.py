"""The finalists' fresh trainings as work for a pool."""

from collections.abc import Callable

from nsganet.driver.record.events import Confirmed
from nsganet.driver.record.history import History
from nsganet.genome import RunError
from nsganet.workers.task import Job, Result, Task

from .search_work import outcome_fields, task_for

_FIRST_FRESH_REPEAT = 1000  # no search repeats a training so often


class ConfirmationWork:
    """As in a search, a failure is recorded only once a success has shown that the set-up works."""

    def __init__(self, history: History, job: Job, clock: Callable[[], float]) -> None:
        assert history.finalists.chosen
        self._history, self._clock, self._stage = history, clock, history.finalists.chosen.stage
        # Within a round the dearest go first, so that the workers finish together.
        owed = sorted(
            history.finalists.owed(), key=lambda pair: (pair[1], -history.trials[pair[0]].bred.costs["flops"])
        )
        self._owed = dict(enumerate(owed, len(history.trials)))
        self._waiting = [
            task_for(
                history,
                job,
                key,
                history.trials[id].bred.model_copy(update={"stage": self._stage}),
                _FIRST_FRESH_REPEAT + round,
            )
            for key, (id, round) in self._owed.items()
        ]
        self._held: list[Result] = []
        self.done, self.total = 0, len(owed)

    @property
    def most_at_once(self) -> int:
        return self.total - self.done

    def summary(self) -> str:
        return f"confirming the front: {self.done}/{self.total} trained"

    def table(self, most_rows: int) -> str:
        return ""

    def new_tasks(self, idle: bool) -> list[Task]:
        if idle and len(self._held) == self.total > 1:
            raise RunError(f"every training of the finalists failed. The last cause: {self._held[-1].failure}")
        if idle:
            self._record_held()
        tasks, self._waiting = self._waiting, []
        return tasks

    def receive(self, result: Result) -> None:
        self.done += 1
        self._held.append(result)
        if result.failure is None:
            self._record_held()

    def _record_held(self) -> None:
        while self._held:
            result = self._held.pop()
            id, round = self._owed[result.key]
            self._history.record(
                Confirmed(id=id, stage=self._stage, round=round, **outcome_fields(result, self._clock()))
            )
