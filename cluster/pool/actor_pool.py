"""A pool of long-lived actors that grows and shrinks with the cluster, and outlives their faults."""

import sys
import time
from collections.abc import Callable
from itertools import count

import ray
from ray.exceptions import ActorUnavailableError, OutOfMemoryError, RayError, RayTaskError

from nsganet.cluster.shipping import share_job
from nsganet.genome import RunError
from nsganet.workers.task import Job, Result, Task

from .actor import Reply
from .dispatch import dispatch
from .handle import Handle
from .interface import Activity, PoolRequest
from .notices import Notices
from .seats import Seating
from .staffing import seats_to_fill, workers_to_dismiss
from .triage import Fault, Ticket, Triage
from .worker import Worker

_WAIT_SECONDS = 0.1
_UPKEEP_SECONDS = 0.5
_HANG_SECONDS = 600


class ActorPool:
    """Needs a connection to Ray. `notify` is told what a user should know and no outcome shows."""

    def __init__(self, job: Job, request: PoolRequest, local: bool, notify: Callable[[str], None]) -> None:
        self._seating = Seating(request, local, job.cpu_memory)
        self.most_useful = sys.maxsize  # workers that the driver can keep busy
        self._request, self._notices = request, Notices(notify)
        self._job = share_job(job, local)  # one copy for each node, shared by its workers
        # A user's function shows no progress, so only a limit that they set applies to it.
        self._hang_seconds = request.hang_timeout or (_HANG_SECONDS if job.reports_progress else float("inf"))
        self._triage = Triage()
        self._workers: dict[Worker, Handle] = {}
        self._queue: list[Ticket] = []
        self._results: list[Result] = []
        self._numbers = count(1)
        self._last_upkeep = time.monotonic()

    @property
    def size(self) -> int:
        return self._seating.size()

    def activities(self) -> list[Activity]:
        return [_activity(worker, handle) for worker, handle in self._workers.items()]

    def submit(self, task: Task) -> None:
        self._queue.append(Ticket(task))
        self._dispatch()

    def withdraw(self) -> list[int]:
        withdrawn, self._queue = [ticket.task.key for ticket in self._queue], []
        return withdrawn

    def wait(self, remaining: int) -> list[Result]:
        if not self._workers or time.monotonic() - self._last_upkeep > _UPKEEP_SECONDS:
            self._upkeep(wanted=min(self._request.workers or self.most_useful, remaining))
        calls = {handle.call: worker for worker, handle in self._workers.items() if handle.call is not None}
        if not calls:
            time.sleep(_WAIT_SECONDS)
        elif ray.wait(list(calls), timeout=_WAIT_SECONDS)[0]:
            for call in ray.wait(list(calls), num_returns=len(calls), timeout=0)[0]:
                self._collect(calls[call])
        self._dispatch()  # before the driver turns to the results, so that no worker waits for it
        results, self._results = self._results, []
        return results

    def close(self) -> None:
        """Give a cluster its resources back."""
        for handle in self._workers.values():
            handle.kill()
        self._seating.close()

    def _dispatch(self) -> None:
        for worker in dispatch(self._queue, self._workers, self._triage):
            assert worker.ticket
            self._workers[worker].send(worker.ticket.task)

    def _collect(self, worker: Worker) -> None:
        try:
            reply: Reply | str = self._workers[worker].answer()
        except RayError as error:
            self._lose(worker, *self._diagnose(error, worker.node))
            return
        worker.description = reply if isinstance(reply, str) else reply.description
        self._notices.say_once(f"training on {self._seating.host(worker.node)}: {worker.description}")
        if isinstance(reply, Reply):
            self._conclude(worker, reply)

    def _diagnose(self, error: RayError, node: str) -> tuple[Fault, str]:
        if isinstance(error, RayTaskError):
            return Fault.ERROR, f"{type(error.cause).__name__}: {error.cause}".splitlines()[0]
        if isinstance(error, ActorUnavailableError) or not self._seating.is_alive(node):
            return Fault.LOST, "its node was lost"
        return Fault.CRASH, "its node ran out of memory" if isinstance(error, OutOfMemoryError) else "its worker died"

    def _conclude(self, worker: Worker, reply: Reply) -> None:
        assert worker.ticket
        if reply.fault is Fault.CRASH:
            self._lose(worker, reply.fault, reply.reason)
        elif reply.fault:
            self._blame(worker, reply.fault, reply.reason, reply.seconds)
        else:
            assert reply.result
            self._triage.succeeded(worker.ticket, worker.node)
            self._report(reply.result, worker, reply.seconds)
        worker.ticket = None

    def _blame(self, worker: Worker, fault: Fault, reason: str, seconds: float = 0) -> None:
        """The worker's task runs again, unless it has now failed for good."""
        assert worker.ticket
        reason = " ".join(reason.split())[:500]
        nodes = self._triage.trusted(each.node for each in self._workers)
        if self._triage.failed(worker.ticket, worker.node, fault, reason, worker.has_shared, nodes):
            self._report(Result(worker.ticket.task.key, failure=reason), worker, seconds)
        else:
            self._queue.insert(0, worker.ticket)

    def _report(self, result: Result, worker: Worker, seconds: float) -> None:
        self._results.append(result._replace(seconds=seconds, worker=worker.name, trainer=worker.description))

    def _lose(self, worker: Worker, fault: Fault, reason: str) -> None:
        """Upkeep fills its seat again, if that still exists."""
        self._notices.say(f"lost worker {worker.name}: {reason.strip()}")
        if worker.ticket:
            self._blame(worker, fault, reason)
        else:
            self._triage.failed_to_start(worker.node, fault, reason)
        self._workers.pop(worker).kill()

    def _dismiss(self, worker: Worker) -> None:
        """Nobody is to blame, and its task runs again."""
        if worker.ticket:
            self._queue.insert(0, worker.ticket)
        self._workers.pop(worker).kill()

    def _upkeep(self, wanted: int) -> None:
        now = time.monotonic()
        # Time that the driver itself spent frozen or asleep says nothing about the workers.
        watched, self._last_upkeep = min(now - self._last_upkeep, 4 * _UPKEEP_SECONDS), now
        self._seating.update(wanted, self._triage.set_aside, {worker.seat for worker in self._workers})
        self._check_workers(watched)
        self._staff(wanted)
        self._explain()

    def _check_workers(self, seconds: float) -> None:
        for worker, handle in list(self._workers.items()):
            handle.watch(seconds)
            patience = self._hang_seconds if worker.has_started else max(self._hang_seconds, _HANG_SECONDS)
            if worker.seat not in self._seating.seats:
                self._dismiss(worker)
            elif handle.stalled_seconds > patience:
                self._lose(worker, Fault.CRASH, f"no progress for {handle.stalled_seconds:.0f} s")

    def _staff(self, wanted: int) -> None:
        seating = self._seating
        for worker in workers_to_dismiss(seating.seats, self._workers, wanted):
            self._dismiss(worker)
        for seat in seats_to_fill(seating.seats, self._workers, wanted, seating.workers_per_seat):
            assert seat.node
            worker = Worker(f"{seating.host(seat.node)}#{next(self._numbers)}", seat)
            self._workers[worker] = Handle(seat, seating.actor_options(seat), self._job)

    def _explain(self) -> None:
        set_aside = self._triage.set_aside
        usable = self._seating.usable_nodes()
        if usable and not self._triage.trusted(usable):
            raise RunError(f"no node can train. The last cause: {list(set_aside.values())[-1]}")
        for node, reason in set_aside.items():
            self._notices.say_once(f"set aside the node {self._seating.host(node)}, which keeps failing: {reason}")
        if self._workers:
            self._notices.not_waiting()
        else:
            self._notices.waiting(self._seating.waiting_for())


def _activity(worker: Worker, handle: Handle) -> Activity:
    if worker.ticket is None:
        return Activity(worker.name, worker.description, None, 0, None)
    progress = handle.progress
    return Activity(worker.name, worker.description, worker.ticket.task.key, progress.done, progress.expected_seconds)
