"""From the data settings to a loaded dataset, and whether it is still the one that a run used."""

from pathlib import Path
from typing import Any, TypeVar

from nsganet.driver.record.data_summary import DataSummary
from nsganet.driver.settings.model import CommonSettings, FinalSettings
from nsganet.driver.views.display import Display
from nsganet.genome import InputError
from nsganet.workers.data.dataset import Dataset, load_dataset
from nsganet.workers.data.sources import known_name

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


def read_data(settings: CommonSettings, data: Any, display: Display, earlier: DataSummary | None = None) -> Dataset:
    """With `earlier`, it is refused unless it is the data that a run with these settings used."""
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
    if earlier and earlier.fingerprint != dataset.fingerprint():
        raise InputError(f"data: the images or labels in {settings.data} are not those that this run started with")
    return dataset


def summarise(dataset: Dataset) -> DataSummary:
    return DataSummary(
        fingerprint=dataset.fingerprint(),
        class_names=dataset.class_names,
        train_images=len(dataset.train.labels),
        validation_images=len(dataset.validation.labels),
    )
