"""The one training loop, for CPU and GPU."""

from collections.abc import Callable
from contextlib import nullcontext

import numpy as np
import torch
from torch import Tensor, nn

from .batches import DeviceData
from .cuda_graph import GraphedStep
from .kernels import CompiledNetwork
from .network import Network
from .optimizers import Updater
from .recipe import Recipe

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
        self.network = network.to(data.device)
        self.updater = Updater(network, recipe.optimizer)
        compiled = CompiledNetwork.supports(network)
        self.model = CompiledNetwork(network, recipe.batch_size) if compiled else network
        self._data, self._recipe, self._on_batch = data, recipe, on_batch
        self._bf16 = data.device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
        self._step = GraphedStep(self.step, self.rewinder()) if use_graph else self.step
        self._steps_per_epoch = -(-data.train_size // recipe.batch_size)
        self._work_done = 0.0

    def step(self, images: Tensor, labels: Tensor) -> Tensor:
        """Reads nothing back from the device, so it can be captured."""
        loss = nn.functional.cross_entropy(self._logits(images), labels)
        loss.backward()
        self.updater.step()
        return loss.detach()

    def train_batch(self, images: Tensor, labels: Tensor, rate: float) -> Tensor:
        self.updater.rate.fill_(rate)
        return self._step(images, labels)

    def train(self, seed: int) -> None:
        norms = [module for module in self.network.modules() if isinstance(module, nn.BatchNorm2d)]
        for epoch in range(self._recipe.epochs):
            if not self.train_epoch(epoch, seed).isfinite():
                raise DivergedError(f"the loss diverged in epoch {epoch + 1}")
        for norm in norms:
            _remove_initial_statistics(norm, self._recipe.epochs * self._steps_per_epoch)

    def train_epoch(self, epoch: int, seed: int) -> Tensor:
        """The last batch's loss, still on the device."""
        self.model.train()
        batches = self._data.training_batches(self._recipe, np.random.default_rng([seed, epoch]))
        for step, (images, labels) in enumerate(batches, epoch * self._steps_per_epoch):
            loss = self.train_batch(images, labels, self._recipe.rate_at(step, self._steps_per_epoch))
            self._advance(len(images))
        return loss

    @torch.no_grad()
    def error(self, balanced: bool = False) -> float:
        """On the validation split, in percent. `balanced` gives every class the same weight."""
        self.model.eval()
        outputs = []
        for images, labels in self._data.validation_batches(self._recipe.batch_size):
            logits = self._logits(images)
            outputs.append(torch.stack([labels, logits.argmax(1) != labels, logits.isfinite().all(1)]))
            self._advance(len(images) * _VALIDATION_COST)
        classes, wrong, finite = torch.cat(outputs, dim=1).cpu().numpy()
        if not finite.all():
            raise DivergedError("the trained network's logits are not finite")
        weights = 1 / np.bincount(classes)[classes] if balanced else None
        return round(100 * float(np.average(wrong, weights=weights)), 6)

    def rewinder(self) -> Callable[[], None]:
        """A function that puts the untrained state back, in place."""
        tensors = [self.updater.weights, *self.network.buffers()]
        saved = [tensor.clone() for tensor in tensors]

        def rewind() -> None:
            for tensor, original in zip(tensors, saved, strict=True):
                tensor.copy_(original)
            self.updater.forget()

        return rewind

    def _logits(self, images: Tensor) -> Tensor:
        # Graph capture doesn't support autocast's cache of weights.
        with torch.autocast("cuda", torch.bfloat16, cache_enabled=False) if self._bf16 else nullcontext():
            logits: Tensor = self.model(images)
        return logits.float()

    def _advance(self, work: float) -> None:
        self._work_done += work
        training = self._recipe.epochs * self._steps_per_epoch * self._recipe.batch_size
        self._on_batch(self._work_done / (training + self._data.validation_size * _VALIDATION_COST))


def _remove_initial_statistics(norm: nn.BatchNorm2d, steps: int) -> None:
    """After a short training, the running averages still hold some of their starting values, 0 and 1."""
    assert norm.momentum and norm.running_mean is not None and norm.running_var is not None
    left = (1 - norm.momentum) ** steps
    norm.running_mean.div_(1 - left)
    norm.running_var.sub_(left).clamp_(min=0).div_(1 - left)
