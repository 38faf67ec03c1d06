"""The driver's handle on one actor: what it was asked, and whether it is getting anywhere."""

from typing import Any

import ray

from nsganet.cluster.shipping import code_digest
from nsganet.workers.task import Task

from .actor import Actor, Progress
from .worker import Seat

# No restarts or retries by Ray: they would hide the cause, and rerun a task that kills its worker.
_RemoteActor: Any = ray.remote(Actor)


class Handle:
    def __init__(self, seat: Seat, options: dict[str, Any], job: Any) -> None:
        gpu_share = seat.share if seat.is_gpu else None
        self._actor = _RemoteActor.options(max_concurrency=2, **options).remote(gpu_share)
        self.call = self._actor.start.remote(job, code_digest())  # None while it is idle
        self.progress = Progress()
        self.stalled_seconds = 0.0
        self._key: int | None = None
        self._question: Any = None

    def send(self, task: Task) -> None:
        self._key, self.stalled_seconds, self.progress = task.key, 0, Progress()
        self.call = self._actor.evaluate.remote(task)

    def answer(self) -> Any:
        """To the call, which is over. It raises what became of the actor."""
        call, self.call, self.stalled_seconds = self.call, None, 0
        return ray.get(call)

    def watch(self, seconds: float) -> None:
        """Count `seconds` as stalled unless the last answer shows progress, then ask again. Never blocks."""
        if self.call is None:
            return
        self.stalled_seconds += seconds
        if self._question is not None and ray.wait([self._question], timeout=0)[0]:
            question, self._question = self._question, None
            try:
                progress = ray.get(question)
            except ray.exceptions.RayError:
                return  # the main call reports it
            if progress.key == self._key and progress.done != self.progress.done:
                self.progress, self.stalled_seconds = progress, 0
        if self._question is None and self._key is not None:
            self._question = self._actor.progress.remote()

    def kill(self) -> None:
        ray.kill(self._actor)
