"""A final training's settings: what the user gave, over the preset, over what the run and the network imply."""

from typing import Any

from nsganet.driver.record.history import History
from nsganet.driver.settings.data import DataSettings
from nsganet.driver.settings.model import FinalSettings
from nsganet.driver.settings.presets import (
    FINAL_PRESETS,
    SPACE_DEFAULTS,
    Chosen,
    is_digit_set,
    with_network_rate,
    without_unset,
)
from nsganet.driver.storage.model_folder import implied_settings
from nsganet.genome import Genotype
from nsganet.genome.resizing import largest_image
from nsganet.genome.sizes import NetworkSizes
from nsganet.workers.model.card import ModelCard

from .data_loading import anchored

_EPOCHS = 100
_EPOCHS_PER_SEARCH_EPOCH = 10
_CHOICES_ABOUT_THE_DATA = {*DataSettings.model_fields, "crop", "flip", "balanced"} - {
    "train_size",
    "val_size",
    "largest_side",
}
_FROM_THE_RUN = _CHOICES_ABOUT_THE_DATA | {"channels", "layers", "batch_size"}


def final_settings(
    given: Chosen, run: History | None, genotypes: list[Genotype], stored: ModelCard | None
) -> FinalSettings:
    """`stored` is the card of the training that it goes on with."""
    defaults, values = _defaults(run, genotypes, given.preset), given.over(FINAL_PRESETS)
    data = (defaults | values)["data"]
    is_lean = isinstance(genotypes[0].sizes, NetworkSizes)
    # The preset gives way to a choice about the data, and to a network that has widths of its own.
    overruled = {"flip": "flip" in defaults or is_digit_set(data), "increment": is_lean}
    values = {name: value for name, value in values.items() if name in given.values or not overruled.get(name)}
    values = defaults | implied_settings(stored, data) | values
    return anchored(FinalSettings.checked(with_network_rate(values) if is_lean else values))


def _defaults(run: History | None, genotypes: list[Genotype], preset: str | None) -> dict[str, Any]:
    """From a run, the very network that its front shows, on all of its data and for longer."""
    defaults = {"epochs": _EPOCHS, "data": "cifar10" if preset == "paper" else None} | SPACE_DEFAULTS["cell"]
    if run is not None:
        defaults |= run.settings.model_dump(include=_FROM_THE_RUN, exclude_none=True)
        defaults |= {"epochs": _EPOCHS_PER_SEARCH_EPOCH * run.settings.epochs}
        defaults |= {"image_size": run.header.scaffold.image_size}
    return defaults | without_unset({"image_size": largest_image(genotypes)})
