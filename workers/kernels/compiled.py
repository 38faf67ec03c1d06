"""A network's stem and cells run by the kernels, on the parameters of its ordinary modules."""

from collections.abc import Hashable, Iterable
from typing import Any, cast

import torch
from torch import Tensor, nn

from nsganet.genome import layers
from nsganet.genome.plan import CellPlan
from nsganet.workers.network import modules

from .simd import LANES
from .tape import Tape, Value


class CompiledNetwork(nn.Module):
    """Computes what `network` does, for training batches of exactly `batch_size` images and others of at most that.

    The kernels hold the addresses of the parameters and their gradients: change both only in place.
    """

    def __init__(self, network: modules.Network, batch_size: int) -> None:
        super().__init__()
        self.network = network
        self.batch_size = batch_size
        for parameter in network.parameters():
            if parameter.grad is None:
                parameter.grad = torch.zeros_like(parameter)
        self.tape = tape = Tape(batch_size)
        plan = network.plan
        images = tape.value(plan.stem.layers[0][1], "images")
        before_last = last = _record_chain(tape, images, plan.stem, network.stem, "stem")
        for index, (cell_plan, cell) in enumerate(zip(plan.cells, network.cells, strict=True)):
            output = tape.value(cell_plan.output, ("cell", index % 3))
            _record_cell(tape, (before_last, last), cell_plan, cast(modules.Cell, cell), output)
            before_last, last = last, output
        self._images, self._features, self._features_grad = (
            torch.from_numpy(array).unflatten(1, (tape.groups, -1))
            for array in (images.data, last.data, tape.grad_of(last)[0])
        )
        tape.finish()

    @staticmethod
    def supports(network: modules.Network) -> bool:
        weight = network.classifier.weight
        return weight.is_cpu and weight.dtype == torch.float32 and not network.plan.scaffold.se

    def forward(self, images: Tensor) -> Tensor:
        if len(images) > self.batch_size or (self.training and len(images) < self.batch_size):
            raise ValueError(f"compiled for batches of {self.batch_size} images, but given {len(images)}")
        # Autograd only calls a function's backward if some input needs a gradient.
        logits: Tensor = self.network.classifier(_Body.apply(self, images, self.network.classifier.bias))
        return logits

    def pooled_features(self, images: Tensor) -> Tensor:
        self._images.copy_(self._to_lanes(images.flatten(2)))
        for call in self.tape.training if self.training else self.tape.inference:
            call()
        pooled: Tensor = self._features.mean(2).flatten(1).T
        return pooled[: len(images)]

    def backpropagate(self, pooled_grad: Tensor) -> None:
        self._features_grad.copy_(self._to_lanes(pooled_grad[:, :, None] / self._features.shape[2]))
        for call in self.tape.backward:
            call()

    def _to_lanes(self, batch: Tensor) -> Tensor:
        """(image, channel, pixel) to (channel, group, pixel, lane), with zeros in the spare lanes."""
        if spare := self.tape.groups * LANES - len(batch):
            batch = nn.functional.pad(batch, (0, 0, 0, 0, 0, spare))
        return torch.unflatten(batch, 0, (-1, LANES)).permute(2, 0, 3, 1)


class _Body(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, compiled: CompiledNetwork, images: Tensor, _: Tensor) -> Tensor:
        context.compiled = compiled
        return compiled.pooled_features(images)

    @staticmethod
    def backward(context: Any, pooled_grad: Tensor) -> tuple[None, None, None]:
        context.compiled.backpropagate(pooled_grad)
        return None, None, None


def _record_cell(tape: Tape, inputs: tuple[Value, Value], plan: CellPlan, cell: modules.Cell, output: Value) -> None:
    states = [
        _record_chain(
            tape, inputs[index], plan.inputs[index], cast(nn.Sequential, cell.inputs[index]), ("state", index)
        )
        for index in range(2)
    ]
    branches = [
        (source, chain, cast(nn.Sequential, module))
        for source, chain, module in zip(cell.sources, plan.branches, cell.branches, strict=True)
    ]
    for pair in zip(branches[::2], branches[1::2], strict=True):
        a, b = (_record_chain(tape, states[source], chain, module, "branch") for source, chain, module in pair)
        state, channels = len(states), a.shape.channels
        if state in cell.concat:
            block = tape.part(output, cell.concat.index(state) * channels, channels)
        else:
            block = tape.value(a.shape, ("state", state))
        tape.add(a, b, block, owned=(a.role == "branch", b.role == "branch"))
        states.append(block)
    tape.join(output, [states[state] for state in cell.concat])


def _record_chain(tape: Tape, x: Value, chain: layers.Chain, units: Iterable[nn.Module], role: Hashable) -> Value:
    for index, ((layer, shape), unit) in enumerate(zip(chain.layers, units, strict=True), 1):
        out_role = role if index == len(chain.layers) else ("link", index % 2)
        x = _record_layer(tape, x, layer, unit, tape.value(layers.chain(shape, layer).output, out_role))
    return x


def _record_layer(tape: Tape, x: Value, layer: layers.Layer, unit: nn.Module, out: Value) -> Value:
    match layer, unit:
        case layers.Conv() as conv, modules.ConvUnit() as unit:
            if conv.depthwise:
                tape.depthwise(x, conv, unit.conv, out)
            else:
                tape.dense(x, conv.relu, unit.conv, (-conv.padding[0], -conv.padding[1]), out)
            return out if unit.norm is None else tape.norm(out, unit.norm)
        case _, modules.FactorizedReduce() as unit:
            even = tape.part(out, 0, unit.even.out_channels)
            odd = tape.part(out, unit.even.out_channels, unit.odd.out_channels)
            tape.dense(x, True, unit.even, (0, 0), even)
            tape.dense(x, True, unit.odd, (1, 1), odd)
            tape.join(out, [even, odd])
            return tape.norm(out, unit.norm)
        case layers.Pool() as pool, _:
            tape.pool(x, pool, out)
    return out  # for `none`, a buffer that stays zero
