"""A program as lists of kernel calls on fixed buffers: the CPU's counterpart of a CUDA graph."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from nsganet.workers.kernels.buffers import plan_buffers
from nsganet.workers.kernels.program import Program, Value

from .lowering import Lowering, in_place
from .memory import Memory
from .registers import LANES


class CpuProgram:
    def __init__(self, program: Program, modules: Mapping[str, nn.Module], batch_size: int) -> None:
        memory = Memory(plan_buffers(program, in_place(program)), batch_size)
        self._calls = Lowering(memory, modules)
        for step in program.forward:
            self._calls.add_forward(step)
        for backward_step in program.backward:
            self._calls.add_backward(backward_step)

        def tensor(value: Value) -> Tensor:
            return torch.unflatten(torch.from_numpy(memory.data(value)), 1, (memory.groups, -1))

        self._padded_batch = memory.groups * LANES
        self._images = tensor(program.images)
        self._features = tensor(program.features)
        self._features_grad = tensor(program.features_grad)
        self._scale, self._shift = torch.from_numpy(memory.affine(program.features)).split(1, dim=1)

    def pooled_features(self, images: Tensor, training: bool) -> Tensor:
        self._images.copy_(self._to_lanes(images.flatten(2)))
        for call in self._calls.training if training else self._calls.inference:
            call()
        pooled = torch.addcmul(self._shift, self._features.mean(2).flatten(1), self._scale)
        return pooled.T[: len(images)]

    def backpropagate(self, pooled_grad: Tensor) -> None:
        self._features_grad.copy_(self._to_lanes(pooled_grad[:, :, None] / self._features.shape[2]))
        for call in self._calls.backward:
            call()

    def _to_lanes(self, batch: Tensor) -> Tensor:
        """(image, channel, pixel) to (channel, group, pixel, lane), with zeros in the spare lanes."""
        if spare := self._padded_batch - len(batch):
            batch = nn.functional.pad(batch, (0, 0, 0, 0, 0, spare))
        return torch.unflatten(batch, 0, (-1, LANES)).permute(2, 0, 3, 1)
