"""SGD, AdamW and Muon, each on a stretch of the flat weights.

SGD and AdamW call PyTorch's functions. Its optimiser classes import the compiler, which takes a second or more, and
ask CUDA for its stream at every step, even on CPU.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from itertools import groupby

import torch
from torch import Tensor
from torch.optim.adamw import adamw
from torch.optim.sgd import sgd

_SGD_MOMENTUM = 0.9
_SGD_WEIGHT_DECAY = 3e-4
_ADAM_BETAS = (0.8, 0.99)  # short trainings want short memories
_ADAM_WEIGHT_DECAY = 0.01
_MUON_MOMENTUM = 0.8
_MUON_RATE_FACTOR = 2.0  # relative to AdamW, which keeps BN and the classifier
_NEWTON_SCHULZ_STEPS = 3  # five train no better
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)  # Jordan et al., 2024


class Optimizer(ABC):
    """`weights` and `gradients` hold the values of `parameters`, in their order. Checkpoints store the names below."""

    moment_names: tuple[str, ...]
    counter_names: tuple[str, ...] = ()

    def __init__(self, parameters: Mapping[str, Tensor], weights: Tensor, gradients: Tensor) -> None:
        self.parameters, self.weights, self.gradients = parameters, weights, gradients
        self.moments = {name: torch.zeros_like(weights) for name in self.moment_names}
        self.counters = {name: weights.new_zeros(()) for name in self.counter_names}

    @abstractmethod
    def step(self, rate: Tensor) -> None: ...


class SGD(Optimizer):
    moment_names = ("momentum",)

    def step(self, rate: Tensor) -> None:
        sgd(
            [self.weights],
            [self.gradients],
            [self.moments["momentum"]],
            fused=True,
            lr=rate,
            momentum=_SGD_MOMENTUM,
            weight_decay=_SGD_WEIGHT_DECAY,
            dampening=0,
            nesterov=False,
            maximize=False,
        )


class AdamW(Optimizer):
    moment_names = ("mean", "mean_square")
    counter_names = ("steps",)

    def step(self, rate: Tensor) -> None:
        adamw(
            [self.weights],
            [self.gradients],
            exp_avgs=[self.moments["mean"]],
            exp_avg_sqs=[self.moments["mean_square"]],
            max_exp_avg_sqs=[],
            state_steps=[self.counters["steps"]],
            fused=True,
            lr=rate,
            beta1=_ADAM_BETAS[0],
            beta2=_ADAM_BETAS[1],
            weight_decay=_ADAM_WEIGHT_DECAY,
            eps=1e-8,
            amsgrad=False,
            maximize=False,
        )


class Muon(Optimizer):
    """Momentum, orthogonalised. Neighbouring matrices of one shape share each matrix product."""

    moment_names = ("momentum",)

    def __init__(self, parameters: Mapping[str, Tensor], weights: Tensor, gradients: Tensor) -> None:
        super().__init__(parameters, weights, gradients)
        self._wide_stacks = []  # views of the gradients, as (matrix, shorter side, longer side)
        start = 0
        for (rows, columns), same in groupby(parameters.values(), matrix_shape):
            end = start + len(list(same)) * rows * columns
            stack = gradients[start:end].view(-1, rows, columns)
            self._wide_stacks.append(stack.mT if rows > columns else stack)
            start = end

    def step(self, rate: Tensor) -> None:
        momentum = self.moments["momentum"]
        momentum.lerp_(self.gradients, 1 - _MUON_MOMENTUM)
        self.gradients.lerp_(momentum, _MUON_MOMENTUM)  # Nesterov
        a, b, c = _NEWTON_SCHULZ
        for stack in self._wide_stacks:
            x = stack / torch.linalg.vector_norm(stack, dim=(1, 2), keepdim=True).add_(1e-12)
            for _ in range(_NEWTON_SCHULZ_STEPS):
                gram = torch.bmm(x, x.mT)
                x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
            stack.copy_(x)
        self.weights.addcmul_(self.gradients, rate, value=-_MUON_RATE_FACTOR)


def matrix_shape(weight: Tensor) -> tuple[int, int]:
    return len(weight), weight.numel() // len(weight)
