"""A network's work, from its images to the features that its classifier reads, as plain data for any device.

A step names the ordinary module that holds its parameters, as `named_modules` does.
"""

from dataclasses import dataclass
from typing import NamedTuple

from nsganet.genome import layers
from nsganet.genome.layers import Pair, Shape


@dataclass(eq=False, slots=True)
class Value:
    """A batch of activations, or of their gradients. `shape` is one image's."""

    shape: Shape

    @property
    def size(self) -> Pair:
        return self.shape.height, self.shape.width


class Window(NamedTuple):
    """The pixels that one output pixel reads. `first_tap` is relative to the output's own position in the input."""

    kernel: Pair
    stride: Pair
    first_tap: Pair
    dilation: int = 1


class Convolve(NamedTuple):
    x: Value
    out: Value
    module: str
    window: Window
    depthwise: bool
    relu: bool  # comes first


class Normalise(NamedTuple):
    """Batch normalisation. No other step reads `x`."""

    x: Value
    out: Value
    module: str


class Pool(NamedTuple):
    x: Value
    out: Value
    layer: layers.Pool

    @property
    def window(self) -> Window:
        return Window((3, 3), (self.layer.stride, self.layer.stride), (-1, -1))


class Copy(NamedTuple):
    x: Value
    out: Value
    relu: bool


class Add(NamedTuple):
    terms: tuple[Value, Value]
    out: Value


class Concatenate(NamedTuple):
    """Along channels. A value is a part at most once, so it can be written straight into `out`."""

    parts: tuple[Value, ...]
    out: Value


class Gate(NamedTuple):
    """Squeeze-and-excitation. It is only ever exported."""

    x: Value
    out: Value
    module: str


class Zeros(NamedTuple):
    out: Value


class Backpropagate(NamedTuple):
    """Adds to the gradients of the parameters of `step`, and gives `x_grad` unless nothing needs it."""

    step: Convolve | Normalise | Pool | Copy
    out_grad: Value
    x_grad: Value | None
    accumulate: bool  # `x_grad` already holds the share of other readers


class PassOn(NamedTuple):
    """Copies `grad` to `target`, or adds it."""

    grad: Value
    target: Value
    accumulate: bool


class Split(NamedTuple):
    """Names runs of the channels of `grad`. Nothing writes to them afterwards."""

    grad: Value
    parts: tuple[Value, ...]


ForwardStep = Convolve | Normalise | Pool | Copy | Add | Concatenate | Zeros
BackwardStep = Backpropagate | PassOn | Split


class Program(NamedTuple):
    """The caller fills `images` before the forward steps, and `features_grad` before the backward ones."""

    images: Value
    forward: list[ForwardStep]
    features: Value
    features_grad: Value
    backward: list[BackwardStep]


def inputs(step: ForwardStep | Gate) -> tuple[Value, ...]:
    match step:
        case Add():
            return step.terms
        case Concatenate():
            return step.parts
        case Zeros():
            return ()
    return (step.x,)
