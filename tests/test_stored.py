"""What earlier releases stored goes on to the end that they would have reached."""

import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
from landscapes import outcome_of
from safetensors.numpy import load_file
from simulation import simulated
from sklearn.datasets import load_digits

from nsganet.driver import read_history, train
from nsganet.workers import build_network

STORED = Path(__file__).parent / "data" / "unfinished-format-1"
RUN_2 = STORED.with_name("run-format-2")  # of the network space: staged, confirmed, and with an operation of its own
GENES = "3 0 1 1 2 0 5 2 0 0 8 1 2 1 4 2"


def test_an_unfinished_run_of_format_1_goes_on_by_its_own_command(in_process, command, tmp_path):
    folder = shutil.copytree(STORED / "run", tmp_path / "run")
    saved = (folder / "journal.jsonl").read_bytes()
    command("search", "--data", "digits", "--optimizer", "sgd", "--out", folder, "--resume")
    assert (folder / "journal.jsonl").read_bytes().startswith(saved)
    shutil.copy(STORED / "run-finished.jsonl", tmp_path / "journal.jsonl")
    (ours, _), (theirs, _) = outcome_of(read_history(folder)), outcome_of(read_history(tmp_path))
    assert len(ours) == 26
    # Another kind of CPU rounds differently, which changes what is bred from the third generation on.
    assert [bred for bred, _, _ in ours[:18]] == [bred for bred, _, _ in theirs[:18]]
    assert [error for _, error, _ in ours[:18]] == pytest.approx([error for _, error, _ in theirs[:18]], abs=4)


def test_an_unfinished_training_of_format_1_keeps_the_flips_and_schedule_that_sgd_implied(in_process, tmp_path):
    digits = load_digits()
    np.savez(tmp_path / "digits.npz", x=(digits.images * 15).astype(np.uint8), y=digits.target)
    folder = shutil.copytree(STORED / "sgd", tmp_path / "model")
    given = {"channels": 4, "layers": 3, "epochs": 4, "batch_size": 32, "optimizer": "sgd", "drop_path": 0.1}
    train(GENES, folder, data=tmp_path / "digits.npz", workers=1, **given)
    ours, theirs = (load_file(path) for path in (folder / "model.safetensors", STORED / "sgd-finished.safetensors"))
    np.testing.assert_allclose(ours["classifier.weight"], theirs["classifier.weight"], atol=5e-3)


def test_a_run_of_format_2_opens_whole(command):
    history = read_history(RUN_2)
    assert (history.finished, len(history.results), len(history.header.stages)) == (True, 30, 3)
    stored = list(csv.DictReader((RUN_2 / "front.csv").read_text().splitlines()))
    for then, now in zip(stored, csv.DictReader(command("front", RUN_2, "--csv").splitlines()), strict=True):
        assert then["error_high"]
        assert then.items() <= now.items()
    for scored in history.architectures():  # its genes still mean the same networks
        plan = build_network(scored.architecture).plan
        assert (plan.flops, plan.params) == (scored.flops, scored.params)


def test_a_run_of_format_2_goes_on_with_its_confirmation_and_can_be_extended(in_process, command, tmp_path):
    folder = shutil.copytree(RUN_2, tmp_path / "run")
    *kept, _ = (folder / "journal.jsonl").read_bytes().splitlines(keepends=True)
    (folder / "journal.jsonl").write_bytes(b"".join(kept))
    command("search", "--data", "digits", "--space", "network", "--out", folder, "--resume")
    ours, theirs = ([scored.error for scored in read_history(run).confirmed()] for run in (folder, RUN_2))
    assert ours == pytest.approx(theirs, abs=4)  # another kind of CPU rounds differently
    with simulated():
        command("resume", folder, "--evaluations", 40)
    history = read_history(folder)
    assert (history.finished, len(history.results)) == (True, 40)
    assert (folder / "journal.jsonl").read_bytes().startswith(b"".join(kept))
