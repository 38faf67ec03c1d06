"""A trained model's folder."""

import io
import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import tifffile
import torch
from PIL import Image
from sklearn.datasets import load_digits

from nsganet.driver.cli import main
from nsganet.genome import InputError
from nsganet.workers import load_model
from nsganet.workers.model.exporting import export_model

STORED = Path(__file__).parent / "data"


def test_a_stored_model_of_format_1_still_reads_digits():
    model, digits = load_model(STORED / "model-format-1"), load_digits()
    predicted = model(torch.tensor(digits.images[:, None] / 16, dtype=torch.float32)).argmax(1)
    assert np.mean(np.array(model.class_names)[predicted] == digits.target.astype(str)) > 0.97


def write(folder, images):
    folder.mkdir(exist_ok=True)
    paths = [folder / f"{index:02}.tif" for index in range(len(images))]
    for path, image in zip(paths, images, strict=True):
        tifffile.imwrite(path, image)
    return paths


def test_a_model_of_format_1_reads_files_on_their_types_full_scale(tmp_path):
    model, levels = load_model(STORED / "model-format-1"), load_digits().images[0] * 15
    paths = write(tmp_path, [levels.astype(np.uint8), (levels * 257).astype(np.uint16), np.float32(levels / 255)])
    picture = Image.fromarray(levels.astype(np.uint8))
    picture.save(pages := tmp_path / "pages.tif", save_all=True, append_images=[picture.rotate(90)] * 2)
    assert (model.card.format, model.card.recipe) == (1, None)
    np.testing.assert_array_equal((model.preprocess([*paths, pages])[:, 0] * 255).round(), [levels] * 4)


@pytest.mark.parametrize("older", [{}, {"format": 1, "value_type": None, "recipe": None}])
def test_a_model_trained_on_12_bit_arrays_predicts_from_16_bit_and_8_bit_files(older, tmp_path):
    folder, digits = shutil.copytree(STORED / "model-format-2", tmp_path / "model"), load_digits()
    (folder / "model.json").write_text(json.dumps(json.loads((folder / "model.json").read_text()) | older))
    images = digits.images[:40]
    for values in ((images * 250 + 95).astype(np.uint16), (images * 15.9).astype(np.uint8)):
        names = [prediction.name for prediction in load_model(folder).predict(write(tmp_path / "files", values))]
        assert np.mean(names == digits.target[:40].astype(str)) > 0.9


def test_predict_answers_for_the_readable_files_and_names_the_others(tmp_path, monkeypatch, capsys):
    image = load_digits().images[0] * 250 + 95
    paths = write(tmp_path, [np.uint16(image), image + 50_000, np.stack([image] * 5), np.uint16(image)])
    (tmp_path / "00.jpg").touch()
    monkeypatch.setattr(sys, "argv", ["nsganet", "predict", str(STORED / "model-format-2"), str(tmp_path)])
    with pytest.raises(SystemExit) as stop:
        main()
    out, err = capsys.readouterr()
    assert stop.value.code == 2
    assert [line.split("\t")[:2] for line in out.splitlines()] == [[str(paths[0]), "0"], [str(paths[3]), "0"]]
    for fault in ("00.jpg: it is empty", "01.tif: its values, 50095 to", "02.tif: it has 5 channels"):
        assert fault in err


def test_an_export_carries_the_value_range():
    model, extra = load_model(STORED / "model-format-2"), {"value_range.json": ""}
    torch.export.load(io.BytesIO(export_model(model, "pt2").content), extra_files=extra)
    assert (json.loads(extra["value_range.json"]), model.card.recipe.epochs) == ([95, 4095], 12)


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
