"""The one training loop, for CPU and GPU."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

import numpy as np
import torch
from torch import Tensor, nn

from nsganet.workers.kernels import CompiledNetwork
from nsganet.workers.network.modules import Network
from nsganet.workers.recipe import Recipe

from .batches import DeviceData
from .cuda_graph import GraphedStep
from .regularisation import Regularised
from .updates import Updater

_VALIDATION_COST = 1 / 3  # of an image, relative to training on it


class DivergedError(ArithmeticError):
    """The loss or the logits stopped being finite."""


class Trainer:
    """Trains `network` in place. `on_batch` is told the share of the work that is done, validation included."""

    def __init__(
        self,
        network: Network,
        data: DeviceData,
        recipe: Recipe,
        use_graph: bool = False,
        on_batch: Callable[[float], None] = lambda done: None,
    ) -> None:
        self.network = network
        self.model: nn.Module = (
            Regularised(network, recipe.auxiliary) if recipe.auxiliary or recipe.drop_path else network
        )
        self.updater = Updater(self.model.to(data.device), recipe.optimizer)
        if self.model is network and CompiledNetwork.supports(network):
            self.model = CompiledNetwork(network, recipe.batch_size)
        self.on_batch = on_batch
        self._data, self._recipe = data, recipe
        self._bf16 = data.device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
        self._step = GraphedStep(self.step, self.state()) if use_graph else self.step
        self._steps_per_epoch = -(-data.train_size // recipe.batch_size)

    def state(self) -> list[Tensor]:
        """Every tensor that a step changes. With the epoch's number, that is a checkpoint."""
        return [*self.updater.state(), *self.model.buffers()]

    def step(self, images: Tensor, labels: Tensor) -> Tensor:
        """Reads nothing back from the device, so it can be captured."""
        with self._precision():
            if isinstance(self.model, Regularised):
                loss = self.model.loss(images, labels)
            else:
                loss = nn.functional.cross_entropy(self.model(images), labels)
        loss.backward()
        self.updater.step()
        return loss.detach()

    def train_batch(self, images: Tensor, labels: Tensor, rate: float) -> Tensor:
        self.updater.rate.fill_(rate)
        return self._step(images, labels)

    def train(self, seed: int, epochs: range | None = None) -> None:
        """All the epochs, or just `epochs`."""
        for epoch in epochs or range(self._recipe.epochs):
            if not self.train_epoch(epoch, seed).isfinite():
                raise DivergedError(f"the loss diverged in epoch {epoch + 1}")
        if epoch + 1 == self._recipe.epochs:
            for module in self.network.modules():
                if isinstance(module, nn.BatchNorm2d):
                    _remove_initial_statistics(module, self._recipe.epochs * self._steps_per_epoch)

    def train_epoch(self, epoch: int, seed: int) -> Tensor:
        """The last batch's loss, still on the device."""
        self.model.train()
        if isinstance(self.model, Regularised):
            self.model.drop_rate.fill_(self._recipe.drop_path * epoch / self._recipe.epochs)
            torch.manual_seed(seed + epoch)  # a resumed training drops the same paths
        batches = self._data.training_batches(self._recipe, np.random.default_rng([seed, epoch]))
        for step, (images, labels) in enumerate(batches, epoch * self._steps_per_epoch):
            loss = self.train_batch(images, labels, self._recipe.rate_at(step, self._steps_per_epoch))
            self._report(steps=step + 1, validated=0)
        return loss

    @torch.no_grad()
    def error(self, balanced: bool = False) -> float:
        """On the validation split, in percent. `balanced` gives every class the same weight."""
        self.model.eval()
        outputs, validated = [], 0
        for images, labels in self._data.validation_batches(self._recipe.batch_size):
            with self._precision():
                logits = self.model(images)
            outputs.append(torch.stack([labels, logits.argmax(1) != labels, logits.isfinite().all(1)]))
            validated += len(images)
            self._report(self._recipe.epochs * self._steps_per_epoch, validated)
        classes, wrong, finite = torch.cat(outputs, dim=1).cpu().numpy()
        if not finite.all():
            raise DivergedError("the trained network's logits are not finite")
        weights = 1 / np.bincount(classes)[classes] if balanced else None
        return round(100 * float(np.average(wrong, weights=weights)), 6)

    def _precision(self) -> AbstractContextManager[object]:
        # Graph capture doesn't support autocast's cache of weights.
        return torch.autocast("cuda", torch.bfloat16, cache_enabled=False) if self._bf16 else nullcontext()

    def _report(self, steps: int, validated: int) -> None:
        def work(steps: int, validated: int) -> float:
            return steps * self._recipe.batch_size + validated * _VALIDATION_COST

        self.on_batch(
            work(steps, validated) / work(self._recipe.epochs * self._steps_per_epoch, self._data.validation_size)
        )


def _remove_initial_statistics(norm: nn.BatchNorm2d, steps: int) -> None:
    """After a short training, the running averages still hold some of their starting values, 0 and 1."""
    assert norm.momentum and norm.running_mean is not None and norm.running_var is not None
    left = (1 - norm.momentum) ** steps
    norm.running_mean.div_(1 - left)
    norm.running_var.sub_(left).clamp_(min=0).div_(1 - left)
