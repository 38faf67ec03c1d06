"""A program as lists of kernel calls on fixed buffers: the CPU's counterpart of a CUDA graph."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from nsganet.genome.sizes import Readout
from nsganet.workers.kernels.buffers import plan_buffers
from nsganet.workers.kernels.program import Program, Value

from .lowering import Lowering, in_place
from .memory import Memory
from .registers import LANES
from .transposing import ImageLoader


class CpuProgram:
    def __init__(self, program: Program, modules: Mapping[str, nn.Module], batch_size: int, readout: Readout) -> None:
        self._readout = readout
        memory = Memory(plan_buffers(program, in_place(program)), batch_size)
        self._calls = Lowering(program, memory, modules)

        def tensor(value: Value) -> Tensor:
            return torch.unflatten(torch.from_numpy(memory.data(value)), 1, (memory.groups, -1))

        self._images = ImageLoader(program.images.shape, memory.data(program.images))
        self._features = tensor(program.features)
        self._features_grad = tensor(program.features_grad)
        self._scale, self._shift = torch.from_numpy(memory.affine(program.features)).split(1, dim=1)

    def features(self, images: Tensor, training: bool) -> Tensor:
        self._images.load(images)
        for call in self._calls.training if training else self._calls.inference:
            call()
        if self._readout == "flat":
            values = torch.addcmul(self._shift[..., None, None], self._features, self._scale[..., None, None])
            return values.permute(1, 3, 0, 2).flatten(2).flatten(0, 1)[: len(images)]
        pooled = torch.addcmul(self._shift, self._features.mean(2).flatten(1), self._scale)
        return pooled.T[: len(images)]

    def backpropagate(self, grad: Tensor) -> None:
        channels, groups, area, _ = self._features.shape
        shares = grad.T if self._readout == "flat" else grad.T / area
        shares = nn.functional.pad(shares, (0, groups * LANES - len(grad)))
        self._features_grad.copy_(shares.contiguous().view(channels, -1, groups, LANES).transpose(1, 2))
        for call in self._calls.backward:
            call()
