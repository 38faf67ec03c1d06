"""A trained model's folder."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from sklearn.datasets import load_digits

from nsganet.genome import InputError
from nsganet.workers import load_model

STORED = Path(__file__).parent / "data"


def test_a_stored_model_of_format_1_still_reads_digits():
    model, digits = load_model(STORED / "model-format-1"), load_digits()
    predicted = model(torch.tensor(digits.images[:, None] / 16, dtype=torch.float32)).argmax(1)
    assert np.mean(np.array(model.class_names)[predicted] == digits.target.astype(str)) > 0.97


def test_faults_in_a_model_folder_are_named(tmp_path):
    folder = shutil.copytree(STORED / "model-format-1", tmp_path / "model")
    card = json.loads((folder / "model.json").read_text())
    for changes, message in [({"format": 3}, "format 3"), ({"error": None}, "still being"), ({"mean": "x"}, "mean")]:
        (folder / "model.json").write_text(json.dumps(card | changes))
        with pytest.raises(InputError, match=message):
            load_model(folder)
    (folder / "model.json").write_text(json.dumps(card))
    (folder / "model.safetensors").write_bytes(b"cut")
    with pytest.raises(InputError, match=r"model\.safetensors"):
        load_model(folder)
    with pytest.raises(InputError, match="did you mean"):
        load_model(tmp_path)
