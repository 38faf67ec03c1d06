"""Whole searches on a local Ray, with real training."""

import csv
import json
import os
import re
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest
from landscapes import outcome_of
from processes import NSGANET, is_running, nsganet, results_in, started, wait_until
from sklearn.datasets import load_digits

from nsganet.driver import read_history

SMALL = "--space cell --channels 4 --layers 3 --blocks 2 --epochs 1 --batch-size 32".split()
SMALL += "--population 10 --offspring 3".split()


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    path, digits = tmp_path_factory.mktemp("data") / "digits.npz", load_digits()
    np.savez(path, x_train=digits.images[:, :7], y_train=digits.target)
    return path


@pytest.fixture(scope="module")
def unbroken(images, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "my run"
    return folder, nsganet(
        "search", "--data", images, "--out", folder, *SMALL, "--evaluations", 30, "--workers", 1
    ).stdout


def test_a_search_ends_with_its_front_and_a_command_that_works(unbroken, command):
    folder, output = unbroken
    front = json.loads(command("front", folder, "--json"))
    assert [row["flops"] for row in front] == sorted(row["flops"] for row in front)
    assert [row["error"] for row in front] == sorted((row["error"] for row in front), reverse=True)
    assert front[-1]["error"] < 30
    assert re.search(r"\d+/30 trained.* left of ", output)
    assert f"{front[0]['error']:.2f}" in output.split("finished")[-1]
    assert output.splitlines()[-1].startswith("Next: nsganet ")
    described = json.loads(command("describe", f"{folder}:{front[0]['id']}", "--json"))
    assert described == {name: front[0][name] for name in ("genome", "genotype", "flops", "params")}
    assert command("front", folder, "--csv") == (folder / "front.csv").read_text()
    assert len(list(csv.DictReader(command("front", folder, "--all", "--csv").splitlines()))) > len(front)
    assert "predictor: held-out rank correlation" in command("status", folder)


def test_killed_moved_and_extended_it_equals_the_unbroken_run(unbroken, images, tmp_path):
    folder = tmp_path / "run"
    with started(
        NSGANET, "search", "--data", images, "--out", folder, *SMALL, "--evaluations", 25, "--workers", 2
    ) as driver:
        wait_until(lambda: results_in(folder) >= 1)
        driver.suspend()
        assert nsganet("status", folder).stdout.startswith("running")
        assert "in use" in nsganet("resume", folder, status=2).stderr
        driver.resume()
        wait_until(lambda: results_in(folder) >= 13)
        children = driver.children(recursive=True)
        assert {child.nice() for child in children if child.name().startswith("ray::Actor")} == {os.nice(0)}
        driver.kill()
    wait_until(lambda: not any(map(is_running, children)), 30)
    saved = (folder / "journal.jsonl").read_bytes()
    with (folder / "journal.jsonl").open("a") as journal:
        journal.write('{"event":"result","id":')
    folder = folder.rename(tmp_path / "moved")
    assert nsganet("status", folder).stdout.startswith("stopped")
    nsganet("resume", folder, "--evaluations", 30, "--workers", 3, "--data", shutil.copy(images, tmp_path))
    assert (folder / "journal.jsonl").read_bytes().startswith(saved)
    assert outcome_of(read_history(folder)) == outcome_of(read_history(unbroken[0]))


def test_evaluate_repeats_the_searchs_training(unbroken):
    folder, _ = unbroken
    first, published = json.loads(nsganet("evaluate", f"{folder}:3", "darts", "--json").stdout)
    trial = read_history(folder).trials[3]
    assert (first["error"], first["flops"], first["genome"]) == (
        trial.result.error,
        trial.bred.costs["flops"],
        list(trial.bred.genome),
    )
    assert published["genome"] is None
    assert published["seconds"] > 0


def test_what_would_mix_two_runs_is_refused_and_changes_nothing(unbroken, images, tmp_path, command):
    folder = shutil.copytree(unbroken[0], tmp_path / "run")
    journal = (folder / "journal.jsonl").read_bytes()
    with np.load(images) as arrays:
        np.savez(tmp_path / "other.npz", x_train=arrays["x_train"][:, ::-1], y_train=arrays["y_train"])
    for arguments, message in [
        (["search", "--out", folder], "already holds a run"),
        (["search", "--out", folder, "--resume", "--seed", 1], "seed can't change"),
        (["resume", folder, "--epochs", 2], "epochs can't change from 1 to 2"),
        (["resume", folder, "--evaluations", 5], "already reached 30"),
        (["resume", folder, "--evaluations", 40, "--data", tmp_path / "other.npz"], "not those that this run started"),
    ]:
        assert message in command(*arguments, status=2)
    settings = folder / "settings.toml"
    settings.write_text(settings.read_text().replace("channels = 4", "channels = 6"))
    assert "channels can't change" in command("resume", folder, status=2)
    assert (folder / "journal.jsonl").read_bytes() == journal


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_stops_a_long_training_and_leaves_no_process(number, tmp_path):
    folder = tmp_path / "run"
    with started(NSGANET, "search", "--out", folder, "--epochs", 50_000, "--workers", 1) as driver:
        # Hours from the first result, the whole run's time is already estimated.
        awaited = "left of" if number == signal.SIGINT else "so far" if number == signal.SIGHUP else "searching in"
        assert any(awaited in line for line in driver.stdout)
        children = wait_until(lambda: driver.children(recursive=True))
        os.killpg(driver.pid, number) if number != signal.SIGTERM else driver.terminate()
        assert driver.wait(60) == 128 + number
        assert f"nsganet resume {folder}" in driver.stdout.read()
    wait_until(lambda: not any(map(is_running, children)), 5)
    assert not read_history(folder).results


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("search --out run --population 1", "population"),
        ("search --out run --data nowhere", "nowhere"),
        ("search --out run --max-flops 10", "max-flops"),
        ("search --out run --address 127.0.0.1:1", "can't join"),
        ("resume run", "holds no run"),
        ("front run", "holds no run"),
        ("describe 1 2 3", "has 3"),
        ("describe darts --channels 0", "channels"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(arguments, message, tmp_path, command, monkeypatch):
    monkeypatch.chdir(tmp_path)
    [line] = command(*arguments.split(), status=2).splitlines()
    assert message in line
    assert not list(tmp_path.iterdir())


def test_a_users_own_settings_file_is_not_overwritten(tmp_path):
    (tmp_path / "settings.toml").write_text("epochs = 1")
    assert "would overwrite" in nsganet("search", "--out", tmp_path, status=2).stderr
    assert (tmp_path / "settings.toml").read_text() == "epochs = 1"


def test_commands_that_do_not_train_load_no_heavy_library(unbroken):
    for arguments in (["--help"], ["describe", "darts"], ["status", unbroken[0]], ["front", unbroken[0]]):
        command = [sys.executable, "-X", "importtime", "-m", "nsganet.driver", *arguments]
        imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        assert not re.findall(r"\| +(torch|ray|pymoo|sklearn|numba|matplotlib)$", imported, re.MULTILINE)
