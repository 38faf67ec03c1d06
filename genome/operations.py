"""Every operation as data: the layers that it is made of, at no particular width or stride."""

from dataclasses import dataclass
from typing import Literal

from .layers import Conv, FactorizedReduce, Layer, Pair, Pool, Zero


@dataclass(frozen=True)
class ConvStep:
    """ReLU, a convolution, BN."""

    kernel: Pair = (1, 1)
    dilation: int = 1
    depthwise: bool = False
    relu: bool = True
    norm: bool = True


@dataclass(frozen=True)
class PoolStep:
    kind: Literal["max", "avg"]
    kernel = (3, 3)


Steps = tuple[ConvStep | PoolStep, ...]

NO_OPERATION = "none"  # DARTS-family genotypes may hold it; the search never draws it
SKIP = "skip_connect"


def _separable(size: int, dilation: int = 1) -> Steps:
    return ConvStep((size, size), dilation, depthwise=True, norm=False), ConvStep(relu=False)


# In the order of their genes.
STEPS: dict[str, Steps] = {
    "max_pool_3x3": (PoolStep("max"),),
    "avg_pool_3x3": (PoolStep("avg"),),
    SKIP: (),
    "sep_conv_3x3": _separable(3) * 2,
    "sep_conv_5x5": _separable(5) * 2,
    "dil_conv_3x3": _separable(3, dilation=2),
    "dil_conv_5x5": _separable(5, dilation=2),
    "sep_conv_7x7": _separable(7) * 2,
    "conv_7x1_1x7": (ConvStep((1, 7), norm=False), ConvStep((7, 1), relu=False)),
    NO_OPERATION: (),
}
OPERATIONS = tuple(STEPS)[:9]


def depth_of(steps: Steps) -> int:
    """How many normalised convolutions lie in sequence."""
    return sum(isinstance(step, ConvStep) and step.norm for step in steps)


def place_steps(steps: Steps, channels: int, stride: int) -> list[Layer]:
    """On each axis, the first step whose window spans it takes the stride."""
    strided = [next((index for index, step in enumerate(steps) if step.kernel[axis] > 1), 0) for axis in (0, 1)]
    layers: list[Layer] = []
    for index, step in enumerate(steps):
        strides = (stride if index == strided[0] else 1, stride if index == strided[1] else 1)
        if isinstance(step, PoolStep):
            layers.append(Pool(step.kind, strides[0]))
        else:
            layers.append(Conv(channels, step.kernel, strides, step.dilation, step.depthwise, step.relu, step.norm))
    return layers


def operation_layers(name: str, channels: int, stride: int) -> list[Layer]:
    if name == NO_OPERATION:
        return [Zero(stride)]
    if name == SKIP and stride > 1:
        return [FactorizedReduce(channels)]
    return place_steps(STEPS[name], channels, stride)
