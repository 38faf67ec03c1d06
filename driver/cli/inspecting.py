"""The command that shows what a search would read."""

import json
from typing import Annotated, Any

import typer

from nsganet.driver.settings.data import DataSettings
from nsganet.driver.settings.presets import Chosen, resolve_settings

from .common import AsJson, Config, Preset, show, stopping_on_signals
from .flags import with_settings


@with_settings(set(DataSettings.model_fields) - {"data"})
def inspect(
    source: Annotated[
        str, typer.Argument(metavar="SOURCE", help="A folder of images, a table of labels, an .npz, or a data set.")
    ],
    preset: Preset = None,
    config: Config = None,
    as_json: AsJson = False,
    **settings: Any,
) -> None:
    """Show what a search would read: classes, splits, size, value range, copies, and what is passed over."""
    chosen = resolve_settings(Chosen.read(preset, config, settings | {"data": source}))
    with stopping_on_signals():
        from nsganet.driver.commands.data_loading import reading_of
        from nsganet.driver.views.data import inspection_json, inspection_lines
        from nsganet.workers.data.inspection import inspect_source

        sizes = chosen.image_size, chosen.train_size, chosen.val_size
        found = inspect_source(source, *sizes, chosen.split_seed, chosen.split == "paper", reading_of(chosen))
    show(json.dumps(inspection_json(found)) if as_json else "\n".join(inspection_lines(found)))
