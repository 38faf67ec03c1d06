"""The one training loop, for CPU and GPU."""

from dataclasses import replace
from itertools import islice

import numpy as np
import torch
from torch import Tensor, nn

from nsganet.workers.kernels.compiled import CompiledNetwork
from nsganet.workers.network.modules import Network
from nsganet.workers.recipe import Recipe
from nsganet.workers.task import OnProgress

from .batches import DeviceData
from .cuda_graph import GraphedStep
from .mode import DEFAULT_MODE, Mode
from .regularisation import Regularised
from .step import Step
from .updates import Updater

_VALIDATION_COST = 1 / 3  # of an image, relative to training on it
_REFRESH_BATCHES = 8
_LATE = 3 / 4


class DivergedError(ArithmeticError):
    """The loss or the logits stopped being finite."""


class Progress:
    """Tells `on_progress` what share of some work is done. The unit is training on one image."""

    def __init__(self, on_progress: OnProgress, work: float) -> None:
        self._on_progress, self._work = on_progress, work
        self._done = 0.0

    def advance(self, work: float) -> None:
        self._done += work
        self._on_progress(min(self._done / self._work, 1))


class Trainer:
    """Trains `network` in place. Close one that uses a graph before another captures its own."""

    def __init__(
        self, network: Network, data: DeviceData, recipe: Recipe, use_graph: bool = False, mode: Mode = DEFAULT_MODE
    ) -> None:
        self.network, self.recipe = network, recipe
        self._data, self._mode = data.at_size(network.plan.scaffold.image_size), mode
        self._late_loss_sum, self._late_steps = torch.zeros((), device=data.device), 0
        self._steps_per_epoch = -(-data.train_size // recipe.batch_size)
        self._progress = Progress(lambda done: None, 1)

        regularised = recipe.auxiliary or recipe.drop_path
        model = (Regularised(network, recipe.auxiliary) if regularised else network).to(data.device)
        prefix = "" if regularised else "network"  # the network's tensors have the same names either way
        self.parameters = dict(model.named_parameters(prefix))
        self.buffers = dict(model.named_buffers(prefix))
        self.updater = Updater(self.parameters, recipe.optimizer)
        compiled = not regularised and CompiledNetwork.supports(network)
        self.model: nn.Module = CompiledNetwork(network, recipe.batch_size) if compiled else model

        step = Step(self.model, self.updater, mode)
        self._graphed = GraphedStep(step, self.state()) if use_graph else None
        self._step = self._graphed or step

    def close(self) -> None:
        if self._graphed:
            self._graphed.close()

    def state(self) -> list[Tensor]:
        """Every tensor that a step changes."""
        return [*self.updater.state(), *self.buffers.values()]

    def named_state(self) -> dict[str, Tensor]:
        """Views of the same values, by name. With the epoch's number, that is a checkpoint."""
        weights = {name: parameter.detach() for name, parameter in self.parameters.items()}
        moments = {f"optimizer.{name}": moment for name, moment in self.updater.named_moments().items()}
        return weights | self.buffers | moments

    def report_to(self, on_progress: OnProgress, epochs: range) -> None:
        """From now on, report what share of `epochs` is done. Validation counts as part of the training's last."""
        work = float(len(epochs) * self._steps_per_epoch * self.recipe.batch_size)
        if epochs.stop == self.recipe.epochs:
            work += self._data.validation_size * _VALIDATION_COST
        self._progress = Progress(on_progress, work)

    def train(self, seed: int, epochs: range | None = None) -> None:
        """All the epochs, or just `epochs`."""
        epochs = epochs or range(self.recipe.epochs)
        for epoch in epochs:
            if not self.train_epoch(epoch, seed).isfinite():
                raise DivergedError(f"the loss diverged in epoch {epoch + 1}")
        if epochs.stop == self.recipe.epochs:
            self._settle_norms(seed)

    def _settle_norms(self, seed: int) -> None:
        norms = [module for module in self.network.modules() if isinstance(module, nn.BatchNorm2d)]
        steps = self.recipe.epochs * self._steps_per_epoch
        if self.recipe.refresh_norms:
            # Running averages lag behind the weights, by much when there are few steps, and saw shifted images.
            for norm in norms:
                norm.reset_running_stats()
            plain, rng = replace(self.recipe, crop=False, flip=False, cutout=0), np.random.default_rng(seed)
            steps = min(self._steps_per_epoch, _REFRESH_BATCHES)
            for images, _ in islice(self._data.training_batches(plain, rng), steps):
                with torch.no_grad(), self._mode.precision(images.device):
                    self.model(self._mode.arrange(images))
        for norm in norms:
            _remove_initial_statistics(norm, steps)

    def train_epoch(self, epoch: int, seed: int) -> Tensor:
        """The last batch's loss, still on the device."""
        self.model.train()
        if isinstance(self.model, Regularised):
            self.model.drop_rate.fill_(self.recipe.drop_path * epoch / self.recipe.epochs)
            torch.manual_seed(seed + epoch)  # a resumed training drops the same paths
        batches = self._data.training_batches(self.recipe, np.random.default_rng([seed, epoch]))
        for step, (images, labels) in enumerate(batches, epoch * self._steps_per_epoch):
            loss = self.train_batch(images, labels, self.recipe.rate_at(step, self._steps_per_epoch))
            if step >= int(_LATE * self.recipe.epochs * self._steps_per_epoch):
                self._late_loss_sum += loss
                self._late_steps += 1
            self._progress.advance(self.recipe.batch_size)
        return loss

    def late_loss(self) -> float:
        """The mean over the last quarter of the steps, as far as this trainer made them."""
        return round(float(self._late_loss_sum) / self._late_steps, 6)

    def train_batch(self, images: Tensor, labels: Tensor, rate: float) -> Tensor:
        self.updater.rate.fill_(rate)
        return self._step(images, labels)

    @torch.no_grad()
    def validate(self, balanced: bool = False) -> dict[str, float]:
        """The `error` in percent, and the `loss`. `balanced` gives every class the same weight."""
        self.model.eval()
        outputs = []
        for images, labels in self._data.validation_batches(self.recipe.batch_size):
            with self._mode.precision(images.device):
                logits = self.model(self._mode.arrange(images))
            losses = nn.functional.cross_entropy(logits.float(), labels, reduction="none")
            outputs.append(torch.stack([labels, logits.argmax(1) != labels, losses]))
            self._progress.advance(len(images) * _VALIDATION_COST)
        classes, wrong, losses = torch.cat(outputs, dim=1).cpu().double().numpy()
        if not np.isfinite(losses).all():
            raise DivergedError("the trained network's logits are not finite")
        classes = classes.astype(int)
        weights = 1 / np.bincount(classes)[classes] if balanced else None
        error, loss = 100 * float(np.average(wrong, weights=weights)), float(np.average(losses, weights=weights))
        return {"error": round(error, 6), "loss": round(loss, 6)}


def _remove_initial_statistics(norm: nn.BatchNorm2d, steps: int) -> None:
    """After a short training, the running averages still hold some of their starting values, 0 and 1."""
    assert norm.momentum and norm.running_mean is not None and norm.running_var is not None
    left = (1 - norm.momentum) ** steps
    norm.running_mean.div_(1 - left)
    norm.running_var.sub_(left).clamp_(min=0).div_(1 - left)
