"""A network run by the kernels up to its classifier, on the parameters of its ordinary modules."""

from typing import Any

import torch
from torch import Tensor, nn

from nsganet.workers.network import modules

from .cpu import CpuProgram
from .recording import record


class CompiledNetwork(nn.Module):
    """Computes what `network` does, for training batches of exactly `batch_size` images and others of at most that.

    The kernels hold the addresses of the parameters and their gradients: change both only in place. Layers that
    the logits don't depend on never run, so their BN statistics stay as they are.
    """

    def __init__(self, network: modules.Network, batch_size: int) -> None:
        super().__init__()
        self.network = network
        self.batch_size = batch_size
        for parameter in network.parameters():
            if parameter.grad is None:
                parameter.grad = torch.zeros_like(parameter)
        self.body = CpuProgram(record(network.plan), dict(network.named_modules()), batch_size, network.plan.readout)

    @staticmethod
    def supports(network: modules.Network) -> bool:
        weight = network.classifier.weight
        gated = any(cell.squeezed for cell in network.plan.cells)
        return weight.is_cpu and weight.dtype == torch.float32 and not gated

    def forward(self, images: Tensor) -> Tensor:
        if len(images) > self.batch_size or (self.training and len(images) < self.batch_size):
            raise ValueError(f"compiled for batches of {self.batch_size} images, but given {len(images)}")
        # Autograd only calls a function's backward if some input needs a gradient.
        features = _Body.apply(self.body, images, self.training, self.network.classifier.bias)
        logits: Tensor = self.network.classifier(features)
        return logits


class _Body(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, body: CpuProgram, images: Tensor, training: bool, _: Tensor) -> Tensor:
        context.body = body
        return body.features(images, training)

    @staticmethod
    def backward(context: Any, grad: Tensor) -> tuple[None, None, None, None]:
        context.body.backpropagate(grad)
        return None, None, None, None
