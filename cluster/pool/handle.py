"""The driver's handle on one actor: what it was asked, and whether it is getting anywhere."""

from typing import Any

import ray

from nsganet.cluster.shipping import code_digest

from .actor import Actor, Progress
from .interface import Activity
from .seats import Seat
from .triage import Ticket

# No restarts or retries by Ray: they would hide the cause, and rerun a genome that kills its worker.
_RemoteActor: Any = ray.remote(Actor)


class Worker:
    def __init__(self, name: str, seat: Seat, job: Any) -> None:
        assert seat.node
        self.name, self.seat, self.node = name, seat, seat.node
        self.description: str | None = None  # None until it has started
        self.ticket: Ticket | None = None
        self.last_key: int | None = None
        self.has_shared = False  # its GPU, during this ticket
        self.stalled_seconds = 0.0
        self._actor = _RemoteActor.options(max_concurrency=2, **seat.actor_options()).remote()
        self.call = self._actor.start.remote(job, code_digest(), seat.is_gpu)
        self._progress = Progress()
        self._question: Any = None

    @property
    def is_idle(self) -> bool:
        return self.call is None

    def assign(self, ticket: Ticket) -> None:
        self.ticket, self.has_shared, self.stalled_seconds, self._progress = ticket, False, 0, Progress()
        self.last_key = ticket.task.key
        self.call = self._actor.evaluate.remote(ticket.task)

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
            if self.ticket and progress.key == self.ticket.task.key and progress.done != self._progress.done:
                self._progress, self.stalled_seconds = progress, 0
        if self._question is None and self.ticket:
            self._question = self._actor.progress.remote()

    def activity(self) -> Activity:
        if self.ticket is None:
            return Activity(self.name, self.description, None, 0, None)
        return Activity(self.name, self.description, self.ticket.task.key, *self._progress[1:])

    def kill(self) -> None:
        ray.kill(self._actor)
