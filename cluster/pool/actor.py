"""The code that runs in each Ray actor."""

import os
import re
import time
import traceback
from pathlib import Path
from typing import NamedTuple

from nsganet.cluster.shipping import code_digest
from nsganet.workers.host import GPU_SHARE_VARIABLE
from nsganet.workers.task import Job, OutOfMemoryError, Result, Task, TaskError

from .triage import Fault


class Reply(NamedTuple):
    description: str
    seconds: float
    result: Result | None = None
    fault: Fault | None = None
    reason: str = ""


class Progress(NamedTuple):
    key: int | None = None
    done: float = 0
    expected_seconds: float | None = None


class Actor:
    """Has two threads, so that it can report its progress while it trains."""

    def __init__(self, gpu_share: float | None) -> None:
        # Here and not in `start`, since receiving the job may already import what reads these.
        if gpu_share is None:
            os.environ["CUDA_VISIBLE_DEVICES"] = ""  # Ray leaves every card in sight of an actor that has none
        os.environ[GPU_SHARE_VARIABLE] = str(gpu_share or 1.0)
        self._use_gpu = gpu_share is not None
        self._progress = Progress()

    def start(self, job: Job, digest: str) -> str:
        if code_digest() != digest:
            raise RuntimeError(f"this node runs other nsganet code than the driver, from {Path(__file__).parents[1]}")
        self._evaluator = job.start(self._use_gpu)
        return self._evaluator.description

    def evaluate(self, task: Task) -> Reply:
        started = time.monotonic()
        first: list[tuple[float, float]] = []  # the pace is measured from the first step on, after any compilation

        def on_progress(done: float) -> None:
            now = time.monotonic()
            if not first:
                first.append((now, done))
            then, done_then = first[0]
            self._progress = Progress(task.key, done, (now - then) / (done - done_then) if done > done_then else None)

        result, fault, reason = None, None, ""
        try:
            result = self._evaluator(task, on_progress)
        except TaskError as failure:
            fault, reason = Fault.MEMORY if isinstance(failure, OutOfMemoryError) else Fault.ERROR, str(failure)
        except Exception as failure:
            traceback.print_exc()  # to Ray's log of this worker
            reason = f"{type(failure).__name__}: {failure}"
            # After a CUDA error, every later call in this process fails too.
            fault = Fault.CRASH if re.search("CUDA|CUDNN|CUBLAS|cuDNN", reason) else Fault.ERROR
        return Reply(self._evaluator.description, time.monotonic() - started, result, fault, reason)

    def progress(self) -> Progress:
        return self._progress
