"""How long a model takes for one image on one thread, measured so that other work on the machine doesn't count."""

import platform
import re
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

_ROUNDS = 15
_ROUND_SECONDS = 0.0005  # far shorter than the scheduler's time slice, so most rounds find their data in the cache


def seconds_per_call(call: Callable[[], object]) -> float:
    """By this thread's own clock, which stands still while others run."""

    def timed(calls: int) -> float:
        started = time.thread_time()
        for _ in range(calls):
            call()
        return (time.thread_time() - started) / calls

    timed(2)  # the first calls allocate
    calls = max(int(_ROUND_SECONDS / max(timed(2), 1e-6)), 1)
    return statistics.quantiles([timed(calls) for _ in range(_ROUNDS)], n=4)[0]


def onnx_session(content: bytes) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])


def onnx_latency(content: bytes) -> float:
    """In seconds."""
    session = onnx_session(content)
    shape = (1, *session.get_inputs()[0].shape[1:])
    feed = {"images": np.random.default_rng(0).random(shape, np.float32)}
    return seconds_per_call(lambda: session.run(None, feed))


def cpu_name() -> str:
    """With its family and model, since virtual machines give many generations one name."""
    first_core = Path("/proc/cpuinfo").read_text().partition("\n\n")[0]
    fields = dict(re.findall(r"^(.+?)\s*: (.*)$", first_core, re.MULTILINE))
    kind = [
        f"{name} {fields[name]}" for name in ("cpu family", "model", "CPU implementer", "CPU part") if name in fields
    ]
    return ", ".join([fields.get("model name", platform.machine()), *kind])
