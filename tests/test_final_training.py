"""A final training on a worker: checkpoints and regularisation."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors import safe_open
from safetensors import torch as safetensors
from sklearn.datasets import load_digits

from nsganet.genome import Scaffold, decode, read_architecture
from nsganet.workers import build_network
from nsganet.workers.data.dataset import load_dataset
from nsganet.workers.jobs import TrainingJob
from nsganet.workers.network.modules import Network
from nsganet.workers.recipe import Recipe
from nsganet.workers.task import Checkpoint, TaskError
from nsganet.workers.training.batches import DeviceData
from nsganet.workers.training.checkpoints import load_checkpoint

FORMAT_1 = Path(__file__).parent / "data" / "unfinished-format-1"
FORMAT_2 = Path(__file__).parent / "data" / "checkpoint-format-2.safetensors"  # the muon training, an epoch later
STORED_RECIPES = {
    "muon": Recipe("muon", 4, 32),
    "sgd": Recipe("sgd", 4, 32, flip=True, drop_path=0.1, schedule="cosine"),
}


def stored_training(optimizer, data="digits"):
    """An evaluator, and the task that goes on from the stored checkpoint."""
    genotype = read_architecture(json.loads((FORMAT_1 / optimizer / "model.json").read_text())["genotype"])
    job = TrainingJob(load_dataset(data, final=True), Scaffold(4, 3, 10, (8, 8), 1), STORED_RECIPES[optimizer])
    start = read_checkpoint(FORMAT_1 / optimizer / "checkpoint.safetensors")
    return job.start(False), replace(job.task(0, genotype), stepwise=True, start=start)


def read_checkpoint(path):
    with safe_open(path, "numpy") as saved:
        return Checkpoint(int(saved.metadata()["epochs"]), path.read_bytes())


def finish(evaluator, task):
    while isinstance(artifact := evaluator(task, lambda done: None).artifact, Checkpoint):
        task = replace(task, start=artifact)
    return safetensors.load(artifact.content)


@pytest.mark.parametrize(("optimizer", "newer"), [("muon", None), ("sgd", None), ("muon", FORMAT_2)])
def test_stored_checkpoints_finish_as_they_did_when_they_were_written(optimizer, newer, tmp_path):
    data = "digits"
    if optimizer == "sgd":
        digits = load_digits()
        np.savez(data := tmp_path / "digits.npz", x=(digits.images * 15).astype(np.uint8), y=digits.target)
    evaluator, task = stored_training(optimizer, data)
    task = replace(task, start=read_checkpoint(newer)) if newer else task
    weights, expected = finish(evaluator, task), safetensors.load_file(FORMAT_1 / f"{optimizer}-finished.safetensors")
    assert weights.keys() == expected.keys()
    learned = [name for name in expected if name.endswith(("weight", "bias"))]
    ours, theirs = (torch.cat([tensors[name].flatten() for name in learned]) for tensors in (weights, expected))
    assert (ours - theirs).norm() < 0.05 * theirs.norm()  # another CPU rounds differently, and training magnifies that


def test_a_checkpoint_of_format_1_is_loaded_to_the_last_value():
    old = safetensors.load_file(FORMAT_1 / "muon" / "checkpoint.safetensors")
    evaluator, task = stored_training("muon")
    trainer = evaluator._begin_training(task).trainer
    load_checkpoint(trainer, task.start.content)
    torch.testing.assert_close(trainer.state(), [old[str(number)] for number in range(len(old))], atol=0, rtol=0)


def test_a_checkpoint_names_its_tensors_after_the_networks():
    evaluator, task = stored_training("muon")
    saved = safetensors.load(evaluator(task, lambda done: None).artifact.content)
    network = Network(task.plan)
    network.load_state_dict({name: saved[f"network.{name}"] for name in network.state_dict()})
    assert saved["optimizer.momentum.network.stem.0.conv.weight"].shape == (12, 1, 3, 3)
    assert saved["optimizer.mean_square.network.classifier.bias"].shape == (10,)
    assert saved["optimizer.steps"] == 45 * (task.start.epochs_done + 1)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda content: content[:-100], "damaged"),
        (lambda content: b"", "damaged"),
        (lambda content: content[:-1] + bytes([content[-1] ^ 1]), "damaged .its checksum"),
        (lambda content: content.replace(b'"format":"2"', b'"format":"x"'), "damaged"),
        (lambda content: content.replace(b'"format":"2"', b'"format":"3"'), "format 3.*upgrade nsganet"),
        (lambda content: (FORMAT_1 / "sgd" / "checkpoint.safetensors").read_bytes(), "another network or recipe"),
    ],
)
def test_a_checkpoint_that_cannot_be_used_says_why(spoil, message):
    evaluator, task = stored_training("muon")
    with pytest.raises(TaskError, match=message):
        evaluator(replace(task, start=Checkpoint(1, spoil(FORMAT_2.read_bytes()))), lambda done: None)


def test_progress_is_the_share_of_the_tasks_own_epoch():
    evaluator, task = stored_training("muon")
    middle, last = [], []
    evaluator(replace(task, start=replace(task.start, epochs_done=1)), middle.append)
    evaluator(replace(task, start=replace(task.start, epochs_done=3)), last.append)
    assert middle == pytest.approx(np.arange(1, 46) / 45)
    assert last == sorted(last)
    assert last[0] < middle[0]
    assert last[44] < last[-1] == pytest.approx(1)  # validation follows the 45 steps


@pytest.mark.parametrize("options", [{}, {"optimizer": "sgd", "drop_path": 0.3, "auxiliary": True, "cutout": 3}])
def test_a_training_that_changes_worker_every_epoch_equals_one_that_stays(options):
    recipe = replace(Recipe("muon", 3, 64), **options)
    job = TrainingJob(
        load_dataset("digits", train_size=200), Scaffold(4, 3, 10, (8, 8), 1, 2 * bool(options), bool(options)), recipe
    )

    def weights(evaluators):
        task = replace(job.task(0, decode([3, 0, 2, 1] * 2)), stepwise=True)
        for number, evaluator in enumerate(evaluators):
            result = evaluator(task, lambda done: None)
            assert ("error" in result.metrics) == (number == 2)  # the test set is scored once, at the end
            task = replace(task, start=result.artifact)
        return result.artifact.content

    assert weights([job.start(False)] * 3) == weights([job.start(False) for _ in range(3)])


def test_drop_path_drops_whole_branches_of_single_images_but_never_the_identity():
    cell = build_network([2, 0, 1, 1] * 2, 4, 4, image_size=4).cells[0]
    state = torch.ones(4000, 4, 4, 4)
    assert cell._branch(0, state, torch.tensor(0.2)) is state
    dropped = cell._branch(1, state, torch.tensor(0.2)).flatten(1)
    assert dropped.unique(dim=0).tolist() == [[0] * 64, [1.25] * 64]
    assert dropped.mean() == pytest.approx(1, abs=0.03)


def test_cutout_blanks_a_square_that_the_border_may_clip():
    data = DeviceData(load_dataset("digits"), torch.device("cpu"))
    images, _ = next(data.training_batches(Recipe("sgd", 1, 500, cutout=4), np.random.default_rng(0)))
    blank = images[:, 0] == 0
    heights, widths = blank.any(2).sum(1), blank.any(1).sum(1)
    assert (blank.sum((1, 2)) == heights * widths).all()
    assert set(heights.tolist()) == set(widths.tolist()) == {2, 3, 4}
