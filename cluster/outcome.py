"""What the driver sees of a pool."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

from nsganet.genome import Candidate


@dataclass(frozen=True)
class PoolRequest:
    workers: int | None = None
    address: str | None = None
    device: Literal["auto", "gpu", "cpu"] = "auto"
    workers_per_gpu: int | None = None
    hang_timeout: float | None = None


class Outcome(NamedTuple):
    """The last word on a candidate: an error or a failure. Retries stay inside the pool."""

    candidate: Candidate
    error: float | None
    failure: str | None = None
    flops: int | None = None
    seconds: float = 0
    worker: str | None = None
    state: bytes | None = None


class Activity(NamedTuple):
    """What one worker is doing."""

    worker: str
    description: str | None  # None while it starts
    candidate: int | None
    done: float  # the share of that training
    expected_seconds: float | None  # for all of it, at the pace so far


class Pool(Protocol):
    def submit(self, candidate: Candidate) -> None: ...

    def withdraw(self) -> int:
        """Drop the candidates that haven't started, and count them."""

    def wait(self, remaining: int) -> list[Outcome]:
        """Return within a fraction of a second. Only `remaining` trainings are left to find workers for."""
