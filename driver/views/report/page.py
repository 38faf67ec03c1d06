"""The report's HTML page."""

import shlex
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import numpy as np

from nsganet.driver.record.history import History
from nsganet.driver.record.scored import Scored
from nsganet.driver.settings.costs import COUNTED, cost_named
from nsganet.driver.settings.quantities import show_duration
from nsganet.driver.views.tables import other_costs, progress_summary
from nsganet.driver.views.verdicts import verdicts
from nsganet.genome import plan_network
from nsganet.genome.operations import NO_OPERATION

from . import charts
from .cells import used_branches
from .network import counted, draw_architecture
from .stages import results_by_stage

_MOST_CLASS_NAMES = 100
_MOST_FAILURES = 50
_MOST_DRAWN = 30


class WorkerUse(NamedTuple):
    name: str
    trainings: int
    seconds: float
    busy: float  # from the start of its first training to the end of its last


def _operation_shares(architectures: list[Scored], cell: str) -> dict[str, float]:
    """Empty if none of them has such a cell."""
    genotypes = [scored.genotype for scored in architectures]
    counts = Counter(name for each in genotypes for name, _ in used_branches(each, getattr(each, cell).branches))
    return {name: count / counts.total() for name, count in counts.items()}


def _operations_section(history: History, front: list[Scored]) -> dict[str, Any]:
    first_generation = history.architectures(history.end_of(1))
    shares = [[_operation_shares(group, cell) for group in (front, first_generation)] for cell in ("normal", "reduce")]
    offered = [name for name in history.settings.ops if name != NO_OPERATION]
    used = [name for pair in shares for group in pair for name in group]
    return {"shares": shares, "operations": list(dict.fromkeys(offered + used))}


def _front_section(history: History, measured: list[Scored], front: list[Scored]) -> dict[str, Any]:
    knee, members = history.knee(front), {member.id for member in front}
    listed = front + [scored for scored in measured if scored.yardstick and scored.id not in members]
    spread_out = np.linspace(0, len(front) - 1, _MOST_DRAWN).round().astype(int)
    drawn = {knee.id, *(front[place].id for place in spread_out)}
    return {
        "verdicts": verdicts(history, front),
        "knee": knee,
        "members": members,
        "listed": sorted(listed, key=lambda scored: scored.cost(history.settings.cost[0])),
        "costs": {name: cost_named(name) for name in (*COUNTED, *other_costs(history))},
        "drawings": {
            member.id: draw_architecture(member.genotype, plan_network(member.genotype, member.scaffold))
            for member in front
            if member.id in drawn
        },
    }


def _charts(history: History, measured: list[Scored], front: list[Scored]) -> dict[str, Any]:
    stages = results_by_stage(history)
    stage = max(stage for stage in stages if stage <= front[0].stage)  # confirmation may go beyond the search
    front_shows_all = len(stages) == 1 and not history.confirmed()
    return {
        "front_charts": [charts.front_chart(history, cost, measured, front) for cost in history.settings.cost],
        "stages_chart": None if front_shows_all else charts.stages_chart(history, stages),
        "generations_chart": charts.generations_chart(history, stages[stage]),
        "generations_stage": stage,
        "hypervolume_chart": charts.hypervolume_chart(history, stages),
    }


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
    measured = history.comparable()
    front = history.front_of(measured)
    sections: dict[str, Any] = {}
    if front:
        sections |= _front_section(history, measured, front) | _charts(history, measured, front)
        sections |= _operations_section(history, front)
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.filters |= {"counted": counted, "duration": show_duration, "quoted": shlex.quote}
    return environment.get_template("page.html.jinja").render(
        sections,
        history=history,
        header=history.header,
        settings=history.settings,
        folder=str(folder),
        summary=progress_summary(history, front),
        front=front,
        is_confirmed=bool(front and front[0].interval),
        workers=_worker_use(history),
        failures=[result for result in history.results if result.failure is not None],
        most_failures=_MOST_FAILURES,
        most_class_names=_MOST_CLASS_NAMES,
    )
