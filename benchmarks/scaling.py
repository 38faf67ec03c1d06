"""Throughput on a real Ray from 1 to 32 workers, with evaluations that sleep for 2 to 6 seconds.

Efficiency is the share of worker time spent in evaluations, from when all workers have started until the final drain.
"""

import random
import tempfile
import time

from nsganet.driver import search


def sleep(candidate):
    rng = random.Random(repr(candidate.genome))
    time.sleep(rng.uniform(2, 6))
    return 50 + 1e9 / candidate.flops + rng.random()


def efficiency(workers):
    with tempfile.TemporaryDirectory() as folder:
        evaluations = max(8 * workers, 5)
        results = search(
            evaluate=sleep, out=folder, workers=workers, evaluations=evaluations, progress=False
        ).history.results
    # A result is journalled a little after it ends, which can only move a span, not lengthen it.
    spans = [(result.elapsed - result.seconds, result.elapsed, result.worker) for result in results]
    begin = max(min(start for start, _, name in spans if name == worker) for *_, worker in spans)
    end = max(start for start, *_ in spans)
    busy = sum(max(min(stop, end) - max(start, begin), 0) for start, stop, _ in spans)
    return busy / (workers * (end - begin)), begin


if __name__ == "__main__":
    for workers in (1, 8, 32):
        share, start_up = efficiency(workers)
        print(f"| {workers} | {share:.1%} | all started after {start_up:.0f} s |", flush=True)
