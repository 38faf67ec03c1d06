"""Whose fault a failure is: the task's, its node's, or nobody's."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from enum import Enum, auto

from nsganet.workers.task import Task

_STRIKES = 3  # tasks in a row that fail on a node and then work elsewhere


class Fault(Enum):
    ERROR = auto()  # the evaluation itself failed
    MEMORY = auto()
    CRASH = auto()  # the worker died, hung or lost its CUDA context
    LOST = auto()  # the node went away


# A task has failed when its blame reaches 1. Workers and nodes also die for reasons of their own.
BLAME = {Fault.ERROR: 1, Fault.MEMORY: 1, Fault.CRASH: 1 / 4, Fault.LOST: 1 / 16}


@dataclass(eq=False)
class Ticket:
    task: Task
    blame: dict[str, float] = field(default_factory=lambda: defaultdict(float))  # by node
    alone: bool = False  # must not share its GPU


class Triage:
    def __init__(self) -> None:
        self.set_aside: dict[str, str] = {}  # node -> the last thing that went wrong there
        self._streaks: Counter[str] = Counter()
        self._strikes: dict[str, float] = defaultdict(float)
        self._reasons: dict[str, str] = {}

    def trusted(self, nodes: Iterable[str]) -> set[str]:
        return set(nodes) - set(self.set_aside)

    def nodes_for(self, ticket: Ticket, nodes: Collection[str]) -> Collection[str]:
        """A second try goes to a node that hasn't had one, and the one of those that has been failing least."""
        if not ticket.blame or not nodes:
            return nodes
        untried = [node for node in nodes if node not in ticket.blame] or nodes
        shortest = min(self._streaks[node] for node in untried)
        return [node for node in untried if self._streaks[node] == shortest]

    def failed(
        self, ticket: Ticket, node: str, fault: Fault, reason: str, shared: bool, nodes: Collection[str]
    ) -> bool:
        """Note a fault, and say whether the task has now failed for good."""
        if fault is Fault.MEMORY and shared and not ticket.alone:
            ticket.alone = True
            return False
        ticket.blame[node] += BLAME[fault]
        self._streaks[node] += 1
        self._reasons[node] = reason
        counted = {node: blame for node, blame in ticket.blame.items() if node not in self.set_aside}
        has_second_opinion = len(counted) > 1 or set(nodes) <= set(counted)
        return sum(counted.values()) >= 1 and has_second_opinion

    def succeeded(self, ticket: Ticket, node: str) -> None:
        self._streaks[node] = self._strikes[node] = 0
        for other, blame in ticket.blame.items():
            if other != node and self._streaks[other] and blame >= BLAME[Fault.CRASH]:
                self._strike(other, 1)

    def failed_to_start(self, node: str, fault: Fault, reason: str) -> None:
        self._reasons[node] = reason
        self._strike(node, BLAME[fault])

    def _strike(self, node: str, weight: float) -> None:
        self._strikes[node] += weight
        if self._strikes[node] >= _STRIKES:
            self.set_aside[node] = self._reasons[node]
