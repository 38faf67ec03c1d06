"""Real searches on the CIFAR-10 proxy: ours against the plain method.

Runs are kept in FOLDER. Every front member is judged by two trainings with fresh seeds.
"""

from pathlib import Path

import numpy as np

from benchmarks.common.judging import first_reaching, fronts, judged, staying_above
from benchmarks.common.options import add_data, parser_for
from benchmarks.common.proxy import PLAIN, TRAIN_IMAGES, Proxy
from benchmarks.common.tables import SEARCHED, as_line
from benchmarks.common.trainings import key_of

FRESH = (101, 102)
UNSHIFTED = {"crop": False, "flip": False, "learning_rate": 0.02}  # the table's recipe


def training_seconds(history, count):
    return sum(result.seconds for result in history.results if result.id < count)


def save_searched(proxy, histories):
    """For the simulated landscape."""
    key = key_of(proxy.setup("unshifted"), "cell")
    rows = [
        {"key": key, "genome": scored.genome, "recipe": "unshifted", "repeat": 0}
        | {"error": scored.error, "flops": scored.flops, "seconds": scored.seconds}
        for history in histories
        for scored in history.architectures()
    ]
    proxy.results.mkdir(parents=True, exist_ok=True)
    (proxy.results / SEARCHED).write_text("".join(map(as_line, rows)))


def main(proxy, folder, seeds, ours, plain):
    runs = {
        (name, seed): proxy.run(folder / f"{name}-{seed}", seed=seed, **settings, **UNSHIFTED)
        for name, settings in {"plain": PLAIN | {"evaluations": plain}, "ours": {"evaluations": ours}}.items()
        for seed in seeds
    }
    save_searched(proxy, [runs["plain", seed] for seed in seeds])
    reported = {
        key: fronts(history, 5) if key[0] == "ours" else {plain: history.front()} for key, history in runs.items()
    }
    members = [member.genome for run in reported.values() for front in run.values() for member in front]
    table = proxy.table("fresh_seeds.jsonl", [(genome, "unshifted", repeat) for genome in members for repeat in FRESH])

    def fresh_error(genome):
        return np.mean([table[genome, "unshifted", repeat]["error"] for repeat in FRESH])

    print(f"| Seed | Plain, after {plain} | Ours, after {ours} | Reaches it after | Times fewer | Training seconds |")
    for seed in seeds:
        target = judged(reported["plain", seed][plain], fresh_error)
        curve = {count: judged(front, fresh_error) for count, front in reported["ours", seed].items()}
        count = first_reaching(curve, target)
        seconds = (
            f"{training_seconds(runs['plain', seed], plain):.0f} and {training_seconds(runs['ours', seed], count):.0f}"
        )
        print(f"| {seed} | {target:.2f} | {curve[max(curve)]:.2f} | {count} | {plain / count:.1f} | {seconds} |")
        print(f"  and stays above it from {staying_above(curve, target)}")


if __name__ == "__main__":
    parser = parser_for(__doc__)
    add_data(parser, TRAIN_IMAGES)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--ours", type=int, default=80, help="trainings of our search")
    parser.add_argument("--plain", type=int, default=200, help="trainings of the plain method")
    given = parser.parse_args()
    main(Proxy(given.data, given.results, given.images), given.folder, given.seeds, given.ours, given.plain)
