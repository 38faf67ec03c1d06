"""The real search loop on simulated workers and a virtual clock."""

import heapq
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field

from nsganet.driver.commands.confirmation_work import ConfirmationWork
from nsganet.driver.commands.search_work import SearchWork
from nsganet.driver.commands.work_loop import run_work
from nsganet.driver.evolution.nsga2 import Evolution
from nsganet.driver.evolution.promotion import finalist_count
from nsganet.driver.record.events import Header
from nsganet.driver.record.history import History
from nsganet.driver.settings.presets import Chosen, resolve_settings
from nsganet.driver.settings.sizing import network_space, stage_budgets
from nsganet.driver.views.display import Display
from nsganet.genome import Candidate
from nsganet.workers.jobs import FunctionJob
from nsganet.workers.task import Budget, Result


@dataclass(frozen=True)
class BudgetedCandidate(Candidate):
    budget: Budget = field(default_factory=Budget)


class VirtualPool:
    """`score(candidate)` gives its error (or its metrics, or None to fail) and the seconds that it takes.

    The candidate also has its task's `budget`.
    """

    def __init__(self, workers, score):
        self.workers, self.score = workers, score
        self.now = 0.0
        self.queue = deque()
        self.running = []
        self.spans = []

    def activities(self):
        return []

    def submit(self, task):
        self.queue.append(task)

    def withdraw(self):
        withdrawn, self.queue = [task.key for task in self.queue], deque()
        return withdrawn

    def wait(self, remaining):
        while self.queue and len(self.running) < self.workers:
            task = self.queue.popleft()
            costs = task.plan.flops, task.plan.params
            candidate = BudgetedCandidate(task.key, task.genome, task.genotype, *costs, task.repeat, task.budget)
            outcome, seconds = self.score(candidate)
            if outcome is None:
                result = Result(task.key, failure="failed")
            else:
                result = Result(task.key, outcome if isinstance(outcome, Mapping) else {"error": outcome})
            heapq.heappush(self.running, (self.now + seconds, task.key, result._replace(seconds=seconds)))
            self.spans.append((self.now, self.now + seconds))
        self.now, _, result = heapq.heappop(self.running)
        return [result]

    def busy_share(self):
        """Until the last training starts: after that, the pool can only drain."""
        end = self.spans[-1][0]
        return sum(min(stop, end) - start for start, stop in self.spans) / (end * self.workers)


def run_virtually(evolution, workers, score):
    """The search, and then its confirmation if the settings ask for one."""
    pool, history = VirtualPool(workers, score), evolution.history
    job = FunctionJob(score, history.header.scaffold)
    run_work(SearchWork(evolution, job, lambda: pool.now), pool, Display(False))
    if history.settings.confirm:
        if history.finalists.chosen is None:
            evolution.choose_finalists(finalist_count(history), max(len(history.header.stages) - 1, 0))
        run_work(ConfirmationWork(history, job, lambda: pool.now), pool, Display(False))
    return pool


def staged_evolution(preset="cpu", train_images=24_000, validation_images=4000, **given):
    """A search as it would be on so many 32-pixel colour images, with its stages. `Optimizer` has only one."""
    settings = resolve_settings(Chosen(preset, {"data": "simulated", "overlap": 1} | given))
    scaffold = settings.scaffold(10, settings.image_size or (32, 32), 3)
    stages = stage_budgets(settings, train_images, validation_images)
    header = Header(
        settings=settings,
        scaffold=scaffold,
        network_space=network_space(settings, scaffold, train_images) if settings.space == "network" else None,
        stages=stages,
        validation_worth=stages[-1].validation_images or validation_images,
    )
    return Evolution(History(header))
