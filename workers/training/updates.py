"""Weight updates on one flat tensor. A network has hundreds of tiny parameters, and each would cost a call."""

from itertools import groupby

import torch
from torch import Tensor, nn

from nsganet.workers.recipe import OptimizerName

_MAX_GRADIENT_NORM = 5.0
_SGD_MOMENTUM = 0.9
_SGD_WEIGHT_DECAY = 3e-4
_ADAM_BETAS = (0.8, 0.99)  # short trainings want short memories
_MUON_MOMENTUM = 0.8
_MUON_RATE_FACTOR = 2.0  # relative to AdamW, which keeps BN and the classifier
_NEWTON_SCHULZ_STEPS = 3  # five train no better
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)  # Jordan et al., 2024


class Updater:
    """Moves the network's parameters and gradients into two flat tensors, and updates them there."""

    def __init__(self, network: nn.Module, name: OptimizerName) -> None:
        convs = [m for m in network.modules() if isinstance(m, nn.Conv2d)] if name == "muon" else []
        matrices = sorted((conv.weight for conv in convs), key=_matrix_shape)
        in_muon = set(matrices)
        self.weights = _flatten([*matrices, *(p for p in network.parameters() if p not in in_muon)])
        assert self.weights.grad is not None
        self.gradients = self.weights.grad
        self.rate = self.weights.new_zeros(())  # a tensor, so that a CUDA graph sees it change
        split = sum(matrix.numel() for matrix in matrices)
        self._muon = _Muon(self.weights[:split], self.gradients[:split], matrices) if matrices else None
        rest = self.weights[split:]
        rest.grad = self.gradients[split:]
        self._optimizer: torch.optim.Optimizer
        if name == "sgd":
            self._optimizer = torch.optim.SGD(
                [rest], momentum=_SGD_MOMENTUM, weight_decay=_SGD_WEIGHT_DECAY, fused=True
            )
        else:
            self._optimizer = torch.optim.AdamW([rest], betas=_ADAM_BETAS, fused=True, capturable=rest.is_cuda)
        self._optimizer.param_groups[0]["lr"] = self.rate
        self._optimizer.step()  # at rate 0 it moves nothing, but makes the optimiser create its state
        for tensor in self.state()[1:]:
            tensor.zero_()

    def step(self) -> None:
        """Apply the gradients, then clear them."""
        self.gradients.mul_((_MAX_GRADIENT_NORM / (self.gradients.norm() + 1e-6)).clamp(max=1))
        self._optimizer.step()
        if self._muon:
            self._muon.step(self.rate)
        self.gradients.zero_()

    def state(self) -> list[Tensor]:
        """Every tensor that a step changes."""
        moments = [tensor for state in self._optimizer.state.values() for _, tensor in sorted(state.items())]
        return [self.weights, *moments, *([self._muon.momentum] if self._muon else [])]


class _Muon:
    """Momentum, orthogonalised. Matrices of one shape lie together and share each matrix product."""

    def __init__(self, weights: Tensor, gradients: Tensor, matrices: list[Tensor]) -> None:
        self._weights, self._gradients = weights, gradients
        self.momentum = torch.zeros_like(weights)
        shapes = [(len(list(same)), *shape) for shape, same in groupby(matrices, _matrix_shape)]
        stacks = gradients.split([count * rows * columns for count, rows, columns in shapes])
        self._stacks = [stack.view(shape) for stack, shape in zip(stacks, shapes, strict=True)]

    def step(self, rate: Tensor) -> None:
        self.momentum.lerp_(self._gradients, 1 - _MUON_MOMENTUM)
        self._gradients.lerp_(self.momentum, _MUON_MOMENTUM)  # Nesterov
        a, b, c = _NEWTON_SCHULZ
        for stack in self._stacks:
            wide = stack.mT if stack.shape[1] > stack.shape[2] else stack
            x = wide / (wide.norm(dim=(1, 2), keepdim=True) + 1e-12)
            for _ in range(_NEWTON_SCHULZ_STEPS):
                gram = torch.bmm(x, x.mT)
                x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
            wide.copy_(x)
        self._weights.addcmul_(self._gradients, rate, value=-_MUON_RATE_FACTOR)


def _matrix_shape(weight: Tensor) -> tuple[int, int]:
    return len(weight), weight[0].numel()


def _flatten(parameters: list[Tensor]) -> Tensor:
    weights = torch.cat([parameter.detach().flatten() for parameter in parameters])
    weights.grad = gradients = torch.zeros_like(weights)
    sizes = [parameter.numel() for parameter in parameters]
    for parameter, weight, gradient in zip(parameters, weights.split(sizes), gradients.split(sizes), strict=True):
        parameter.data, parameter.grad = weight.view_as(parameter), gradient.view_as(parameter)
    return weights
