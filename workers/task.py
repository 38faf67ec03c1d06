"""The one work order and its result. The driver imports this, so it stays free of torch."""

import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from nsganet.genome import Genome, Genotype, NetworkPlan, Scaffold, plan_network

OnProgress = Callable[[float], None]  # told the share of a training that is done


@dataclass(frozen=True)
class Budget:
    epochs: int = 1
    images: int | None = None  # that an epoch draws, if not all
    validation_images: int | None = None


@dataclass(frozen=True)
class Checkpoint:
    epochs_done: int
    content: bytes = field(repr=False)


@dataclass(frozen=True)
class Weights:
    content: bytes = field(repr=False)


@dataclass(frozen=True)
class Task:
    """One training. `repeat` counts the earlier trainings of the same network, each with a seed of its own.

    A `stepwise` task trains one epoch on from `start`, and gives back a checkpoint, or in the end the weights.
    """

    key: int  # no two tasks under way share one
    genotype: Genotype
    scaffold: Scaffold
    budget: Budget = Budget()
    seed: int = 0
    repeat: int = 0
    stepwise: bool = False
    start: Checkpoint | None = None
    genome: Genome = ()  # that it was bred as, for a user's function

    @property
    def plan(self) -> NetworkPlan:
        return plan_network(self.genotype, self.scaffold)

    @property
    def training_seed(self) -> int:
        """It depends on neither the worker nor the task's place in a run, so `evaluate` repeats a search's result."""
        return zlib.crc32(f"{self.seed} {self.repeat} {self.genotype.bare}".encode())


class Result(NamedTuple):
    """The last word on a task. Retries stay inside the pool, which also fills in the last three fields.

    Our trainer's metrics are `error` in percent, the validation `loss`, the late `training_loss`, and `flops` as
    fvcore counts them in the network that was built.
    """

    key: int
    metrics: Mapping[str, float] = {}
    artifact: Checkpoint | Weights | None = None
    failure: str | None = None
    seconds: float = 0
    worker: str | None = None
    trainer: str | None = None  # the evaluator's description


class TaskError(Exception):
    """This task can't be done, and trying again would not help."""


class OutOfMemoryError(TaskError):
    """It might fit on a card that it doesn't share."""


class Evaluator(Protocol):
    @property
    def description(self) -> str: ...

    def __call__(self, task: Task, on_progress: OnProgress) -> Result: ...


class Job(Protocol):
    """What all of a command's tasks share. It is sent to each worker once."""

    @property
    def reports_progress(self) -> bool: ...

    @property
    def cpu_memory(self) -> int:
        """Bytes that a worker without a GPU needs."""

    def task(self, key: int, genotype: Genotype, repeat: int = 0) -> Task: ...

    def start(self, use_gpu: bool) -> Evaluator: ...
