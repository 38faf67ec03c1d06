"""From settings to the job that workers run, and the pool that runs it."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nsganet.cluster.connection import connected
from nsganet.cluster.pool.interface import PoolRequest
from nsganet.driver.record.data_summary import DataSummary
from nsganet.driver.settings.model import CommonSettings, PoolSettings
from nsganet.driver.views.display import Display
from nsganet.genome import Genotype, InputError, plan_network
from nsganet.workers.jobs import TrainingJob
from nsganet.workers.memory import lack_of_memory
from nsganet.workers.task import Job

from .data_loading import read_data

if TYPE_CHECKING:
    from nsganet.cluster.pool.actor_pool import ActorPool


def training_job(
    settings: CommonSettings,
    data: Any,
    display: Display,
    earlier: DataSummary | None = None,
    card_fingerprint: str | None = None,
) -> TrainingJob:
    dataset = read_data(settings, data, display, earlier, card_fingerprint=card_fingerprint)
    count, height, width, channels = dataset.train.images.shape
    classes = len(dataset.class_names)
    scaffold = settings.scaffold(classes, (height, width), channels)
    recipe = settings.changed(batch_size=min(settings.batch_size, count)).recipe(dataset.mirrorable)
    return TrainingJob(dataset, scaffold, recipe, settings.seed, settings.balanced)


def check_memory(job: TrainingJob, settings: CommonSettings, genotypes: Iterable[Genotype]) -> None:
    """Before anything starts, where this machine is the one that trains. A cluster's workers check for themselves."""
    if settings.address or os.environ.get("RAY_ADDRESS"):
        return
    on_cpu = settings.device == "cpu" or not Path("/dev/nvidiactl").exists()
    for genotype in genotypes:
        if problem := lack_of_memory(plan_network(genotype, job.scaffold), job.recipe.batch_size, on_cpu):
            raise InputError(problem)


@contextlib.contextmanager
def open_pool(job: Job, settings: CommonSettings, display: Display) -> Iterator["ActorPool"]:
    request = PoolRequest(**settings.model_dump(include=set(PoolSettings.model_fields)))
    with connected(settings.address) as local:
        from nsganet.cluster.pool.actor_pool import ActorPool  # imports Ray, which must follow the connection's set-up

        pool = ActorPool(job, request, local, display.say)
        try:
            yield pool
        finally:
            if not local:  # ours ends whole, and a signal to the process group may have ended it already
                pool.close()
