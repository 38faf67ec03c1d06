"""The command line. Each command loads what it needs as it runs, so those that don't train answer at once."""

import sys
from collections.abc import Callable
from typing import Annotated

import typer

from nsganet.genome import InputError, RunError

from .architectures import describe, evaluate
from .common import show
from .inspecting import inspect
from .searching import front, report, resume, search, status
from .training import train
from .using import export, predict

_COMMANDS: list[Callable[..., None]] = [
    inspect,
    search,
    resume,
    status,
    front,
    report,
    describe,
    evaluate,
    train,
    export,
    predict,
]


def _show_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        show(f"nsganet {version('nsganet')}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    app = typer.Typer(
        help="Find the Pareto front of error against FLOPs for your images, then train a model from it.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    app.callback()(_options)
    for command in _COMMANDS:
        app.command()(command)
    try:
        app(prog_name="nsganet")
    except (InputError, RunError) as error:
        show(f"error: {error}", err=True)
        sys.exit(2 if isinstance(error, InputError) else 1)
