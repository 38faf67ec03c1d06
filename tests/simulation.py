"""Whole searches, with their folders and journals, on made-up trainings and a virtual clock."""

import contextlib
import heapq
import math
import random
from collections import deque
from types import SimpleNamespace

import pytest

from nsganet.driver.commands import searching, session
from nsganet.driver.views import display
from nsganet.workers.task import Result

# With `digits_file`: three stages, and a confirmation.
STAGED = {"budget": 6400, "batch_size": 8, "stages": 3, "population": 9, "offspring": 6, "progress": False}


def true_error(flops, images):
    return 90 / (1 + (flops / 1e4) ** 0.3 * (images / 1000) ** 0.5)


def made_up(task, images):
    """Its error, or None for a failure. Seeds differ by a point."""
    return true_error(task.plan.flops, images) + random.Random(f"{task.training_seed} {images}").gauss(0, 1)


class SimulatedPool:
    """Stands in for `open_pool`. A training takes one or two seconds for every thousand images."""

    def __init__(self, workers, score):
        self.size, self.now, self.trained = workers, 0.0, []
        self._score, self._queue, self._running = score, deque(), []

    def open(self, job, settings, display):
        self._epoch = len(job.dataset.train.labels)
        return contextlib.nullcontext(self)

    def activities(self):
        return [None] * self.size

    def submit(self, task):
        self._queue.append(task)

    def withdraw(self):
        keys, self._queue = [task.key for task in self._queue], deque()
        return keys

    def wait(self, remaining):
        while self._queue and len(self._running) < self.size:
            self.trained.append(task := self._queue.popleft())
            result = self._result(task)
            heapq.heappush(self._running, (self.now + result.seconds, task.key, result))
        self.now, _, result = heapq.heappop(self._running)
        return [result]

    def _result(self, task):
        images = task.budget.epochs * (task.budget.images or self._epoch)
        seconds = images / 1000 * random.Random(f"{task.key} {self.size}").uniform(1, 2)
        if (error := self._score(task, images)) is None:
            return Result(task.key, failure="made to fail", seconds=seconds)
        loss = math.log1p(max(error, 0.1) / 10)
        return Result(task.key, {"error": max(error, 0), "loss": loss, "training_loss": loss}, seconds=seconds)


@contextlib.contextmanager
def simulated(workers=1, score=made_up):
    """Searches in here draw no report, which would take longer than they do."""
    pool = SimulatedPool(workers, score)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(session, "open_pool", pool.open)
        patch.setattr(display, "time", SimpleNamespace(monotonic=lambda: pool.now))
        patch.setattr(display.Display, "update", lambda *arguments: None)
        for module in (session, searching):
            patch.setattr(module, "write_report", lambda *arguments: None)
        yield pool
