"""A program as lists of kernel calls on fixed buffers: the CPU's counterpart of a CUDA graph."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from nsganet.workers.kernels.buffers import plan_buffers
from nsganet.workers.kernels.program import Program, Value

from .lowering import Lowering, in_place
from .memory import Memory
from .registers import LANES
from .transposing import ImageLoader


class CpuProgram:
    def __init__(self, program: Program, modules: Mapping[str, nn.Module], batch_size: int) -> None:
        memory = Memory(plan_buffers(program, in_place(program)), batch_size)
        self._calls = Lowering(program, memory, modules)

        def tensor(value: Value) -> Tensor:
            return torch.unflatten(torch.from_numpy(memory.data(value)), 1, (memory.groups, -1))

        self._images = ImageLoader(program.images.shape, memory.data(program.images))
        self._features = tensor(program.features)
        self._features_grad = tensor(program.features_grad)
        self._scale, self._shift = torch.from_numpy(memory.affine(program.features)).split(1, dim=1)

    def pooled_features(self, images: Tensor, training: bool) -> Tensor:
        self._images.load(images)
        for call in self._calls.training if training else self._calls.inference:
            call()
        pooled = torch.addcmul(self._shift, self._features.mean(2).flatten(1), self._scale)
        return pooled.T[: len(images)]

    def backpropagate(self, pooled_grad: Tensor) -> None:
        channels, groups, area, _ = self._features.shape
        shares = nn.functional.pad(pooled_grad.T / area, (0, groups * LANES - len(pooled_grad)))
        self._features_grad.copy_(shares.contiguous().view(channels, groups, 1, LANES))
        for call in self._calls.backward:
            call()
