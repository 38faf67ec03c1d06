"""Which worker gets which task."""

from collections import Counter
from collections.abc import Collection

from .triage import Ticket, Triage
from .worker import Seat, Worker


def dispatch(queue: list[Ticket], workers: Collection[Worker], triage: Triage) -> list[Worker]:
    """Move tickets from the queue to idle workers, and return those workers. A ticket that must wait is passed over."""
    nodes = triage.trusted(worker.node for worker in workers)
    reserved = {worker.seat for worker in workers if worker.ticket and worker.ticket.alone}
    assigned = []
    for ticket in list(queue):
        if not any(worker.is_idle for worker in workers):
            break
        worker = _best_worker(ticket, workers, triage.nodes_for(ticket, nodes), reserved)
        if worker is None:
            continue
        if ticket.alone:
            reserved.add(worker.seat)  # it gets nothing new, so it drains
            if _busy_in(worker.seat, workers):
                continue
        queue.remove(ticket)
        _assign(ticket, worker, workers)
        assigned.append(worker)
    return assigned


def _best_worker(
    ticket: Ticket, workers: Collection[Worker], nodes: Collection[str], reserved: Collection[Seat]
) -> Worker | None:
    """One in the least busy seat. A ticket that needs a seat alone may pick a busy worker, to wait for."""
    able = [worker for worker in workers if worker.has_started and worker.node in nodes and worker.seat not in reserved]
    if not ticket.alone:
        able = [worker for worker in able if worker.is_idle]
    load = Counter(worker.seat for worker in workers if worker.ticket)
    lightest = min((load[worker.seat] for worker in able), default=0)
    best = [worker for worker in able if load[worker.seat] == lightest]
    for worker in best:
        if worker.last_key == ticket.task.key:
            return worker  # it ran this training's last epoch, and still has its trainer
    return best[0] if best else None


def _assign(ticket: Ticket, worker: Worker, workers: Collection[Worker]) -> None:
    neighbours = _busy_in(worker.seat, workers)
    worker.ticket, worker.last_key, worker.has_shared = ticket, ticket.task.key, False
    if neighbours and worker.seat.is_gpu:
        for sharer in (worker, *neighbours):
            sharer.has_shared = True


def _busy_in(seat: Seat, workers: Collection[Worker]) -> list[Worker]:
    return [worker for worker in workers if worker.seat is seat and worker.ticket]
