"""The whole product against the original's way, by the wall clock. Usage: headline.py CIFAR10 FOLDER

The baseline is the plain method with the baseline trainer and the paper's recipe. Both sides get the whole machine,
and both sides' fronts are judged by one longer training with the paper's optimiser. The baseline is too slow to repeat,
so its search is repeated on our trainer, untimed, to show whether its front is a typical one.
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.common.baseline import baseline_error
from benchmarks.common.judging import first_reaching, fronts, judged, staying_above
from benchmarks.common.proxy import RECIPES, RESULTS, fill_table, job_for
from benchmarks.real_search import PLAIN, finished_run

SEEDS = range(9)
PAPER_RECIPE = {name: getattr(RECIPES["paper"], name) for name in ("optimizer", "epochs", "batch_size")}
PICTURE = Path(__file__).parents[1] / "docs" / "images" / "headline.png"


def train_as_the_original(data, candidate):
    return baseline_error(job_for(data, "paper"), candidate)


def seconds_until(history, count):
    return max(result.elapsed for result in history.results if result.id < count)


def main(data, folder):
    slow = finished_run(Path(folder) / "baseline", data, partial(train_as_the_original, data), **PLAIN)
    runs = {"baseline": slow} | {
        seed: finished_run(Path(folder) / f"default-{seed}", data, seed=seed, evaluations=100) for seed in SEEDS
    }
    reported = {name: fronts(history, 40 if name == "baseline" else 10) for name, history in runs.items()}
    repeats = [finished_run(Path(folder) / f"plain-{s}", data, seed=s, **PLAIN, **PAPER_RECIPE).front() for s in (1, 2)]
    every_front = [*repeats, *(front for run in reported.values() for front in run.values())]
    members = [member.genome for front in every_front for member in front]
    table = fill_table(RESULTS / "long_trainings.jsonl", data, [(genome, "long", 0) for genome in members])

    def long_error(genome):
        return table[genome, "long", 0]["error"]

    curves = {
        name: {seconds_until(runs[name], count): judged(front, long_error) for count, front in run.items()}
        for name, run in reported.items()
    }
    total, target = max(curves["baseline"].items())
    print(f"baseline: hypervolume {target:.2f} after {total:.0f} s")
    print("ours at the end:", *(f"{curves[s][max(curves[s])]:.2f} ({max(curves[s]):.0f} s)" for s in SEEDS))
    for volume in (target, *(judged(front, long_error) for front in repeats)):
        for moment in (first_reaching, staying_above):
            seconds = np.array([moment(curves[seed], volume) for seed in SEEDS])
            print(f"{moment.__name__} {volume:.2f}: {seconds.round()} s, median {total / np.median(seconds):.1f} times")
    draw(curves, target)


def draw(curves, target):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7.5, 3.8), layout="constrained")
    axes = figure.subplots()
    labels = {"baseline": "plain NSGA-Net, plain PyTorch", SEEDS[0]: f"nsganet, {len(SEEDS)} seeds"}
    for name, curve in curves.items():
        colour = "#66727f" if name == "baseline" else "#d1495b"
        axes.plot(
            *zip(*curve.items(), strict=True), "o-", color=colour, markersize=3, linewidth=1, label=labels.get(name)
        )
    axes.axhline(target, color="#66727f", linestyle=":", label="the baseline's final front")
    axes.set(xscale="log", xlabel="Wall time, seconds", ylabel="Hypervolume after retraining")
    axes.set_xticks(ticks := [10, 20, 50, 100, 200, 500, 1000, 2000], map(str, ticks))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower center")
    figure.savefig(PICTURE, dpi=120)


if __name__ == "__main__":
    main(*sys.argv[1:])
