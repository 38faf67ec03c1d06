"""Stages, confirmation and the time limit, on made-up trainings."""

import json
import math
import random
import shutil
from collections import Counter

import numpy as np
import pytest
from landscapes import front_of, noise, outcome_of
from simulation import STAGED, made_up, simulated

from nsganet.driver import read_history, resume, search
from nsganet.driver.record import noise as errors_noise
from nsganet.driver.record.events import Bred, Confirmation, Confirmed
from nsganet.driver.record.finalists import Finalists
from nsganet.driver.record.scored import Scored
from nsganet.driver.record.yardsticks import cost_ratio
from nsganet.genome import RunError

EVALUATIONS = 60
RUN = STAGED | {"overlap": 1, "evaluations": EVALUATIONS}


def flaky(task, images):
    """A training may fail at any stage, and in the confirmation."""
    return None if noise(task.training_seed, images) < 0.1 else made_up(task, images)


def everything_of(history):
    return outcome_of(history), front_of(history), history.finalists.chosen


@pytest.fixture(scope="module", params=["network", "cell"])
def whole(request, digits_file, tmp_path_factory):
    given = RUN | {"space": request.param, "blocks": 2}
    with simulated(1, flaky) as pool:
        return search(digits_file, tmp_path_factory.mktemp("whole"), **given), given, pool.trained


def test_fewer_networks_reach_each_longer_stage(whole):
    history, tasks = whole[0].history, whole[2]
    stages = [trial.bred.stage for trial in history.trials[:EVALUATIONS]]
    assert stages.count(0) > stages.count(1) > stages.count(2) > 0
    assert [task.budget for task in tasks[:EVALUATIONS]] == [history.header.stages[stage] for stage in stages]
    for first in history.trials:
        climbed = [first, *first.later] if first.is_first else []
        assert [trial.bred.stage for trial in climbed] == list(range(len(climbed)))
        assert all(trial.result.failure is None for trial in climbed[:-1])


def test_the_front_is_of_fresh_trainings_at_the_last_stage(whole):
    history, tasks = whole[0].history, whole[2]
    searched, fresh = tasks[:EVALUATIONS], tasks[EVALUATIONS:]
    assert {task.budget for task in fresh} == {history.header.stages[-1]}
    assert set(Counter(task.genome for task in fresh).values()) == {history.settings.confirm}
    assert len({task.training_seed for task in fresh} - {task.training_seed for task in searched}) == len(fresh)
    assert history.finished
    assert history.front()
    for member in history.front():
        assert member.interval[0] < member.error < member.interval[1]
        assert all(isinstance(result, Confirmed) for result in member.results[member.stage])


def test_errors_of_different_stages_are_never_mixed(whole):
    history = whole[0].history
    for before in range(1, EVALUATIONS + 1):
        compared = history.comparable(before)
        assert len({scored.stage for scored in compared}) <= 1
        for scored in compared + history.architectures(before):
            trials = [trial for trial in history.trials[:before] if trial.architecture_id == scored.id]
            assert [scored.error] == [trial.result.error for trial in trials if trial.bred.stage == scored.stage]


def test_neither_the_pool_nor_an_extension_changes_the_run(whole, digits_file, tmp_path):
    result, given, _ = whole
    with simulated(5, flaky):
        assert search(digits_file, tmp_path, **given | {"evaluations": 37}).history.confirmed()
    with simulated(3, flaky):
        resume(tmp_path, evaluations=EVALUATIONS, progress=False)
    assert everything_of(read_history(tmp_path)) == everything_of(result.history)


@pytest.mark.parametrize(
    ("event", "which"), [("result", 30), ("population", -2), ("confirmation", 0), ("confirmed", 0), ("confirmed", -1)]
)
def test_a_journal_cut_in_any_part_resumes_to_the_same_run(whole, event, which, tmp_path):
    result, _, tasks = whole
    lines = (result.folder / "journal.jsonl").read_bytes().splitlines(keepends=True)
    events = [json.loads(line)["event"] for line in lines]
    cut = [index for index, name in enumerate(events) if name == event][which]
    (tmp_path / "journal.jsonl").write_bytes(b"".join(lines[:cut]) + lines[cut][:20])
    assert not read_history(tmp_path).finished
    with simulated(2, flaky) as pool:
        resume(tmp_path, progress=False)
    assert everything_of(read_history(tmp_path)) == everything_of(result.history)
    assert len(pool.trained) == len(tasks) - events[:cut].count("result") - events[:cut].count("confirmed")


def test_a_finished_run_trains_nothing_more(whole, tmp_path):
    folder = shutil.copytree(whole[0].folder, tmp_path / "run")
    with simulated() as pool:
        assert front_of(resume(folder, progress=False).history) == front_of(whole[0].history)
    assert not pool.trained


def test_a_set_up_that_breaks_before_the_confirmation_loses_no_finalist(digits_file, tmp_path):
    def broken_later(task, images):
        return made_up(task, images) if task.repeat == 0 else None

    with simulated(2, broken_later), pytest.raises(RunError, match="finalists failed"):
        search(digits_file, tmp_path, **STAGED, evaluations=9)
    with simulated():
        assert all(scored.errors for scored in resume(tmp_path, progress=False).history.confirmed())


@pytest.mark.parametrize(("workers", "limit"), [(1, 150), (4, 70), (2, 40)])
def test_a_time_limit_is_used_and_kept_with_its_confirmation(workers, limit, digits_file, tmp_path):
    with simulated(workers) as pool:
        history = search(digits_file, tmp_path, **STAGED, time_limit=limit).history
    assert 0.6 * limit < pool.now <= limit + max(result.seconds for result in history.results)
    assert history.front()
    assert all(member.interval for member in history.front())


@pytest.mark.parametrize("is_flat", [True, False])
def test_a_front_that_is_only_noise_says_so(is_flat, digits_file, tmp_path, command):
    def score(task, images):
        return 45 - (0.3 if is_flat else 8) * math.log(task.plan.flops / 1e5) + noise(task.training_seed) / 10

    with simulated(1, score):
        said = command("search", "--data", digits_file, "--out", tmp_path, "--evaluations", 20)
    assert len(read_history(tmp_path).front()) > 1
    assert ("within noise" in said) == ("within noise" in command("status", tmp_path)) == is_flat
    [against_yardsticks] = [line for line in said.splitlines() if "yardstick" in line and line.endswith(".")]
    assert ("within noise" in against_yardsticks) == is_flat


@pytest.mark.parametrize(("seeds", "images", "rounds"), [(2, 10_000, 2), (0.2, 200, 2), (1, 2000, 3)])
def test_the_luckiest_finalists_interval_covers_a_fresh_measurement(seeds, images, rounds):
    """Ten equal networks, whose validation images are the same for every seed."""
    rng, covered, widths = random.Random(0), [], []
    sampling = errors_noise.sampling_variance(30, images) ** 0.5
    searched = [Scored(Bred(id=id, genome=(), costs={"flops": 1}), 1, {}, None, None) for id in range(10)]
    for _ in range(200):
        finalists, sample = Finalists(rounds), rng.gauss(0, sampling)
        finalists.chosen = Confirmation(after=0, stage=0, ids=range(10))
        for id, round in finalists.owed():
            finalists.add(Confirmed(id=id, stage=0, round=round, metrics={"error": rng.gauss(30 + sample, seeds)}))
        low, high = min(finalists.confirmed(searched, images), key=lambda scored: scored.error).interval
        covered.append(low <= rng.gauss(30, seeds) <= high)
        widths.append(high - low)
    assert np.mean(covered) >= 0.85
    assert np.mean(widths) < 7 * (seeds**2 + sampling**2) ** 0.5


def test_fronts_are_compared_at_equal_error():
    theirs = np.array([[40, 100], [30, 400], [20, 1600.0]])
    assert cost_ratio(np.array([[35, 100], [25, 400], [30, 900.0]]), theirs) == pytest.approx(2)
    assert cost_ratio(np.array([[10, 1.0]]), theirs) is None
