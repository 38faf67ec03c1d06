"""Simulated searches: ours against the plain method, random search and Optuna, on four landscapes."""

import argparse
import json
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed

from benchmarks.common import landscape
from benchmarks.common.judging import first_reaching, fronts, judged
from benchmarks.common.proxy import SCAFFOLD
from benchmarks.common.virtual import run_virtually
from nsganet.driver import Optimizer
from nsganet.driver.record.pareto import front_indices
from nsganet.genome import Genome, SearchSpace, canonical, decode, plan_network

BUDGET = 620
METHODS = {"plain": {"preset": "paper"}, "ours": {"overlap": 1}, "random": {"strategy": "random", "retrain": 0}}
PEERS = {"Optuna NSGA-II": ("NSGAIISampler", {"population_size": 40}), "Optuna TPE": ("TPESampler", {})}


class Tried(NamedTuple):
    genome: Genome
    flops: int
    error: float


def measure(land, seed, genome, repeat):
    return land.true_error(genome) + land.noise * landscape.gaussian(seed, canonical(genome), repeat)


def own_search(land, seed, budget, settings):
    optimizer = Optimizer(channels=8, layers=5, image_size=16, seed=seed, evaluations=budget, **settings)
    run_virtually(optimizer, 2, lambda c: (measure(land, seed, c.genome, c.repeat), land.seconds(c.flops)))
    return fronts(optimizer.history), [result.seconds for result in optimizer.history.results]


def peer_search(land, seed, budget, sampler, options):
    """Operations and inputs are categorical. As for us, only a new architecture costs a training."""
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(
        directions=["minimize"] * 2, sampler=getattr(optuna.samplers, sampler)(seed=seed, **options)
    )
    tried = {}
    while len(tried) < budget and len(study.get_trials(deepcopy=False)) < 3 * budget:
        trial = study.ask()
        genome = tuple(
            trial.suggest_categorical(str(i), range(top + 1)) for i, top in enumerate(SearchSpace().upper_bounds)
        )
        plan = plan_network(decode(genome), SCAFFOLD)
        scored = Tried(genome, plan.flops, measure(land, seed, genome, 0))
        study.tell(trial, (tried.setdefault(canonical(genome), scored).error, plan.flops))
    found = list(tried.values())
    points = np.array([(scored.error, scored.flops) for scored in found])
    reported = {count: [found[i] for i in front_indices(points[:count])] for count in range(10, budget + 1, 10)}
    return reported, [land.seconds(scored.flops) for scored in found]


def curve(name, method, seed, budget, settings):
    """Trainings -> judged hypervolume, and the training seconds so far."""
    land = landscape.named(name)
    if method in PEERS:
        reported, seconds = peer_search(land, seed, budget, *PEERS[method])
    else:
        reported, seconds = own_search(land, seed, budget, METHODS[method] | (settings if method == "ours" else {}))
    return {count: judged(front, land.true_error) for count, front in reported.items()}, np.cumsum(seconds)


def main(given):
    seeds = range(given.first_seed, given.first_seed + given.seeds)
    methods = ["plain", "ours", *(["random", *PEERS] if given.peers else [])]
    for name in given.landscapes:
        budgets = {method: given.budget if method == "ours" else given.others_budget for method in methods}
        jobs = [(method, seed) for method in methods for seed in seeds]
        found = Parallel(-1)(delayed(curve)(name, m, seed, budgets[m], given.settings) for m, seed in jobs)
        curves, seconds = (dict(zip(jobs, part, strict=True)) for part in zip(*found, strict=True))
        print(f"\n{name} (simulated; medians of {len(seeds)} seeds)")
        print(
            "| Method | Hypervolume after 60 | 120 | 200 | 620 | Ours reaches its last after | Share of its seconds |"
        )
        for method in methods:
            volumes = [np.median([curves[method, s].get(n, np.nan) for s in seeds]) for n in (60, 120, 200, BUDGET)]
            counts = [first_reaching(curves["ours", s], curves[method, s][budgets[method]]) for s in seeds]
            shares = [
                seconds["ours", s][count - 1] / seconds[method, s][-1] if count < np.inf else np.inf
                for s, count in zip(seeds, counts, strict=True)
            ]
            reach = "" if method == "ours" else f"{np.median(counts):.0f} | {np.median(shares):.2f} | {sorted(counts)}"
            print(f"| {method} |", " | ".join(f"{volume:.2f}" for volume in volumes), "|", reach, flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("landscapes", nargs="*", default=["Fitted", "PureNoise", "Unpredictable", "Deceptive"])
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=100, help="the search was tuned on seeds below 100")
    parser.add_argument("--budget", type=int, default=BUDGET, help="of our search")
    parser.add_argument("--others-budget", type=int, default=BUDGET, help="of the other methods")
    parser.add_argument("--settings", type=json.loads, default={}, help="of our search, as JSON")
    parser.add_argument("--peers", action="store_true", help="add random search and Optuna")
    main(parser.parse_args())
