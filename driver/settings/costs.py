"""The costs that we know by name, and how each is shown. Any other is a user's function or metric."""

from collections.abc import Callable
from typing import NamedTuple

from .quantities import show_count


class Cost(NamedTuple):
    title: str
    show: Callable[[float], str]
    less: str  # as in "2 times fewer FLOPs"


COUNTED = ("flops", "params")  # by arithmetic, for every candidate
EXPORTED = ("latency", "bytes")  # measured on the ONNX model, where a search needs them

_COSTS = {
    "flops": Cost("FLOPs", show_count, "fewer FLOPs"),
    "params": Cost("params", show_count, "fewer parameters"),
    "latency": Cost("latency", lambda milliseconds: f"{milliseconds:.3g}ms", "lower latency"),
    "bytes": Cost("bytes", show_count, "fewer bytes"),
}


def cost_named(name: str) -> Cost:
    return _COSTS.get(name) or Cost(name, "{:.4g}".format, f"less {name}")
