"""The command that makes a trained model."""

import sys
from typing import Annotated, Any

import typer

from nsganet.driver.settings.model import FinalSettings
from nsganet.driver.settings.quantities import show_count
from nsganet.driver.settings.search import Limits

from .common import ARCH_HELP, Config, command, show, stopping_on_signals
from .flags import with_settings


@with_settings([*FinalSettings.model_fields, *Limits.model_fields], defaults=False)
def train(
    archs: Annotated[list[str], typer.Argument(metavar="DIR|ARCH...", help=f"A run's folder. Or: {ARCH_HELP}")],
    out: Annotated[str, typer.Option(help="The model's folder. Several models get a folder each inside it.")],
    ids: Annotated[list[int] | None, typer.Option("--id", help="Take this id from the run. Can be repeated.")] = None,
    preset: Annotated[str | None, typer.Option(help="paper: the paper's final training.")] = None,
    config: Config = None,
    **settings: Any,
) -> None:
    """Train a run's knee, or any architecture, into a model. The same command resumes it."""
    from nsganet.driver.commands import training as final

    with stopping_on_signals(lambda: f"To go on: {command(*sys.argv[1:])}"):
        models = final.train(
            archs,
            out,
            ids=ids or (),
            preset=preset,
            config=config,
            progress=sys.stdout,
            **settings,
        )
    for folder, card in models:
        assert card.error is not None
        score = f"{card.scored_on} error {card.error:.2f}% (accuracy {100 - card.error:.2f}%)"
        show(f"{folder}: {score}, {show_count(card.flops)} FLOPs, {show_count(card.params)} params")
    if models[0].card.scored_on == "validation":
        show("The data has no test set. A search chooses by these validation images, so new ones may do worse.")
    show(f"Next: {command('export', models[0].folder, '--format', 'onnx')}")
