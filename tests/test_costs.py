"""Objectives and limits besides FLOPs: latency, bytes, a user's functions and a user's metrics."""

import csv
import json

import pytest
from landscapes import outcome_of, smooth
from simulation import STAGED, simulated

from nsganet.driver import Optimizer, read_history, resume, search, train
from nsganet.driver.commands import measuring
from nsganet.driver.commands.picking import pick
from nsganet.genome import InputError, RunError
from nsganet.workers import load_model
from nsganet.workers.model.exporting import export_model
from nsganet.workers.model.latency import cpu_name

SHORT = STAGED | {"evaluations": 24, "overlap": 0}


def energy(candidate):
    return candidate.flops / 1000 + candidate.params / 100


@pytest.fixture(scope="module")
def timed(digits_file, tmp_path_factory):
    with simulated():
        return search(digits_file, tmp_path_factory.mktemp("timed"), cost="latency,params", **SHORT)


def test_latency_is_journalled_with_the_cpus_name(timed, command):
    history = read_history(timed.folder)
    assert history.header.calibration.cpu == cpu_name()
    rows = json.loads(command("front", timed.folder, "--json"))
    assert [row["latency_ms"] for row in rows] == [member.cost("latency") for member in timed.front]
    assert all(0 < row["latency_ms"] < 100 for row in rows)
    table = csv.DictReader(command("front", timed.folder, "--csv").splitlines())
    assert [float(row["latency_ms"]) for row in table] == [row["latency_ms"] for row in rows]
    assert "latency" in command("front", timed.folder)


def test_latencies_of_two_kinds_of_cpu_are_never_mixed(timed, monkeypatch):
    journal = (timed.folder / "journal.jsonl").read_bytes()
    monkeypatch.setattr(measuring, "cpu_name", lambda: "an abacus")
    with simulated(), pytest.raises(InputError, match=r"measured on .* an abacus"):
        resume(timed.folder, evaluations=30)
    assert (timed.folder / "journal.jsonl").read_bytes() == journal


def test_with_three_objectives_the_front_is_all_that_nothing_beats(timed):
    history = timed.history
    points = history.objectives(history.comparable())
    unbeaten = [row for row in points.tolist() if not ((points <= row).all(1) & (points < row).any(1)).any()]
    assert sorted(history.objectives(history.front()).tolist()) == sorted(unbeaten)
    assert 0 < history.hypervolume(history.front()) < 1


@pytest.mark.parametrize("name", ["flops", "params", "latency", "bytes"])
def test_train_picks_the_best_network_within_each_limit(name, timed):
    finalists = timed.history.confirmed()
    most = sorted(scored.cost(name) for scored in finalists)[len(finalists) // 2]
    best = min((scored for scored in finalists if scored.cost(name) <= most), key=lambda scored: scored.error)
    assert [each.genotype for each in pick([timed.folder], (), {name: most})] == [best.genotype]
    cheapest = min(timed.architectures, key=lambda scored: scored.cost(name))
    [only] = pick([timed.folder], (), {name: cheapest.cost(name)})
    assert timed.history.trials[int(only.name)].bred.costs[name] == cheapest.cost(name)
    with pytest.raises(InputError, match=f"max-{name}: nothing fits"):
        pick([timed.folder], (), {name: cheapest.cost(name) / 2})


def test_bytes_is_the_size_of_the_file_that_export_writes(timed, in_process, tmp_path):
    member = timed.front[0]
    [(folder, card)] = train(timed.folder, tmp_path, max_bytes=member.cost("bytes"), epochs=1, progress=False)
    [promised] = {each.cost("bytes") for each in timed.architectures if str(each.genotype) == card.genotype}
    assert promised - 100 < len(export_model(load_model(folder), "onnx").content) <= promised <= member.cost("bytes")


@pytest.mark.parametrize("name", ["flops", "params", "bytes", "latency"])
def test_limits_hold_for_every_network_that_is_trained(name, timed, digits_file, tmp_path):
    most = sorted(scored.cost(name) for scored in timed.architectures)[len(timed.architectures) // 2]
    with simulated():
        history = search(digits_file, tmp_path, **SHORT | {f"max_{name}": most, "evaluations": 15}).history
    assert len(history.results) == 15
    assert max(trial.bred.costs[name] for trial in history.trials) <= most


@pytest.mark.parametrize("limit", [{"max_bytes": "100"}, {"max_latency": "0.001us"}, {"max_params": 3}])
def test_a_limit_that_nothing_meets_is_refused(limit, digits_file, tmp_path):
    with simulated(), pytest.raises(InputError, match=f"smallest network .* {next(iter(limit)).replace('_', '-')}"):
        search(digits_file, tmp_path / "run", **SHORT | limit)
    assert not (tmp_path / "run").exists()


def test_a_function_supplies_a_cost_and_is_needed_again_to_resume(digits_file, tmp_path):
    with simulated():
        whole = search(digits_file, tmp_path / "whole", cost=energy, **SHORT)
        search(digits_file, tmp_path / "part", cost=energy, **SHORT | {"evaluations": 9})
        with pytest.raises(InputError, match="energy came from a function"):
            resume(tmp_path / "part", evaluations=24)
        resumed = resume(tmp_path / "part", cost=energy, evaluations=24, progress=False)
    assert outcome_of(resumed.history) == outcome_of(whole.history)
    assert [member.as_dict()["energy"] for member in whole.front] == sorted(map(energy, whole.front))


@pytest.mark.parametrize(
    ("cost", "kind", "message"),
    [
        (lambda candidate: 1 / 0, RunError, "failed: ZeroDivisionError"),
        (lambda candidate: float("nan"), RunError, "returned nan"),
        ([lambda candidate: 1, lambda candidate: 2], InputError, "a name of its own"),
        ("flops,params,bytes,latency", InputError, "one to three"),
        ("joules", InputError, "cost should be among"),
    ],
)
def test_faulty_costs_are_named(cost, kind, message, digits_file, tmp_path):
    with simulated(), pytest.raises(kind, match=message):
        search(digits_file, tmp_path / "run", cost=cost, **SHORT)
    assert not (tmp_path / "run").exists()


def test_metrics_from_evaluate_are_recorded_and_can_be_objectives(in_process, tmp_path, command):
    def scored(candidate):
        metrics = {"error": smooth(candidate), "Margin": -1e6 / candidate.params, "heat": candidate.id}
        return metrics if candidate.id != 3 else {"error": 1}

    result = search(evaluate=scored, out=tmp_path, cost="margin", population=14, evaluations=26, progress=False)
    rows = json.loads(command("front", tmp_path, "--all", "--json"))
    assert "no 'margin'" in rows[3]["failure"]
    assert rows[2]["metrics"] == {"margin": -1e6 / rows[2]["params"], "heat": 2}
    assert result.front[0].params == min(row["params"] for row in rows if not row["failure"])
    assert "margin" in command("front", tmp_path, "--all")
    assert 0 < result.history.hypervolume(result.front) < 1


def test_tell_takes_metrics_and_asks_for_those_that_are_objectives():
    optimizer = Optimizer(cost="flops,heat", population=14)
    for _ in range(2):
        for candidate in optimizer.ask():
            with pytest.raises(InputError, match="heat is an objective"):
                optimizer.tell(candidate, error=1)
            optimizer.tell(candidate, error=smooth(candidate), heat=candidate.id, metrics={"top5": 2})
    assert min(optimizer.front, key=lambda member: member.cost("heat")).metrics == {"heat": 0, "top5": 2}


def test_a_users_own_latency_is_not_silently_replaced_by_ours(in_process, tmp_path):
    given = {"cost": "latency", "space": "network", "image_size": 8, "population": 2}
    optimizer = Optimizer(**given)
    with pytest.raises(InputError, match=r"latency is measured .* another name"):
        optimizer.tell(optimizer.ask()[0], error=1, latency=3)
    with pytest.raises(InputError, match=r"latency is measured .* another name"):
        search(evaluate=lambda candidate: {"error": 1, "latency": 3}, out=tmp_path, evaluations=2, **given)
