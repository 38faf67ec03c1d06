"""Triage, dispatch and staffing, without Ray."""

from collections import Counter
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nsganet.cluster.pool.dispatch import dispatch
from nsganet.cluster.pool.staffing import seats_to_fill, workers_to_dismiss
from nsganet.cluster.pool.triage import Fault, Ticket, Triage
from nsganet.cluster.pool.worker import Seat, Worker


def ticket(key=0, alone=False):
    return Ticket(SimpleNamespace(key=key), alone=alone)  # the pool may look at nothing else


def card(node="a"):
    return Seat(is_gpu=True, share=0.5, node=node)


def workers_in(*seats):
    return [Worker(str(number), seat, description="ready") for number, seat in enumerate(seats)]


def keys(workers):
    return [worker.ticket and worker.ticket.task.key for worker in workers]


def fails(triage, task, node, fault=Fault.ERROR, nodes="ab", shared=False):
    return triage.failed(task, node, fault, f"{node} broke", shared, nodes)


@pytest.mark.parametrize(("fault", "tries"), [(Fault.ERROR, 1), (Fault.MEMORY, 1), (Fault.CRASH, 4), (Fault.LOST, 16)])
def test_on_one_node_a_task_fails_after_the_documented_number_of_tries(fault, tries):
    triage, task = Triage(), ticket()
    assert [fails(triage, task, "a", fault, nodes="a") for _ in range(tries)] == [False] * (tries - 1) + [True]


def test_an_error_counts_only_once_a_second_node_agrees():
    triage, task = Triage(), ticket()
    assert [fails(triage, task, node) for node in "aab"] == [False, False, True]


def test_a_node_that_is_set_aside_gives_no_opinion():
    triage, task = Triage(), ticket()
    fails(triage, task, "a", nodes="abc")
    triage.set_aside["a"] = "broken"
    assert [fails(triage, task, node, nodes="bc") for node in "bc"] == [False, True]


def test_short_of_memory_on_a_shared_card_a_task_gets_one_try_alone():
    triage, task = Triage(), ticket()
    assert not fails(triage, task, "a", Fault.MEMORY, nodes="a", shared=True)
    assert task.alone
    assert not task.blame
    assert fails(triage, task, "a", Fault.MEMORY, nodes="a")


def test_a_second_try_goes_to_the_untried_node_that_fails_least():
    triage, task = Triage(), ticket()
    fails(triage, task, "a")
    fails(triage, ticket(), "b")
    assert list(triage.nodes_for(ticket(), "abc")) == ["a", "b", "c"]
    assert triage.nodes_for(task, "abc") == ["c"]
    assert triage.nodes_for(task, "a") == ["a"]


@pytest.mark.parametrize(
    ("story", "set_aside"), [("xx", {}), ("xxx", {"a": "a broke"}), ("xx.xx", {}), ("lllll", {}), ("bbbbb", {})]
)
def test_a_node_is_set_aside_when_three_tasks_in_a_row_fail_there_and_work_elsewhere(story, set_aside):
    """x fails on the node, l is lost with it, b fails on both nodes, and a dot works."""
    triage = Triage()
    for event in story:
        task = ticket()
        if event != ".":
            fails(triage, task, "a", Fault.LOST if event == "l" else Fault.ERROR)
        if event == "b":
            fails(triage, task, "b")
        else:
            triage.succeeded(task, "a" if event == "." else "b")
    assert triage.set_aside == set_aside


def test_a_node_is_set_aside_when_three_workers_cannot_start():
    triage = Triage()
    for _ in range(3):
        assert triage.trusted("ab") == {"a", "b"}
        triage.failed_to_start("a", Fault.ERROR, "no torch")
    assert triage.trusted("ab") == {"b"}


def test_tasks_go_in_order_to_empty_cards_first_and_never_to_a_starting_worker():
    first, second = card(), card()
    workers, queue = workers_in(first, first, second, second), [ticket(key) for key in (1, 2, 3, 4)]
    workers[3].description = None
    assert dispatch(queue, workers, Triage()) == [workers[0], workers[2], workers[1]]
    assert keys(workers) == [1, 3, 2, None]
    assert [worker.has_shared for worker in workers] == [True, True, False, False]
    assert [waiting.task.key for waiting in queue] == [4]


def test_sharing_a_core_is_no_excuse_for_running_out_of_memory():
    core = Seat(is_gpu=False, share=0.5, node="a")
    workers = dispatch([ticket(1), ticket(2)], workers_in(core, core), Triage())
    assert [worker.has_shared for worker in workers] == [False, False]


def test_a_trainings_next_epoch_goes_to_the_worker_that_ran_the_last():
    workers = workers_in(card(), card(), card())
    dispatch([ticket(1), ticket(2), ticket(3)], workers, Triage())
    for worker in workers:
        worker.ticket = None
    assert dispatch([ticket(2)], workers, Triage()) == [workers[1]]


def test_a_card_drains_for_a_task_that_must_be_alone_and_stays_its_own():
    shared, triage = card(), Triage()
    workers = workers_in(shared, shared)
    dispatch([ticket(1), ticket(2)], workers, triage)
    queue = [ticket(3, alone=True), ticket(4)]
    workers[0].ticket = None
    assert dispatch(queue, workers, triage) == []
    workers[1].ticket = None
    dispatch(queue, workers, triage)
    dispatch(queue, workers, triage)
    assert keys(workers) == [3, None]
    assert not workers[0].has_shared


def test_a_second_try_waits_for_another_node_without_holding_up_the_queue():
    workers, triage, retry = workers_in(card("a"), card("b"), card("c")), Triage(), ticket(1)
    triage.set_aside["c"] = "broken"
    workers[1].ticket = ticket(9)
    fails(triage, retry, "a")
    queue = [retry, ticket(2), ticket(3)]
    dispatch(queue, workers, triage)
    assert keys(workers) == [2, 9, None]
    workers[1].ticket = None
    dispatch(queue, workers, triage)
    assert keys(workers) == [2, 1, None]


@given(st.lists(st.booleans(), max_size=12), st.lists(st.integers(0, 2), min_size=1, max_size=6), st.randoms())
def test_every_task_runs_once_and_those_that_must_be_alone_are(alone, places, random):
    cards = [card(), card(), card("b")]
    workers, triage = workers_in(*(cards[place] for place in places)), Triage()
    queue, ran = [ticket(key, flag) for key, flag in enumerate(alone)], []
    while True:
        ran += keys(dispatch(queue, workers, triage))
        if not (busy := [worker for worker in workers if worker.ticket]):
            break
        load = Counter(worker.seat for worker in busy)
        assert all(load[worker.seat] == 1 for worker in busy if worker.ticket.alone)
        assert all(worker.has_shared for worker in busy if load[worker.seat] > 1)
        random.choice(busy).ticket = None
    assert sorted(ran) == list(range(len(alone)))


@given(st.lists(st.integers(0, 2), max_size=9), st.integers(0, 12), st.integers(3, 4))
def test_staffing_settles_on_the_workers_wanted_spread_evenly(places, wanted, per_seat):
    cards = [card(), card(), card()]
    seats = [*cards, card(node=None)]
    workers = workers_in(*(cards[place] for place in places))
    for worker in workers_to_dismiss(seats, workers, wanted):
        workers.remove(worker)
    workers += workers_in(*seats_to_fill(seats, workers, wanted, per_seat))
    counts = [sum(worker.seat is seat for worker in workers) for seat in cards]
    assert sum(counts) == len(workers) == min(wanted, 3 * per_seat)
    assert max(counts) - min(counts) <= 1


def test_only_idle_workers_are_dismissed():
    seats = [card(), card(), card()]
    busy, starting, idle = workers = workers_in(*seats)
    busy.ticket, starting.description = ticket(), None
    assert workers_to_dismiss(seats, workers, wanted=0) == [idle]
