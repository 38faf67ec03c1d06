"""The network space with real training, in this process: odd data, `evaluate` and `train`."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from simulation import simulated

from nsganet.driver import evaluate, search, train
from nsganet.genome.yardsticks import yardstick
from nsganet.workers import build_network, load_model
from nsganet.workers.data.dataset import load_dataset
from nsganet.workers.recipe import Recipe
from nsganet.workers.training.batches import DeviceData
from nsganet.workers.training.trainer import Trainer

pytestmark = pytest.mark.usefixtures("in_process")


@pytest.mark.parametrize("shape", [(20, 4, 4), (40, 5, 30, 3), (40, 8, 8, 13)])
def test_tiny_and_odd_data_goes_from_search_to_export(shape, tmp_path, command):
    np.savez(
        tmp_path / "x.npz", x=np.random.default_rng(0).integers(0, 256, shape, np.uint8), y=np.arange(shape[0]) % 2
    )
    given = {"population": 3, "evaluations": 3, "epochs": 1, "confirm": 1, "max_flops": "30k", "progress": False}
    result = search(tmp_path / "x.npz", tmp_path / "run", **given)
    assert [scored.failure for scored in result.architectures] == [None] * 3
    [(folder, card)] = train(result.folder, tmp_path / "model", epochs=1, progress=False)
    assert card.flops in [member.flops for member in result.front]
    assert "CPU latency" in command("export", folder)


def test_evaluate_repeats_the_searchs_last_stage(tmp_path, digits_file):
    given = {"budget": 1600, "batch_size": 16, "stages": 2, "confirm": 0, "population": 3, "offspring": 2, "overlap": 0}
    history = search(digits_file, tmp_path, image_size=6, max_flops="10k", evaluations=4, **given).history
    last = history.trials[3]
    assert last.bred.stage == len(history.header.stages) - 1 == 1
    [again] = evaluate(f"{tmp_path}:{last.architecture_id}")
    assert (again.error, again.flops) == (last.result.error, last.bred.costs["flops"])


@pytest.fixture(scope="module")
def run(digits_file, tmp_path_factory):
    """Of the digits at 24 pixels, so that there are sizes to choose from."""
    path = tmp_path_factory.mktemp("large") / "digits.npz"
    with np.load(digits_file) as arrays:
        np.savez(path, x=arrays["x"].repeat(3, 1).repeat(3, 2), y=arrays["y"])
    with simulated():
        return search(path, tmp_path_factory.mktemp("run"), evaluations=24, max_flops="200k", progress=False)


def test_picks_of_different_image_sizes_each_get_their_own(run, tmp_path):
    by_size = {scored.image_size: scored for scored in run.architectures}
    picks = [by_size[min(by_size)], by_size[max(by_size)]]
    assert len(by_size) > 1
    models = train(run.folder, tmp_path, ids=[scored.id for scored in picks], epochs=1, progress=False)
    for scored, (folder, card) in zip(picks, models, strict=True):
        assert (card.flops, card.scaffold.image_size) == (scored.flops, scored.image_size)
        assert load_model(folder)(torch.rand(2, 1, *scored.image_size)).shape == (2, 10)


def test_train_scales_a_network_as_describe_says(run, tmp_path, command):
    small = next(scored for scored in run.architectures if scored.yardstick == "plain")
    flags = [f"{run.folder}:{small.id}", "--channels", 10, "--layers", 6, "--image-size", 9]
    assert "scaled: the front shows" in command("train", *flags, "--out", tmp_path, "--epochs", 1)
    plan = load_model(tmp_path).network.plan
    assert (plan.stem.output.channels, len(plan.cells), plan.scaffold.image_size) == (10, 6, (9, 9))
    assert plan.flops == json.loads(command("describe", *flags, "--json"))["flops"]
    assert "increment" in command("train", flags[0], "--out", tmp_path / "b", "--increment", 2, status=2)


def test_the_papers_preset_trains_a_network_of_this_space(run, tmp_path):
    given = {"preset": "paper", "channels": 4, "layers": 5, "cutout": 2, "epochs": 2, "progress": False}
    [(folder, card)] = train(f"{run.folder}:0", tmp_path, **given)
    assert load_model(folder).network.plan.flops == card.flops
    assert (card.scaffold.se, card.recipe.auxiliary, card.recipe.drop_path) == (True, True, 0.2)


@pytest.mark.parametrize("images", [20, 100, 1000])
def test_refreshed_statistics_are_those_of_the_final_weights_however_few_the_images(images):
    data = DeviceData(load_dataset("digits", train_size=images), torch.device("cpu"))
    recipe = Recipe("muon", 2, 20, learning_rate=0.1, refresh_norms=True)
    torch.manual_seed(0)
    network = build_network(yardstick("plain", 4, (8, 8), 1))
    Trainer(network, data, recipe).train(seed=0)
    unshifted = data.training_batches(replace(recipe, crop=False), np.random.default_rng(0))
    stem = network.stem[0]
    outputs = stem.conv(torch.cat([batch for batch, _ in unshifted])).detach()
    torch.testing.assert_close(stem.norm.running_mean, outputs.mean((0, 2, 3)), atol=0.05 * outputs.std(), rtol=0)
    torch.testing.assert_close(stem.norm.running_var, outputs.var((0, 2, 3)), atol=0, rtol=0.1)
