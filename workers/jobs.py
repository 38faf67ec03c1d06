"""The two kinds of work that a pool does: our own training, and a user's function."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from nsganet.genome import Candidate, Cell, Genotype, Scaffold, plan_network

from .data.dataset import Dataset
from .memory import training_bytes
from .recipe import Recipe
from .task import Evaluator, OnProgress, Result, Task, TaskError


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
        return training_bytes(plan_network(Genotype(cell, cell), self.scaffold), self.recipe.batch_size)

    def task(self, key: int, genotype: Genotype, repeat: int = 0) -> Task:
        return Task(key, genotype, self.scaffold, self.recipe.epochs, self.seed, repeat)

    def start(self, use_gpu: bool) -> Evaluator:
        from .training.evaluator import TrainingEvaluator

        return TrainingEvaluator(self.dataset, self.scaffold, self.recipe, self.balanced, use_gpu)


@dataclass(frozen=True)
class FunctionJob:
    """A user's own way to score a candidate."""

    function: Callable[[Candidate], float]
    scaffold: Scaffold
    reports_progress = False
    cpu_memory = 0
    description = "custom function"

    def task(self, key: int, genotype: Genotype, repeat: int = 0) -> Task:
        return Task(key, genotype, self.scaffold, repeat=repeat)

    def start(self, use_gpu: bool) -> Evaluator:
        return self

    def __call__(self, task: Task, on_progress: OnProgress) -> Result:
        plan = task.plan
        returned = self.function(Candidate(task.key, task.genotype, plan.flops, plan.params, task.repeat))
        try:
            error = float(returned)
        except (TypeError, ValueError):
            raise TaskError(f"evaluate returned {returned!r:.60}, not a number") from None
        if not math.isfinite(error):
            raise TaskError(f"the error is {error}")
        return Result(task.key, {"error": error})
