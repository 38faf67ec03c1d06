"""A GPU worker's graphs, threads, memory and messages. Most tests run its code on CPU, with a stand-in for CUDA."""

import contextlib
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
import torch

from nsganet.genome import Scaffold, decode
from nsganet.workers.data.dataset import load_dataset
from nsganet.workers.host import GPU_SHARE_VARIABLE
from nsganet.workers.jobs import TrainingJob
from nsganet.workers.network.modules import AveragePool
from nsganet.workers.recipe import Recipe
from nsganet.workers.task import Checkpoint, TaskError
from nsganet.workers.training import backends, cuda_graph, devices, evaluator
from nsganet.workers.training.batches import fits_on_card
from nsganet.workers.training.step import Step

GENOTYPE = decode([3, 0, 1, 1] * 2)


@pytest.fixture(scope="module")
def job():
    dataset = load_dataset("digits", train_size=64, val_size=64)
    return TrainingJob(dataset, Scaffold(4, 3, 10, (8, 8), 1), Recipe("muon", 3, 32, drop_path=0.5))


def ignore(done):
    pass


def epoch(worker, job, key=0, start=None):
    return worker(replace(job.task(key, GENOTYPE), stepwise=True, start=start), ignore).artifact


def weights(workers, job):
    artifact = None
    for worker in workers:
        artifact = epoch(worker, job, start=artifact)
    assert not isinstance(artifact, Checkpoint)
    return artifact.content


@pytest.fixture
def cuda(monkeypatch):
    """A card whose graphs record a step without running it, and run it at each replay."""
    card = SimpleNamespace(events=[], capturing=None, fails=False)
    run_step = Step.__call__

    class Graph:
        def replay(self):
            self.loss.copy_(run_step(*self.call))

        def reset(self):
            card.events.append("destroy")

    @contextlib.contextmanager
    def capture(graph, **options):
        card.events.append("capture")
        if card.fails:
            raise RuntimeError("operation not permitted when stream is capturing\nand more advice")
        card.capturing = graph
        yield
        card.capturing = None

    def step(*call):
        if not card.capturing:
            return run_step(*call)
        card.capturing.call, card.capturing.loss = call, torch.zeros(())
        return card.capturing.loss

    monkeypatch.setattr(Step, "__call__", step)
    monkeypatch.setattr(cuda_graph, "_on_side_stream", contextlib.nullcontext)
    monkeypatch.setattr(backends, "open_gpu", lambda: torch.device("cpu"))
    monkeypatch.setattr(backends, "sample_parts", lambda *arguments: [])
    monkeypatch.setattr(backends, "graph_fault", lambda *arguments: None)
    monkeypatch.setattr(torch.backends.cudnn, "benchmark", False)
    monkeypatch.setattr(torch.cuda, "CUDAGraph", Graph)
    monkeypatch.setattr(torch.cuda, "graph", capture)
    monkeypatch.setattr(torch.cuda, "default_generators", [Mock()])
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 0)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda: "Card")
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **options: False)
    return card


def test_a_graph_dies_before_the_next_is_captured(job, cuda):
    worker = job.start(True)
    epoch(worker, job, key=0, start=epoch(worker, job, key=0))
    assert cuda.events == ["capture"]
    epoch(worker, job, key=1)
    worker(job.task(2, GENOTYPE), ignore)
    assert cuda.events == ["capture", "destroy"] * 3


def test_a_first_training_that_fails_is_freed_while_its_error_lives(job, cuda):
    worker, alive = replace(job, recipe=Recipe("sgd", 1, 32, learning_rate=1e30)).start(True), []

    def watch(done):
        alive.append(weakref.ref(worker._training.trainer.updater))

    with pytest.raises(TaskError, match=r"diverged|not finite") as held:
        worker(job.task(0, GENOTYPE), watch)
    assert held.value.__traceback__
    assert alive[0]() is None
    assert cuda.events == ["capture", "destroy"]


def test_warm_up_changes_no_dropped_path(job, cuda):
    assert weights([job.start(True) for _ in range(3)], job) == weights([job.start(False)] * 3, job)
    assert cuda.events.count("capture") == 3


def test_after_a_failed_capture_the_worker_trains_eagerly_and_says_so(job, cuda):
    worker = job.start(True)
    assert worker.description == "Card, CUDA graph"
    cuda.fails = True
    assert weights([worker] * 3, job) == weights([job.start(False)] * 3, job)
    assert worker.description == "Card, eager, because capture failed: operation not permitted when stream is capturing"
    assert cuda.events == ["capture", "destroy"]


def test_a_network_with_a_faulty_part_trains_only_in_a_mode_that_passes(job, cuda, monkeypatch):
    worker, layouts, pool = job.start(True), [], AveragePool.forward

    def wrong_in_channels_last(self, x):
        layouts.append(x.is_contiguous())
        return pool(self, x if x.is_contiguous() else x.roll(1, 2))

    monkeypatch.setattr(AveragePool, "forward", wrong_in_channels_last)
    worker(job.task(0, GENOTYPE), lambda done: layouts.clear() if done < 0.2 else None)
    assert set(layouts) == {True}
    assert worker.description.startswith("Card, float32 NCHW, because in float32 channels-last, the output of avg_pool")


def test_the_start_and_all_trainings_share_one_thread(job, cuda, monkeypatch):
    threads = set()

    def note(*arguments):
        threads.add(threading.current_thread())

    monkeypatch.setattr(backends, "graph_fault", note)
    worker = job.start(True)
    worker(job.task(0, GENOTYPE), note)
    with ThreadPoolExecutor() as other:
        other.submit(worker, job.task(1, GENOTYPE), note).result()
    assert len(threads) == 1


def test_a_repeat_is_not_counted_again_but_another_size_is(job, monkeypatch):
    monkeypatch.setattr(evaluator, "count_flops", counter := Mock(wraps=evaluator.count_flops))
    worker, first = job.start(False), job.task(0, GENOTYPE)
    tasks = [first, job.task(1, GENOTYPE, repeat=1), replace(first, scaffold=replace(job.scaffold, channels=2))]
    assert [worker(task, ignore).metrics["flops"] for task in tasks] == [task.plan.flops for task in tasks]
    assert counter.call_count == 2


CPU_WORKER = """
import sys, torch
from nsganet.genome import Scaffold, decode
from nsganet.workers.data.dataset import load_dataset
from nsganet.workers.jobs import TrainingJob
from nsganet.workers.recipe import Recipe

torch.cuda.is_available = torch.accelerator.is_available = torch.cuda._lazy_init = None  # calling one is an error
dataset = load_dataset(sys.argv[1])
for optimizer in ("muon", "sgd"):
    job = TrainingJob(dataset, Scaffold(2, 1, 2, (4, 4), 1), Recipe(optimizer, 1, 8, drop_path=0.1))
    job.start(False)(job.task(0, decode([3, 0, 1, 1] * 2)), lambda done: None)
print(sorted({"torch._dynamo", "torchvision"} & set(sys.modules)))
"""


def test_a_cpu_worker_calls_nothing_of_cuda_and_loads_no_compiler(tmp_path):
    np.savez(tmp_path / "data.npz", x=np.arange(160, dtype=np.uint8).reshape(10, 4, 4), y=np.arange(10) % 2)
    done = subprocess.run([sys.executable, "-c", CPU_WORKER, tmp_path / "data.npz"], capture_output=True, text=True)
    assert done.stdout == "[]\n", done.stderr


@pytest.mark.parametrize(("share", "free", "fits"), [(1, 80, True), (0.25, 80, False), (1, 20, False)])
def test_data_goes_on_a_card_only_within_the_workers_share(share, free, fits, monkeypatch):
    monkeypatch.setenv(GPU_SHARE_VARIABLE, str(share))
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (free, 80))
    assert fits_on_card(15, torch.device("cuda")) == fits


def test_an_old_card_or_driver_gets_one_line_of_advice(monkeypatch, tmp_path):
    monkeypatch.setattr(devices, "_DRIVER", tmp_path)
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    too_old = RuntimeError("The NVIDIA driver on your system is too old (found version 12020). Please update it.")
    monkeypatch.setattr(torch.cuda, "init", Mock(side_effect=[too_old, None]))
    with pytest.raises(RuntimeError, match=r"^PyTorch .*found version 12020\)\): update the driver, install .*cpu$"):
        devices.open_gpu()

    monkeypatch.setattr(torch, "ones", Mock(side_effect=RuntimeError("CUDA error: no kernel image is available\n...")))
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_75", "sm_90"])
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: (7, 0))
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda: "V100")
    with pytest.raises(RuntimeError, match=r"^PyTorch .*sm_75, sm_90, but this node's V100 is sm_70: .*CUDA 12\.6"):
        devices.open_gpu()


@pytest.mark.gpu
def test_two_final_trainings_take_turns_on_a_card_and_leave_no_memory_behind(job):
    worker, used = job.start(True), []
    for _ in range(3):
        starts = [None, None]
        for _ in range(job.recipe.epochs):
            starts = [epoch(worker, job, key, start) for key, start in enumerate(starts)]
        used.append(torch.cuda.memory_allocated())
    assert worker.description.endswith("CUDA graph")
    assert used[1] == used[2]


@pytest.mark.gpu
def test_a_real_graph_draws_what_eager_steps_draw():
    def draws(wrap):
        zero = torch.zeros(100, device="cuda")
        step = wrap(lambda images, labels: torch.rand_like(images), [zero])
        torch.manual_seed(0)
        return [step(zero, zero).clone() for _ in range(3)]

    torch.testing.assert_close(draws(cuda_graph.GraphedStep), draws(lambda step, state: step))


@pytest.mark.gpu
def test_a_real_failed_capture_leaves_the_card_fit_for_eager_training(job, monkeypatch):
    worker, run_step = job.start(True), Step.__call__
    monkeypatch.setattr(Step, "__call__", lambda *call: torch.tensor(run_step(*call).item()))  # no capture may read
    assert 0 <= worker(job.task(0, GENOTYPE), ignore).metrics["error"] <= 100
    assert "eager, because capture failed" in worker.description
    assert worker._thread.submit(torch.cuda.current_stream).result() == torch.cuda.default_stream()
