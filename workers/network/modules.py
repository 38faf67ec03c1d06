"""Ordinary PyTorch modules, made from a network's plan."""

from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from nsganet.genome import Architecture, NetworkPlan, Scaffold, layers, read_architecture
from nsganet.genome.plan import CellPlan, as_pair
from nsganet.genome.resizing import plan_at


class ConvUnit(nn.Module):
    def __init__(self, layer: layers.Conv, in_channels: int) -> None:
        super().__init__()
        self.relu = layer.relu
        groups = in_channels if layer.depthwise else 1
        self.conv = nn.Conv2d(
            in_channels, layer.out_channels, layer.kernel, layer.stride, layer.padding, layer.dilation, groups, False
        )
        self.norm = nn.BatchNorm2d(layer.out_channels) if layer.norm else None

    def forward(self, x: Tensor) -> Tensor:
        x = self.conv(x.relu() if self.relu else x)
        return x if self.norm is None else cast(Tensor, self.norm(x))


class FactorizedReduce(nn.Module):
    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__()
        self.even = nn.Conv2d(in_channels, out_channels // 2, 1, stride=2, bias=False)
        self.odd = nn.Conv2d(in_channels, out_channels - out_channels // 2, 1, stride=2, bias=False)
        self.norm = nn.BatchNorm2d(out_channels)

    def forward(self, x: Tensor) -> Tensor:
        x = x.relu()
        # Zeros replace the dropped row and column, so both grids have one size even when a side is odd.
        shifted = functional.pad(x, (0, 1, 0, 1))[:, :, 1:, 1:]
        reduced: Tensor = self.norm(torch.cat([self.even(x), self.odd(shifted)], dim=1))
        return reduced


class AveragePool(nn.AvgPool2d):
    """Over 3x3 windows, in which padding doesn't count.

    In PyTorch 2.11 to 2.13, CUDA's channels-last backward kernel ignores `padding`, which shifts the gradient by a
    pixel (pytorch#188344). So off the CPU the input is padded first, and the kernel is given none.
    """

    def __init__(self, stride: int) -> None:
        super().__init__(3, stride, padding=1, count_include_pad=False)

    def forward(self, x: Tensor) -> Tensor:
        if x.is_cpu:
            return functional.avg_pool2d(x, 3, self.stride, padding=1, count_include_pad=False)
        return self.padded_first(x)

    def padded_first(self, x: Tensor) -> Tensor:
        sums = functional.avg_pool2d(functional.pad(x, (1, 1, 1, 1)), 3, self.stride, divisor_override=1)
        inside = x.new_ones(1, 1, x.shape[2], x.shape[3])
        return sums / functional.avg_pool2d(inside, 3, self.stride, padding=1, divisor_override=1)


class Zero(nn.Module):
    def __init__(self, stride: int) -> None:
        super().__init__()
        self.stride = stride

    def forward(self, x: Tensor) -> Tensor:
        return x[:, :, :: self.stride, :: self.stride] * 0


class SqueezeExcite(nn.Module):
    def __init__(self, channels: int, squeezed: int) -> None:
        super().__init__()
        self.squeeze = nn.Linear(channels, squeezed, bias=False)
        self.excite = nn.Linear(squeezed, channels, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        gate: Tensor = self.excite(self.squeeze(x.mean((2, 3))).relu()).sigmoid()
        return x * gate[:, :, None, None]


def _layer(layer: layers.Layer, in_channels: int) -> nn.Module:
    match layer:
        case layers.Conv():
            return ConvUnit(layer, in_channels)
        case layers.FactorizedReduce():
            return FactorizedReduce(in_channels, layer.out_channels)
        case layers.Zero():
            return Zero(layer.stride)
        case layers.Pool():
            if layer.kind == "max":
                return nn.MaxPool2d(3, layer.stride, padding=1)
            return AveragePool(layer.stride)


def build_chain(chain: layers.Chain) -> nn.Sequential:
    return nn.Sequential(*(_layer(layer, shape.channels) for layer, shape in chain.layers))


def _live_branches(plan: CellPlan, first: int) -> list[int]:
    """A block's branches that aren't zero, or else its first."""
    kinds = {index: [type(layer) for layer, _ in plan.branches[index].layers] for index in (first, first + 1)}
    return [index for index in kinds if kinds[index] != [layers.Zero]] or [first]


class Cell(nn.Module):
    def __init__(self, plan: CellPlan) -> None:
        super().__init__()
        self.sources = [state for _, state in plan.cell.branches]
        self.concat = plan.cell.concat
        self.blocks = [_live_branches(plan, first) for first in range(0, len(plan.branches), 2)]
        self.inputs = nn.ModuleList(map(build_chain, plan.inputs))
        self.branches = nn.ModuleList(map(build_chain, plan.branches))
        self.gate = SqueezeExcite(plan.output.channels, plan.squeezed) if plan.squeezed else nn.Identity()

    def forward(self, before_last: Tensor, last: Tensor, drop_rate: Tensor | None = None) -> Tensor:
        states = [self.inputs[0](before_last), self.inputs[1](last)]
        for block in self.blocks:
            rate = drop_rate if len(block) > 1 else None  # without its only branch, nothing would be left
            terms = [self._branch(index, states[self.sources[index]], rate) for index in block]
            states.append(sum(terms[1:], terms[0]))
        parts = [states[state] for state in self.concat]
        output: Tensor = self.gate(torch.cat(parts, dim=1) if len(parts) > 1 else parts[0])
        return output

    def _branch(self, index: int, state: Tensor, drop_rate: Tensor | None) -> Tensor:
        output: Tensor = self.branches[index](state)
        if drop_rate is None or output is state:  # drop-path spares the identity
            return output
        kept = torch.rand(len(output), 1, 1, 1, device=output.device) >= drop_rate
        return output * (kept / (1 - drop_rate)).to(output.dtype)


class Classifier(nn.Linear):
    def __init__(self, plan: NetworkPlan) -> None:
        super().__init__(plan.features, plan.scaffold.classes)
        self.scale = plan.feature_scale

    def forward(self, features: Tensor) -> Tensor:
        return super().forward(features if self.scale == 1 else features * self.scale)


class Network(nn.Module):
    """Normalised images (N, C, H, W) to logits."""

    def __init__(self, plan: NetworkPlan) -> None:
        super().__init__()
        self.plan = plan
        self.stem = build_chain(plan.stem)
        self.cells = nn.ModuleList(map(Cell, plan.cells))
        self.head = build_chain(plan.head)
        self.classifier = Classifier(plan)

    def forward(self, images: Tensor) -> Tensor:
        return self.classify(self.cell_outputs(images)[-1])

    def cell_outputs(self, images: Tensor, drop_rate: Tensor | None = None) -> list[Tensor]:
        outputs = [self.stem(images)] * 2
        for cell in self.cells:
            outputs.append(cell(outputs[-2], outputs[-1], drop_rate))
        return outputs[2:] or outputs[:1]  # without cells, the stem's

    def classify(self, features: Tensor) -> Tensor:
        features = self.head(features)
        features = features.relu() if self.plan.relu_before_pool else features
        logits: Tensor = self.classifier(features.flatten(1) if self.plan.readout == "flat" else features.mean((2, 3)))
        return logits


def build_network(
    arch: Architecture,
    channels: int | None = None,
    layers: int | None = None,
    classes: int = 10,
    image_size: int | tuple[int, int] | None = None,
    *,
    in_channels: int | None = None,
    increment: int = 0,
    se: bool = False,
) -> Network:
    """An untrained network. `arch` is genes, a genotype, the text of either, a file or a published name.

    Sizes that neither the call nor `arch` gives are 16 channels, 8 cells and 32x32x3 images.
    """
    size = None if image_size is None else as_pair(image_size)
    given = {"channels": channels, "layers": layers, "classes": classes, "image_size": size, "in_channels": in_channels}
    return Network(plan_at(read_architecture(arch), Scaffold(increment=increment, se=se), given))
