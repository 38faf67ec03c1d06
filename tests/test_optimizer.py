import math
import zlib
from collections import Counter

import numpy as np
import pytest
from landscapes import noise, outcome_of, smooth
from scipy import stats

from benchmarks.common.tables import random_table
from benchmarks.common.virtual import VirtualPool, run_virtually
from nsganet.driver import Optimizer
from nsganet.driver.evolution.features import features
from nsganet.driver.evolution.nsga2 import overlap_for
from nsganet.driver.evolution.predictor import Predictor
from nsganet.driver.settings.model import Settings
from nsganet.genome import InputError, RunError, canonical, decode
from nsganet.genome.published import PUBLISHED


def run(evaluate=smooth, workers=1, **given):
    optimizer = Optimizer(**given)
    run_virtually(optimizer, workers, lambda candidate: (evaluate(candidate), 1 + 2 * noise(candidate.id, workers)))
    return optimizer.history


def test_ask_and_tell_gives_whole_generations_of_the_chosen_operations():
    optimizer = Optimizer(blocks=4, ops=["skip_connect", "sep_conv_3x3"], population=12, offspring=6, seed=0)
    sizes = []
    for _ in range(4):
        generation = optimizer.ask()
        assert optimizer.ask() == generation  # still owed
        for candidate in generation:
            assert set(candidate.genome[::2]) <= {2, 3}
            optimizer.tell(candidate, error=smooth(candidate))
        sizes.append(len(generation))
    assert sizes == [12, 6, 6, 6]
    assert f"error={optimizer.front[0].error}" in str(optimizer.front)


@pytest.mark.parametrize(
    ("given", "checksum"),
    [({"preset": "paper"}, 1156682736), ({"strategy": "plain"}, 1572682337), ({"strategy": "random"}, 1098427804)],
)
def test_the_cell_space_breeds_what_the_first_release_bred(given, checksum):
    """Screening is left out, since its choices depend on how a CPU rounds."""
    optimizer, bred = Optimizer(**given), []
    for _ in range(6):
        for candidate in optimizer.ask():
            bred.append((candidate.id, candidate.genome, candidate.repeat))
            optimizer.tell(candidate, error=smooth(candidate))
    assert zlib.crc32(repr(bred).encode()) == checksum


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("strategy", "evaluations"), [("plain", 300), ("screened", 56)])
def test_evolution_finds_what_random_search_of_300_does_not(strategy, evaluations, seed):
    def best(**given):
        history = run(lambda candidate: 50 - candidate.genome[::2].count(3), seed=seed, retrain=0, **given)
        return min(member.error for member in history.front())

    assert best(strategy=strategy, evaluations=evaluations) <= best(strategy="random", evaluations=300) - 2


def test_a_result_is_taken_once_and_only_from_its_own_optimizer():
    optimizer = Optimizer(population=4)
    candidate = optimizer.ask()[0]
    with pytest.raises(InputError):
        optimizer.tell(Optimizer(population=4, seed=1).ask()[0], error=1)
    optimizer.tell(candidate, error=1)
    with pytest.raises(InputError):
        optimizer.tell(candidate, error=2)


@pytest.mark.parametrize("bad", [math.nan, math.inf, -math.inf, None])
def test_an_error_that_is_not_finite_is_a_failure(bad):
    optimizer = Optimizer(population=4)
    first, *others = sorted(optimizer.ask(), key=lambda candidate: candidate.flops)
    optimizer.tell(first, error=bad)
    for candidate in others:
        optimizer.tell(candidate, error=50)
    assert [member.id for member in optimizer.front] == [others[0].id]
    assert first.id not in optimizer.history.populations[0]


def test_paper_preset_is_620_networks_in_30_plain_generations():
    history = run(preset="paper", workers=8)
    assert Counter(Counter(trial.generation for trial in history.trials).values()) == {40: 1, 20: 29}
    assert len({canonical(trial.bred.genome) for trial in history.trials}) == 620
    assert all(trial.bred.predicted is None for trial in history.trials)
    assert {len(population) for population in history.populations} == {40}


@pytest.mark.parametrize("strategy", ["screened", "plain", "random"])
def test_a_space_that_runs_out_ends_the_search(strategy):
    history = run(blocks=1, ops=["skip_connect", "sep_conv_3x3"], population=8, overlap=1, strategy=strategy)
    assert history.finished
    assert len(history.architectures()) == len({canonical(trial.bred.genome) for trial in history.trials}) == 10 * 10


@pytest.mark.parametrize(("seed", "workers", "overlap"), [(0, 2, 0), (1, 9, 1), (2, 5, 3)])
def test_the_order_of_results_changes_nothing(seed, workers, overlap):
    def flaky(candidate):
        return None if noise(candidate.genome) < 0.2 else smooth(candidate)

    given = {"seed": seed, "overlap": overlap, "population": 14, "offspring": 4, "evaluations": 45, "retrain": 0.3}
    history = run(flaky, workers, **given)
    assert outcome_of(history) == outcome_of(run(flaky, 1, **given))
    failed = {result.id for result in history.results if result.failure}
    assert failed
    assert not failed & {member.id for member in history.front()}.union(*history.populations)


@pytest.mark.parametrize("workers", [8, 64])
def test_overlap_keeps_workers_busy(workers):
    def busy(overlap):
        optimizer = Optimizer(strategy="random", overlap=overlap, evaluations=620)
        return run_virtually(optimizer, workers, lambda c: (smooth(c), 1 + 2 * noise(c.genome))).busy_share()

    assert busy(overlap_for(workers, Settings())) > 0.95 > busy(0)


def test_screening_beats_the_plain_method_and_reports_its_predictor():
    screened, plain = (run(strategy=strategy, population=20, evaluations=70) for strategy in ("screened", "plain"))
    assert screened.hypervolume(screened.front()) > plain.hypervolume(plain.front())
    assert screened.predictor > 0.8
    assert all(member.errors[0] == smooth(screened.candidate(member.id)) for member in screened.front())


@pytest.mark.parametrize("evaluations", [60, 120])
def test_the_predictor_admits_that_it_knows_nothing_about_noise(evaluations):
    assert run(lambda c: 100 * noise(c.genome, c.repeat), evaluations=evaluations).predictor < 0.35


def test_equal_errors_everywhere_leave_the_cheapest():
    history = run(lambda candidate: 50, population=12, evaluations=40)
    assert [member.flops for member in history.front()] == [
        min(trial.bred.costs["flops"] for trial in history.trials[:40])
    ]


def test_front_members_are_trained_again_and_averaged():
    history = run(population=10, evaluations=80, retrain=0.25, strategy="plain")
    repeats = [trial for trial in history.trials if trial.repeat]
    assert 10 <= len(repeats) <= 20
    for trial in repeats:
        assert trial.bred.repeat_of in [member.id for member in history.front(history.end_of(trial.generation - 1))]
    member = max(history.architectures(), key=lambda scored: scored.trainings)
    assert len(set(member.errors)) > 1
    assert member.error == pytest.approx(sum(member.errors) / member.trainings)
    assert member.spread > 0


def test_limits_hold_even_where_random_draws_never_meet_them():
    history = run(max_flops="25M", max_params=90_000, population=10, evaluations=30)
    assert len(history.results) == 30
    assert all(trial.bred.costs["flops"] <= 25e6 and trial.bred.costs["params"] <= 90_000 for trial in history.trials)
    with pytest.raises(InputError, match=r"smallest network .* max-flops"):
        Optimizer(max_flops=1000)


def test_parameters_as_the_cost():
    history = run(cost="params", population=20, evaluations=40)
    assert history.front()[0].params == min(scored.params for scored in history.architectures())


def test_start_from_leads_the_first_generation():
    first = Optimizer(start_from=["nsganet", str(PUBLISHED["nsganet"])], population=5).ask()
    assert [decode(candidate.genome) == PUBLISHED["nsganet"] for candidate in first] == [True] + [False] * 4
    with pytest.raises(InputError, match="normal branch 2 is max_pool_3x3"):
        Optimizer(start_from="nsganet", ops="skip_connect")


def test_start_from_takes_the_nearest_genome_and_says_so():
    with pytest.warns(UserWarning, match="start-from darts .* nearest genome"):
        near = Optimizer(start_from="darts").ask()[0].genotype
    for ours, published in zip(near, PUBLISHED["darts"], strict=True):
        # The fifth block passes on state 2, which DARTS outputs although a block reads it.
        assert ours.branches == (*published.branches, ("skip_connect", 2), ("skip_connect", 2))
        assert ours.concat == (3, 4, 5, 6)


def test_a_front_of_three_objectives():
    history = run(cost="flops,params", evaluations=50)
    points = history.objectives(history.architectures())
    unbeaten = [row for row in points.tolist() if not ((points <= row).all(1) & (points < row).any(1)).any()]
    assert sorted(history.objectives(history.front()).tolist()) == sorted(unbeaten)
    drawn = run(cost="flops,params", evaluations=50, strategy="random")
    assert history.hypervolume(history.front()) > drawn.hypervolume(drawn.front())


@pytest.mark.parametrize("working", [0, 25])
def test_when_everything_fails_the_run_stops_with_those_candidates_still_owed(working):
    optimizer = Optimizer(population=10, offspring=10, overlap=1, evaluations=200, strategy="plain")
    calls = iter(range(1000))
    with pytest.raises(RunError, match="fail"):
        run_virtually(optimizer, 2, lambda candidate: (smooth(candidate) if next(calls) < working else None, 1))
    assert [result.failure for result in optimizer.history.results] == [None] * working


def test_a_long_run_of_bad_candidates_is_not_a_broken_set_up():
    history = run(lambda c: None if 10 <= c.id < 40 else smooth(c), population=10, evaluations=60, strategy="plain")
    assert sum(result.failure is not None for result in history.results) == 30
    assert history.finished


def test_a_worker_that_counts_other_flops_stops_the_run_before_its_result_is_kept(monkeypatch):
    honest = VirtualPool.wait

    def miscounting(pool, remaining):
        [result] = honest(pool, remaining)
        flops = optimizer.history.trials[result.key].bred.costs["flops"] + (result.key == 3)
        return [result._replace(metrics={**result.metrics, "flops": flops})]

    optimizer = Optimizer(evaluations=10)
    monkeypatch.setattr(VirtualPool, "wait", miscounting)
    with pytest.raises(RunError, match="fvcore counts"):
        run_virtually(optimizer, 1, lambda candidate: (50, 1))
    assert [result.id for result in optimizer.history.results] == [0, 1, 2]


def test_screening_learns_to_avoid_networks_that_fail():
    history = run(lambda candidate: smooth(candidate) if candidate.flops > 50e6 else None, evaluations=120)
    assert sum(result.failure is not None for result in history.results[60:]) < 30


@pytest.mark.parametrize("count", [20, 50, 200])
def test_the_predictor_judges_itself_fairly_on_real_trainings(count):
    rows = [row for row in random_table() if not row["repeat"]]
    costs = np.array([[row["flops"]] * 2 for row in rows])
    known, errors = features([decode(row["genome"]) for row in rows], costs), np.array([row["error"] for row in rows])
    claimed, true = [], []
    for seed in range(8):
        seen, unseen = np.split(np.random.default_rng(seed).permutation(len(rows)), [count])
        predictor = Predictor(known[seen], errors[seen], np.ones(count))
        claimed.append(predictor.held_out_correlation)
        true.append(stats.spearmanr(predictor.predict(known[unseen])[0], errors[unseen])[0])
    assert np.mean(true) > 0.3
    assert np.mean(claimed) == pytest.approx(np.mean(true), abs=0.15)
