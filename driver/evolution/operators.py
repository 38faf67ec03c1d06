"""NSGA-Net's selection, crossover, mutation and survival, from pymoo's parts. Genomes are rows of choices."""

from functools import partial

import numpy as np
from numpy.typing import NDArray
from pymoo.core.population import Population
from pymoo.core.problem import Problem
from pymoo.operators.crossover.pntx import TwoPointCrossover
from pymoo.operators.mutation.pm import mut_pm
from pymoo.operators.selection.tournament import TournamentSelection
from pymoo.operators.survival.rank_and_crowding import RankAndCrowding

from nsganet.driver.record.pareto import Points

Choices = NDArray[np.int64]
Rows = NDArray[np.int64]

_MUTATION_ETA = 3.0


def survive(objectives: Points, count: int, rng: np.random.Generator) -> tuple[Rows, Points]:
    """The best `count` rows, by non-dominated rank and then crowding distance, and those distances."""
    if len(objectives) == 0:
        return np.empty(0, np.int64), np.empty(0)
    everyone = Population.new(F=objectives, X=np.arange(len(objectives)))
    survivors = RankAndCrowding().do(Problem(n_obj=objectives.shape[1]), everyone, n_survive=count, random_state=rng)
    return survivors.get("X"), survivors.get("crowding")


def _duel(objectives: Points, crowding: Points, _: object, pairs: Rows, random_state: np.random.Generator) -> Rows:
    a, b = pairs.T
    a_better, b_better = (objectives[a] < objectives[b]).any(axis=1), (objectives[b] < objectives[a]).any(axis=1)
    by_crowding = np.where(crowding[a] == crowding[b], random_state.random(len(a)) < 0.5, crowding[a] > crowding[b])
    return np.asarray(np.where(np.where(a_better != b_better, a_better, by_crowding), a, b))


def select(objectives: Points, crowding: Points, matings: int, rng: np.random.Generator) -> Rows:
    """Pairs of parents, each the winner of a binary tournament: by domination, then crowding, then chance."""
    tournament = TournamentSelection(partial(_duel, objectives, crowding))
    return np.asarray(tournament.do(None, objectives, matings, 2, to_pop=False, random_state=rng))


def cross(pairs: Choices, rng: np.random.Generator) -> Choices:
    """Two children for each pair, side by side."""
    # `do` wraps each genome in an object, which costs more than the crossover. `_do` is the operator on arrays.
    children = TwoPointCrossover()._do(None, pairs.swapaxes(0, 1), random_state=rng)
    return np.asarray(children.swapaxes(0, 1).reshape(-1, pairs.shape[2]))


def mutate(choices: Choices, upper: Choices, rng: np.random.Generator, rate: float | None = None) -> Choices:
    """Integer polynomial mutation of each gene with probability `rate`, by default one over their number."""
    count, genes = choices.shape
    # Widened bounds give the end values as wide a catchment as the others when rounding.
    low, high = np.full(genes, -0.5), upper + 0.5
    etas, rates = np.full(count, _MUTATION_ETA), np.full(count, rate or 1 / genes)
    moved = mut_pm(choices.astype(float), low, high, etas, rates, at_least_once=False, random_state=rng)
    return np.asarray(moved.round().clip(0, upper), np.int64)


def offspring(
    parents: Choices, objectives: Points, crowding: Points, count: int, upper: Choices, rng: np.random.Generator
) -> Choices:
    pairs = parents[select(objectives, crowding, -(-count // 2), rng)]
    return mutate(cross(pairs, rng), upper, rng)[:count]
