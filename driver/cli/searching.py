"""Commands that run a search or read one."""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nsganet.driver.record.history import History
from nsganet.driver.settings.model import RESUMABLE, Settings
from nsganet.driver.settings.presets import Chosen
from nsganet.driver.settings.quantities import show_duration
from nsganet.driver.storage.claims import is_live
from nsganet.driver.storage.places import locate
from nsganet.driver.storage.run_folder import REPORT, has_begun, is_run, read_history
from nsganet.driver.views.tables import progress_summary, results_csv, results_text
from nsganet.driver.views.verdicts import verdicts
from nsganet.genome import InputError, RunError

from .common import AsJson, Config, Preset, Run, command, show, stopping_on_signals
from .flags import with_settings

if TYPE_CHECKING:
    from nsganet.driver.commands.searching import SearchResult


@with_settings(Settings.model_fields)
def search(
    out: Annotated[str | None, typer.Option(help="The new run's folder. Default: runs/DATE-TIME.")] = None,
    preset: Preset = None,
    config: Config = None,
    may_resume: Annotated[bool, typer.Option("--resume", help="If --out already holds a run, go on with it.")] = False,
    **settings: Any,
) -> None:
    """Search for architectures. With no data, run the demo."""
    from nsganet.driver.commands import choosing, searching

    path = locate(out)
    if may_resume and is_run(path) and has_begun(path):
        space = read_history(path).settings.space
        given = choosing.settings_to_resume_with(Chosen.read(preset, config, settings), space)
        _run(path, settings, lambda: searching.resume(path, progress=sys.stdout, **given))
        return
    _run(
        path,
        settings,
        lambda: searching.search(out=path, preset=preset, config=config, progress=sys.stdout, **settings),
    )


@with_settings(RESUMABLE, hidden=Settings.model_fields, defaults=False)  # the hidden ones are refused by name
def resume(folder: Run, **settings: Any) -> None:
    """Go on with a run that was stopped, or extend a finished one with --evaluations."""
    from nsganet.driver.commands import searching

    _run(locate(folder), settings, lambda: searching.resume(folder, progress=sys.stdout, **settings))


def _run(path: Path, settings: dict[str, Any], drive: Callable[[], "SearchResult"]) -> None:
    resume_command = command("resume", path, *(("--address", settings["address"]) if settings["address"] else ()))
    try:
        with stopping_on_signals(lambda: f"To go on: {resume_command}" if is_run(path) else ""):
            history = drive().history
    except RunError as error:
        raise RunError(f"{error}\nOnce that is put right: {resume_command}") from error
    front = history.front()
    show(f"\n{_state(history, False)}: {progress_summary(history, front)}, in {show_duration(history.elapsed)}")
    if front:
        show(f"\n{results_text(history, front)}\n")
    for line in verdicts(history, front):
        show(line)
    show(f"Report: {path / REPORT}")
    is_over = history.finished or history.confirmed()
    show(f"Next: {command('train', path, '--out', path / 'model') if is_over else resume_command}")


def status(folder: Run) -> None:
    """Show how far a run is, also while it runs."""
    history = read_history(folder)
    front, settings, live = history.front(), history.settings, is_live(locate(folder))
    show(f"{_state(history, live)}: {progress_summary(history, front)}")
    show(f"data: {settings.data or 'scored by a function'}")
    generations = len(history.populations)
    show(
        f"search: {settings.strategy}, {settings.space} space, seed {settings.seed}, {generations} generations complete"
    )
    left = history.elapsed / len(history.results) * (history.total - len(history.results)) if history.results else 0
    left = 0 if settings.runs_until_its_time_limit else left
    show(f"time: {show_duration(history.elapsed)}" + (f", about {show_duration(left)} left" if left > 0 else ""))
    for line in verdicts(history, front):
        show(line)
    if history.predictor is not None:
        show(f"predictor: held-out rank correlation {history.predictor:.2f}")
    if failures := [result for result in history.results if result.failure is not None]:
        show(f"last failure: candidate {failures[-1].id}: {failures[-1].failure}")
    show(f"Next: {command('front' if live or history.finished or history.confirmed() else 'resume', folder)}")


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
        show(json.dumps([row.as_dict() for row in rows]))
    else:
        show(results_csv(history, rows).rstrip("\n") if as_csv else results_text(history, rows))


def report(folder: Run) -> None:
    """Write a run's report.html and front.csv again, also while it runs."""
    from nsganet.driver.views.report import write_report

    show(str(write_report(locate(folder), read_history(folder))))


def _state(history: History, live: bool) -> str:
    if history.finished:
        return (
            "finished, with nothing left in the space" if history.total < history.settings.evaluations else "finished"
        )
    return "running" if live else "ended at its time limit" if history.confirmed() else "stopped"
