"""Starting and resuming a search."""

import contextlib
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TextIO

from nsganet.driver.evolution.nsga2 import Optimizer, overlap_for
from nsganet.driver.record.events import Header, Session
from nsganet.driver.record.history import History, Scored
from nsganet.driver.settings.model import RESUMABLE, Settings, spelled
from nsganet.driver.settings.presets import resolve_settings, without_unset
from nsganet.driver.storage.places import locate
from nsganet.driver.storage.run_folder import JOURNAL, SETTINGS, RunFolder, locked
from nsganet.driver.views.display import Display
from nsganet.driver.views.report import write_report
from nsganet.genome import Candidate, InputError, RunError
from nsganet.workers.jobs import FunctionJob
from nsganet.workers.task import Job

from .data_loading import anchored, data_setting, summarise
from .preparation import open_pool, training_job
from .search_work import SearchWork
from .signals import deferring_signals
from .starting import starting_genomes
from .work_loop import run_work

Evaluate = Callable[[Candidate], float]

_TRAININGS_PER_WORKER = 6


@dataclass(frozen=True)
class SearchResult:
    folder: Path
    history: History

    @property
    def front(self) -> list[Scored]:
        """Cheapest first."""
        return self.history.front()

    @property
    def architectures(self) -> list[Scored]:
        return self.history.architectures()


@dataclass(frozen=True)
class _Inputs:
    """What a run needs that can't be stored in its folder."""

    data: Any
    evaluate: Evaluate | None
    display: Display
    classes: int = 10
    in_channels: int = 3


def search(
    data: Any = None,
    out: str | Path | None = None,
    *,
    evaluate: Evaluate | None = None,
    preset: str | None = None,
    config: str | Path | None = None,
    classes: int = 10,
    in_channels: int = 3,
    progress: TextIO | bool = True,
    **settings: Any,
) -> SearchResult:
    """Search on `data` (a name, a path or a torch Dataset), and keep the run in the folder `out`.

    With `evaluate`, workers call that for each candidate's error instead of training it. FLOPs are then counted for
    `classes`, `in_channels` and `image_size`, unless there is `data` to take those from.
    """
    chosen = resolve_settings(preset, config, demo=evaluate is None, data=data_setting(data), **settings)
    chosen = anchored(chosen.changed(data=None) if evaluate and data is None else chosen)
    path = locate(out)
    is_new = not path.exists()
    with locked(path) as folder:
        folder.check_unused()
        try:
            folder.save_settings(chosen)  # first, so that a run killed while it reads its data can be resumed
            return _drive(folder, chosen, _Inputs(data, evaluate, Display(progress), classes, in_channels))
        except InputError:
            if not (folder.history and folder.history.results):
                folder.discard(remove_folder=is_new)  # so that the corrected command can use the same folder
            raise


def resume(
    folder: str | Path,
    *,
    data: Any = None,
    evaluate: Evaluate | None = None,
    progress: TextIO | bool = True,
    **changes: Any,
) -> SearchResult:
    """Go on with a run. `evaluations` extends it. A Dataset or an `evaluate` function has to be given again."""
    path = locate(folder)
    if not (path / JOURNAL).exists() and not (path / SETTINGS).exists():
        raise InputError(f"{folder} holds no run: it has no {JOURNAL}")
    given = without_unset(changes | {"data": data_setting(data)})
    with locked(path) as run:
        if run.history is None:
            run.check_unused()
        stored = run.history.settings.changed(address=None) if run.history else Settings()
        settings = anchored(stored.changed(**(run.saved_settings() or {}) | given))
        if run.history:
            _check_changes(run.history, settings, evaluate)
        return _drive(
            run, settings, _Inputs(data, evaluate, Display(progress, run.history.elapsed if run.history else 0))
        )


def _check_changes(history: History, settings: Settings, evaluate: Evaluate | None) -> None:
    for name, before in history.settings:
        if name not in RESUMABLE and (now := getattr(settings, name)) != before:
            raise InputError(f"{spelled(name)} can't change from {before} to {now} within a run: start a new search")
    if settings.evaluations < (needed := max((result.id + 1 for result in history.results), default=0)):
        raise InputError(f"evaluations is the run's total, and it has already reached {needed}")
    if (history.header.data is None) != (evaluate is not None):
        raise InputError(
            "this run trains its own networks, so it takes no evaluate function"
            if evaluate
            else "this run was scored by a function: resume it from Python, with resume(folder, evaluate=function)"
        )


def _prepare(settings: Settings, inputs: _Inputs, earlier: Header | None) -> tuple[Job, Header]:
    job: Job
    summary = recipe = None
    if inputs.evaluate is None:
        training = training_job(settings, inputs.data, inputs.display, earlier.data if earlier else None)
        recipe = earlier.recipe if earlier and earlier.recipe else training.recipe
        job = replace(training, recipe=recipe)
        scaffold, summary = training.scaffold, summarise(training.dataset)
    elif not callable(inputs.evaluate):
        raise InputError(f"evaluate should be a function (got {inputs.evaluate!r:.60})")
    else:
        scaffold = settings.scaffold(inputs.classes, settings.image_size or (32, 32), inputs.in_channels)
        if settings.data and not earlier:
            scaffold = training_job(settings, inputs.data, inputs.display).scaffold
        job = FunctionJob(inputs.evaluate, earlier.scaffold if earlier else scaffold)
    start_from = () if earlier else starting_genomes(settings, scaffold)
    return job, earlier or Header(
        settings=settings, scaffold=scaffold, data=summary, recipe=recipe, start_from=start_from
    )


def _drive(folder: RunFolder, settings: Settings, inputs: _Inputs) -> SearchResult:
    started = time.monotonic()
    display, earlier = inputs.display, folder.history
    if earlier and earlier.finished and (earlier.exhausted or settings.evaluations == earlier.settings.evaluations):
        write_report(folder.path, earlier)
        return SearchResult(folder.path, earlier)
    job, header = _prepare(settings, inputs, earlier.header if earlier else None)
    with deferring_signals() as signals, contextlib.closing(display):
        history = folder.open_journal(header)
        display.say(f"{'resuming' if earlier else 'searching in'} {folder.path}")
        with open_pool(job, settings, display) as pool:
            if settings.overlap is None:
                # A short run that filled a large pool would be bred before its first results, and so at random.
                workers = settings.workers or min(pool.size, settings.evaluations // _TRAININGS_PER_WORKER)
                settings = settings.changed(overlap=overlap_for(workers, settings))
            changes = {name: value for name, value in settings if value != getattr(history.settings, name)}
            history.record(Session(time=f"{datetime.now(UTC):%FT%TZ}", changes=changes))
            folder.save_settings(settings)
            pool.most_useful = max(settings.population, settings.offspring * (1 + (settings.overlap or 0)))
            work = SearchWork(Optimizer.continuing(history), job, display.elapsed)
            deadline = started + (settings.time_limit or float("inf"))
            try:
                run_work(
                    work, pool, display, lambda: bool(signals) or folder.disk_full, lambda: time.monotonic() > deadline
                )
            finally:
                with contextlib.suppress(RunError):  # the journal is what counts, and `report` can draw it later
                    write_report(folder.path, history)
        if folder.disk_full and not history.finished:
            raise RunError(f"the disk that holds {folder.path} is full: every finished training is saved")
    return SearchResult(folder.path, history)
