import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import genomes

from nsganet.genome import InputError, Scaffold, SearchSpace, canonical, decode, encode, plan_network


def reorderings(cell):
    """Every way to write the same cell, by brute force."""
    blocks = [cell[start : start + 4] for start in range(0, len(cell), 4)]
    for order in itertools.permutations(range(len(blocks))):
        state = {0: 0, 1: 1} | {old + 2: new + 2 for new, old in enumerate(order)}
        moved = [[(blocks[old][i], state[blocks[old][i + 1]]) for i in (0, 2)] for old in order]
        if all(source < new + 2 for new, block in enumerate(moved) for _, source in block):
            for written in itertools.product(*({(*a, *b), (*b, *a)} for a, b in moved)):
                yield tuple(itertools.chain(*written))


def test_default_space_has_the_methods_bounds():
    assert SearchSpace().upper_bounds.tolist() == [8, 1, 8, 1, 8, 2, 8, 2, 8, 3, 8, 3, 8, 4, 8, 4, 8, 5, 8, 5] * 2


def test_samples_cover_both_bounds_and_only_the_chosen_operations():
    space = SearchSpace(2, ("skip_connect", "conv_7x1_1x7"))
    drawn = space.sample(300, np.random.default_rng(0))
    assert [set(column) for column in zip(*drawn, strict=True)] == ([{2, 8}, {0, 1}] * 2 + [{2, 8}, {0, 1, 2}] * 2) * 2
    assert space.to_genomes(space.to_choices(drawn)) == drawn


@given(genomes())
def test_decoding_round_trips(genome):
    assert encode(decode(genome)) == genome


@given(genomes(max_blocks=5, max_op=0) | genomes(max_blocks=5, max_op=1) | genomes(max_blocks=5), st.randoms())
def test_canonical_form_is_one_of_the_reorderings_and_the_same_for_all(genome, random):
    half = len(genome) // 2
    normal, reduce = list(reorderings(genome[:half])), list(reorderings(genome[half:]))
    form = canonical(genome)
    assert form == min(normal) + min(reduce)
    other = random.choice(normal) + random.choice(reduce)
    assert canonical(other) == form
    assert plan_network(decode(other), Scaffold())[-2:] == plan_network(decode(genome), Scaffold())[-2:]


def test_the_two_cell_inputs_are_not_interchangeable():
    assert canonical((3, 0, 4, 1) * 2) != canonical((3, 1, 4, 0) * 2)


@pytest.mark.parametrize(
    "wrong", [{"channels": 1}, {"layers": 0}, {"classes": 0}, {"increment": -1}, {"layers": 10**9}]
)
def test_impossible_scaffolds_are_refused_by_name(wrong):
    with pytest.raises(InputError, match=next(iter(wrong))):
        Scaffold(**wrong)
