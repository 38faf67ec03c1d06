"""From a network's plan to its program."""

from nsganet.genome import NetworkPlan, layers
from nsganet.genome.layers import Shape
from nsganet.genome.plan import CellPlan

from .gradients import backward_steps
from .program import (
    Add,
    Concatenate,
    Convolve,
    Copy,
    ForwardStep,
    Gate,
    Normalise,
    Pool,
    Program,
    Value,
    Window,
    Zeros,
    inputs,
)


def record(plan: NetworkPlan) -> Program:
    """Raises `TypeError` for a layer that has no steps."""
    images, steps, features = record_forward(plan)
    forward = [step for step in steps if not isinstance(step, Gate)]
    if len(forward) < len(steps):
        raise TypeError("the kernels have no squeeze-and-excitation")
    features_grad = Value(features.shape)
    return Program(images, forward, features, features_grad, backward_steps(forward, features, features_grad))


def record_forward(plan: NetworkPlan) -> tuple[Value, list[ForwardStep | Gate], Value]:
    """The images, the steps, and the features that they make."""
    recorder = _Recorder()
    images = Value(plan.stem.layers[0][1] if plan.stem.layers else plan.stem.output)
    before_last = last = recorder.chain(images, plan.stem, "stem")
    for index, cell in enumerate(plan.cells):
        before_last, last = last, recorder.cell(before_last, last, cell, f"cells.{index}")
    features = recorder.chain(last, plan.head, "head")
    if plan.relu_before_pool:
        features = recorder.append(Copy(features, Value(features.shape), relu=True))
    return images, _needed_for(features, recorder.steps), features


def _needed_for(result: Value, steps: list[ForwardStep | Gate]) -> list[ForwardStep | Gate]:
    needed = {result}
    for step in reversed(steps):
        if step.out in needed:
            needed.update(inputs(step))
    return [step for step in steps if step.out in needed]


class _Recorder:
    def __init__(self) -> None:
        self.steps: list[ForwardStep | Gate] = []
        self._zeros: set[Value] = set()
        self._parts: set[Value] = set()

    def append(self, step: ForwardStep | Gate) -> Value:
        self.steps.append(step)
        return step.out

    def cell(self, before_last: Value, last: Value, plan: CellPlan, module: str) -> Value:
        states = [
            self.chain(before_last, plan.inputs[0], f"{module}.inputs.0"),
            self.chain(last, plan.inputs[1], f"{module}.inputs.1"),
        ]

        def branch(index: int) -> Value:
            _, source = plan.cell.branches[index]
            return self.chain(states[source], plan.branches[index], f"{module}.branches.{index}")

        for first in range(0, len(plan.branches), 2):
            states.append(self._add(branch(first), branch(first + 1)))
        output = self._concatenate([states[state] for state in plan.cell.concat])
        return self.append(Gate(output, Value(output.shape), f"{module}.gate")) if plan.squeezed else output

    def chain(self, x: Value, chain: layers.Chain, module: str) -> Value:
        for index, (layer, _) in enumerate(chain.layers):
            x = self._layer(x, layer, f"{module}.{index}")
        return x

    def _layer(self, x: Value, layer: layers.Layer, module: str) -> Value:
        out = Value(layers.chain(x.shape, layer).output)
        match layer:
            case layers.Conv() if not layer.depthwise or layer.out_channels == x.shape.channels:
                window = Window(layer.kernel, layer.stride, (-layer.padding[0], -layer.padding[1]), layer.dilation)
                self.append(Convolve(x, out, f"{module}.conv", window, layer.depthwise, layer.relu))
                return self._normalise(out, module) if layer.norm else out
            case layers.FactorizedReduce():
                half = layer.out_channels // 2
                even = self._every_other_pixel(x, 0, half, f"{module}.even")
                odd = self._every_other_pixel(x, 1, layer.out_channels - half, f"{module}.odd")
                return self._normalise(self._concatenate([even, odd]), module)
            case layers.Pool():
                return self.append(Pool(x, out, layer))
            case layers.Zero():
                self._zeros.add(out)
                return self.append(Zeros(out))
        raise TypeError(f"the kernels have no layer {layer!r} for {x.shape.channels} channels")

    def _every_other_pixel(self, x: Value, first: int, channels: int, module: str) -> Value:
        window = Window((1, 1), (2, 2), (first, first))
        out = Value(x.shape.strided(channels, window.stride))
        return self.append(Convolve(x, out, module, window, depthwise=False, relu=True))

    def _normalise(self, x: Value, module: str) -> Value:
        return self.append(Normalise(x, Value(x.shape), f"{module}.norm"))

    def _add(self, a: Value, b: Value) -> Value:
        if b in self._zeros:
            return a
        if a in self._zeros:
            return b
        if a.shape != b.shape:  # kernels check no bounds
            raise ValueError(f"a block can't add {a.shape} and {b.shape}")
        return self.append(Add((a, b), Value(a.shape)))

    def _concatenate(self, values: list[Value]) -> Value:
        if len(values) == 1:
            return values[0]
        if any(value.size != values[0].size for value in values):
            raise ValueError(f"a cell can't concatenate {[value.shape for value in values]}")
        parts = []
        for value in values:
            part = self.append(Copy(value, Value(value.shape), relu=False)) if value in self._parts else value
            self._parts.add(part)
            parts.append(part)
        channels = sum(part.shape.channels for part in parts)
        return self.append(Concatenate(tuple(parts), Value(Shape(channels, *parts[0].size))))
