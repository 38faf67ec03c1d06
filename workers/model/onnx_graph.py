"""A network's recorded program as an ONNX model, with BN folded into the convolutions. It needs no torch."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from nsganet.genome import NetworkPlan
from nsganet.workers.kernels import program
from nsganet.workers.kernels.program import Value
from nsganet.workers.kernels.recording import record_forward

Floats = NDArray[np.float32]
Weights = Mapping[str, Floats]  # by their names in a network's state_dict

_OPSET, _IR_VERSION = 18, 8
_NORM_EPSILON = 1e-5


def onnx_model(
    plan: NetworkPlan,
    weights: Weights | None,
    mean: Sequence[float],
    deviation: Sequence[float],
    metadata: dict[str, str],
) -> bytes:
    """From `images` with values from 0 to 1 to `logits`. Without `weights` it has the same size and speed."""
    images, steps, features = record_forward(plan)
    graph = _Graph(weights, steps)
    graph.names[images] = graph.node("Sub", "images", graph.constant(np.reshape(mean, (-1, 1, 1))))
    graph.divisors[images] = np.reshape(deviation, (-1, 1, 1)).astype(np.float32)
    for step in steps:
        graph.names[step.out] = graph.add(step)
    read = graph.names[features] if plan.readout == "flat" else graph.node("GlobalAveragePool", graph.names[features])
    classes = plan.scaffold.classes
    matrix, bias = graph.weight("classifier.weight", classes, plan.features), graph.weight("classifier.bias", classes)
    graph.node(
        "Gemm", graph.node("Flatten", read), graph.constant(matrix * plan.feature_scale), graph.constant(bias), transB=1
    )
    graph.nodes[-1].output[0] = "logits"
    inputs = [helper.make_tensor_value_info("images", onnx.TensorProto.FLOAT, ["batch", *images.shape])]
    outputs = [helper.make_tensor_value_info("logits", onnx.TensorProto.FLOAT, ["batch", classes])]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "network", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
        producer_name="nsganet",
    )
    helper.set_model_props(model, metadata)
    return bytes(model.SerializeToString())


class _Graph:
    def __init__(self, weights: Weights | None, steps: list[program.ForwardStep | program.Gate]) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self.names: dict[Value, str] = {}
        self.divisors: dict[Value, Floats] = {}  # that the convolutions of a value take into their weights
        self._weights, self._rng = weights, np.random.default_rng(0)
        self._activated: dict[Value, str] = {}
        convolved = {step.out for step in steps if isinstance(step, program.Convolve)}
        self._folded = {step.x: step for step in steps if isinstance(step, program.Normalise) and step.x in convolved}

    def node(self, kind: str, *inputs: str, **attributes: Any) -> str:
        name = f"x{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [name], **attributes))
        return name

    def constant(self, values: Any, kind: type = np.float32) -> str:
        name = f"c{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(values, kind), name))
        return name

    def weight(self, name: str, *shape: int) -> Floats:
        if self._weights is not None:
            return self._weights[name]
        # Positive, so that they serve as variances too, and small enough that no sum overflows.
        return (1 + self._rng.random(shape, np.float32)) / np.float32(2 * np.prod(shape[1:]))

    def add(self, step: program.ForwardStep | program.Gate) -> str:
        match step:
            case program.Convolve():
                return self._convolve(step)
            case program.Normalise() if step.x in self._folded:
                return self.names[step.x]
            case program.Normalise():
                scale, shift = (self.constant(values[:, None, None]) for values in self._affine(step))
                return self.node("Add", self.node("Mul", self.names[step.x], scale), shift)
            case program.Pool():
                kind = "MaxPool" if step.layer.kind == "max" else "AveragePool"
                return self.node(
                    kind, self.names[step.x], kernel_shape=(3, 3), strides=step.window.stride, pads=[1] * 4
                )
            case program.Copy():
                return self._read(step.x, step.relu)
            case program.Add():
                return self.node("Add", *(self.names[term] for term in step.terms))
            case program.Concatenate():
                return self.node("Concat", *(self.names[part] for part in step.parts), axis=1)
            case program.Gate():
                return self._gate(step)
            case program.Zeros():
                batch, one = self.node("Shape", "images", end=1), self.constant(step.out.shape, np.int64)
                return self.node("ConstantOfShape", self.node("Concat", batch, one, axis=0))

    def _read(self, x: Value, relu: bool) -> str:
        if relu and x not in self._activated:
            self._activated[x] = self.node("Relu", self.names[x])
        return self._activated[x] if relu else self.names[x]

    def _convolve(self, step: program.Convolve) -> str:
        window, channels = step.window, step.x.shape.channels
        groups = channels if step.depthwise else 1
        weight = self.weight(f"{step.module}.weight", step.out.shape.channels, channels // groups, *window.kernel)
        weight = weight / self.divisors.get(step.x, np.float32(1))
        x, padding = self._read(step.x, step.relu), [-first for first in window.first_tap]
        strides = window.stride
        if min(padding) < 0:  # a factorized reduce's second grid, which ends in zeros where a side is odd
            padded = self.node("Pad", x, self.constant([0] * 6 + list(window.first_tap), np.int64))
            ends, axes = [side + 1 for side in step.x.size], (2, 3)
            x = self.node(
                "Slice", padded, *(self.constant(each, np.int64) for each in (window.first_tap, ends, axes, strides))
            )
            padding, strides = [0, 0], (1, 1)
        parameters = [weight]
        if norm := self._folded.get(step.out):
            scale, shift = self._affine(norm)
            parameters = [weight * scale[:, None, None, None], shift]
        options = {"strides": strides, "pads": padding * 2, "dilations": [window.dilation] * 2, "group": groups}
        return self.node("Conv", x, *map(self.constant, parameters), **options)

    def _affine(self, step: program.Normalise) -> tuple[Floats, Floats]:
        weight, bias, mean, variance = (
            self.weight(f"{step.module}.{name}", step.x.shape.channels)
            for name in ("weight", "bias", "running_mean", "running_var")
        )
        scale = weight / np.sqrt(variance + np.float32(_NORM_EPSILON))
        return scale, bias - mean * scale

    def _gate(self, step: program.Gate) -> str:
        assert self._weights is not None  # a search has no squeeze-and-excitation
        squeeze, excite = (
            self.constant(self._weights[f"{step.module}.{name}.weight"][..., None, None])
            for name in ("squeeze", "excite")
        )
        hidden = self.node("Relu", self.node("Conv", self.node("GlobalAveragePool", self.names[step.x]), squeeze))
        return self.node("Mul", self.names[step.x], self.node("Sigmoid", self.node("Conv", hidden, excite)))
