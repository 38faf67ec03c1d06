"""A new run's first line: all that is decided once, and that resuming never decides again."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from nsganet.driver.evolution.costing import Costing
from nsganet.driver.record.events import Header
from nsganet.driver.settings.model import Settings
from nsganet.driver.settings.sizing import network_space, stage_budgets
from nsganet.genome import Genotype, Scaffold
from nsganet.workers.jobs import TrainingJob

from .choosing import CostFunctions
from .data_loading import summarise
from .measuring import Measurer
from .starting import starting_genomes

_SIZE_SAMPLES = 9


def new_header(
    settings: Settings,
    scaffold: Scaffold,
    job: TrainingJob | None,
    functions: CostFunctions,
    say: Callable[[str], None],
) -> Header:
    """Without a `job`, the user scores the candidates."""
    fields: dict[str, Any] = _training_fields(settings, job) if job else {"settings": settings}
    if settings.space == "network":
        fields["network_space"] = network_space(settings, scaffold, len(job.dataset.train.labels) if job else None)
    header = Header(scaffold=scaffold, **fields)
    header = header.model_copy(update={"calibration": Measurer(header, functions).calibration()})
    return header.model_copy(update={"start_from": starting_genomes(header, say)})


def _training_fields(settings: Settings, job: TrainingJob) -> dict[str, Any]:
    labels = job.dataset.validation.labels
    stages = stage_budgets(settings, len(job.dataset.train.labels), len(labels))
    counts = np.unique(labels, return_counts=True)[1] * (stages[-1].validation_images or len(labels)) / len(labels)
    return {
        "settings": settings.changed(epochs=stages[-1].epochs),
        "data": summarise(job.dataset),
        "recipe": replace(job.recipe, epochs=stages[-1].epochs),
        "stages": stages,
        "validation_worth": round(len(counts) ** 2 / (1 / counts).sum() if settings.balanced else counts.sum(), 1),
    }


def sample_genotypes(header: Header) -> list[Genotype]:
    """A few that the search may draw, from the cheapest to the dearest."""
    costing, rng = Costing(header), np.random.default_rng(0)
    genomes = [costing.shrunk(genome, rng) for genome in header.space.sample(_SIZE_SAMPLES, rng)]
    return [
        header.space.decode(genome) for genome in sorted(genomes, key=lambda each: costing.catalogue.plan(each).flops)
    ]
