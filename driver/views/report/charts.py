"""The report's charts. A series never holds errors of more than one stage."""

import re

import numpy as np

from nsganet.driver.record.history import History
from nsganet.driver.record.pareto import Points, front_indices
from nsganet.driver.record.scored import Scored
from nsganet.driver.settings.costs import cost_named
from nsganet.driver.settings.quantities import show_count

from .axes import Axis, Chart, fitting_axis, linear_axis, time_axis
from .drawing import ACCENT, INK, Box, Dot, Label, Line, Point
from .stages import StageResults

_OTHER, _SEE_THROUGH = "#6a9ade", "99"
_AGES = ("#c9dbf3", "#9dbdea", "#6a9ade", "#2a6fdb", ACCENT)
_STAGE_COLOURS = ("#9aa5b1", "#2a6fdb", "#e08a00", "#2e9468", "#8a4fc7")
_WIDE = (1060, 420)
_TIME_SAMPLES = 50
_MOST_NAMED = 40
_MOST_OTHERS = 1500  # more dots only slow the page down
_COUNT_TITLES = {"flops": "FLOPs (multiply-adds)", "params": "Parameters", "bytes": "Bytes of the ONNX file"}


def front_chart(history: History, cost: str, measured: list[Scored], front: list[Scored]) -> Chart:
    """Of the `measured`, whose errors may be compared, against one of the costs."""
    on_front = {member.id for member in front}
    marked = [scored for scored in measured if scored.id in on_front or scored.yardstick]
    others = [scored for scored in measured if scored.id not in on_front and not scored.yardstick]
    sample = others[:: len(others) // _MOST_OTHERS + 1]
    shown = sample + sorted(marked, key=lambda scored: (bool(scored.yardstick), scored.id in on_front))
    points = history.objectives(shown)[:, [0, 1 + history.settings.cost.index(cost)]]
    bounds = [bound for scored in shown for bound in scored.interval or ()]
    chart = Chart(_cost_axis(cost, points[:, 1]), _error_axis(np.append(points[:, 0], bounds)), _WIDE)
    chart.legend("on the front", ACCENT)
    if others:
        part = f"{len(sample):,} of {len(others):,} " if len(sample) < len(others) else ""
        chart.legend(f"{part}other {'finalists' if bounds else 'candidates'}", _OTHER)
    if len(yardsticks := points[[bool(scored.yardstick) for scored in shown]]):
        chart.legend("yardsticks (red on the front)", INK, square=True)
        chart.steps(_outline(yardsticks), INK, width=1)
    chart.steps(_outline(points), ACCENT)

    names, show = [], cost_named(cost).show
    for scored, (error, value) in zip(shown, points.tolist(), strict=True):
        is_member, (x, y) = scored.id in on_front, chart.at(value, error)
        colour = ACCENT if is_member else INK if scored.yardstick else _OTHER
        if scored.interval:
            _add_bar(chart, [chart.at(value, bound) for bound in scored.interval], colour + _SEE_THROUGH)
        tooltip = f"id {scored.id}: {error:.2f}%, {show(value)}"
        if scored.yardstick:
            chart.shapes.append(Box(x - 5, y - 5, 10, 10, colour, f"{tooltip}, {scored.yardstick}"))
            names.append(Label(x, y, f"{scored.id} {scored.yardstick}", colour=colour))
        elif is_member:
            chart.shapes.append(Dot(x, y, 5 if len(front) <= _MOST_NAMED else 3.5, colour, tooltip))
            names.append(Label(x, y, str(scored.id), colour=colour))
        else:
            chart.shapes.append(Dot(x, y, 3.5, colour + _SEE_THROUGH, tooltip))
    if len(measured) <= _MOST_NAMED:  # in a crowd, names would hide the points
        chart.name_points(names)
    return chart


def stages_chart(history: History, stages: dict[int, StageResults]) -> Chart:
    cost = history.settings.cost[0]
    points = {stage: results.means()[:, :2] for stage, results in stages.items()}
    chart, show = _chart_of(cost, np.vstack(list(points.values())), _WIDE), cost_named(cost).show
    for stage, results in stages.items():
        colour = _STAGE_COLOURS[stage]
        for id, (error, value) in zip(results.ids.tolist(), points[stage].tolist(), strict=True):
            tooltip = f"id {id} at stage {stage}: {error:.2f}%, {show(value)}"
            chart.shapes.append(Dot(*chart.at(value, error), 3, colour + _SEE_THROUGH, tooltip))
        chart.steps(_outline(points[stage]), colour, width=1.5)
        chart.legend(f"stage {stage}: {len(results.ids):,} trained", colour)
    return chart


def generations_chart(history: History, results: StageResults) -> Chart:
    generations = np.unique(results.generations).tolist()
    places = {round(len(generations) ** (step / (len(_AGES) - 1))) - 1 for step in range(len(_AGES))}
    shown = [generations[place] for place in sorted(places)]
    fronts = [_outline(results.means(results.generations <= number)[:, :2]) for number in shown]
    chart = _chart_of(history.settings.cost[0], np.vstack(fronts)[:, ::-1], (520, 340))
    for number, front, colour in zip(shown, fronts, _AGES[-len(shown) :], strict=True):
        chart.steps(front, colour)
        chart.shapes += [Dot(*chart.at(*point), 3, colour) for point in front]
        chart.legend(f"generation {number}" if number == shown[0] else str(number), colour)
    return chart


def hypervolume_chart(history: History, stages: dict[int, StageResults]) -> Chart:
    """Over the results if the run has no clock, as with ask and tell."""
    curves = {stage: _hypervolumes(history, results) for stage, results in stages.items()}
    volumes = [volume for curve in curves.values() for _, volume in curve]
    end = history.elapsed or max(curve[-1][0] for curve in curves.values())
    x_axis = time_axis(end) if history.elapsed else linear_axis("Results", [0, end], steps=[1])
    chart = Chart(x_axis, linear_axis("Hypervolume", volumes))
    for stage, curve in curves.items():
        colour = _STAGE_COLOURS[stage] if len(curves) > 1 else ACCENT
        chart.steps(curve, colour, until=end)
        if len(curves) > 1:
            chart.legend(f"stage {stage}", colour)
    return chart


def _hypervolumes(history: History, results: StageResults) -> list[Point]:
    curve = []
    for count in np.unique(np.linspace(1, len(results.elapsed), _TIME_SAMPLES).round().astype(int)).tolist():
        points = results.means(slice(count))
        moment = results.elapsed[count - 1] if history.elapsed else count
        curve.append((moment, history.dominated_share(points[front_indices(points)])))
    return curve


def _outline(points: Points) -> list[Point]:
    """The front of rows of an error and one cost, as a chart's x and y."""
    return [(cost, error) for error, cost in points[front_indices(points)].tolist()]


def _add_bar(chart: Chart, ends: list[Point], colour: str) -> None:
    chart.shapes += [Line(ends, colour, 1), *(Line([(x - 3, y), (x + 3, y)], colour, 1) for x, y in ends)]


def _chart_of(cost: str, points: Points, size: Point) -> Chart:
    return Chart(_cost_axis(cost, points[:, 1]), _error_axis(points[:, 0]), size)


def _error_axis(errors: Points) -> Axis:
    return linear_axis("Validation error, %", errors)


def _cost_axis(name: str, costs: Points) -> Axis:
    if name in _COUNT_TITLES:
        return fitting_axis(_COUNT_TITLES[name], costs, _short_count)
    return fitting_axis("Latency, ms" if name == "latency" else name, costs, "{:g}".format)


def _short_count(count: float) -> str:
    return re.sub(r"\.?0+(?=[kMG])", "", show_count(count))
