"""From settings to the job that workers run, and the pool that runs it."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from nsganet.cluster.connection import connected
from nsganet.cluster.outcome import PoolRequest
from nsganet.genome import InputError
from nsganet.workers.data import load_dataset
from nsganet.workers.job import Job, TrainingJob
from nsganet.workers.sources import known_name

from .display import Display
from .events import DataSummary
from .settings import CommonSettings, FinalSettings, PoolSettings

if TYPE_CHECKING:
    from nsganet.cluster.pool import ActorPool

_Settings = TypeVar("_Settings", bound=CommonSettings)

IN_MEMORY = "<Dataset>"  # stands in the settings for data that was passed as an object


def data_setting(data: Any) -> str | None:
    if isinstance(data, Path):
        return str(data.absolute())
    return data if data is None or isinstance(data, str) else IN_MEMORY


def anchored(settings: _Settings) -> _Settings:
    """With a data path that means the same from any working folder."""
    if settings.data in (None, IN_MEMORY):
        return settings
    assert settings.data is not None
    return settings.changed(data=known_name(settings.data) or str(Path(settings.data).expanduser().absolute()))


def training_job(settings: CommonSettings, data: Any, display: Display) -> TrainingJob:
    if settings.data is None:
        raise InputError("data is needed: a folder of class folders, an .npz file or a data set's name")
    if settings.data == IN_MEMORY and data is None:
        raise InputError("this run's data was a Dataset: pass it again, as data=dataset in Python")
    dataset = load_dataset(
        data if settings.data == IN_MEMORY else settings.data,
        settings.image_size,
        settings.train_size,
        settings.val_size,
        settings.split_seed,
        paper_split=settings.split == "paper",
        final=isinstance(settings, FinalSettings),
    )
    count, height, width, channels = dataset.train.images.shape
    classes = len(dataset.class_names)
    display.say(
        f"{settings.data}: {count:,} training and {len(dataset.validation.labels):,} "
        f"{'test' if dataset.validation_is_test else 'validation'} images "
        f"of {height}x{width}x{channels}, in {classes} classes"
    )
    scaffold = settings.scaffold(classes, (height, width), channels)
    recipe = settings.changed(batch_size=min(settings.batch_size, count)).recipe(dataset.mirrorable)
    return TrainingJob(dataset, scaffold, recipe, settings.seed, settings.balanced)


def summarise(job: TrainingJob) -> DataSummary:
    dataset = job.dataset
    return DataSummary(
        fingerprint=dataset.fingerprint(),
        class_names=dataset.class_names,
        train_images=len(dataset.train.labels),
        validation_images=len(dataset.validation.labels),
    )


@contextlib.contextmanager
def open_pool(job: Job, settings: CommonSettings, display: Display) -> Iterator["ActorPool"]:
    request = PoolRequest(**settings.model_dump(include=set(PoolSettings.model_fields)))
    with connected(settings.address) as local:
        from nsganet.cluster.pool import ActorPool  # imports Ray, which must follow the connection's set-up

        pool = ActorPool(job, request, local, display.say)
        try:
            yield pool
        finally:
            if not local:  # ours ends whole, and a signal to the process group may have ended it already
                pool.close()
