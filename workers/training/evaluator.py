"""Does tasks by training their networks, for as long as a worker lives."""

import functools
import gc
import traceback
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import torch

from nsganet.genome import Genotype, Scaffold
from nsganet.workers.data.dataset import Dataset
from nsganet.workers.memory import lack_of_memory
from nsganet.workers.network.counting import count_flops
from nsganet.workers.network.modules import Network
from nsganet.workers.recipe import Recipe
from nsganet.workers.task import Checkpoint, OnProgress, OutOfMemoryError, Result, Task, TaskError, Weights

from .backends import GpuBackend, open_backend
from .checkpoints import load_checkpoint, save_checkpoint, save_weights
from .cuda_graph import CaptureError
from .trainer import DivergedError, Trainer


@dataclass(frozen=True)
class _Training:
    """The one training under way. It outlives its task only to serve a final training's next epoch."""

    first_task: Task
    trainer: Trainer
    flops: int

    def goes_on_with(self, task: Task) -> bool:
        return task.start is not None and replace(task, start=None) == self.first_task


class TrainingEvaluator:
    """Works on a thread of its own, whichever thread calls: cuDNN keeps its tuned plans for each thread."""

    def __init__(self, dataset: Dataset, scaffold: Scaffold, recipe: Recipe, balanced: bool, use_gpu: bool) -> None:
        self._recipe, self._balanced = recipe, balanced
        self._training: _Training | None = None
        self._counted_flops: dict[tuple[Genotype, Scaffold], int] = {}
        self._thread = ThreadPoolExecutor(1, "training", _prepare_thread)
        self._backend = self._thread.submit(open_backend, dataset, scaffold, recipe, use_gpu).result()

    @property
    def description(self) -> str:
        return self._backend.description

    def __call__(self, task: Task, on_progress: OnProgress) -> Result:
        try:
            return self._thread.submit(self._evaluate, task, on_progress).result()
        except DivergedError as error:
            raise TaskError(str(error)) from None
        except (torch.OutOfMemoryError, MemoryError):
            raise OutOfMemoryError("out of memory") from None

    def _evaluate(self, task: Task, on_progress: OnProgress) -> Result:
        try:
            result = self._train(task, on_progress)
        except BaseException as error:
            traceback.clear_frames(error.__traceback__)  # or the error would keep the trainer's memory
            self._end_training()
            if not (isinstance(error, CaptureError) and isinstance(self._backend, GpuBackend)):
                raise
            self._backend.eager_because = f"capture failed: {error}"
        else:
            if not isinstance(result.artifact, Checkpoint):
                self._end_training()
                _freeze_loaded_code()
            return result
        return self._evaluate(task, on_progress)

    def _train(self, task: Task, on_progress: OnProgress) -> Result:
        if self._training and not self._training.goes_on_with(task):
            self._end_training()
        self._training = self._training or self._begin_training(task)
        trainer, flops = self._training.trainer, self._training.flops

        first = task.start.epochs_done if task.start else 0
        epochs = range(first, first + 1 if task.stepwise else task.budget.epochs)
        if task.start:
            load_checkpoint(trainer, task.start.content)
        trainer.report_to(on_progress, epochs)
        trainer.train(task.training_seed, epochs)

        if epochs.stop < task.budget.epochs:
            return Result(task.key, {"flops": flops}, Checkpoint(epochs.stop, save_checkpoint(trainer, epochs.stop)))
        metrics = trainer.validate(self._balanced) | {"training_loss": trainer.late_loss(), "flops": flops}
        return Result(task.key, metrics, Weights(save_weights(trainer.network)) if task.stepwise else None)

    def _begin_training(self, task: Task) -> _Training:
        plan = task.plan
        if problem := lack_of_memory(plan, self._recipe.batch_size, on_cpu=not isinstance(self._backend, GpuBackend)):
            raise TaskError(problem)
        torch.manual_seed(task.training_seed)
        network = Network(plan)
        architecture = task.genotype, task.scaffold
        if architecture not in self._counted_flops:
            self._counted_flops[architecture] = count_flops(network)
        trainer = self._backend.trainer(network, replace(self._recipe, epochs=task.budget.epochs), task.budget)
        return _Training(replace(task, start=None), trainer, self._counted_flops[architecture])

    def _end_training(self) -> None:
        if self._training:
            self._training.trainer.close()
        self._training = None
        gc.collect()  # fvcore's trace leaves the network in reference cycles
        self._backend.release_memory()


def _prepare_thread() -> None:
    torch.set_num_threads(1)  # a core is better used by a worker of its own
    torch.set_flush_denormal(True)


@functools.cache
def _freeze_loaded_code() -> None:
    """Later collections needn't walk all that is loaded by now. No training may be alive, or it would be kept too."""
    gc.freeze()
