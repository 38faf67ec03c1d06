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
    expand: int = 0  # its width, as a multiple of the operation's input; 0 gives the operation's output width


@dataclass(frozen=True)
class PoolStep:
    kind: Literal["max", "avg"]
    kernel = (3, 3)


Steps = tuple[ConvStep | PoolStep, ...]

NO_OPERATION = "none"  # DARTS-family genotypes may hold it, but the cell space never draws it
SKIP = "skip_connect"


def _separable(size: int, dilation: int = 1) -> Steps:
    return ConvStep((size, size), dilation, depthwise=True, norm=False), ConvStep(relu=False)


def _inverted_bottleneck(size: int, expand: int) -> Steps:
    return ConvStep(relu=False, expand=expand), ConvStep((size, size), depthwise=True), ConvStep()


# The first nine are the cell space's, in the order of their genes.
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
    "conv_1x1": (ConvStep(),),
    "conv_3x3": (ConvStep((3, 3)),),
    "conv_3x1_1x3": (ConvStep((1, 3), norm=False), ConvStep((3, 1), relu=False)),
    "dws_conv_3x3": _separable(3),
    "dws_conv_5x5": _separable(5),
    "mb2_conv_3x3": _inverted_bottleneck(3, expand=2),
    "mb3_conv_3x3": _inverted_bottleneck(3, expand=3),
    "mb3_conv_5x5": _inverted_bottleneck(5, expand=3),
}
OPERATIONS = tuple(STEPS)[:9]
# The network space's, from cheap to dear, since mutation moves a gene to its neighbours.
FAST_OPERATIONS = (
    NO_OPERATION,
    SKIP,
    "avg_pool_3x3",
    "max_pool_3x3",
    "conv_1x1",
    "dws_conv_3x3",
    "dws_conv_5x5",
    "mb2_conv_3x3",
    "mb3_conv_3x3",
    "mb3_conv_5x5",
    "conv_3x1_1x3",
    "conv_3x3",
)
OwnOperations = tuple[tuple[str, Steps], ...]  # a user's, by name


def steps_of(name: str, own: OwnOperations = ()) -> Steps:
    return STEPS[name] if name in STEPS else dict(own)[name]


def reads_without_relu(name: str, own: OwnOperations) -> bool:
    return any(isinstance(step, ConvStep) and not step.relu for step in steps_of(name, own)[:1])


def has_weights(steps: Steps) -> bool:
    return any(isinstance(step, ConvStep) for step in steps)


def depth_of(steps: Steps) -> int:
    """How many normalised convolutions lie in sequence."""
    return sum(isinstance(step, ConvStep) and step.norm for step in steps)


def place_steps(steps: Steps, in_channels: int, out_channels: int, stride: int) -> list[Layer]:
    """On each axis, the first step whose window spans it takes the stride."""
    strided = [next((index for index, step in enumerate(steps) if step.kernel[axis] > 1), 0) for axis in (0, 1)]
    layers: list[Layer] = []
    channels = in_channels
    for index, step in enumerate(steps):
        strides = (stride if index == strided[0] else 1, stride if index == strided[1] else 1)
        if isinstance(step, PoolStep):
            layers.append(Pool(step.kind, strides[0]))
        else:
            if not step.depthwise:
                channels = step.expand * in_channels or out_channels
            layers.append(Conv(channels, step.kernel, strides, step.dilation, step.depthwise, step.relu, step.norm))
    return layers


def operation_layers(name: str, channels: int, stride: int) -> list[Layer]:
    """In the cell space, where an operation keeps the width."""
    if name == NO_OPERATION:
        return [Zero(stride)]
    if name == SKIP and stride > 1:
        return [FactorizedReduce(channels)]
    return place_steps(STEPS[name], channels, channels, stride)
