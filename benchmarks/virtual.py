"""The real search loop on simulated workers and a virtual clock."""

import heapq
from collections import deque

from nsganet.cluster.outcome import Outcome
from nsganet.driver.loop import SearchLoop


class VirtualPool:
    """`score(candidate)` gives its error and the seconds that it takes."""

    def __init__(self, workers, score):
        self.workers, self.score = workers, score
        self.now = 0.0
        self.queue = deque()
        self.running = []
        self.spans = []

    def submit(self, candidate):
        self.queue.append(candidate)

    def withdraw(self):
        withdrawn, self.queue = len(self.queue), deque()
        return withdrawn

    def wait(self, remaining):
        while self.queue and len(self.running) < self.workers:
            candidate = self.queue.popleft()
            error, seconds = self.score(candidate)
            outcome = Outcome(candidate, error, "failed" if error is None else None, seconds=seconds)
            heapq.heappush(self.running, (self.now + seconds, candidate.id, outcome))
            self.spans.append((self.now, self.now + seconds))
        self.now, _, outcome = heapq.heappop(self.running)
        return [outcome]

    def busy_share(self):
        """Until the last training starts: after that, the pool can only drain."""
        end = self.spans[-1][0]
        return sum(min(stop, end) - start for start, stop in self.spans) / (end * self.workers)


def run_virtually(optimizer, workers, score):
    pool = VirtualPool(workers, score)
    loop = SearchLoop(optimizer, pool, lambda: pool.now)
    while not loop.is_over:
        loop.advance()
    return pool
