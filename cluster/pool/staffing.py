"""Which workers to let go, and where to start new ones. Every placed seat gets one worker before any gets two."""

from collections.abc import Collection

from .worker import Seat, Worker


def workers_to_dismiss(seats: Collection[Seat], workers: Collection[Worker], wanted: int) -> list[Worker]:
    """Idle workers that are too many, or that crowd a seat while another has room."""
    headcount = _headcount(seats, workers)
    dismissed: list[Worker] = []
    for worker in sorted(workers, key=lambda worker: headcount[worker.seat], reverse=True):
        is_surplus = len(workers) - len(dismissed) > wanted
        is_crowding = headcount[worker.seat] > 1 + min(headcount.values())
        if worker.is_idle and (is_surplus or is_crowding):
            headcount[worker.seat] -= 1
            dismissed.append(worker)
    return dismissed


def seats_to_fill(seats: Collection[Seat], workers: Collection[Worker], wanted: int, per_seat: int) -> list[Seat]:
    """A seat is listed once for each worker that it should get."""
    headcount = _headcount(seats, workers)
    vacancies: list[Seat] = []
    while headcount and len(workers) + len(vacancies) < wanted:
        emptiest = min(headcount, key=lambda seat: headcount[seat])
        if headcount[emptiest] >= per_seat:
            break
        headcount[emptiest] += 1
        vacancies.append(emptiest)
    return vacancies


def _headcount(seats: Collection[Seat], workers: Collection[Worker]) -> dict[Seat, int]:
    headcount = {seat: 0 for seat in seats if seat.node}
    for worker in workers:
        headcount[worker.seat] += 1
    return headcount
