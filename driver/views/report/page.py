"""The report's HTML page."""

import shlex
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

import jinja2

from nsganet.driver.record.history import History
from nsganet.driver.record.scored import Scored
from nsganet.driver.settings.quantities import show_count, show_duration
from nsganet.driver.views.tables import progress_summary

from . import charts
from .cells import draw_cells

_MOST_CLASS_NAMES = 100
_MOST_FAILURES = 50


class WorkerUse(NamedTuple):
    name: str
    trainings: int
    seconds: float
    busy: float  # from the start of its first training to the end of its last


def _operation_shares(architectures: list[Scored], cell: str) -> dict[str, float]:
    counts = Counter(name for scored in architectures for name, _ in getattr(scored.genotype, cell).branches)
    return defaultdict(float, {name: count / counts.total() for name, count in counts.items()})


def _worker_use(history: History) -> list[WorkerUse]:
    by_worker = defaultdict(list)
    for result in history.results:
        by_worker[result.worker or "unnamed"].append(result)
    rows = []
    for name, results in by_worker.items():
        seconds = sum(result.seconds for result in results)
        span = results[-1].elapsed - results[0].elapsed + results[0].seconds
        rows.append(WorkerUse(name, len(results), seconds, min(seconds / span, 1) if span else 1))
    return rows


def render_page(history: History, folder: Path) -> str:
    architectures = history.architectures()
    measured, front = history.comparable(), history.front()
    first_generation = [scored for scored in architectures if scored.generation == 1]
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.filters |= {"count_of": show_count, "duration": show_duration, "quoted": shlex.quote}
    failures = [result for result in history.results if result.failure is not None]
    return environment.get_template("page.html.jinja").render(
        history=history,
        settings=history.settings,
        folder=str(folder),
        summary=progress_summary(history, front),
        front=front,
        knee=history.knee(front) if front else None,
        draw_cells=draw_cells,
        candidates=charts.candidates_chart(history, measured, front) if front else None,
        generations=charts.generations_chart(history) if front else None,
        hypervolume=charts.hypervolume_chart(history) if front else None,
        shares=[
            [_operation_shares(group, cell) for group in (front, first_generation)] for cell in ("normal", "reduce")
        ],
        workers=_worker_use(history),
        failures=failures,
        most_failures=_MOST_FAILURES,
        most_class_names=_MOST_CLASS_NAMES,
    )
