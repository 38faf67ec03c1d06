"""Starting and resuming a search."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TextIO

from nsganet.driver.record.events import Header
from nsganet.driver.record.history import History
from nsganet.driver.record.scored import Scored
from nsganet.driver.settings.model import RESUMABLE, Settings, spelled
from nsganet.driver.settings.presets import PRESETS, layered, resolve_settings, without_unset
from nsganet.driver.storage.places import locate
from nsganet.driver.storage.run_folder import JOURNAL, SETTINGS, check_unused, has_begun, locked
from nsganet.driver.views.display import Display
from nsganet.driver.views.report import write_report
from nsganet.genome import Candidate, InputError
from nsganet.workers.jobs import FunctionJob, TrainingJob
from nsganet.workers.task import Job

from .data_loading import anchored, data_setting, summarise
from .preparation import check_memory, training_job
from .session import run_session
from .starting import starting_genomes, typical_genotype

Evaluate = Callable[[Candidate], float]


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
    reads_own_folder = config is not None and Path(config).expanduser().resolve() == (path / SETTINGS).resolve()
    check_unused(path, spare_settings=reads_own_folder)
    # The data is read before the folder exists, so that the folder can't be taken for a part of it.
    inputs = _Inputs(data, evaluate, Display(progress), classes, in_channels)
    job, header = _prepare(chosen, inputs, None)
    header = header.model_copy(update={"foreign_settings_file": reads_own_folder})
    with locked(path) as folder:
        check_unused(path, spare_settings=reads_own_folder)  # another command may have come first
        try:
            return SearchResult(path, run_session(folder, header, chosen, job, inputs.display))
        except InputError:
            if not (folder.history and folder.history.results):
                folder.discard()  # so that the corrected command can use the same folder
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
    if not has_begun(path):
        raise InputError(f"{folder} holds no run: it has no {JOURNAL}, or that is still empty")
    given = without_unset(changes | {"data": data_setting(data)})
    with locked(path) as run:
        history = run.history
        stored = history.settings.changed(address=None) if history else Settings()
        settings = anchored(stored.changed(**run.saved_settings() | given))
        if history is None:
            check_unused(path, spare_settings=True)
        else:
            _check_changes(history, settings, evaluate)
            if history.finished and (history.exhausted or settings.evaluations == history.settings.evaluations):
                write_report(path, history)
                return SearchResult(path, history)
        display = Display(progress, seconds_before=history.elapsed if history else 0)
        job, header = _prepare(settings, _Inputs(data, evaluate, display), history.header if history else None)
        return SearchResult(path, run_session(run, header, settings, job, display))


def settings_to_resume_with(preset: str | None, config: str | Path | None, **given: Any) -> dict[str, Any]:
    """For a search command that finds its run already there. A preset's recipe is in the journal, as resolved."""
    chosen = resolve_settings(preset, config, demo=False, **given).model_dump(exclude_unset=True)
    explicit, _ = layered({name: {} for name in PRESETS}, preset, config, given)
    return {name: value for name, value in chosen.items() if name in explicit or name not in ("flip", "schedule")}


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
    start_from = () if earlier else starting_genomes(settings, scaffold, inputs.display.say)
    if isinstance(job, TrainingJob) and not earlier:
        check_memory(job, settings, [typical_genotype(settings, scaffold)])
    return job, earlier or Header(
        settings=settings, scaffold=scaffold, data=summary, recipe=recipe, start_from=start_from
    )
