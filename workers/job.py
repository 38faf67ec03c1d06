"""What passes between the driver and an evaluator. The driver imports this, so it stays free of torch."""

import math
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from nsganet.genome import Candidate, Cell, Genotype, Scaffold, plan_network

from .data import Dataset
from .recipe import Recipe

OnProgress = Callable[[float], None]

_TORCH_BYTES = 800 << 20
_TENSORS_PER_CELL = 50


class Score(NamedTuple):
    error: float | None  # None until the last epoch
    flops: int | None = None  # fvcore's count, where a network was built
    state: bytes | None = None  # after an epoch of final training: a checkpoint, or in the end the model's weights


@dataclass(frozen=True)
class Epoch(Candidate):
    """Final training goes to the workers an epoch at a time, so the driver holds every checkpoint."""

    number: int = 0
    checkpoint: bytes | None = field(default=None, repr=False)


class CandidateError(Exception):
    """This candidate can't be scored, and trying again would not help."""


class OutOfMemoryError(CandidateError):
    """It might fit on a card that it doesn't share."""


class Evaluator(Protocol):
    @property
    def description(self) -> str: ...

    def __call__(self, candidate: Candidate, on_progress: OnProgress) -> Score: ...


class Job(Protocol):
    """Sent to each worker once."""

    @property
    def reports_progress(self) -> bool: ...

    @property
    def cpu_memory(self) -> int:
        """Bytes that a worker without a GPU needs."""

    def start(self, use_gpu: bool) -> Evaluator: ...


@dataclass(frozen=True)
class TrainingJob:
    dataset: Dataset
    scaffold: Scaffold
    recipe: Recipe
    seed: int = 0
    balanced: bool = False
    reports_progress = True

    @property
    def cpu_memory(self) -> int:
        """For the network that keeps the most activations: ten separable convolutions side by side in each cell."""
        cell = Cell.from_branches((("sep_conv_3x3", 0),) * 10)
        cells = plan_network(Genotype(cell, cell), self.scaffold).cells
        values = sum(_TENSORS_PER_CELL * math.prod(cell.branches[0].output) for cell in cells)
        return _TORCH_BYTES + 4 * values * self.recipe.batch_size

    def start(self, use_gpu: bool) -> Evaluator:
        from .evaluator import TrainingEvaluator

        return TrainingEvaluator(self, use_gpu)

    def seed_for(self, candidate: Candidate) -> int:
        """It depends on neither the worker nor the candidate's place in the run, so `evaluate` repeats a search's."""
        return zlib.crc32(f"{self.seed} {candidate.repeat} {candidate.genotype}".encode())


@dataclass(frozen=True)
class FunctionJob:
    """A user's own way to score a candidate."""

    function: Callable[[Candidate], float]
    reports_progress = False
    cpu_memory = 0
    description = "custom function"

    def start(self, use_gpu: bool) -> Evaluator:
        return self

    def __call__(self, candidate: Candidate, on_progress: OnProgress) -> Score:
        returned = self.function(candidate)
        try:
            error = float(returned)
        except (TypeError, ValueError):
            raise CandidateError(f"evaluate returned {returned!r:.60}, not a number") from None
        if not math.isfinite(error):
            raise CandidateError(f"the error is {error}")
        return Score(error)
