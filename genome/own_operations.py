"""A user's own operations, to and from the plain data that settings and architectures hold."""

import re
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from .errors import InputError
from .layers import Pair
from .operations import STEPS, ConvStep, OwnOperations, PoolStep, Steps

Declared = dict[str, list[dict[str, Any]]]

_MOST_OPERATIONS = 32
_MOST_STEPS = 8
_LARGEST_KERNEL = 15
_RANGES = {"dilation": range(1, 9), "expand": range(17)}
_SWITCHES = ("depthwise", "relu", "norm")


def read_operations(declared: object) -> OwnOperations:
    if not isinstance(declared, Mapping) or len(declared) > _MOST_OPERATIONS:
        raise InputError(f"should be a table of at most {_MOST_OPERATIONS} names, each with a list of layers")
    operations = {}
    for spelled, layers in declared.items():
        name = str(spelled).lower()
        if not re.fullmatch(r"[a-z]\w{0,39}", name, re.ASCII) or name in STEPS or name in operations:
            raise InputError(f"{spelled!r:.60} should be a new name of up to 40 letters, digits and underscores")
        try:
            operations[name] = _read_steps(layers)
        except InputError as error:
            raise InputError(f"{name}: {error}") from error
    return tuple(sorted(operations.items()))


def as_declared(operations: OwnOperations) -> Declared:
    return {name: [_declared(step) for step in steps] for name, steps in operations}


def _declared(step: ConvStep | PoolStep) -> dict[str, Any]:
    if isinstance(step, PoolStep):
        return {"type": f"{step.kind}_pool"}
    usual = asdict(ConvStep())
    unusual = {key: value for key, value in asdict(step).items() if value != usual[key]}
    return {"type": "conv"} | unusual | {"kernel": list(step.kernel)}


def _read_steps(layers: object) -> Steps:
    if not isinstance(layers, list | tuple) or not 1 <= len(layers) <= _MOST_STEPS:
        raise InputError(f"it should be a list of 1 to {_MOST_STEPS} layers")
    return tuple(map(_read_step, layers))


def _read_step(layer: object) -> ConvStep | PoolStep:
    options = dict(layer) if isinstance(layer, Mapping) else {}
    kind = options.pop("type", None)
    if kind in ("max_pool", "avg_pool"):
        if options:
            raise InputError(f"a pool is always 3x3, and takes no {next(iter(options))}")
        return PoolStep("max" if kind == "max_pool" else "avg")
    if kind != "conv":
        raise InputError(f"each layer needs a type of conv, max_pool or avg_pool (got {layer!r:.60})")
    kernel = _read_kernel(options.pop("kernel", 1))
    for key, value in options.items():
        if key not in (*_RANGES, *_SWITCHES):
            raise InputError(f"a conv takes kernel, {', '.join((*_RANGES, *_SWITCHES))}, but no {key!r:.40}")
        if key in _SWITCHES and not isinstance(value, bool):
            raise InputError(f"{key} should be true or false (got {value!r:.40})")
        if key in _RANGES and (type(value) is not int or value not in _RANGES[key]):
            raise InputError(f"{key} should be from {_RANGES[key][0]} to {_RANGES[key][-1]} (got {value!r:.40})")
    if options.get("depthwise") and options.get("expand"):
        raise InputError("a depthwise conv keeps its width, and takes no expand")
    return ConvStep(kernel, **options)


def _read_kernel(kernel: object) -> Pair:
    sides: list[Any] = list(kernel) if isinstance(kernel, list | tuple) else [kernel, kernel]
    if len(sides) != 2 or not all(type(side) is int and side in range(1, _LARGEST_KERNEL + 1, 2) for side in sides):
        raise InputError(f"kernel should be an odd side up to {_LARGEST_KERNEL}, or two of them (got {kernel!r:.40})")
    return sides[0], sides[1]
