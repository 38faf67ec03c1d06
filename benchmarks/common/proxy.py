"""The small training that the accuracy benchmarks share, and a table of its results that survives interruption."""

import json
import time
from dataclasses import replace
from functools import cache
from pathlib import Path

from joblib import Parallel, delayed

from nsganet.genome import Candidate, Scaffold, decode
from nsganet.workers.data.dataset import load_dataset
from nsganet.workers.jobs import TrainingJob
from nsganet.workers.recipe import Recipe

RESULTS = Path(__file__).parents[1] / "results"
SCAFFOLD = Scaffold(channels=8, layers=5, image_size=(16, 16))
RECIPES = {
    "default": Recipe("muon", 1, 64, flip=True),
    "unshifted": Recipe("muon", 1, 64, crop=False, learning_rate=0.02),
    "adamw": Recipe("adamw", 1, 64, crop=False),
    "paper": Recipe("sgd", 2, 128, flip=True),
    "long": Recipe("sgd", 10, 128, flip=True),
    "long-muon": Recipe("muon", 10, 64, flip=True, learning_rate=0.02),
}


@cache
def job_for(data, recipe):
    dataset = load_dataset(data, SCAFFOLD.image_size, train_size=4096, val_size=2000)
    scaffold = replace(SCAFFOLD, in_channels=dataset.train.images.shape[3])
    return TrainingJob(dataset, scaffold, RECIPES[recipe])


@cache
def evaluator(data, recipe):
    return job_for(data, recipe).start(use_gpu=False)


def train(data, genome, recipe, repeat):
    score = evaluator(data, recipe)
    started = time.process_time()
    error, flops, _ = score(Candidate(0, 0, decode(genome), 0, 0, repeat), lambda done: None)
    seconds = round(time.process_time() - started, 2)
    return {"genome": genome, "recipe": recipe, "repeat": repeat, "error": error, "flops": flops, "seconds": seconds}


def read_table(path):
    """(genome, recipe, repeat) -> row."""
    rows = map(json.loads, path.read_text().splitlines()) if path.exists() else []
    return {(tuple(row["genome"]), row["recipe"], row["repeat"]): row for row in rows}


def fill_table(path, data, wanted):
    """Train, on all cores, each (genome, recipe, repeat) that the table lacks."""
    known = read_table(path)
    missing = [key for key in dict.fromkeys(wanted) if key not in known]
    with path.open("a", buffering=1) as table:
        for row in Parallel(-1, return_as="generator", batch_size=1)(delayed(train)(data, *key) for key in missing):
            table.write(json.dumps(row, separators=(",", ":")) + "\n")
    return read_table(path)
