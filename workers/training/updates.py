"""Weight updates on one flat tensor. A network has hundreds of tiny parameters, and each would cost a call."""

from collections.abc import Mapping

import torch
from torch import Tensor

from nsganet.workers.recipe import OptimizerName

from .optimizers import SGD, AdamW, Muon, Optimizer, matrix_shape

_MAX_GRADIENT_NORM = 5.0


class Updater:
    """Moves the parameters and their gradients into two flat tensors, and updates them there."""

    def __init__(self, parameters: Mapping[str, Tensor], optimizer: OptimizerName) -> None:
        convolutions = [name for name, weight in parameters.items() if weight.dim() == 4 and optimizer == "muon"]
        convolutions.sort(key=lambda name: matrix_shape(parameters[name]))
        matrices = {name: parameters[name] for name in convolutions}
        others = {name: weight for name, weight in parameters.items() if name not in matrices}

        ordered = matrices | others
        self.weights = torch.cat([weight.detach().flatten() for weight in ordered.values()])
        self.gradients = torch.zeros_like(self.weights)
        weights, gradients = views_by_name(self.weights, ordered), views_by_name(self.gradients, ordered)
        for name, parameter in ordered.items():
            parameter.data, parameter.grad = weights[name], gradients[name]

        self.rate = self.weights.new_zeros(())  # a tensor, so that a CUDA graph sees it change
        split = sum(matrix.numel() for matrix in matrices.values())
        kind = SGD if optimizer == "sgd" else AdamW
        self._optimizers: list[Optimizer] = [kind(others, self.weights[split:], self.gradients[split:])]
        if matrices:
            self._optimizers.append(Muon(matrices, self.weights[:split], self.gradients[:split]))

    def step(self) -> None:
        """Apply the gradients, then clear them."""
        with torch.inference_mode():  # skips autograd's bookkeeping for Muon's many small kernels
            norm = torch.linalg.vector_norm(self.gradients)
            self.gradients.mul_((_MAX_GRADIENT_NORM / (norm + 1e-6)).clamp(max=1))
            for optimizer in self._optimizers:
                optimizer.step(self.rate)
            self.gradients.zero_()

    def state(self) -> list[Tensor]:
        """Every tensor that a step changes."""
        state = [self.weights]
        for optimizer in self._optimizers:
            state += [*optimizer.moments.values(), *optimizer.counters.values()]
        return state

    def named_moments(self) -> dict[str, Tensor]:
        """Views of the optimisers' state: each counter, and `MOMENT.PARAMETER` for each moment of each parameter."""
        named = {}
        for optimizer in self._optimizers:
            named.update(optimizer.counters)
            for moment, flat in optimizer.moments.items():
                for name, view in views_by_name(flat, optimizer.parameters).items():
                    named[f"{moment}.{name}"] = view
        return named


def views_by_name(flat: Tensor, parameters: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """`flat` cut into the shapes of `parameters`."""
    pieces = flat.split([parameter.numel() for parameter in parameters.values()])
    return {name: piece.view(parameters[name].shape) for name, piece in zip(parameters, pieces, strict=True)}
