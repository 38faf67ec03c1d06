"""What the pool knows of its workers and their seats. It is free of Ray, as are dispatch, staffing and triage."""

from dataclasses import dataclass

from .triage import Ticket


@dataclass(eq=False)
class Seat:
    """One GPU or one core."""

    is_gpu: bool
    share: float  # of the seat, for each worker in it
    node: str | None = None  # None until it is placed


@dataclass(eq=False)
class Worker:
    name: str
    seat: Seat
    description: str | None = None  # None until it has started
    ticket: Ticket | None = None
    last_key: int | None = None
    has_shared: bool = False  # its GPU, during this ticket

    @property
    def node(self) -> str:
        assert self.seat.node
        return self.seat.node

    @property
    def has_started(self) -> bool:
        return self.description is not None

    @property
    def is_idle(self) -> bool:
        return self.has_started and self.ticket is None
