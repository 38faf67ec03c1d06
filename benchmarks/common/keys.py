"""What a stored result depends on: its data, its recipe and the trainer.

The trainer is known by what it does. A digest of its source would discard every result after a harmless edit.
"""

import hashlib
import json
from dataclasses import asdict, replace

import safetensors.numpy

from nsganet.genome import OPERATIONS, Cell, Genotype
from nsganet.genome.operations import FAST_OPERATIONS, NO_OPERATION
from nsganet.genome.sizes import CellSizes, NetworkSizes
from nsganet.workers.task import Budget, Weights

_PROBE_SIZE = (12, 12)  # smaller than the data, so that resizing counts too
_PROBE_STEPS = 2  # in each of two epochs, so that the schedule counts too


def digest(*parts):
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:10]


def weights_digest(arrays):
    """Their names and order don't count."""
    return digest(sorted(hashlib.sha256(array.tobytes()).hexdigest() for array in arrays))


def space_of(genotype):
    return "network" if isinstance(genotype.sizes, NetworkSizes) else "cell"


def probe_network(space, in_channels):
    """A small one with every operation of the space."""
    if space == "cell":
        names, sources = OPERATIONS, (0, 1)
        sizes = CellSizes(4, 3, _PROBE_SIZE, in_channels)
    else:
        names, sources = [name for name in FAST_OPERATIONS if name != NO_OPERATION], (1, 1)
        sizes = NetworkSizes(_PROBE_SIZE, in_channels, 2, (8, 16), (1, 0), 16, "mean")
    in_pairs = [*names, *names[: len(names) % 2]]
    cell = Cell.from_branches(tuple((name, sources[index % 2]) for index, name in enumerate(in_pairs)))
    return Genotype(cell, cell, sizes)


def trainer_digest(job, space):
    """Of the weights and scores after a few steps with the job's recipe."""
    evaluator, batch_size = job.start(use_gpu=False), job.recipe.batch_size
    task = job.task(0, probe_network(space, job.scaffold.in_channels))
    task = replace(task, budget=Budget(2, _PROBE_STEPS * batch_size, batch_size), stepwise=True)
    while not isinstance((result := evaluator(task, lambda done: None)).artifact, Weights):
        task = replace(task, start=result.artifact)
    weights = weights_digest(safetensors.numpy.load(result.artifact.content).values())
    return digest(weights, result.metrics["error"], result.metrics["loss"])


def job_key(job, trainer, *more):
    """`trainer` is a digest of its behaviour."""
    fields = asdict(job.recipe), asdict(job.scaffold), job.seed, job.balanced
    return digest(job.dataset.fingerprint(), *fields, trainer, *more)
