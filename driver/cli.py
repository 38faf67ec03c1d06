"""The command line. Each command loads what it needs as it runs, so those that don't train answer at once."""

import contextlib
import json
import shlex
import signal
import sys
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nsganet.genome import Genotype, InputError, RunError, Scaffold, encode, plan_network

from .flags import with_settings
from .folder import SETTINGS, is_live, is_run, locate, read_history
from .history import History
from .quantities import show_count, show_duration
from .settings import PRESETS, RESUMABLE, DataSettings, PoolSettings, Settings, TrainingSettings, resolve_settings
from .signals import Interrupted, handling_signals, interrupt
from .starting import find_in_run, resolve_architecture
from .tables import printable, progress_summary, results_csv, results_text

if TYPE_CHECKING:
    from .runs import SearchResult

app = typer.Typer(
    help="Find the Pareto front of error against FLOPs for your images, then train a model from it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

_ARCH_HELP = "Genes, Genotype(...) text, a file holding either, a published name, or DIR:ID."
Run = Annotated[str, typer.Argument(metavar="DIR", help="A run's folder.")]
Preset = Annotated[str | None, typer.Option(help=f"Start from the settings of {', '.join(PRESETS)}.")]
Config = Annotated[Path | None, typer.Option(help="A TOML file of settings. Flags win over it.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print only JSON.")]


@app.command()
@with_settings(Settings.model_fields)
def search(
    out: Annotated[str | None, typer.Option(help="The new run's folder. Default: runs/DATE-TIME.")] = None,
    preset: Preset = None,
    config: Config = None,
    may_resume: Annotated[bool, typer.Option("--resume", help="If --out already holds a run, go on with it.")] = False,
    **settings: Any,
) -> None:
    """Search for architectures. With no data, run the demo."""
    from . import runs

    path = locate(out)
    if may_resume and is_run(path):
        given = resolve_settings(preset, config, demo=False, **settings).model_dump(exclude_unset=True)
        _run(path, settings, lambda: runs.resume(path, progress=sys.stdout, **given))
        return
    _run(path, settings, lambda: runs.search(out=path, preset=preset, config=config, progress=sys.stdout, **settings))


@app.command()
@with_settings(RESUMABLE, hidden=Settings.model_fields, defaults=False)  # the hidden ones are refused by name
def resume(folder: Run, **settings: Any) -> None:
    """Go on with a run that was stopped, or extend a finished one with --evaluations."""
    from . import runs

    _run(locate(folder), settings, lambda: runs.resume(folder, progress=sys.stdout, **settings))


def _run(path: Path, settings: dict[str, Any], drive: Callable[[], "SearchResult"]) -> None:
    resume_command = _command("resume", path, *(("--address", settings["address"]) if settings["address"] else ()))
    try:
        with _stopping_on_signals(lambda: f"To go on: {resume_command}" if (path / SETTINGS).exists() else ""):
            history = drive().history
    except RunError as error:
        raise RunError(f"{error}\nOnce that is put right: {resume_command}") from error
    front = history.front()
    _print(f"\n{_state(history, False)}: {progress_summary(history, front)}, in {show_duration(history.elapsed)}")
    if front:
        _print(f"\n{results_text(front)}\n")
    _print(f"Next: {_command('describe', f'{path}:{front[-1].id}')}" if history.finished else f"Next: {resume_command}")


@app.command()
def status(folder: Run) -> None:
    """Show how far a run is, also while it runs."""
    history = read_history(folder)
    front, settings, live = history.front(), history.settings, is_live(locate(folder))
    _print(f"{_state(history, live)}: {progress_summary(history, front)}")
    _print(f"data: {settings.data or 'scored by a function'}")
    _print(f"search: {settings.strategy}, seed {settings.seed}, {len(history.populations)} generations complete")
    left = history.elapsed / len(history.results) * (history.total - len(history.results)) if history.results else 0
    _print(f"time: {show_duration(history.elapsed)}" + (f", about {show_duration(left)} left" if left > 0 else ""))
    if history.predictor is not None:
        _print(f"predictor: held-out rank correlation {history.predictor:.2f}")
    if failures := [result for result in history.results if result.failure is not None]:
        _print(f"last failure: candidate {failures[-1].id}: {failures[-1].failure}")
    _print(f"Next: {_command('front' if live or history.finished else 'resume', folder)}")


@app.command()
def front(
    folder: Run,
    show_all: Annotated[bool, typer.Option("--all", help="Every architecture tried, failed ones too.")] = False,
    as_json: AsJson = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print only CSV.")] = False,
) -> None:
    """List a run's Pareto front, cheapest first."""
    if as_json and as_csv:
        raise InputError("give --json or --csv, not both")
    history = read_history(folder)
    rows = history.architectures() if show_all else history.front()
    if as_json:
        _print(json.dumps([row.as_dict() for row in rows]))
    else:
        _print(results_csv(rows).rstrip("\n") if as_csv else results_text(rows))


@app.command()
def describe(
    arch: Annotated[list[str], typer.Argument(metavar="ARCH", help=_ARCH_HELP)],
    channels: Annotated[int | None, typer.Option(help="Width of the first cell. Default: 16.")] = None,
    layers: Annotated[int | None, typer.Option(help="Cells. Default: 8.")] = None,
    classes: Annotated[int | None, typer.Option(help="Default: 10.")] = None,
    image_size: Annotated[str | None, typer.Option(help="A side, or HEIGHTxWIDTH. Default: 32.")] = None,
    in_channels: Annotated[int | None, typer.Option(help="Channels of an image. Default: 3.")] = None,
    increment: Annotated[int, typer.Option(help="Grow the width by this after each cell instead of doubling.")] = 0,
    se: Annotated[bool, typer.Option("--se", help="Add squeeze-and-excitation.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show an architecture's genes, cells and cost. For DIR:ID, the defaults are that run's."""
    source = " ".join(arch)  # genes typed without quotes arrive one by one
    genotype, found = resolve_architecture(source), find_in_run(source)
    size = Settings.checked({"image_size": image_size}).image_size
    given: dict[str, Any] = {"channels": channels, "layers": layers, "classes": classes, "in_channels": in_channels}
    given = {name: value for name, value in (given | {"image_size": size}).items() if value is not None}
    scaffold = replace(found[0].header.scaffold if found else Scaffold(), increment=increment, se=se, **given)
    plan = plan_network(genotype, scaffold)
    if as_json:
        _print(json.dumps(_as_json(genotype) | {"flops": plan.flops, "params": plan.params}))
        return
    genome = encode(genotype)
    _print(f"genome:   {' '.join(map(str, genome)) if genome else 'none: these cells are outside the search space'}")
    _print(f"genotype: {genotype}")
    height, width = scaffold.image_size
    _print(
        f"network:  {scaffold.layers} cells, {scaffold.channels} channels, "
        f"{height}x{width}x{scaffold.in_channels} images, {scaffold.classes} classes"
    )
    _print(
        f"FLOPs:    {plan.flops:,} ({show_count(plan.flops)})\nparams:   {plan.params:,} ({show_count(plan.params)})"
    )


@app.command()
@with_settings([*DataSettings.model_fields, *TrainingSettings.model_fields, *PoolSettings.model_fields])
def evaluate(
    archs: Annotated[list[str], typer.Argument(metavar="ARCH...", help=_ARCH_HELP)],
    preset: Preset = None,
    config: Config = None,
    as_json: AsJson = False,
    **settings: Any,
) -> None:
    """Train architectures the way a search does, and show their errors."""
    from . import evaluation

    with _stopping_on_signals():
        results = evaluation.evaluate(archs, preset=preset, config=config, **settings)
    if as_json:
        _print(json.dumps([asdict(result) | _as_json(result.genotype) for result in results]))
    else:
        for arch, result in zip(archs, results, strict=True):
            score = f"failed: {result.failure}" if result.failure else f"error {result.error:.2f}%"
            cost = f"{show_count(result.flops)} FLOPs, {show_count(result.params)} params, {result.seconds:.1f} s"
            _print(f"{' '.join(arch.split()):.40}: {score}, {cost}")
    if failures := [result.failure for result in results if result.failure]:
        raise RunError(f"{len(failures)} of {len(results)} trainings failed: {failures[-1]}")


def _as_json(genotype: Genotype) -> dict[str, Any]:
    return {"genome": encode(genotype), "genotype": str(genotype)}


def _state(history: History, live: bool) -> str:
    if history.finished:
        return (
            "finished, with nothing left in the space" if history.total < history.settings.evaluations else "finished"
        )
    return "running" if live else "stopped"


def _command(*words: object) -> str:
    return shlex.join(["nsganet", *map(str, words)])


def _print(text: str, err: bool = False) -> None:
    typer.echo(printable(text), err=err)


@contextlib.contextmanager
def _stopping_on_signals(advice: Callable[[], str] = str) -> Iterator[None]:
    try:
        with handling_signals(interrupt):
            yield
    except KeyboardInterrupt as stop:
        number = stop.number if isinstance(stop, Interrupted) else signal.SIGINT
        with contextlib.suppress(OSError):  # after SIGHUP, the terminal is gone
            _print(f"\nStopped by {signal.Signals(number).name}. {advice()}")
        raise typer.Exit(128 + number) from None


def main() -> None:
    try:
        app(prog_name="nsganet")
    except (InputError, RunError) as error:
        _print(f"error: {error}", err=True)
        sys.exit(2 if isinstance(error, InputError) else 1)
