"""What the commands share: argument types, output, and stopping on a signal."""

import contextlib
import shlex
import signal
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated

import typer

from nsganet.driver.commands.signals import Interrupted, exiting_if_stuck, handling_signals, interrupt
from nsganet.driver.settings.presets import PRESETS
from nsganet.driver.views.tables import printable

ARCH_HELP = "Genes, Genotype(...) text, a file holding either, a published name, or DIR:ID."
Run = Annotated[str, typer.Argument(metavar="DIR", help="A run's folder.")]
Preset = Annotated[str | None, typer.Option(help=f"Start from the settings of {', '.join(PRESETS)}.")]
Config = Annotated[Path | None, typer.Option(help="A TOML file of settings. Flags win over it.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print only JSON.")]


def command(*words: object) -> str:
    return shlex.join(["nsganet", *map(str, words)])


def show(text: str, err: bool = False) -> None:
    typer.echo(printable(text), err=err)


@contextlib.contextmanager
def stopping_on_signals(advice: Callable[[], str] = str) -> Iterator[None]:
    def last_words(number: int) -> None:
        with contextlib.suppress(OSError):  # after SIGHUP, the terminal is gone
            show(f"\nStopped by {signal.Signals(number).name}. {advice()}")

    try:
        with handling_signals(interrupt), exiting_if_stuck(last_words):
            yield
    except KeyboardInterrupt as stop:
        last_words(number := stop.number if isinstance(stop, Interrupted) else signal.SIGINT)
        raise typer.Exit(128 + number) from None
