"""Layers as plain values, with their output shapes and costs."""

from typing import Literal, NamedTuple

Pair = tuple[int, int]


class Shape(NamedTuple):
    channels: int
    height: int
    width: int

    def strided(self, channels: int, stride: Pair) -> "Shape":
        """The shape after a layer with "same" padding."""
        return Shape(channels, -(-self.height // stride[0]), -(-self.width // stride[1]))


class Conv(NamedTuple):
    """Without bias and with "same" padding. `relu` comes before it, and `norm` (BN) after it."""

    out_channels: int
    kernel: Pair = (1, 1)
    stride: Pair = (1, 1)
    dilation: int = 1
    depthwise: bool = False
    relu: bool = False
    norm: bool = False

    @property
    def padding(self) -> Pair:
        return self.dilation * (self.kernel[0] // 2), self.dilation * (self.kernel[1] // 2)


class FactorizedReduce(NamedTuple):
    """ReLU, two 1x1 stride-2 convolutions on grids one pixel apart, concatenation, BN."""

    out_channels: int


class Pool(NamedTuple):
    """Over 3x3 windows. Padding never counts."""

    kind: Literal["max", "avg"]
    stride: int


class Zero(NamedTuple):
    stride: int


Layer = Conv | FactorizedReduce | Pool | Zero


class Chain(NamedTuple):
    """Layers in sequence, each with the shape it reads. An empty chain is the identity."""

    layers: tuple[tuple[Layer, Shape], ...]
    output: Shape
    flops: int
    params: int


def chain(shape: Shape, *layers: Layer) -> Chain:
    placed = []
    flops = params = 0
    for layer in layers:
        placed.append((layer, shape))
        weights = norm_channels = 0
        match layer:
            case Conv():
                inputs = 1 if layer.depthwise else shape.channels
                weights = layer.out_channels * inputs * layer.kernel[0] * layer.kernel[1]
                norm_channels = layer.out_channels * layer.norm
                shape = shape.strided(layer.out_channels, layer.stride)
            case FactorizedReduce():
                weights, norm_channels = layer.out_channels * shape.channels, layer.out_channels
                shape = shape.strided(layer.out_channels, (2, 2))
            case Pool() | Zero():
                shape = shape.strided(shape.channels, (layer.stride, layer.stride))
            case _:
                raise TypeError(f"{layer!r} is no known kind of layer")
        flops += weights * shape.height * shape.width
        params += weights + 2 * norm_channels
    return Chain(tuple(placed), shape, flops, params)
