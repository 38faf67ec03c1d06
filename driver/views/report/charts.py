"""The report's three charts."""

import math
import re
from collections.abc import Callable, Sequence

import numpy as np

from nsganet.driver.record.history import History
from nsganet.driver.record.pareto import Points, front_indices
from nsganet.driver.record.scored import Scored
from nsganet.driver.settings.quantities import show_count, show_duration

from .drawing import FAINT, GRID, Dot, Drawing, Label, Line, Point

ACCENT = "#d1495b"
_AGES = ("#c9dbf3", "#9dbdea", "#6a9ade", "#2a6fdb", ACCENT)
_LEFT, _RIGHT, _TOP, _BOTTOM = 56, 24, 30, 44
_TIME_STEPS = (1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600)
_TIME_SAMPLES = 100


class Chart(Drawing):
    """Axes that cover `xs` and `ys`."""

    def __init__(
        self,
        titles: tuple[str, str],
        xs: Sequence[float] | Points,
        ys: Sequence[float] | Points,
        show_x: Callable[[float], str],
        size: Point = (520, 340),
    ) -> None:
        super().__init__(f"{titles[1]} against {titles[0]}", *size)
        self._xs, self._ys = _ticks(xs, _TIME_STEPS if show_x is show_duration else ()), _ticks(ys)
        for y in self._ys:
            start, end = self.at(self._xs[0], y), self.at(self._xs[-1], y)
            self.shapes += [Line([start, end], GRID, 1), Label(_LEFT - 8, start[1], f"{y:g}", "end", FAINT)]
        for x in self._xs:
            start, end = self.at(x, self._ys[0]), self.at(x, self._ys[-1])
            self.shapes += [Line([start, end], GRID, 1), Label(start[0], start[1] + 14, show_x(x), "middle", FAINT)]
        self.shapes += [Label(self.width / 2, self.height - 10, titles[0]), Label(4, 10, titles[1], "start")]

    def at(self, x: float, y: float) -> Point:
        across, up = ((value - ticks[0]) / (ticks[-1] - ticks[0]) for value, ticks in ((x, self._xs), (y, self._ys)))
        return _LEFT + across * (self.width - _LEFT - _RIGHT), self.height - _BOTTOM - up * (
            self.height - _TOP - _BOTTOM
        )

    def steps(self, points: Sequence[Point], colour: str, until: float | None = None) -> None:
        """Each y holds until the next x, and the last to `until` or the right edge."""
        ends = [x for x, _ in points[1:]] + [until or self._xs[-1]]
        corners = [self.at(x, y) for (start, y), end in zip(points, ends, strict=True) for x in (start, end)]
        self.shapes.append(Line(corners, colour, 2))

    def legend(self, entries: Sequence[tuple[str, str]]) -> None:
        for row, (text, colour) in enumerate(entries):
            x, y = self.width - _RIGHT - 12, _TOP + 14 + 17 * row
            self.shapes += [Dot(x, y, 5, colour), Label(x - 10, y, text, "end")]


def _ticks(values: Sequence[float] | Points, preferred: Sequence[float] = ()) -> list[float]:
    low, high = float(np.min(values)), float(np.max(values))
    rough = (high - low or abs(high) or 1) / 6
    decimal = (factor * 10 ** math.floor(math.log10(rough)) for factor in (1, 2, 5, 10))
    step = next(step for step in (*preferred, *decimal) if step >= rough)
    first = math.floor(low / step)
    return [index * step for index in range(first, max(math.ceil(high / step), first + 1) + 1)]


def _short_count(count: float) -> str:
    return re.sub(r"\.?0+(?=[kMG])", "", show_count(count))


def _titles(history: History) -> tuple[str, str]:
    return "FLOPs" if history.settings.cost[0] == "flops" else "Parameters", "Validation error, %"


def _outline(history: History, front: list[Scored]) -> Points:
    """The front of error against the first cost alone."""
    points = history.objectives(front)[:, :2]
    return points[front_indices(points)]


def candidates_chart(history: History, measured: list[Scored], front: list[Scored]) -> Chart:
    errors, costs = history.objectives(measured).T[:2]
    chart = Chart(_titles(history), costs, errors, _short_count, (1060, 440))
    on_front = {member.id for member in front}
    chart.steps([(cost, error) for error, cost in _outline(history, front).tolist()], ACCENT)
    for scored, error, cost in sorted(zip(measured, errors, costs, strict=True), key=lambda row: row[0].id in on_front):
        style = (5, ACCENT) if scored.id in on_front else (3, "#6a9ade99")
        chart.shapes.append(Dot(*chart.at(cost, error), *style, f"id {scored.id}: {error:.2f}%, {show_count(cost)}"))
    chart.legend([("on the front", ACCENT), ("other candidates", "#6a9ade")])
    return chart


def generations_chart(history: History) -> Chart:
    last = max(history.trials[result.id].generation for result in history.results)
    shown = sorted({round(last ** (step / (len(_AGES) - 1))) for step in range(len(_AGES))})
    fronts = {number: _outline(history, history.front(history.end_of(number))) for number in shown}
    errors, costs = np.vstack(list(fronts.values())).T
    chart = Chart(_titles(history), costs, errors, _short_count)
    colours = _AGES[-len(shown) :]
    for points, colour in zip(fronts.values(), colours, strict=True):
        chart.steps([(cost, error) for error, cost in points.tolist()], colour)
        chart.shapes += [Dot(*chart.at(cost, error), 3, colour) for error, cost in points]
    chart.legend([(f"generation {number}", colour) for number, colour in zip(shown, colours, strict=True)])
    return chart


def hypervolume_chart(history: History) -> Chart:
    results = [result for result in history.results if result.error is not None]
    bred = [history.trials[result.id].bred for result in results]
    firsts = np.array([each.id if each.repeat_of is None else each.repeat_of for each in bred])
    errors = np.array([result.error for result in results])
    costs = np.array([[trial.bred.costs.get(name, 0) for name in history.settings.cost] for trial in history.trials])
    curve = []
    for count in np.unique(np.linspace(1, len(results), _TIME_SAMPLES).round().astype(int)):
        trainings = np.bincount(firsts[:count])
        ids = np.flatnonzero(trainings)
        points = np.column_stack([np.bincount(firsts[:count], errors[:count])[ids] / trainings[ids], costs[ids]])
        curve.append((results[count - 1].elapsed, history.dominated_share(points[front_indices(points)])))
    chart = Chart(("Time", "Hypervolume"), [0, history.elapsed], [volume for _, volume in curve], show_duration)
    chart.steps(curve, ACCENT, until=history.elapsed)
    return chart
