"""What the paper's final training adds to a network while it trains: drop-path and an auxiliary head."""

import torch
from torch import Tensor, nn

from nsganet.genome import NetworkPlan
from nsganet.genome.layers import Shape
from nsganet.workers.network.modules import Network

_AUXILIARY_WEIGHT = 0.4


def tapped_cell(plan: NetworkPlan) -> int:
    """The cell whose output the auxiliary head reads."""
    return 2 * len(plan.cells) // 3


def tapped_shape(plan: NetworkPlan) -> Shape:
    return plan.cells[tapped_cell(plan)].output if plan.cells else plan.stem.output


def auxiliary_head(tapped: Shape, classes: int) -> nn.Sequential:
    return nn.Sequential(
        nn.ReLU(),
        nn.AvgPool2d(5, stride=3) if (tapped.height, tapped.width) == (8, 8) else nn.AdaptiveAvgPool2d(2),
        nn.Conv2d(tapped.channels, 128, 1, bias=False),
        nn.BatchNorm2d(128),
        nn.ReLU(),
        nn.Conv2d(128, 768, 2, bias=False),
        nn.BatchNorm2d(768),
        nn.ReLU(),
        nn.Flatten(),
        nn.Linear(768, classes),
    )


class Regularised(nn.Module):
    drop_rate: Tensor  # a tensor, so that a CUDA graph sees it change

    def __init__(self, network: Network, auxiliary: bool) -> None:
        super().__init__()
        self.network = network
        self.register_buffer("drop_rate", torch.zeros(()))
        self._tapped = tapped_cell(network.plan)
        self.head = auxiliary_head(tapped_shape(network.plan), network.plan.scaffold.classes) if auxiliary else None

    def forward(self, images: Tensor) -> Tensor:
        logits: Tensor = self.network(images)
        return logits

    def loss(self, images: Tensor, labels: Tensor) -> Tensor:
        outputs = self.network.cell_outputs(images, self.drop_rate)
        loss = nn.functional.cross_entropy(self.network.classify(outputs[-1]), labels)
        if self.head is None:
            return loss
        return loss + _AUXILIARY_WEIGHT * nn.functional.cross_entropy(self.head(outputs[self._tapped]), labels)
