"""One driver's time with a run: from its start or its journal until it ends or is stopped."""

import contextlib
from collections.abc import Callable
from datetime import UTC, datetime

from nsganet.cluster.pool.interface import Pool
from nsganet.driver.evolution.nsga2 import Evolution, Measure, overlap_for
from nsganet.driver.record.events import Header, Session
from nsganet.driver.record.history import History
from nsganet.driver.settings.model import Settings
from nsganet.driver.storage.run_folder import RunFolder
from nsganet.driver.views.display import Display
from nsganet.driver.views.report import write_report
from nsganet.genome import RunError
from nsganet.workers.task import Job

from .confirmation_work import ConfirmationWork
from .preparation import open_pool
from .search_work import SearchWork
from .signals import deferring_signals
from .timetable import Timetable
from .work_loop import run_work

_TRAININGS_PER_WORKER = 6


def run_session(
    folder: RunFolder, header: Header, settings: Settings, job: Job, measure: Measure, display: Display
) -> History:
    is_new = folder.history is None
    with deferring_signals() as signals, contextlib.closing(display):
        history = folder.open_journal(header)
        if is_new:
            folder.save_settings(settings)
        elapsed_before = history.elapsed
        display.say(f"{'searching in' if is_new else 'resuming'} {folder.path}")
        with open_pool(job, settings, display) as pool:
            settings = _with_overlap(settings, pool.size)
            changes = {name: value for name, value in settings if value != getattr(history.settings, name)}
            history.record(Session(time=f"{datetime.now(UTC):%FT%TZ}", changes=changes))
            folder.save_settings(settings)
            pool.most_useful = max(settings.population, settings.offspring * (1 + (settings.overlap or 0)))
            try:
                _search(Evolution(history, measure), job, pool, display, lambda: bool(signals) or folder.disk_full)
            finally:
                with contextlib.suppress(RunError):  # the journal is what counts, and `report` can draw it later
                    write_report(folder.path, history)
        if folder.disk_full and not history.finished:
            raise RunError(f"the disk that holds {folder.path} is full: every finished training is saved")
        if history.elapsed == elapsed_before and not history.finished:
            raise RunError("the time limit passed before any worker had finished a training")
    return history


def _search(evolution: Evolution, job: Job, pool: Pool, display: Display, must_stop: Callable[[], bool]) -> None:
    history = evolution.history
    timetable = Timetable(history, display.elapsed, lambda: max(len(pool.activities()), 1))
    display.deadline, display.seconds_afterwards = timetable.deadline, timetable.seconds_to_confirm
    run_work(SearchWork(evolution, job, display.elapsed), pool, display, must_stop, timetable.search_is_over)
    if must_stop() or not history.settings.confirm or not history.first_unfinished:
        return
    if history.finalists.chosen is None:
        evolution.choose_finalists(*timetable.affordable())
    display.begin_part()
    run_work(ConfirmationWork(history, job, display.elapsed), pool, display, must_stop, timetable.is_up)


def _with_overlap(settings: Settings, pool_size: int) -> Settings:
    if settings.overlap is not None:
        return settings
    # A short run that filled a large pool would be bred before its first results, and so at random.
    workers = settings.workers or min(pool_size, settings.evaluations // (_TRAININGS_PER_WORKER * settings.stages**2))
    return settings.changed(overlap=overlap_for(workers, settings))
