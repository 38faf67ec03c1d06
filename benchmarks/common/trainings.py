"""Trainings on all cores. Each is stored as it ends, and is reused only under the same key."""

import math
import sys
import time
from dataclasses import asdict, dataclass, replace
from functools import cache
from typing import NamedTuple

from joblib import Parallel, delayed

from nsganet.genome import Genome, Scaffold, plan_network, read_architecture
from nsganet.genome.layers import Pair
from nsganet.workers.data.dataset import load_dataset
from nsganet.workers.data.notes import Reading
from nsganet.workers.jobs import TrainingJob
from nsganet.workers.recipe import Recipe
from nsganet.workers.task import Budget, TaskError

from .keys import job_key, space_of, trainer_digest
from .tables import as_line, read_rows

_FAILED = {"error": 100.0, "loss": math.inf, "training_loss": math.inf}


@dataclass(frozen=True)
class Images:
    """Split as a search splits them. With `test_size`, so many test images are scored instead of the validation's."""

    data: str
    train_size: int | None
    val_size: int | None = None
    test_size: int | None = None
    size: Pair | None = None
    largest_side: int | None = None

    @classmethod
    def of_search(cls, data, settings):
        sizes = {"size": settings.image_size, "largest_side": settings.largest_side}
        return cls(data, settings.train_size, settings.val_size, **sizes)


@dataclass(frozen=True)
class Setup:
    name: str  # for readers of a table: the key is what identifies it
    images: Images
    recipe: Recipe
    budget: Budget | None = None  # if not the recipe's epochs over all the images
    channels: int = Scaffold.channels  # these two are for genomes, since a text holds its own sizes
    layers: int = Scaffold.layers


class Training(NamedTuple):
    setup: Setup
    network: Genome | str  # a genome of the cell space, or an architecture's text
    repeat: int = 0


@cache
def dataset_of(images):
    def load(scored_size, final):
        reading = Reading(largest_side=images.largest_side)
        return load_dataset(images.data, images.size, images.train_size, scored_size, final=final, reading=reading)

    dataset = load(images.val_size, final=False)
    if images.test_size is None:
        return dataset
    if not (tested := load(images.test_size, final=True)).validation_is_test:
        sys.exit(f"{images.data} has no test images to judge on")
    return replace(dataset, validation=tested.validation, validation_is_test=True)


@cache
def job_of(setup):
    dataset = dataset_of(setup.images)
    _, height, width, in_channels = dataset.train.images.shape
    scaffold = Scaffold(setup.channels, setup.layers, len(dataset.class_names), (height, width), in_channels)
    return TrainingJob(dataset, scaffold, setup.recipe)


@cache
def key_of(setup, space):
    job = job_of(setup)
    return job_key(job, trainer_digest(job, space), setup.budget and asdict(setup.budget))


def plan_of(setup, network):
    return plan_network(read_architecture(network), job_of(setup).scaffold)


@cache
def _evaluator(setup):
    return job_of(setup).start(use_gpu=False)


def train(training):
    """Its metrics and seconds. One that diverges counts as wrong on every image."""
    setup, evaluator = training.setup, _evaluator(training.setup)
    task = job_of(setup).task(0, read_architecture(training.network), training.repeat)
    started = time.process_time()
    try:
        metrics = evaluator(replace(task, budget=setup.budget or task.budget), lambda done: None).metrics
    except TaskError as error:
        metrics = _FAILED | {"flops": task.plan.flops, "failure": str(error)}
    return {**metrics, "seconds": round(time.process_time() - started, 2)}


def _trained_row(label, training):
    return label | train(training)


def _label(training):
    setup, network, repeat = training
    key = key_of(setup, space_of(read_architecture(network)))
    field = "architecture" if isinstance(network, str) else "genome"
    return {"key": key, field: network, "recipe": setup.name, "repeat": repeat}


def _identity(row):
    return row["key"], row.get("genome") or row["architecture"], row["repeat"]


def fill_table(path, wanted, cores=-1):
    """Training -> its row. Those that the table lacks are trained."""
    labels = {training: _label(training) for training in wanted}
    known = {_identity(row): row for row in read_rows(path)}
    missing = {_identity(label): training for training, label in labels.items() if _identity(label) not in known}
    print(f"{path.name}: {len(missing)} of {len(labels)} trainings are still to do", file=sys.stderr)
    path.parent.mkdir(parents=True, exist_ok=True)
    calls = [delayed(_trained_row)(labels[training], training) for training in missing.values()]
    with path.open("a", buffering=1) as table:
        for row in Parallel(cores, return_as="generator_unordered", batch_size=1)(calls):
            table.write(as_line(row))
            known[_identity(row)] = row
    return {training: known[_identity(label)] for training, label in labels.items()}
