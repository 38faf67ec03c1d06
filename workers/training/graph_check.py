"""Before a worker trusts CUDA graphs, it checks that replayed steps train as eager ones do."""

from contextlib import closing
from dataclasses import replace
from itertools import cycle

import numpy as np
import torch
from torch import Tensor

from nsganet.genome import Scaffold, decode, plan_network
from nsganet.workers.network.modules import Network
from nsganet.workers.recipe import Recipe

from .batches import DeviceData
from .cuda_graph import CaptureError
from .mode import DEFAULT_MODE, Mode
from .trainer import Trainer

_EVERY_OPERATION = (0, 0, 1, 1, 2, 0, 3, 2, 4, 1, 5, 3, 6, 0, 7, 4, 8, 1, 2, 5) * 2
_RATES = (1e-3, 4e-3, 2e-3)  # a rate frozen into the graph would move the weights by far more or less
_TOLERANCE = 0.02
_MOST_TOLERATED = 0.3


def graph_fault(data: DeviceData, scaffold: Scaffold, recipe: Recipe, mode: Mode = DEFAULT_MODE) -> str | None:
    """Why graphs can't be trusted here, or None."""
    with torch.backends.cudnn.flags(enabled=True, benchmark=False, deterministic=True):
        eager, eager_again = (_movement(data, scaffold, recipe, mode, use_graph=False) for _ in range(2))
        try:
            replayed = _movement(data, scaffold, recipe, mode, use_graph=True)
        except CaptureError as error:
            return f"capture failed: {error}"
    for what in eager:
        # Some kernels add in no fixed order, so two eager runs show how much difference is only rounding.
        allowed = min(_TOLERANCE + 3 * _distance(eager_again[what], eager[what]), _MOST_TOLERATED)
        if not (difference := _distance(replayed[what], eager[what])) <= allowed:
            return f"replayed and eager steps changed the {what} differently, by {difference:.0%}"
    return None


def _distance(actual: Tensor, expected: Tensor) -> float:
    return float((actual - expected).norm() / expected.norm())


def _movement(data: DeviceData, scaffold: Scaffold, recipe: Recipe, mode: Mode, use_graph: bool) -> dict[str, Tensor]:
    """How a few steps, each on a new batch and at a new rate, change a small network."""
    torch.manual_seed(0)
    network = Network(plan_network(decode(_EVERY_OPERATION), replace(scaffold, layers=3)))
    trainer = Trainer(network, data, recipe, use_graph, mode)

    def state() -> dict[str, Tensor]:
        statistics = [buffer.flatten() for buffer in network.buffers() if buffer.is_floating_point()]
        return {"weights": trainer.updater.weights.clone(), "BN statistics": torch.cat(statistics)}

    before = state()
    batches = cycle(data.training_batches(recipe, np.random.default_rng(0)))
    with closing(trainer):
        for rate in _RATES:
            trainer.train_batch(*next(batches), rate)
    return {what: after - before[what] for what, after in state().items()}
