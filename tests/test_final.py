"""From a folder of images to an exported model, and the final training's options."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from processes import NSGANET, nsganet, started, wait_until
from sklearn.datasets import load_digits

from benchmarks.common.virtual import run_virtually
from nsganet.driver import Optimizer, read_history, train
from nsganet.driver.commands.picking import pick
from nsganet.driver.evolution.nsga2 import Evolution
from nsganet.driver.settings.model import FinalSettings
from nsganet.driver.settings.presets import FINAL_PRESETS
from nsganet.driver.storage.run_folder import locked
from nsganet.genome import InputError, Scaffold, plan_network
from nsganet.genome.published import PUBLISHED
from nsganet.workers import build_network, load_model
from nsganet.workers.recipe import Recipe
from nsganet.workers.training.regularisation import Regularised


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    root, digits = tmp_path_factory.mktemp("photos"), load_digits()
    for index in np.flatnonzero(digits.target < 4):
        folder = root / ("test" if index % 5 == 0 else "train") / f"digit {digits.target[index]}"
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray((digits.images[index] * 15).astype(np.uint8)).resize((12, 10)).save(folder / f"{index}.png")
    return root


@pytest.fixture(scope="module")
def run(photos, tmp_path_factory):
    """A front of three, whose middle member is the knee. Its errors are made up, since only picking depends on them."""
    folder = tmp_path_factory.mktemp("run")
    given = {"data": str(photos), "channels": 4, "layers": 3, "blocks": 2, "epochs": 1, "batch_size": 32}
    optimizer = Optimizer(classes=4, image_size=(8, 9), in_channels=1, population=4, evaluations=4, **given)
    header = optimizer.history.header
    cheapest_first = [candidate.id for candidate in sorted(optimizer.ask(), key=lambda candidate: candidate.flops)]
    errors = dict(zip(cheapest_first, (60, 11, 10, 30), strict=True))
    with locked(folder) as opened:
        run_virtually(Evolution(opened.open_journal(header)), 1, lambda candidate: (errors[candidate.id], 1))
    return folder


@pytest.fixture(scope="module")
def models(run, tmp_path_factory):
    """Two picks side by side, killed once and resumed."""
    out, front = tmp_path_factory.mktemp("models"), read_history(run).front()
    command = ["train", run, "--id", front[1].id, "--id", front[2].id, "--out", out, "--epochs", 20]
    with started(NSGANET, *command) as driver:
        wait_until(lambda: len(list(out.glob("*/checkpoint.safetensors"))) == 2)
        driver.kill()
    assert "epoch 1/20" not in nsganet(*command).stdout
    return [out / str(member.id) for member in front[1:]]


def test_picking(run):
    cheap, knee, best = read_history(run).front()
    assert [each.name for each in pick([run], (), {})] == [str(knee.id)]
    assert [each.name for each in pick([run], (), {"flops": knee.flops - 1})] == [str(cheap.id)]
    assert [each.name for each in pick([run, f"{run}:{best.id}", "darts"], (), {"flops": 10**9})] == [
        str(best.id),
        "darts",
    ]
    for ids, limits, message in [
        ((), {"flops": 1}, "cheapest network"),
        ((99,), {}, "no candidate 99"),
        ((1,), {"flops": 5}, "not both"),
        ((), {"latency": 5}, "didn't measure"),
    ]:
        with pytest.raises(InputError, match=message):
            pick([run], ids, limits)


def test_the_model_is_the_fronts_network_and_predicts_as_it_was_scored(run, models, photos, command):
    model = load_model(models[0])
    assert (model.card.flops, model.card.scored_on) == (read_history(run).front()[1].flops, "test")
    assert sorted(path.name for path in models[0].iterdir()) == ["model.json", "model.safetensors"]
    lines = [line.split("\t") for line in command("predict", models[0], photos / "test").splitlines()]
    wrong = np.mean([Path(path).parent.name != name for path, name, _ in lines])
    assert 100 * wrong == pytest.approx(model.card.error, abs=1e-4)
    assert model.card.error < 5
    assert all(0.25 <= float(confidence) <= 1 for *_, confidence in lines)


def test_a_model_folder_is_never_trained_over(run, models):
    before = (models[0] / "model.safetensors").read_bytes()
    assert train(run, models[0], epochs=20)[0].card == load_model(models[0]).card
    for changes, message in [({"epochs": 3}, "epochs 20, not 3"), ({"max_flops": 10**9}, "another architecture")]:
        with pytest.raises(InputError, match=message):
            train(run, models[0], **{"epochs": 20} | changes)
    with pytest.raises(InputError, match="channels 4, not 6"):
        train(run, models[0], epochs=20, channels=6)
    assert (models[0] / "model.safetensors").read_bytes() == before


@pytest.mark.parametrize(
    ("kind", "runner"),
    [
        ("onnx", "import onnxruntime; out = onnxruntime.InferenceSession(path).run(None, {'images': x})[0]"),
        ("pt2", "import torch; out = torch.export.load(path).module()(torch.tensor(x)).detach().numpy()"),
    ],
)
def test_exports_run_without_our_package_at_any_batch_size(models, kind, runner, tmp_path, command):
    assert "CPU latency" in command("export", models[1], "--format", kind)
    path, images = models[1] / f"model.{kind}", torch.rand(5, 1, 8, 9)
    np.save(tmp_path / "x.npy", images)
    script = f"import sys, numpy; sys.modules['nsganet'] = None; path = sys.argv[1]; x = numpy.load('x.npy'); {runner}"
    subprocess.run([sys.executable, "-c", script + "; numpy.save('y.npy', out)", path], cwd=tmp_path, check=True)
    np.testing.assert_allclose(np.load(tmp_path / "y.npy"), load_model(models[1])(images).detach(), atol=1e-3)
    assert sys.prefix.encode() not in path.read_bytes()


def test_paper_preset_is_the_papers_final_training():
    settings = FinalSettings.checked(FINAL_PRESETS["paper"])
    assert settings.recipe(True) == Recipe(
        "sgd", 600, 96, True, True, 0.025, cutout=16, drop_path=0.2, auxiliary=True, schedule="cosine"
    )
    assert settings.scaffold(10, (32, 32), 3) == Scaffold(34, 20, increment=4, se=True)
    network = build_network("darts", 36, 20)
    head = Regularised(network, auxiliary=True).head
    assert sum(p.numel() for p in head.parameters()) == 576 * 128 + 2 * 128 + 128 * 768 * 4 + 2 * 768 + 7690
    assert network.plan == plan_network(PUBLISHED["darts"], Scaffold(36, 20))
