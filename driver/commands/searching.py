"""Starting and resuming a search."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TextIO

from nsganet.driver.record.events import Header
from nsganet.driver.record.history import History
from nsganet.driver.record.scored import Scored
from nsganet.driver.settings.model import RESUMABLE, Settings, spelled
from nsganet.driver.settings.presets import Chosen, without_unset
from nsganet.driver.storage.places import locate
from nsganet.driver.storage.run_folder import JOURNAL, SETTINGS, check_unused, has_begun, locked
from nsganet.driver.views.display import Display
from nsganet.driver.views.report import write_report
from nsganet.genome import Candidate, InputError
from nsganet.workers.jobs import FunctionJob, TrainingJob
from nsganet.workers.task import Job

from .beginning import new_header, sample_genotypes
from .choosing import CostFunctions, search_settings, split_cost_functions
from .data_loading import anchored, data_setting
from .measuring import Measurer
from .preparation import check_memory, training_job
from .session import run_session

Evaluate = Callable[[Candidate], float | Mapping[str, float]]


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
    functions: CostFunctions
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
    given, functions = split_cost_functions(settings | {"data": data_setting(data)})
    chosen = search_settings(Chosen.read(preset, config, given), trains=evaluate is None, functions=functions)
    chosen = anchored(chosen.changed(data=None) if evaluate and data is None else chosen)
    path = locate(out)
    reads_own_folder = config is not None and Path(config).expanduser().resolve() == (path / SETTINGS).resolve()
    check_unused(path, spare_settings=reads_own_folder)
    # The data is read before the folder exists, so that the folder can't be taken for a part of it.
    inputs = _Inputs(data, evaluate, functions, Display(progress), classes, in_channels)
    job, header = _begin(chosen, inputs)
    header = header.model_copy(update={"foreign_settings_file": reads_own_folder})
    with locked(path) as folder:
        check_unused(path, spare_settings=reads_own_folder)  # another command may have come first
        try:
            history = run_session(folder, header, header.settings, job, Measurer(header, functions), inputs.display)
            return SearchResult(path, history)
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
    """Go on with a run. `evaluations` extends it. A Dataset or a function has to be given again."""
    path = locate(folder)
    if not has_begun(path):
        raise InputError(f"{folder} holds no run: it has no {JOURNAL}, or that is still empty")
    given, functions = split_cost_functions(without_unset(changes | {"data": data_setting(data)}))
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
        inputs = _Inputs(data, evaluate, functions, display)
        if history is None:
            job, header = _begin(settings, inputs)
        else:
            job, header = _go_on(settings, inputs, history.header), history.header
        return SearchResult(path, run_session(run, header, settings, job, Measurer(header, functions), display))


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


def _begin(settings: Settings, inputs: _Inputs) -> tuple[Job, Header]:
    if inputs.evaluate is None:
        job = training_job(settings, inputs.data, inputs.display)
        header = new_header(settings, job.scaffold, job, inputs.functions, inputs.display.say)
        sample = sample_genotypes(header)
        check_memory(job, settings, [sample[len(sample) // 2]])
        return _as_in(header, job), header
    scaffold = settings.scaffold(inputs.classes, settings.image_size or (32, 32), inputs.in_channels)
    if settings.data:
        scaffold = training_job(settings, inputs.data, inputs.display).scaffold
    header = new_header(settings, scaffold, None, inputs.functions, inputs.display.say)
    return _function_job(header, inputs.evaluate), header


def _go_on(settings: Settings, inputs: _Inputs, header: Header) -> Job:
    if inputs.evaluate is not None:
        return _function_job(header, inputs.evaluate)
    return _as_in(header, training_job(settings, inputs.data, inputs.display, header.data))


def _as_in(header: Header, job: TrainingJob) -> TrainingJob:
    largest = tuple(sample_genotypes(header)) if header.network_space else ()
    return replace(job, recipe=header.recipe or job.recipe, largest=largest)


def _function_job(header: Header, evaluate: Evaluate) -> FunctionJob:
    if not callable(evaluate):
        raise InputError(f"evaluate should be a function (got {evaluate!r:.60})")
    return FunctionJob(evaluate, header.scaffold, header.reported_costs)
