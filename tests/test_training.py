import copy
from dataclasses import replace

import numpy as np
import pytest
import torch

from nsganet.genome import Scaffold, decode
from nsganet.workers import build_network
from nsganet.workers.data.dataset import Split, load_dataset
from nsganet.workers.jobs import TrainingJob
from nsganet.workers.recipe import Recipe
from nsganet.workers.task import OutOfMemoryError, TaskError
from nsganet.workers.training import graph_check
from nsganet.workers.training import trainer as training
from nsganet.workers.training.batches import DeviceData
from nsganet.workers.training.cuda_graph import CaptureError, rewinding
from nsganet.workers.training.mode import Mode
from nsganet.workers.training.trainer import Trainer
from nsganet.workers.training.updates import Updater

GENOME = (3, 0, 0, 1, 8, 2, 5, 0, 2, 0, 1, 1, 4, 2, 6, 1)
SCAFFOLD = Scaffold(4, 3, 10, (8, 8), 1)
CPU = torch.device("cpu")
OPTIMIZERS = ["muon", "adamw", "sgd"]
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]


@pytest.fixture(scope="module")
def digits():
    return load_dataset("digits")


def network():
    torch.manual_seed(0)
    return build_network(GENOME, 4, 3, 10, 8, in_channels=1)


def score(dataset, recipe, key=0, repeat=0):
    job = TrainingJob(dataset, SCAFFOLD, recipe)
    return job.start(False)(job.task(key, decode(GENOME), repeat), lambda done: None).metrics


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_every_optimizer_learns_the_digits(digits, optimizer, device):
    progress = []
    job = TrainingJob(digits, SCAFFOLD, Recipe(optimizer, 4, 32, crop=False))
    evaluator = job.start(device == "cuda")
    metrics = evaluator(job.task(0, decode(GENOME)), progress.append).metrics
    # Any fall-back would be named here, and would learn just as well.
    assert evaluator.description == ("CPU" if device == "cpu" else f"{torch.cuda.get_device_name()}, CUDA graph")
    assert metrics["error"] < 12
    assert metrics["flops"] == network().plan.flops
    assert progress == sorted(progress)
    assert progress[-1] == pytest.approx(1)


def test_a_score_depends_on_the_repeat_but_not_on_the_id(digits):
    recipe = Recipe("muon", 1, 128)
    first = score(digits, recipe)
    assert score(digits, recipe, key=7) == first
    assert score(digits, recipe, repeat=1) != first


def test_the_papers_step_is_plain_pytorchs(digits):
    recipe, data, plain = Recipe("sgd", 1, 64), DeviceData(digits, CPU), network()
    trainer = Trainer(copy.deepcopy(plain), data, recipe)
    optimizer = torch.optim.SGD(plain.double().parameters(), 0.025, momentum=0.9, weight_decay=3e-4)
    for _, (images, labels) in zip(range(3), data.training_batches(recipe, np.random.default_rng(0)), strict=False):
        trainer.train_batch(images, labels, 0.025)
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(plain(images.double()), labels).backward()
        torch.nn.utils.clip_grad_norm_(plain.parameters(), 5)
        optimizer.step()
    torch.testing.assert_close(
        dict(trainer.network.named_parameters()), dict(plain.named_parameters()), atol=1e-5, rtol=0, check_dtype=False
    )


def orthogonalised(matrix):
    """Three Newton-Schulz steps are a polynomial in the singular values."""
    left, values, right = np.linalg.svd(matrix, full_matrices=False)
    values /= np.linalg.norm(values)
    for _ in range(3):
        values = 3.4445 * values - 4.775 * values**3 + 2.0315 * values**5
    return left * values @ right


def test_muon_moves_each_convolution_as_a_plain_reference_does_and_leaves_the_rest_to_adamw():
    torch.manual_seed(0)
    shapes = [(4, 3, 3, 3), (7,), (12, 1, 3, 3), (4, 4, 1, 1), (5, 4), (4, 3, 3, 3), (4, 27, 1, 1)]
    ours = {str(number): torch.nn.Parameter(torch.randn(shape)) for number, shape in enumerate(shapes)}
    plain = {name: torch.nn.Parameter(weight.detach().double()) for name, weight in ours.items()}
    momenta = {name: 0 for name, weight in plain.items() if weight.dim() == 4}
    adamw = torch.optim.AdamW([plain[name] for name in plain if name not in momenta], betas=(0.8, 0.99))
    updater = Updater(ours, "muon")
    for rate, scale in [(0.01, 0.1), (0.05, 3), (0.02, 0.2)]:  # the second gradient is clipped
        for name, weight in ours.items():
            plain[name].grad = weight.grad.add_(scale * torch.randn(weight.shape)).double()
        updater.rate.fill_(rate)
        updater.step()

        torch.nn.utils.clip_grad_norm_(plain.values(), 5)
        adamw.param_groups[0]["lr"] = rate
        adamw.step()
        for name in momenta:
            gradient = plain[name].grad.flatten(1).numpy()
            momenta[name] = 0.8 * momenta[name] + 0.2 * gradient
            direction = orthogonalised(0.8 * momenta[name] + 0.2 * gradient)
            plain[name].data -= 2 * rate * torch.from_numpy(direction).view_as(plain[name])
    torch.testing.assert_close(ours, plain, atol=1e-5, rtol=0, check_dtype=False)


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_an_epoch_reads_nothing_back_from_the_device(digits, optimizer, monkeypatch):
    # The meta device holds no values, so any read raises. The fused optimisers, one in-place kernel each, lack it.
    for kernel in ("_fused_adamw_", "_fused_sgd_"):
        monkeypatch.setattr(torch, kernel, lambda *tensors, lr, **options: lr.zero_())
    trainer = Trainer(network(), DeviceData(digits, torch.device("meta")), Recipe(optimizer, 1, 800, flip=True))
    assert trainer.train_epoch(0, seed=0).is_meta


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_rewinding_leaves_no_trace_of_warm_up_steps(digits, optimizer):
    data, recipe = DeviceData(digits, CPU), Recipe(optimizer, 1, 256)
    fresh, warmed = Trainer(network(), data, recipe), Trainer(network(), data, recipe)
    with rewinding(warmed.state()):
        warmed.train_epoch(0, seed=1)
    for trainer in (fresh, warmed):
        trainer.train_epoch(0, seed=0)
    torch.testing.assert_close(warmed.network.state_dict(), fresh.network.state_dict(), atol=0, rtol=0)


def test_batches_hold_every_image_shifted_and_mirrored(digits):
    images = np.random.default_rng(0).integers(1, 256, (50, 8, 16, 2), np.uint8)
    dataset = replace(digits, train=Split(images, np.arange(50)), mean=(0, 0), deviation=(1, 1))
    padded = np.pad(images, ((0, 0), (1, 1), (2, 2), (0, 0)))
    seen, moves = [], set()
    for batch, labels in DeviceData(dataset, CPU).training_batches(
        Recipe("sgd", 1, 16, flip=True), np.random.default_rng(0)
    ):
        assert batch.is_contiguous(memory_format=torch.channels_last)
        for image, label in zip(batch.permute(0, 2, 3, 1).numpy(), labels.tolist(), strict=True):
            crops = {
                (y, x, way): padded[label, y : y + 8, x : x + 16][:, ::way]
                for y in range(3)
                for x in range(5)
                for way in (1, -1)
            }
            [move] = [move for move, crop in crops.items() if (crop == image).all()]
            moves.add(move)
            seen.append(label)
    assert (len(seen), set(seen)) == (64, set(range(50)))
    assert seen[:50] != list(range(50))
    assert [len(set(axis)) for axis in zip(*moves, strict=True)] == [3, 5, 2]


def test_balanced_error_weighs_classes_alike(digits):
    images = digits.validation.images[:10]
    trainer = Trainer(
        network(),
        DeviceData(replace(digits, validation=Split(images, np.array([3] * 9 + [4]))), CPU),
        Recipe("sgd", 1, 8),
    )
    trainer.network.classifier.bias.data[3] = 1e6
    assert (trainer.validate()["error"], trainer.validate(balanced=True)["error"]) == (10, 50)


def test_divergence_and_lack_of_memory_are_the_candidates_failures(digits, monkeypatch):
    with pytest.raises(TaskError, match="diverged"):
        score(digits, Recipe("sgd", 1, 64, learning_rate=1e30))
    monkeypatch.setattr(Trainer, "train", lambda self, *arguments: np.empty(1 << 60, np.uint8))
    with pytest.raises(OutOfMemoryError):
        score(digits, Recipe("sgd", 1, 64))


def faulty_graph(fault):
    """What a capture gone wrong would compute, on CPU."""

    def wrap(step, state):
        first = []

        def replay(images, labels):
            if not first:
                first.extend([images, labels, float(step.updater.rate)])
                if fault == "capture":
                    raise CaptureError("not permitted")
                with rewinding([] if fault == "warm-up" else state):
                    step(images, labels)
            if fault == "rate":
                step.updater.rate.fill_(first[2])
            return step(*first[:2]) if fault == "batch" else step(images, labels)

        replay.close = lambda: None
        return replay

    return wrap


@pytest.mark.parametrize("fault", [None, "capture", "warm-up", "rate", "batch"])
def test_the_start_up_check_finds_each_way_a_graph_can_go_wrong(digits, fault, monkeypatch):
    monkeypatch.setattr(training, "GraphedStep", faulty_graph(fault))
    found = graph_check.graph_fault(DeviceData(digits, CPU), SCAFFOLD, Recipe("muon", 1, 32))
    assert (found is None) == (fault is None)


@pytest.mark.gpu
@pytest.mark.parametrize("bf16", [True, False])
@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_real_graphs_pass_the_check(digits, optimizer, bf16):
    if bf16 and not torch.cuda.is_bf16_supported(including_emulation=False):
        pytest.skip("this card has no bf16")
    data = DeviceData(digits, torch.device("cuda"))
    assert graph_check.graph_fault(data, SCAFFOLD, Recipe(optimizer, 1, 32), Mode(bf16)) is None


@pytest.mark.gpu
def test_data_too_large_for_the_gpu_streams_the_same_batches(digits, monkeypatch):
    def batches():
        return list(
            DeviceData(digits, torch.device("cuda")).training_batches(Recipe("sgd", 1, 512), np.random.default_rng(0))
        )

    resident = batches()
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (0, 0))
    torch.testing.assert_close(batches(), resident)
