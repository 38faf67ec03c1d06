"""Throughput on a real Ray from 1 to 32 workers, with evaluations that sleep for 2 to 6 seconds.

Efficiency is the share of worker time spent in evaluations, from when all workers have started until the final drain.
"""

import random
import tempfile
import time
from functools import partial

from benchmarks.common.options import parser_for
from nsganet.driver import search


def sleep(mean, candidate):
    rng = random.Random(repr(candidate.genome))
    time.sleep(rng.uniform(mean / 2, 3 * mean / 2))
    return 50 + 1e9 / candidate.flops + rng.random()


def efficiency(workers, seconds):
    with tempfile.TemporaryDirectory() as folder:
        evaluations = max(8 * workers, 5)
        results = search(
            evaluate=partial(sleep, seconds), out=folder, workers=workers, evaluations=evaluations, progress=False
        ).history.results
    # A result is journalled a little after it ends, which can only move a span, not lengthen it.
    spans = [(result.elapsed - result.seconds, result.elapsed, result.worker) for result in results]
    begin = max(min(start for start, _, name in spans if name == worker) for *_, worker in spans)
    end = max(start for start, *_ in spans)
    busy = sum(max(min(stop, end) - max(start, begin), 0) for start, stop, _ in spans)
    return busy / (workers * (end - begin)), begin


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("--workers", type=int, nargs="+", default=[1, 8, 32])
    parser.add_argument("--seconds", type=float, default=4, help="of an average evaluation")
    given = parser.parse_args()
    for workers in given.workers:
        share, start_up = efficiency(workers, given.seconds)
        print(f"| {workers} | {share:.1%} | all started after {start_up:.0f} s |", flush=True)
