"""Our trainer beside the baseline, on the same fresh genomes and the paper's recipe. All of a candidate's cost counts.

On CPU the whole process, the baseline's loaders included, is held to one core.
"""

import argparse
import os
import tempfile
import time

os.environ["NUMBA_CACHE_DIR"] = (cold_cache := tempfile.TemporaryDirectory()).name  # so that compilation is measured

import numpy as np
import psutil
import torch

from benchmarks.common.baseline import baseline_error
from nsganet.genome import Candidate, Scaffold, SearchSpace, decode
from nsganet.workers.data.dataset import load_dataset
from nsganet.workers.jobs import TrainingJob
from nsganet.workers.recipe import Recipe


def candidates(count, seed):
    return [
        Candidate(0, 0, decode(genome), 0, 0) for genome in SearchSpace().sample(count, np.random.default_rng(seed))
    ]


def timed(function, *arguments):
    started = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - started


def make_job(data, images, epochs=1, channels=16, layers=8, size=32):
    dataset = load_dataset(data, (size, size), images, images // 4)
    scaffold = Scaffold(channels, layers, len(dataset.class_names), (size, size), dataset.train.images.shape[3])
    return TrainingJob(dataset, scaffold, Recipe("sgd", epochs, 128, flip=True))


def compare(job, count, seed, with_compile=False):
    """Rows of (what, figure). Each side first trains one network that isn't counted, and pays its one-off costs."""
    device = "cuda" if torch.cuda.is_available() else "cpu"
    started = time.perf_counter()
    ours = job.start(use_gpu=device == "cuda")
    start_up = time.perf_counter() - started
    sides = {"ours": lambda c: ours(c, lambda done: None), "baseline": lambda c: baseline_error(job, c, device)}
    first, *fresh = candidates(count + 1, seed)
    one_off = start_up + timed(sides["ours"], first) - timed(sides["ours"], first)
    sides["baseline"](first)
    seconds = np.array([[timed(side, candidate) for side in sides.values()] for candidate in fresh])
    images, ratios = job.recipe.epochs * len(job.dataset.train.labels), seconds[:, 1] / seconds[:, 0]
    rows = [("device", f"{ours.description}, torch {torch.__version__}"), ("our one-off start-up", f"{one_off:.1f} s")]
    for name, mean in zip(sides, seconds.mean(axis=0), strict=True):
        rows.append((name, f"{images / mean:.0f} images/s, {3600 / mean:.0f} candidates/h"))
    rows.append(
        ("speed-up", f"{seconds[:, 1].sum() / seconds[:, 0].sum():.1f} ({ratios.min():.1f} to {ratios.max():.1f})")
    )
    if with_compile:
        rows.append(compiled_row(job, fresh[0], device))
    return rows


def compiled_row(job, candidate, device):
    """The second training finds the compiled code cached, so the difference is the compile time of one network."""

    def prepare(network):
        return torch.compile(network, mode="reduce-overhead")

    cold, warm = (timed(baseline_error, job, candidate, device, prepare) for _ in range(2))
    return "torch.compile", f"{warm:.1f} s a training, after {cold - warm:.0f} s compiling that one network"


def memory_growth(job, seed):
    use_gpu = torch.cuda.is_available()
    ours, used = job.start(use_gpu), []
    for candidate in candidates(200, seed):
        ours(candidate, lambda done: None)
        used.append(psutil.Process().memory_info().rss + (torch.cuda.memory_reserved() if use_gpu else 0))
    return [
        ("memory after 20 and 200", f"{used[19] >> 20} and {used[199] >> 20} MiB ({used[199] / used[19] - 1:+.1%})")
    ]


def print_table(rows):
    print("\n".join(f"| {what:<26} | {figure} |" for what, figure in rows))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    for flag, default in {"genomes": 6, "images": 1024, "channels": 16, "layers": 8, "size": 32, "seed": 7}.items():
        parser.add_argument(f"--{flag}", type=int, default=default)
    parser.add_argument("--memory", action="store_true", help="measure memory over 200 candidates instead")
    parser.add_argument("--compile", action="store_true", help="also time torch.compile")
    given = parser.parse_args()
    job = make_job(given.data, given.images, 1, given.channels, given.layers, given.size)
    if not torch.cuda.is_available():
        psutil.Process().cpu_affinity(psutil.Process().cpu_affinity()[:1])
        torch.set_num_threads(1)
    print_table(
        memory_growth(job, given.seed) if given.memory else compare(job, given.genomes, given.seed, given.compile)
    )
