"""What differs between a CPU worker and a GPU worker: how each makes a trainer that can be trusted."""

import torch

from nsganet.genome import Scaffold
from nsganet.workers.data.dataset import Dataset
from nsganet.workers.network.modules import Network
from nsganet.workers.recipe import Recipe
from nsganet.workers.task import Budget

from .batches import DeviceData
from .devices import open_gpu
from .gradient_check import GradientCheck
from .graph_check import graph_fault
from .mode import modes
from .parts import network_parts, sample_parts
from .trainer import Trainer


class CpuBackend:
    """Never calls on CUDA."""

    def __init__(self, dataset: Dataset, description: str = "CPU") -> None:
        self._data = DeviceData(dataset, torch.device("cpu"))
        self.description = description

    def trainer(self, network: Network, recipe: Recipe, budget: Budget) -> Trainer:
        return Trainer(network, self._data.limited_to(budget), recipe)

    def release_memory(self) -> None:
        """The C library does so by itself."""


class GpuBackend:
    """Checks every operation at the start, and before each training whatever shapes are new in its network."""

    def __init__(self, dataset: Dataset, scaffold: Scaffold, recipe: Recipe, device: torch.device) -> None:
        torch.backends.cudnn.benchmark = True  # genomes share their shapes, so each is tuned once in a search
        self._card = torch.cuda.get_device_name()
        self._data = DeviceData(dataset, device)
        has_bf16 = torch.cuda.is_bf16_supported(including_emulation=False)
        self._check = GradientCheck(device, recipe.batch_size, modes(has_bf16))
        self._check.require(sample_parts(scaffold, recipe.auxiliary))
        self.eager_because = graph_fault(self._data, scaffold, recipe, self._check.mode)
        self.release_memory()

    @property
    def description(self) -> str:
        notes = [self._card]
        if self._check.fault:
            notes.append(f"{self._check.mode}, because {self._check.fault}")
        notes.append(f"eager, because {self.eager_because}" if self.eager_because else "CUDA graph")
        return ", ".join(notes)

    def trainer(self, network: Network, recipe: Recipe, budget: Budget) -> Trainer:
        mode = self._check.mode
        self._check.require(network_parts(network.plan, recipe.auxiliary))
        if self._check.mode != mode and not self.eager_because:
            self.eager_because = graph_fault(self._data, network.plan.scaffold, recipe, self._check.mode)
        return Trainer(
            network, self._data.limited_to(budget), recipe, use_graph=not self.eager_because, mode=self._check.mode
        )

    def release_memory(self) -> None:
        torch.cuda.empty_cache()  # other workers may share the card


def open_backend(dataset: Dataset, scaffold: Scaffold, recipe: Recipe, use_gpu: bool) -> CpuBackend | GpuBackend:
    if not use_gpu:
        return CpuBackend(dataset)
    if device := open_gpu():
        return GpuBackend(dataset, scaffold, recipe, device)
    return CpuBackend(dataset, "CPU, because Ray lists a GPU that this node doesn't have")
