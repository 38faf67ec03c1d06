"""The real search loop on simulated workers and a virtual clock."""

import heapq
from collections import deque

from nsganet.driver.commands.search_work import SearchWork
from nsganet.driver.commands.work_loop import run_work
from nsganet.driver.views.display import Display
from nsganet.genome import Candidate
from nsganet.workers.jobs import FunctionJob
from nsganet.workers.task import Result


class VirtualPool:
    """`score(candidate)` gives its error and the seconds that it takes."""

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
            plan = task.plan
            error, seconds = self.score(Candidate(task.key, task.genotype, plan.flops, plan.params, task.repeat))
            result = Result(task.key, failure="failed") if error is None else Result(task.key, {"error": error})
            heapq.heappush(self.running, (self.now + seconds, task.key, result._replace(seconds=seconds)))
            self.spans.append((self.now, self.now + seconds))
        self.now, _, result = heapq.heappop(self.running)
        return [result]

    def busy_share(self):
        """Until the last training starts: after that, the pool can only drain."""
        end = self.spans[-1][0]
        return sum(min(stop, end) - start for start, stop in self.spans) / (end * self.workers)


def run_virtually(optimizer, workers, score):
    pool = VirtualPool(workers, score)
    job = FunctionJob(score, optimizer.history.header.scaffold)
    run_work(SearchWork(optimizer, job, lambda: pool.now), pool, Display(False))
    return pool
