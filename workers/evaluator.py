"""Scores candidates by training them, for as long as a worker lives."""

import gc
from pathlib import Path

import torch

from nsganet.genome import Candidate, plan_network

from .batches import DeviceData
from .checkpoints import load_checkpoint, save_checkpoint, save_weights
from .counting import count_flops
from .cuda_graph import CaptureError
from .graph_check import graph_fault
from .job import CandidateError, Epoch, OnProgress, OutOfMemoryError, Score, TrainingJob
from .network import Network
from .training import DivergedError, Trainer


class TrainingEvaluator:
    def __init__(self, job: TrainingJob, use_gpu: bool) -> None:
        self._gpu_is_logical = use_gpu and not torch.cuda.is_available()
        if self._gpu_is_logical and Path("/dev/nvidiactl").exists():
            raise RuntimeError("this node has a GPU, but its PyTorch can't use CUDA (--device cpu trains without it)")
        use_gpu = use_gpu and not self._gpu_is_logical
        self._job = job
        self._data = DeviceData(job.dataset, torch.device("cuda" if use_gpu else "cpu"))
        self._eager_because: str | None = None
        self._kept: tuple[Candidate, Trainer, int] | None = None  # with its FLOPs, for a final training's next epoch
        if use_gpu:
            torch.backends.cudnn.benchmark = True  # genomes share their shapes, so each is tuned once in a search
            self._eager_because = graph_fault(self._data, job.scaffold, job.recipe)

    @property
    def description(self) -> str:
        if self._data.device.type == "cpu":
            return "CPU, because Ray lists a GPU that this node doesn't have" if self._gpu_is_logical else "CPU"
        mode = f"eager, because {self._eager_because}" if self._eager_because else "CUDA graph"
        return f"{torch.cuda.get_device_name()}, {mode}"

    def __call__(self, candidate: Candidate, on_progress: OnProgress) -> Score:
        # Both settings belong to the calling thread.
        torch.set_num_threads(1)  # a core is better used by a worker of its own
        torch.set_flush_denormal(True)
        try:
            try:
                return self._score(candidate, on_progress)
            except CaptureError as error:
                self._eager_because = f"capture failed: {error}"
                return self._score(candidate, on_progress)
        except DivergedError as error:
            raise CandidateError(str(error)) from None
        except (torch.OutOfMemoryError, MemoryError):
            raise OutOfMemoryError("out of memory") from None
        finally:
            torch.set_flush_denormal(False)
            gc.collect()  # a trainer's buffers and graph sit in reference cycles
            if not gc.get_freeze_count() and not self._kept:
                gc.freeze()  # all is loaded by now, and later collections needn't walk it
            if self._data.device.type == "cuda":
                torch.cuda.empty_cache()  # other workers may share the card

    def _score(self, candidate: Candidate, on_progress: OnProgress) -> Score:
        seed, recipe = self._job.seed_for(candidate), self._job.recipe
        kept, self._kept = self._kept, None
        if kept is None or kept[0].id != candidate.id or not getattr(candidate, "checkpoint", None):
            kept = None  # frees its memory first
            kept = candidate, *self._build(candidate, seed)
        _, trainer, flops = kept
        trainer.on_batch = on_progress
        if not isinstance(candidate, Epoch):
            trainer.train(seed)
            return Score(trainer.error(self._job.balanced), flops)
        if candidate.checkpoint:
            load_checkpoint(trainer, candidate.checkpoint)
        trainer.train(seed, range(candidate.number, candidate.number + 1))
        if candidate.number + 1 == recipe.epochs:
            return Score(trainer.error(self._job.balanced), flops, save_weights(trainer.network))
        self._kept = kept
        return Score(None, flops, save_checkpoint(trainer, epochs_done=candidate.number + 1))

    def _build(self, candidate: Candidate, seed: int) -> tuple[Trainer, int]:
        torch.manual_seed(seed)
        network = Network(plan_network(candidate.genotype, self._job.scaffold))
        flops = count_flops(network)
        use_graph = self._data.device.type == "cuda" and not self._eager_because
        return Trainer(network, self._data, self._job.recipe, use_graph), flops
