"""Our trainer beside the original way and tuned stock PyTorch, on the same networks. All of a training counts.

The cell space has fresh genomes and the paper's recipe. The network space has yardsticks from 0.1M to 5M FLOPs, any
networks that you give, and the search's recipe. On CPU the whole process, loaders included, is held to one core.
"""

import os
import tempfile
import time
from dataclasses import replace

os.environ["NUMBA_CACHE_DIR"] = (cold_cache := tempfile.TemporaryDirectory()).name  # so that compilation is measured

import numpy as np
import psutil
import torch

from benchmarks.common.baseline import TunedStock, baseline_error
from benchmarks.common.options import parser_for
from benchmarks.common.yardsticks import swept
from nsganet.genome import Scaffold, SearchSpace, decode, plan_network
from nsganet.genome.text import read_architectures
from nsganet.genome.yardsticks import FAMILIES
from nsganet.workers.data.dataset import Split, load_dataset
from nsganet.workers.jobs import TrainingJob
from nsganet.workers.recipe import Recipe

RECIPES = {
    "cell": Recipe("sgd", 1, 128, flip=True, schedule="cosine"),
    "network": Recipe("muon", 1, 64, flip=True, learning_rate=0.02),
}
IMAGES = {"cell": 1024, "network": 12_000}
FEWEST_FLOPS, MOST_FLOPS = 100_000, 5_000_000
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def candidates(count, seed):
    return [decode(genome) for genome in SearchSpace().sample(count, np.random.default_rng(seed))]


def trained(evaluator, job, genotype):
    return evaluator(job.task(0, genotype), lambda done: None)


def timed(function, *arguments):
    started = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - started


def make_job(data, images, space="cell", channels=16, layers=8, size=32):
    dataset = load_dataset(data, (size, size), images, images // 4)
    scaffold = Scaffold(channels, layers, len(dataset.class_names), (size, size), dataset.train.images.shape[3])
    return TrainingJob(dataset, scaffold, RECIPES[space])


def compare(job, count, seed, with_compile=False):
    """Rows of (what, figure). Each side first trains one network that isn't counted, and pays its one-off costs."""
    started = time.perf_counter()
    ours = job.start(use_gpu=DEVICE == "cuda")
    start_up = time.perf_counter() - started
    sides = {
        "ours": lambda genotype: trained(ours, job, genotype),
        "the original's way": lambda genotype: baseline_error(job, genotype, device=DEVICE),
        "tuned stock": TunedStock(job, DEVICE).error,
    }
    first, *fresh = candidates(count + 1, seed)
    one_off = start_up + timed(sides["ours"], first) - timed(sides["ours"], first)
    baselines = list(sides)[1:]
    for name in baselines:
        sides[name](first)
    seconds = np.array([[timed(side, candidate) for side in sides.values()] for candidate in fresh])
    images = job.recipe.epochs * len(job.dataset.train.labels)
    rows = [("device", f"{ours.description}, torch {torch.__version__}"), ("our one-off start-up", f"{one_off:.1f} s")]
    for name, mean in zip(sides, seconds.mean(axis=0), strict=True):
        rows.append((name, f"{images / mean:.0f} images/s, {3600 / mean:.0f} candidates/h"))
    for column, name in enumerate(baselines, 1):
        rows.append((f"against {name}", speed_up(seconds[:, 0], seconds[:, column])))
    if with_compile:
        rows.append(compiled_row(job, fresh[0], DEVICE))
    return rows


def speed_up(ours, theirs):
    ratios = theirs / ours
    return f"{theirs.sum() / ours.sum():.1f} times ({ratios.min():.1f} to {ratios.max():.1f})"


def yardsticks(scaffold, count):
    """Name -> genotype: of each family, the nearest to `count` sizes spread over the range."""
    named = {}
    for family in FAMILIES:
        genotypes = swept(family, scaffold, FEWEST_FLOPS, MOST_FLOPS)
        flops = np.array([plan_network(genotype, scaffold).flops for genotype in genotypes])
        for target in np.geomspace(FEWEST_FLOPS, MOST_FLOPS, count):
            genotype = genotypes[np.abs(np.log(flops / target)).argmin()]
            sizes = genotype.sizes
            named[f"{family} {sizes.widths[0]}, {sizes.image_size[0]} px / {sizes.stem_stride}"] = genotype
    return named


def compare_networks(job, named):
    """Each side first pays its one-off costs, such as compiling, on one uncounted batch of every network."""
    ours, stock = job.start(use_gpu=DEVICE == "cuda"), TunedStock(job, DEVICE)
    one_batch = Split(*(array[: job.recipe.batch_size] for array in job.dataset.train))
    brief = replace(job, dataset=replace(job.dataset, train=one_batch, validation=one_batch))
    for genotype in named.values():
        trained(brief.start(use_gpu=DEVICE == "cuda"), brief, genotype)
        TunedStock(brief, DEVICE).error(genotype)
    rows, seconds = [("device", f"{ours.description}, torch {torch.__version__}")], []
    images = job.recipe.epochs * len(job.dataset.train.labels)
    for name, genotype in named.items():
        own, theirs = timed(trained, ours, job, genotype), timed(stock.error, genotype)
        speeds = f"{images / own:.0f} images/s | tuned stock {images / theirs:.0f} | {theirs / own:.1f} times"
        rows.append((name, f"{plan_network(genotype, job.scaffold).flops / 1e6:.2f}M FLOPs | {speeds}"))
        seconds.append((own, theirs))
    return [*rows, ("against tuned stock", speed_up(*np.transpose(seconds)))]


def compiled_row(job, genotype, device):
    """The second training finds the compiled code cached, so the difference is the compile time of one network."""

    def prepare(network):
        return torch.compile(network, mode="reduce-overhead")

    cold, warm = (timed(baseline_error, job, genotype, 0, device, prepare) for _ in range(2))
    return "torch.compile", f"{warm:.1f} s a training, after {cold - warm:.0f} s compiling that one network"


def memory_growth(job, count, seed):
    use_gpu = torch.cuda.is_available()
    ours, used = job.start(use_gpu), []
    for genotype in candidates(count, seed):
        trained(ours, job, genotype)
        used.append(psutil.Process().memory_info().rss + (torch.cuda.memory_reserved() if use_gpu else 0))
    early, late = used[max(count // 10, 1) - 1], used[-1]
    figure = f"{early >> 20} and {late >> 20} MiB ({late / early - 1:+.1%})"
    return [(f"memory after {max(count // 10, 1)} and {count}", figure)]


def print_table(rows):
    print("\n".join(f"| {what:<26} | {figure} |" for what, figure in rows))


def main(given):
    images = given.images or IMAGES[given.space]
    job = make_job(given.data, images, given.space, given.channels, given.layers, given.size)
    if DEVICE == "cpu":
        psutil.Process().cpu_affinity(psutil.Process().cpu_affinity()[:1])
        torch.set_num_threads(1)
    if given.space == "network":
        own = [genotype for source in given.networks for genotype in read_architectures(source)]
        named = yardsticks(job.scaffold, given.sizes) | {f"given {n}": each for n, each in enumerate(own, 1)}
        return compare_networks(job, named)
    if given.memory:
        return memory_growth(job, given.memory, given.seed)
    return compare(job, given.genomes, given.seed, given.compile)


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("data")
    parser.add_argument("--space", choices=list(RECIPES), default="cell")
    parser.add_argument("--images", type=int, help=f"default: {IMAGES}")
    for flag, default in {"genomes": 6, "channels": 16, "layers": 8, "size": 32, "seed": 7}.items():
        parser.add_argument(f"--{flag}", type=int, default=default)
    parser.add_argument("--sizes", type=int, default=4, help="of each yardstick family, in the network space")
    parser.add_argument("--networks", nargs="+", default=[], help="more for the network space: text, or files of it")
    parser.add_argument("--memory", type=int, nargs="?", const=200, help="measure memory over 200 candidates instead")
    parser.add_argument("--compile", action="store_true", help="also time torch.compile")
    print_table(main(parser.parse_args()))
