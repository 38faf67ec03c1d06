"""From the data settings to a loaded dataset, and whether it is still the one that a run used."""

import contextlib
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from nsganet.driver.record.data_summary import DataSummary
from nsganet.driver.settings.data import DataSettings
from nsganet.driver.settings.model import CommonSettings, FinalSettings
from nsganet.driver.views.data import opening_lines
from nsganet.driver.views.display import Display
from nsganet.genome import InputError
from nsganet.workers.data.dataset import Dataset, load_dataset
from nsganet.workers.data.names import listed
from nsganet.workers.data.notes import Reading
from nsganet.workers.data.scaling import show_range
from nsganet.workers.data.sources import known_name

_Settings = TypeVar("_Settings", bound=CommonSettings)

IN_MEMORY = "<Dataset>"  # stands in the settings for data that was passed as an object
_HARMLESS_LEAK = 0.01  # of the validation images: even published data sets have a few copies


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


def read_data(
    settings: CommonSettings,
    data: Any,
    display: Display,
    earlier: DataSummary | None = None,
    *,
    card_fingerprint: str | None = None,
) -> Dataset:
    """With `earlier`, it is refused unless it is the data that a run with these settings used.

    With the fingerprint in a stored model's card, it is read as that training read it, if that was right.
    """
    if settings.data is None:
        raise InputError("data is needed: a folder of images, a table of labels, an .npz file or a data set's name")
    if settings.data == IN_MEMORY and data is None:
        raise InputError("this run's data was a Dataset: pass it again, as data=dataset in Python")
    source = data if settings.data == IN_MEMORY else settings.data
    wanted = earlier.fingerprint if earlier else card_fingerprint
    try:
        dataset = _load(settings, source)
    except InputError as error:
        if not (same := _as_in_format_1(settings, source, wanted)) or _has_leaked(same):
            if earlier:
                raise InputError(f"{_started_with(earlier)}, but its data is now refused. {error}") from error
            raise
        dataset = same
    if wanted and dataset.fingerprint() != wanted:
        same = _as_in_format_1(settings, source, wanted)
        if same and not _has_leaked(same):
            dataset = same
        elif earlier:
            raise InputError(
                f"data: the images or labels in {settings.data} are not those that this run started with: "
                f"{_difference(earlier, dataset, same)}"
            )
    for line in opening_lines(settings.data, dataset):
        display.say(line)
    return dataset


def reading_of(settings: DataSettings) -> Reading:
    return Reading(
        settings.layout, settings.file_column, settings.label_column, settings.value_range, settings.largest_side
    )


def _load(settings: CommonSettings, source: Any, format_1: bool = False) -> Dataset:
    return load_dataset(
        source,
        settings.image_size,
        settings.train_size,
        settings.val_size,
        settings.split_seed,
        paper_split=settings.split == "paper",
        final=isinstance(settings, FinalSettings),
        reading=replace(reading_of(settings), format_1=format_1),
    )


def _as_in_format_1(settings: CommonSettings, source: Any, fingerprint: str | None) -> Dataset | None:
    """The data with that fingerprint, if format 1's value range and split give it."""
    if fingerprint:
        with contextlib.suppress(InputError):
            dataset = _load(settings, source, format_1=True)
            return dataset if dataset.fingerprint() == fingerprint else None
    return None


def _has_leaked(dataset: Dataset) -> bool:
    return not dataset.is_own_split and dataset.leaked > _HARMLESS_LEAK * len(dataset.validation.labels)


def _started_with(earlier: DataSummary) -> str:
    return f"this run started with {earlier.train_images:,} training images of {listed(earlier.class_names)}"


def _difference(earlier: DataSummary, now: Dataset, leaking: Dataset | None) -> str:
    if leaking:
        return (
            f"{leaking.leaked:,} of its {earlier.validation_images:,} validation images were copies of training "
            "images, so its errors are too low. Copies now stay on one side: start a new run"
        )
    counts = len(now.train.labels), len(now.validation.labels)
    if earlier.class_names != now.class_names:
        change = f"its classes were {listed(earlier.class_names)}, and are now {listed(now.class_names)}"
    elif counts != (earlier.train_images, earlier.validation_images):
        change = (
            f"it had {earlier.train_images:,} training and {earlier.validation_images:,} validation images, "
            f"and there are now {counts[0]:,} and {counts[1]:,}"
        )
    else:
        _, height, width, channels = now.train.images.shape
        change = (
            f"the classes and counts are the same, but the pixels or labels are not (now {height}x{width}x{channels}, "
            f"with values from {show_range(now.value_range)})"
        )
    return f"{change}. Put the data back. If it has not changed, an earlier release misread it: start a new run"


def summarise(dataset: Dataset) -> DataSummary:
    return DataSummary(
        fingerprint=dataset.fingerprint(),
        class_names=dataset.class_names,
        train_images=len(dataset.train.labels),
        validation_images=len(dataset.validation.labels),
    )
