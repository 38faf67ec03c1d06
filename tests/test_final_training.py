"""A final training on a worker: checkpoints and regularisation."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from nsganet.genome import Scaffold, decode
from nsganet.workers import build_network
from nsganet.workers.data.dataset import load_dataset
from nsganet.workers.jobs import TrainingJob
from nsganet.workers.recipe import Recipe
from nsganet.workers.training.batches import DeviceData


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
