"""The driver's handle on one actor: what it was asked, and whether it is getting anywhere."""

from typing import Any

import ray

from .actor import Actor, Progress
from .outcome import Activity
from .seats import Seat
from .shipping import code_digest
from .triage import Task

# No restarts or retries by Ray: they would hide the cause, and rerun a genome that kills its worker.
_RemoteActor: Any = ray.remote(Actor)


class Worker:
    def __init__(self, name: str, seat: Seat, job: Any) -> None:
        assert seat.node
        self.name, self.seat, self.node = name, seat, seat.node
        self.description: str | None = None  # None until it has started
        self.task: Task | None = None
        self.last_id: int | None = None
        self.has_shared = False  # its GPU, during this task
        self.stalled_seconds = 0.0
        self._actor = _RemoteActor.options(max_concurrency=2, **seat.actor_options()).remote()
        self.call = self._actor.start.remote(job, code_digest(), seat.is_gpu)
        self._progress = Progress()
        self._question: Any = None

    @property
    def is_idle(self) -> bool:
        return self.call is None

    def assign(self, task: Task) -> None:
        self.task, self.has_shared, self.stalled_seconds, self._progress = task, False, 0, Progress()
        self.last_id = task.candidate.id
        self.call = self._actor.evaluate.remote(task.candidate)

    def watch(self, seconds: float) -> None:
        """Count `seconds` as stalled unless the last answer shows progress, then ask again. Never blocks."""
        if self.is_idle:
            return
        self.stalled_seconds += seconds
        if self._question is not None and ray.wait([self._question], timeout=0)[0]:
            question, self._question = self._question, None
            try:
                progress = ray.get(question)
            except ray.exceptions.RayError:
                return  # the main call reports it
            if self.task and progress.candidate == self.task.candidate.id and progress.done != self._progress.done:
                self._progress, self.stalled_seconds = progress, 0
        if self._question is None and self.task:
            self._question = self._actor.progress.remote()

    def activity(self) -> Activity:
        if self.task is None:
            return Activity(self.name, self.description, None, 0, None)
        return Activity(self.name, self.description, self.task.candidate.id, *self._progress[1:])

    def kill(self) -> None:
        ray.kill(self._actor)
