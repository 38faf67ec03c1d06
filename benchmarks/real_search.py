"""Real searches on the CIFAR-10 proxy: ours against the plain method. Usage: real_search.py CIFAR10 FOLDER

Runs are kept in FOLDER and resumed from there. Every front member is judged by two trainings with fresh seeds.
"""

import json
import sys
from pathlib import Path

import numpy as np

from benchmarks.common.judging import first_reaching, fronts, judged, staying_above
from benchmarks.common.landscape import SEARCHED
from benchmarks.common.proxy import RESULTS, fill_table
from nsganet.driver import resume, search

SEEDS = (0, 1, 2)
FRESH = (101, 102)
PLAIN = {"strategy": "plain", "offspring": 10, "overlap": 0, "retrain": 0, "evaluations": 200}
UNSHIFTED = {"crop": False, "flip": False, "learning_rate": 0.02}  # the table's recipe
OURS = {"evaluations": 80}


def finished_run(folder, data, evaluate=None, **settings):
    if (folder / "journal.jsonl").exists():
        return resume(folder, evaluate=evaluate, evaluations=settings["evaluations"], progress=False).history
    return search(data, folder, evaluate=evaluate, preset="cpu", progress=False, **settings).history


def training_seconds(history, count):
    return sum(result.seconds for result in history.results if result.id < count)


def save_searched(histories):
    """For the simulated landscape."""
    rows = (
        {
            "genome": s.genome,
            "recipe": "unshifted",
            "repeat": 0,
            "error": s.error,
            "flops": s.flops,
            "seconds": s.seconds,
        }
        for history in histories
        for s in history.architectures()
    )
    SEARCHED.write_text("".join(json.dumps(row, separators=(",", ":")) + "\n" for row in rows))


def main(data, folder):
    runs = {
        (name, seed): finished_run(Path(folder) / f"{name}-{seed}", data, seed=seed, **settings, **UNSHIFTED)
        for name, settings in {"plain": PLAIN, "ours": OURS}.items()
        for seed in SEEDS
    }
    save_searched(history for (name, _), history in runs.items() if name == "plain")
    reported = {
        key: fronts(history, 5) if key[0] == "ours" else {200: history.front()} for key, history in runs.items()
    }
    members = [member.genome for run in reported.values() for front in run.values() for member in front]
    table = fill_table(RESULTS / "fresh_seeds.jsonl", data, [(g, "unshifted", r) for g in members for r in FRESH])

    def fresh_error(genome):
        return np.mean([table[genome, "unshifted", repeat]["error"] for repeat in FRESH])

    print("| Seed | Plain, after 200 | Ours, after 80 | Ours reaches it after | Fewer trainings | Training seconds |")
    for seed in SEEDS:
        target = judged(reported["plain", seed][200], fresh_error)
        curve = {count: judged(front, fresh_error) for count, front in reported["ours", seed].items()}
        count = first_reaching(curve, target)
        seconds = (
            f"{training_seconds(runs['plain', seed], 200):.0f} and {training_seconds(runs['ours', seed], count):.0f}"
        )
        print(f"| {seed} | {target:.2f} | {curve[max(curve)]:.2f} | {count} | {200 / count:.1f} | {seconds} |")
        print(f"  and stays above it from {staying_above(curve, target)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
