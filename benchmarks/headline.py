"""The whole product against the original's way, by the wall clock. Usage: headline.py CIFAR10 FOLDER

The baseline is the plain method with the baseline trainer and the paper's recipe. Both sides get the whole machine,
and both sides' fronts are judged by one longer training with the paper's optimiser.
"""

import sys
from functools import cache, partial
from pathlib import Path

from baseline import baseline_error
from judging import REFERENCE, first_reaching, fronts, judged, staying_above
from proxy import RESULTS, fill_table, job_for
from real_search import OURS, PLAIN, SEEDS, finished_run

PICTURE = Path(__file__).parents[1] / "docs" / "images" / "headline.png"


def train_as_the_original(data, candidate):
    return baseline_error(job_for(data, "paper"), candidate)


def seconds_until(history, count):
    return max(result.elapsed for result in history.results if result.id < count)


def main(data, folder):
    slow = finished_run(Path(folder) / "baseline", data, partial(train_as_the_original, data), **PLAIN)
    runs = {"baseline": slow} | {
        seed: finished_run(Path(folder) / f"default-{seed}", data, seed=seed, **OURS) for seed in SEEDS
    }
    reported = {name: fronts(history, 40 if name == "baseline" else 10) for name, history in runs.items()}
    members = [member.genome for run in reported.values() for front in run.values() for member in front]
    table = fill_table(RESULTS / "long_trainings.jsonl", data, [(genome, "long", 0) for genome in members])
    long_error = cache(lambda genome: table[genome, "long", 0]["error"])
    curves = {
        name: {seconds_until(runs[name], count): judged(front, long_error, REFERENCE) for count, front in run.items()}
        for name, run in reported.items()
    }
    total, target = max(curves["baseline"].items())
    print(f"baseline: hypervolume {target:.2f} after {total:.0f} s")
    for seed in SEEDS:
        seconds = first_reaching(curves[seed], target)
        print(f"seed {seed}: reached after {seconds:.0f} s, {total / seconds:.1f} times sooner")
        print(f"  and stays above it from {staying_above(curves[seed], target):.0f} s")
    print({name: {round(s): round(v, 2) for s, v in curve.items()} for name, curve in curves.items()})
    draw(curves, target)


def draw(curves, target):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7.5, 3.8), layout="constrained")
    axes = figure.subplots()
    labels = {"baseline": "plain NSGA-Net, plain PyTorch", SEEDS[0]: f"nsganet, {len(SEEDS)} seeds"}
    for name, curve in curves.items():
        colour = "#66727f" if name == "baseline" else "#d1495b"
        axes.plot(*zip(*curve.items(), strict=True), "o-", color=colour, markersize=4, label=labels.get(name))
    axes.axhline(target, color="#66727f", linestyle=":", label="the baseline's final front")
    axes.set(xscale="log", xlabel="Wall time, seconds", ylabel="Hypervolume after retraining")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(PICTURE, dpi=120)


if __name__ == "__main__":
    main(*sys.argv[1:])
