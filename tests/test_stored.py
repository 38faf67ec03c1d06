"""What earlier releases stored goes on to the end that they would have reached."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from landscapes import outcome_of
from processes import nsganet
from safetensors.numpy import load_file
from sklearn.datasets import load_digits

from nsganet.driver import read_history, train

STORED = Path(__file__).parent / "data" / "unfinished-format-1"
GENES = "3 0 1 1 2 0 5 2 0 0 8 1 2 1 4 2"


def test_an_unfinished_run_of_format_1_goes_on_by_its_own_command(tmp_path):
    folder = shutil.copytree(STORED / "run", tmp_path / "run")
    saved = (folder / "journal.jsonl").read_bytes()
    nsganet("search", "--data", "digits", "--optimizer", "sgd", "--out", folder, "--resume")
    assert (folder / "journal.jsonl").read_bytes().startswith(saved)
    shutil.copy(STORED / "run-finished.jsonl", tmp_path / "journal.jsonl")
    (ours, _), (theirs, _) = outcome_of(read_history(folder)), outcome_of(read_history(tmp_path))
    assert len(ours) == 26
    # Another kind of CPU rounds differently, which changes what is bred from the third generation on.
    assert [bred for bred, _, _ in ours[:18]] == [bred for bred, _, _ in theirs[:18]]
    assert [error for _, error, _ in ours[:18]] == pytest.approx([error for _, error, _ in theirs[:18]], abs=4)


def test_an_unfinished_training_of_format_1_keeps_the_flips_and_schedule_that_sgd_implied(tmp_path):
    digits = load_digits()
    np.savez(tmp_path / "digits.npz", x=(digits.images * 15).astype(np.uint8), y=digits.target)
    folder = shutil.copytree(STORED / "sgd", tmp_path / "model")
    given = {"channels": 4, "layers": 3, "epochs": 4, "batch_size": 32, "optimizer": "sgd", "drop_path": 0.1}
    train(GENES, folder, data=tmp_path / "digits.npz", workers=1, **given)
    ours, theirs = (load_file(path) for path in (folder / "model.safetensors", STORED / "sgd-finished.safetensors"))
    np.testing.assert_allclose(ours["classifier.weight"], theirs["classifier.weight"], atol=5e-3)
