"""Does tasks by training their networks, for as long as a worker lives."""

import gc
from dataclasses import replace
from pathlib import Path

import torch

from nsganet.genome import Scaffold
from nsganet.workers.data.dataset import Dataset
from nsganet.workers.network.counting import count_flops
from nsganet.workers.network.modules import Network
from nsganet.workers.recipe import Recipe
from nsganet.workers.task import Checkpoint, OnProgress, OutOfMemoryError, Result, Task, TaskError, Weights

from .batches import DeviceData
from .checkpoints import load_checkpoint, save_checkpoint, save_weights
from .cuda_graph import CaptureError
from .graph_check import graph_fault
from .trainer import DivergedError, Trainer


class TrainingEvaluator:
    def __init__(self, dataset: Dataset, scaffold: Scaffold, recipe: Recipe, balanced: bool, use_gpu: bool) -> None:
        self._gpu_is_logical = use_gpu and not torch.cuda.is_available()
        if self._gpu_is_logical and Path("/dev/nvidiactl").exists():
            raise RuntimeError("this node has a GPU, but its PyTorch can't use CUDA (--device cpu trains without it)")
        use_gpu = use_gpu and not self._gpu_is_logical
        self._recipe, self._balanced = recipe, balanced
        self._data = DeviceData(dataset, torch.device("cuda" if use_gpu else "cpu"))
        self._eager_because: str | None = None
        self._kept: tuple[Task, Trainer, int] | None = None  # with its FLOPs, for a final training's next epoch
        if use_gpu:
            torch.backends.cudnn.benchmark = True  # genomes share their shapes, so each is tuned once in a search
            self._eager_because = graph_fault(self._data, scaffold, recipe)

    @property
    def description(self) -> str:
        if self._data.device.type == "cpu":
            return "CPU, because Ray lists a GPU that this node doesn't have" if self._gpu_is_logical else "CPU"
        mode = f"eager, because {self._eager_because}" if self._eager_because else "CUDA graph"
        return f"{torch.cuda.get_device_name()}, {mode}"

    def __call__(self, task: Task, on_progress: OnProgress) -> Result:
        # Both settings belong to the calling thread.
        torch.set_num_threads(1)  # a core is better used by a worker of its own
        torch.set_flush_denormal(True)
        try:
            try:
                return self._train(task, on_progress)
            except CaptureError as error:
                self._eager_because = f"capture failed: {error}"
                return self._train(task, on_progress)
        except DivergedError as error:
            raise TaskError(str(error)) from None
        except (torch.OutOfMemoryError, MemoryError):
            raise OutOfMemoryError("out of memory") from None
        finally:
            torch.set_flush_denormal(False)
            gc.collect()  # a trainer's buffers and graph sit in reference cycles
            if not gc.get_freeze_count() and not self._kept:
                gc.freeze()  # all is loaded by now, and later collections needn't walk it
            if self._data.device.type == "cuda":
                torch.cuda.empty_cache()  # other workers may share the card

    def _train(self, task: Task, on_progress: OnProgress) -> Result:
        kept, self._kept = self._kept, None
        if kept is None or kept[0].key != task.key or task.start is None:
            kept = None  # frees its memory first
            kept = task, *self._build(task)
        _, trainer, flops = kept
        trainer.on_batch = on_progress
        if not task.stepwise:
            trainer.train(task.training_seed)
            return Result(task.key, {"error": trainer.error(self._balanced), "flops": flops})
        epoch = 0
        if task.start:
            load_checkpoint(trainer, task.start.content)
            epoch = task.start.epochs_done
        trainer.train(task.training_seed, range(epoch, epoch + 1))
        if epoch + 1 == task.epochs:
            metrics = {"error": trainer.error(self._balanced), "flops": flops}
            return Result(task.key, metrics, Weights(save_weights(trainer.network)))
        self._kept = kept
        return Result(task.key, {"flops": flops}, Checkpoint(epoch + 1, save_checkpoint(trainer, epoch + 1)))

    def _build(self, task: Task) -> tuple[Trainer, int]:
        torch.manual_seed(task.training_seed)
        network = Network(task.plan)
        flops = count_flops(network)
        use_graph = self._data.device.type == "cuda" and not self._eager_because
        return Trainer(network, self._data, replace(self._recipe, epochs=task.epochs), use_graph), flops
