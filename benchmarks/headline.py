"""The whole product against the original's way, by the wall clock.

The baseline is the plain method with the baseline trainer and the paper's recipe. Both sides get the whole machine,
and both sides' fronts are judged by one longer training with the paper's optimiser. The baseline is too slow to repeat,
so its search is repeated on our trainer, untimed, to show whether its front is a typical one.
"""

from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.common.baseline import baseline_digest, baseline_error
from benchmarks.common.judging import first_reaching, fronts, judged, staying_above
from benchmarks.common.options import add_data, parser_for
from benchmarks.common.proxy import PLAIN, RECIPES, TRAIN_IMAGES, Proxy
from benchmarks.common.trainings import job_of

PAPER_FIELDS = ("optimizer", "epochs", "batch_size", "schedule", "flip")
PAPER_RECIPE = {name: getattr(RECIPES["paper"], name) for name in PAPER_FIELDS}
PICTURE = Path(__file__).parents[1] / "docs" / "images" / "headline.png"


def train_as_the_original(setup, candidate):
    return baseline_error(job_of(setup), candidate.genotype, candidate.repeat)


def seconds_until(history, count):
    return max(result.elapsed for result in history.results if result.id < count)


def main(given):
    proxy, folder, seeds = Proxy(given.data, given.results, given.images), given.folder, given.seeds
    plain, paper = PLAIN | {"evaluations": given.plain}, proxy.setup("paper")
    original = {"evaluate": partial(train_as_the_original, paper), "evaluate_digest": baseline_digest(job_of(paper))}
    runs = {"baseline": proxy.run(folder / "baseline", **original, **plain)}
    runs |= {seed: proxy.run(folder / f"default-{seed}", seed=seed, evaluations=given.ours) for seed in seeds}
    reported = {name: fronts(history, given.plain // 5 if name == "baseline" else 10) for name, history in runs.items()}
    repeats = [proxy.run(folder / f"plain-{s}", seed=s, **plain, **PAPER_RECIPE).front() for s in given.plain_seeds]
    every_front = [*repeats, *(front for run in reported.values() for front in run.values())]
    members = [member.genome for front in every_front for member in front]
    table = proxy.table("long_trainings.jsonl", [(genome, "long", 0) for genome in members])

    def long_error(genome):
        return table[genome, "long", 0]["error"]

    curves = {
        name: {seconds_until(runs[name], count): judged(front, long_error) for count, front in run.items()}
        for name, run in reported.items()
    }
    total, target = max(curves["baseline"].items())
    print(f"baseline: hypervolume {target:.2f} after {total:.0f} s")
    print("ours at the end:", *(f"{curves[s][max(curves[s])]:.2f} ({max(curves[s]):.0f} s)" for s in seeds))
    for volume in (target, *(judged(front, long_error) for front in repeats)):
        for moment in (first_reaching, staying_above):
            seconds = np.array([moment(curves[seed], volume) for seed in seeds])
            print(f"{moment.__name__} {volume:.2f}: {seconds.round()} s, median {total / np.median(seconds):.1f} times")
    draw(curves, target, seeds, given.picture)


def draw(curves, target, seeds, picture):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7.5, 3.8), layout="constrained")
    axes = figure.subplots()
    labels = {"baseline": "plain NSGA-Net, plain PyTorch", seeds[0]: f"nsganet, {len(seeds)} seeds"}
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
    figure.savefig(picture, dpi=120)


if __name__ == "__main__":
    parser = parser_for(__doc__)
    add_data(parser, TRAIN_IMAGES)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(9), help="of our search")
    parser.add_argument("--plain-seeds", type=int, nargs="*", default=[1, 2], help="of the baseline's repeats")
    parser.add_argument("--ours", type=int, default=100, help="trainings of our search")
    parser.add_argument("--plain", type=int, default=200, help="trainings of the baseline")
    parser.add_argument("--picture", type=Path, default=PICTURE)
    main(parser.parse_args())
