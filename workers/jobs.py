"""The two kinds of work that a pool does: our own training, and a user's function."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

from nsganet.genome import Candidate, Cell, Genotype, Scaffold, plan_network

from .data.dataset import Dataset
from .memory import training_bytes
from .recipe import Recipe
from .task import Budget, Evaluator, OnProgress, Result, Task, TaskError

_OUR_COSTS = ("flops", "params")


@dataclass(frozen=True)
class TrainingJob:
    dataset: Dataset
    scaffold: Scaffold
    recipe: Recipe
    seed: int = 0
    balanced: bool = False
    largest: tuple[Genotype, ...] = ()  # of the networks that it may be given, if not the cell space's largest
    reports_progress = True

    @property
    def cpu_memory(self) -> int:
        # In the cell space, ten separable convolutions side by side keep the most activations.
        cell = Cell.from_branches((("sep_conv_3x3", 0),) * 10)
        plans = [plan_network(genotype, self.scaffold) for genotype in self.largest or [Genotype(cell, cell)]]
        return max(training_bytes(plan, self.recipe.batch_size) for plan in plans)

    def task(self, key: int, genotype: Genotype, repeat: int = 0) -> Task:
        return Task(key, genotype, self.scaffold, Budget(self.recipe.epochs), self.seed, repeat)

    def start(self, use_gpu: bool) -> Evaluator:
        from .training.evaluator import TrainingEvaluator

        return TrainingEvaluator(self.dataset, self.scaffold, self.recipe, self.balanced, use_gpu)


@dataclass(frozen=True)
class FunctionJob:
    """A user's own way to score a candidate."""

    function: Callable[[Candidate], float | Mapping[str, float]]
    scaffold: Scaffold
    needed: tuple[str, ...] = ()  # metrics that it must return besides the error
    reports_progress = False
    cpu_memory = 0
    description = "custom function"

    def task(self, key: int, genotype: Genotype, repeat: int = 0) -> Task:
        return Task(key, genotype, self.scaffold, repeat=repeat)

    def start(self, use_gpu: bool) -> Evaluator:
        return self

    def __call__(self, task: Task, on_progress: OnProgress) -> Result:
        plan = task.plan
        returned = self.function(Candidate(task.key, task.genome, task.genotype, plan.flops, plan.params, task.repeat))
        return Result(task.key, checked_metrics(returned, self.needed))


def checked_metrics(given: Any, needed: Collection[str]) -> dict[str, float]:
    """From what a user's code gave: an error, or a table with `error` and other named numbers."""
    metrics = {}
    for name, value in (given if isinstance(given, Mapping) else {"error": given}).items():
        if str(name).lower() in _OUR_COSTS:
            raise TaskError(f"{name} is counted by the search, so give your metric another name")
        try:
            metrics[str(name).lower()] = number = float(value)
        except (TypeError, ValueError):
            raise TaskError(f"evaluate returned {value!r:.60}, not a number") from None
        if not math.isfinite(number):
            raise TaskError(f"the {name} is {number}")
    if missing := [name for name in ("error", *needed) if name not in metrics]:
        raise TaskError(f"the metrics have no {missing[0]!r}, which is an objective")
    return metrics
