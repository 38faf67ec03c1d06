"""Our fronts against hand-designed networks, the cell space and random search, each search given the same time.

Searches are kept in FOLDER. Every network is judged by one long training, on test images.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.common import long_training
from benchmarks.common.comparison import COSTS, Judged, Run, cell_run, latencies, ratio, spread_over
from benchmarks.common.front_picture import draw_fronts
from benchmarks.common.options import add_data, parser_for
from benchmarks.common.runs import KEY_FILE, finished_run
from benchmarks.common.trainings import Images, Setup, Training, fill_table, job_of, plan_of
from benchmarks.common.yardsticks import WIDTHS, swept
from nsganet.driver import read_history
from nsganet.driver.settings.search import MOST_EVALUATIONS
from nsganet.driver.storage.run_folder import is_run
from nsganet.genome.yardsticks import FAMILIES

CELLS = {"space": "cell", "evaluations": MOST_EVALUATIONS}
KINDS = {
    "flops": {},
    "latency": {"cost": "latency"},
    "cell": CELLS,
    "cell-latency": CELLS | {"cost": "latency"},
    "random": {"strategy": "random"},
}
MOST_CELL_MEMBERS = 7  # they are slow to judge
YARDSTICK_FLOPS = (100_000, 7_000_000)
COVERAGE_REPEAT = 3000


def kind_of(settings):
    is_for_latency = "latency" in settings.cost
    if settings.space == "cell":
        return "cell-latency" if is_for_latency else "cell"
    return "random" if settings.strategy == "random" else "latency" if is_for_latency else "flops"


def searched(given):
    """Name -> history. The controls take only the first seed."""
    histories = {}
    for seed in given.seeds:
        for kind in KINDS if given.runs is None else given.runs:
            if kind in COSTS or seed == given.seeds[0]:
                name, settings = f"{kind}-{seed}", KINDS[kind] | {"seed": seed, "time_limit": 60 * given.minutes}
                histories[name] = finished_run(given.folder / name, given.data, **settings)
    return histories


def found(given):
    histories = {}
    for path in sorted(filter(is_run, given.folder.glob("*/"))):
        history = read_history(path)
        if history.front() and (given.runs is None or kind_of(history.settings) in given.runs):
            histories[path.name] = history
            if not (path / KEY_FILE).exists():
                print(f"{path} is unfinished, or was not made by this script", file=sys.stderr)
    return histories


def members_to_judge(history):
    front, settings = history.front(), history.settings
    if settings.space == "cell":
        costs = [member.cost(settings.cost[0]) for member in front]
        front = [front[position] for position in spread_over(costs, MOST_CELL_MEMBERS)]
    return [member.architecture for member in front]


def judge(given, histories):
    """The runs, and each yardstick family's networks."""
    setup = long_training.long_setup(given.data, given.images)
    job = job_of(setup)
    for name, history in histories.items():
        if not history.header.data or history.header.data.class_names != job.dataset.class_names:
            sys.exit(f"{given.folder / name} was not searched on {given.data}")
    members = {name: members_to_judge(history) for name, history in histories.items()}
    sweep = {name: list(map(str, swept(name, job.scaffold, *YARDSTICK_FLOPS, given.widths))) for name in FAMILIES}
    texts = list(dict.fromkeys(text for group in (*members.values(), *sweep.values()) for text in group))
    errors = long_training.long_errors(setup, texts, given.results)
    plans = [plan_of(setup, text) for text in texts]
    judged = {
        text: Judged(errors[text], plan.flops, latency)
        for text, plan, latency in zip(texts, plans, latencies(plans), strict=True)
    }
    runs = [
        Run(name, kind_of(history.settings), history, [judged[text] for text in members[name]])
        for name, history in histories.items()
    ]
    return runs, {name: [judged[text] for text in group] for name, group in sweep.items() if group}


def print_networks(groups):
    for name, networks in groups.items():
        ordered = sorted(networks, key=lambda each: each.flops)
        print(f"{name}:", ", ".join(f"{n.error:.1f}% {n.flops / 1e6:.2f}M {n.latency:.0f}µs" for n in ordered))


def print_comparison(runs, yardsticks):
    cells = {cost: run for cost in COSTS if (run := cell_run(runs, cost))}
    rivals = {f"{cost} against the yardsticks": (yardsticks, cost) for cost in COSTS}
    rivals |= {f"{cost} against {run.name}": (run.members, cost) for cost, run in cells.items()}
    print("\nTheir cost over the run's at equal error, and in brackets the errors that the two fronts share.")
    print("| Run |", " | ".join(rivals), "| Best error | Trainings | Seconds |")
    for kind in KINDS:
        rows = []
        for run in (run for run in runs if run.kind == kind):
            ratios = [ratio(run.members, theirs, cost) for theirs, cost in rivals.values()]
            own = [min(member.error for member in run.members), len(run.history.results), run.history.elapsed]
            rows.append([each.times if each else np.nan for each in ratios] + own)
            print_row(run.name, ["{:.2f} ({:.1f} to {:.1f})".format(*r) if r else "none shared" for r in ratios], *own)
        if len(rows) > 1:
            *medians, error, trainings, seconds = np.median(rows, axis=0)
            print_row(f"**{kind}, median of {len(rows)}**", map("{:.2f}".format, medians), error, trainings, seconds)
    print(f"The best yardstick has {min(each.error for each in yardsticks):.1f}% error.")


def print_row(name, ratios, error, trainings, seconds):
    print(f"| {name} |", " | ".join(ratios), f"| {error:.1f}% | {trainings:.0f} | {seconds:.0f} |")


def fresh_training(data, history, member):
    """As it was confirmed, but with a new seed, and scored on as many test images."""
    header = history.header
    budget = header.stages[member.stage]
    scored = budget.validation_images or header.data.validation_images
    images = replace(Images.of_search(data, history.settings), test_size=scored)
    return Training(Setup("coverage", images, header.recipe, budget), member.architecture, COVERAGE_REPEAT)


def print_coverage(given, histories):
    trials = {
        name: {fresh_training(given.data, history, m): m.interval for m in history.front() if m.interval}
        for name, history in histories.items()
    }
    rows = fill_table(given.results / "coverage.jsonl", [training for run in trials.values() for training in run])
    covered = {
        name: [low <= rows[training]["error"] <= high for training, (low, high) in run.items()]
        for name, run in trials.items()
    }
    print("\n| Run | Intervals that cover a fresh measurement |")
    for name, hits in (covered | {"all": [hit for run in covered.values() for hit in run]}).items():
        print(
            f"| {name} | {sum(hits)} of {len(hits)}, {np.mean(hits):.0%} |" if hits else f"| {name} | none confirmed |"
        )


def main(given):
    histories = found(given) if given.judge_only else searched(given)
    if given.search_only:
        return
    runs, families = judge(given, histories)
    print_networks(families | {run.name: run.members for run in runs})
    print_comparison(runs, [network for family in families.values() for network in family])
    draw_fronts(runs, families, picture := given.picture or given.folder / "fronts.png")
    print(f"The picture is {picture}", flush=True)
    if given.coverage:
        print_coverage(given, histories)


if __name__ == "__main__":
    parser = parser_for(__doc__)
    add_data(parser, long_training.TRAIN_IMAGES)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--minutes", type=float, default=10, help="of each search")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2], help="the controls take only the first")
    parser.add_argument("--runs", nargs="*", choices=list(KINDS), help="default: all. With none, only the yardsticks")
    parser.add_argument("--widths", type=int, nargs="+", default=WIDTHS, help="of the yardsticks")
    parser.add_argument("--picture", type=Path, help="default: FOLDER/fronts.png")
    parser.add_argument("--coverage", action="store_true", help="also check the confirmed members' intervals")
    phases = parser.add_mutually_exclusive_group()
    phases.add_argument("--search-only", action="store_true")
    phases.add_argument("--judge-only", action="store_true", help="whatever runs FOLDER has")
    main(parser.parse_args())
