"""From settings to the job that workers run, and the pool that runs it."""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from nsganet.cluster.connection import connected
from nsganet.cluster.pool.interface import PoolRequest
from nsganet.driver.record.data_summary import DataSummary
from nsganet.driver.settings.model import CommonSettings, PoolSettings
from nsganet.driver.views.display import Display
from nsganet.workers.jobs import TrainingJob
from nsganet.workers.task import Job

from .data_loading import read_data

if TYPE_CHECKING:
    from nsganet.cluster.pool.actor_pool import ActorPool


def training_job(
    settings: CommonSettings, data: Any, display: Display, earlier: DataSummary | None = None
) -> TrainingJob:
    dataset = read_data(settings, data, display, earlier)
    count, height, width, channels = dataset.train.images.shape
    classes = len(dataset.class_names)
    scaffold = settings.scaffold(classes, (height, width), channels)
    recipe = settings.changed(batch_size=min(settings.batch_size, count)).recipe(dataset.mirrorable)
    return TrainingJob(dataset, scaffold, recipe, settings.seed, settings.balanced)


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
