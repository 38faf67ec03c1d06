"""A pool of long-lived actors that grows and shrinks with the cluster, and outlives their faults."""

import sys
import time
from collections import Counter
from collections.abc import Callable
from itertools import count

import ray
from ray.exceptions import ActorUnavailableError, RayError, RayTaskError

from nsganet.cluster.shipping import share_job
from nsganet.genome import RunError
from nsganet.workers.task import Job, Result, Task

from .actor import Reply
from .handle import Worker
from .interface import Activity, PoolRequest
from .seats import Seat, Seating
from .triage import Fault, Ticket, Triage

_WAIT_SECONDS = 0.1
_UPKEEP_SECONDS = 0.5
_PATIENCE_SECONDS = 3  # before saying what we are waiting for
_HANG_SECONDS = 600


class ActorPool:
    """Needs a connection to Ray. `notify` is told what a user should know and no outcome shows."""

    def __init__(self, job: Job, request: PoolRequest, local: bool, notify: Callable[[str], None]) -> None:
        self._seating = Seating(request, local, job.cpu_memory)
        self.most_useful = sys.maxsize  # workers that the driver can keep busy
        self._request, self._notify = request, notify
        self._job = share_job(job, local)  # one copy for each node, shared by its workers
        # A user's function shows no progress, so only a limit that they set applies to it.
        self._hang_seconds = request.hang_timeout or (_HANG_SECONDS if job.reports_progress else float("inf"))
        self._triage = Triage()
        self._workers: list[Worker] = []
        self._queue: list[Ticket] = []
        self._results: list[Result] = []
        self._numbers = count(1)
        self._said: set[str] = set()
        self._last_upkeep = self._last_had_worker = time.monotonic()

    @property
    def size(self) -> int:
        return self._seating.size()

    def activities(self) -> list[Activity]:
        return [worker.activity() for worker in self._workers]

    def submit(self, task: Task) -> None:
        self._queue.append(Ticket(task))
        self._dispatch()

    def withdraw(self) -> list[int]:
        withdrawn, self._queue = [ticket.task.key for ticket in self._queue], []
        return withdrawn

    def wait(self, remaining: int) -> list[Result]:
        if not self._workers or time.monotonic() - self._last_upkeep > _UPKEEP_SECONDS:
            self._upkeep(remaining)
        calls = {worker.call: worker for worker in self._workers if not worker.is_idle}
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
        for worker in self._workers:
            worker.kill()
        self._seating.close()

    def _dispatch(self) -> None:
        reserved = {worker.seat for worker in self._workers if worker.ticket and worker.ticket.alone}
        nodes = self._nodes()
        for ticket in list(self._queue):
            if not any(worker.is_idle for worker in self._workers):
                return
            allowed = self._triage.nodes_for(ticket, nodes)
            able = [w for w in self._workers if w.description and w.node in allowed and w.seat not in reserved]
            load = Counter(worker.seat for worker in self._workers if worker.ticket)
            choices = able if ticket.alone else [worker for worker in able if worker.is_idle]
            if not choices:
                continue
            # The worker that ran a final training's last epoch still has its trainer.
            worker = min(choices, key=lambda worker: (load[worker.seat], worker.last_key != ticket.task.key))
            if ticket.alone:
                reserved.add(worker.seat)  # it gets nothing new, so it drains
                if load[worker.seat]:
                    continue
            self._queue.remove(ticket)
            worker.assign(ticket)
            if load[worker.seat] and worker.seat.is_gpu:
                for neighbour in self._workers:
                    neighbour.has_shared |= neighbour.seat is worker.seat

    def _collect(self, worker: Worker) -> None:
        try:
            reply: Reply | str = ray.get(worker.call)
        except RayTaskError as error:
            self._retire(worker, Fault.ERROR, f"{type(error.cause).__name__}: {error.cause}".splitlines()[0])
        except RayError as error:
            if isinstance(error, ActorUnavailableError) or not self._seating.is_alive(worker.node):
                self._retire(worker, Fault.LOST, "its node was lost")
            else:
                killed = isinstance(error, ray.exceptions.OutOfMemoryError)
                self._retire(worker, Fault.CRASH, "its node ran out of memory" if killed else "its worker died")
        else:
            worker.call = None
            worker.description = reply if isinstance(reply, str) else reply.description
            self._say_once(f"training on {self._seating.host(worker.node)}: {worker.description}")
            if isinstance(reply, Reply):
                self._conclude(worker, reply)

    def _conclude(self, worker: Worker, reply: Reply) -> None:
        if reply.fault is Fault.CRASH:
            self._retire(worker, reply.fault, reply.reason)
        elif reply.fault:
            self._blame(worker, reply.fault, reply.reason, reply.seconds)
        elif (ticket := worker.ticket) and reply.result:
            self._triage.succeeded(ticket, worker.node)
            self._results.append(
                reply.result._replace(seconds=reply.seconds, worker=worker.name, trainer=reply.description)
            )
        worker.ticket = None

    def _blame(self, worker: Worker, fault: Fault, reason: str, seconds: float = 0) -> None:
        assert worker.ticket
        reason = " ".join(reason.split())[:500]
        if self._triage.failed(worker.ticket, worker.node, fault, reason, worker.has_shared, self._nodes()):
            self._results.append(
                Result(
                    worker.ticket.task.key,
                    failure=reason,
                    seconds=seconds,
                    worker=worker.name,
                    trainer=worker.description,
                )
            )
        else:
            self._queue.insert(0, worker.ticket)

    def _retire(self, worker: Worker, fault: Fault | None, reason: str = "") -> None:
        """Its task runs again. Upkeep fills its seat, if that still exists."""
        worker.kill()
        if fault:
            self._notify(f"lost worker {worker.name}: {reason.strip()}")
        if worker.ticket and fault:
            self._blame(worker, fault, reason)
        elif worker.ticket:
            self._queue.insert(0, worker.ticket)
        elif fault:
            self._triage.failed_to_start(worker.node, fault, reason)
        self._workers.remove(worker)

    def _nodes(self) -> set[str]:
        return {worker.node for worker in self._workers} - set(self._triage.set_aside)

    def _upkeep(self, remaining: int) -> None:
        now = time.monotonic()
        # Time that the driver itself spent frozen or asleep says nothing about the workers.
        watched, self._last_upkeep = min(now - self._last_upkeep, 4 * _UPKEEP_SECONDS), now
        wanted = min(self._request.workers or self.most_useful, remaining)
        self._seating.update(wanted, self._triage.set_aside, {worker.seat for worker in self._workers})
        for worker in list(self._workers):
            worker.watch(watched)
            patience = self._hang_seconds if worker.ticket else max(self._hang_seconds, _HANG_SECONDS)  # or starting
            if worker.seat not in self._seating.seats:
                self._retire(worker, None)
            elif worker.stalled_seconds > patience:
                self._retire(worker, Fault.CRASH, f"no progress for {worker.stalled_seconds:.0f} s")
        self._staff(wanted)
        self._explain(now)

    def _staff(self, wanted: int) -> None:
        """Every placed seat gets one worker before any gets two."""
        load = {seat: 0 for seat in self._seating.seats if seat.node}
        for worker in self._workers:
            load[worker.seat] += 1
        for worker in sorted(self._workers, key=lambda worker: -load[worker.seat]):
            is_crowding = load[worker.seat] > 1 + min(load.values())
            if worker.is_idle and (len(self._workers) > wanted or is_crowding):
                load[worker.seat] -= 1
                self._retire(worker, None)
        while load and len(self._workers) < wanted and min(load.values()) < self._seating.workers_per_seat:
            self._hire(seat := min(load, key=load.__getitem__))
            load[seat] += 1

    def _hire(self, seat: Seat) -> None:
        assert seat.node
        self._workers.append(Worker(f"{self._seating.host(seat.node)}#{next(self._numbers)}", seat, self._job))

    def _explain(self, now: float) -> None:
        set_aside = self._triage.set_aside
        usable = self._seating.usable_nodes()
        if usable and usable <= set(set_aside):
            raise RunError(f"no node can train. The last cause: {list(set_aside.values())[-1]}")
        for node, reason in set_aside.items():
            self._say_once(f"set aside the node {self._seating.host(node)}, which keeps failing: {reason}")
        if self._workers:
            self._last_had_worker = now
            self._said = {message for message in self._said if not message.startswith("waiting")}
        elif now - self._last_had_worker > _PATIENCE_SECONDS:
            self._say_once(self._seating.waiting_for())

    def _say_once(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            self._notify(message)
