"""What the driver sees of a pool."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

from nsganet.workers.task import Result, Task


@dataclass(frozen=True)
class PoolRequest:
    workers: int | None = None
    address: str | None = None
    device: Literal["auto", "gpu", "cpu"] = "auto"
    workers_per_gpu: int | None = None
    hang_timeout: float | None = None


class Activity(NamedTuple):
    """What one worker is doing."""

    worker: str
    description: str | None  # None while it starts
    key: int | None  # of its task
    done: float  # the share of that training
    expected_seconds: float | None  # for all of it, at the pace so far


class Pool(Protocol):
    def activities(self) -> list[Activity]: ...

    def submit(self, task: Task) -> None: ...

    def withdraw(self) -> list[int]:
        """Drop the tasks that haven't started, and give their keys."""

    def wait(self, remaining: int) -> list[Result]:
        """Return within a fraction of a second. Only `remaining` trainings are left to find workers for."""
