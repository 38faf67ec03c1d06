from collections import Counter

import numpy as np
import pytest

from nsganet.driver.evolution import operators
from nsganet.driver.record.pareto import front_indices, hypervolume
from nsganet.genome import SearchSpace


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize(("upper", "chance"), [(1, 0.157), (2, 0.310), (3, 0.419), (4, 0.498), (5, 0.558), (8, 0.672)])
def test_a_picked_gene_changes_as_often_as_the_method_says(upper, chance, rng):
    genes = rng.integers(0, upper, (20_000, 10), endpoint=True)
    mutated = operators.mutate(genes, np.full(10, upper), rng, rate=1)
    assert (mutated != genes).mean() == pytest.approx(chance, abs=0.005)
    assert (mutated.min(), mutated.max()) == (0, upper)


def test_most_genomes_pass_mutation_unchanged(rng):
    space = SearchSpace()
    genomes = space.to_choices(space.sample(50_000, rng))
    unchanged = (operators.mutate(genomes, space.upper_bounds, rng) == genomes).all(axis=1)
    assert unchanged.mean() == pytest.approx(0.586, abs=0.008)


def test_crossover_always_swaps_between_two_distinct_uniform_cuts(rng):
    children = operators.cross(np.tile([[0] * 6, [1] * 6], (10_000, 1, 1)), rng)
    assert (children[::2] + children[1::2] == 1).all()
    cuts = Counter(tuple(np.flatnonzero(np.diff(child)) + 1) for child in children[::2])
    assert set(cuts) == {(a, b) for a in range(1, 6) for b in range(a + 1, 6)}
    assert all(count == pytest.approx(1000, rel=0.12) for count in cuts.values())


@pytest.mark.parametrize(
    ("objectives", "crowding", "first_wins"),
    [
        ([(1, 1), (1, 2)], [0, np.inf], 1),  # domination comes before crowding
        ([(1, 2), (2, 1)], [0.1, 0.2], 0),
        ([(1, 2), (2, 1)], [np.inf, np.inf], 0.5),
        ([(1, 1), (1, 1)], [0, 0], 0.5),
    ],
)
def test_tournament(objectives, crowding, first_wins, rng):
    winners = operators.select(np.array(objectives, float), np.array(crowding, float), 2000, rng)
    assert (winners == 0).mean() == pytest.approx(first_wins, abs=0.03)


def test_survival_is_by_rank_then_crowding(rng):
    points = np.array([(0, 10), (4, 6), (4.1, 5.9), (10, 0), (5, 7), (20, 20), (1, 11)])
    assert set(operators.survive(points, 6, rng)[0]) == {0, 1, 2, 3, 4, 6}
    assert set(operators.survive(points[:4], 3, rng)[0]) == {0, 2, 3}


def test_front_and_hypervolume_agree_with_pymoo(rng):
    from pymoo.indicators.hv import HV
    from pymoo.util.nds.non_dominated_sorting import find_non_dominated

    for _ in range(30):
        points = np.unique(rng.integers(0, 12, (15, 2)), axis=0).astype(float)
        assert set(front_indices(points)) == set(find_non_dominated(points))
        assert hypervolume(points, (9, 10)) == pytest.approx(HV(ref_point=np.array([9.0, 10]))(points))
