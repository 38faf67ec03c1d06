"""A chart's frame: axes, grid, legend and labels that keep clear of each other."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from nsganet.driver.settings.quantities import show_duration

from .drawing import FAINT, FONT_SIZE, GRID, Box, Dot, Drawing, Label, Line, Point, text_width

_LEFT, _RIGHT, _TOP, _BOTTOM = 56, 24, 44, 44
_TIME_STEPS = (1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600)
_MOST_STEPS = 6
_LOG_MARGIN = 1.15


class Axis(NamedTuple):
    title: str
    low: float
    high: float
    ticks: list[float]
    show: Callable[[float], str]
    is_log: bool = False

    def share(self, value: float) -> float:
        if self.is_log:
            return math.log(value / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low)


def linear_axis(
    title: str, values: ArrayLike, show: Callable[[float], str] = "{:g}".format, steps: Sequence[float] = ()
) -> Axis:
    low, high = _ends(values)
    rough = max(high - low or abs(high) or 1, abs(high) * 1e-4) / _MOST_STEPS  # so that the ticks read differently
    decimal = (factor * 10 ** math.floor(math.log10(rough)) for factor in (1, 2, 5, 10))
    step = next(step for step in (*steps, *decimal) if step >= rough)
    first = math.floor(low / step)
    ticks = [index * step for index in range(first, max(math.ceil(high / step), first + 1) + 1)]
    return Axis(title, ticks[0], ticks[-1], ticks, show)


def time_axis(seconds: float) -> Axis:
    return linear_axis("Time", [0, seconds], show_duration, _TIME_STEPS)


def fitting_axis(title: str, values: ArrayLike, show: Callable[[float], str]) -> Axis:
    """Logarithmic if the values are positive and span a decade."""
    low, high = _ends(values)
    if low <= 0 or high < 10 * low:
        return linear_axis(title, values, show)
    low, high = low / _LOG_MARGIN, high * _LOG_MARGIN
    powers = range(math.floor(math.log10(low)), math.floor(math.log10(high)) + 1)
    factors = (1, 2, 5) if high / low < 1000 else (1,)
    ticks = [factor * 10.0**power for power in powers[:: math.ceil(len(powers) / 9)] for factor in factors]
    return Axis(f"{title}, log scale", low, high, [tick for tick in ticks if low <= tick <= high], show, is_log=True)


def _ends(values: ArrayLike) -> Point:
    numbers = np.asarray(values, np.float64)
    return float(numbers.min()), float(numbers.max())


class Chart(Drawing):
    def __init__(self, x_axis: Axis, y_axis: Axis, size: Point = (520, 340)) -> None:
        super().__init__(f"{y_axis.title} against {x_axis.title}", *size)
        self._x, self._y = x_axis, y_axis
        self._legend_end = float(_LEFT)
        self._taken: list[Box] = []
        for y in y_axis.ticks:
            start, end = self.at(x_axis.low, y), self.at(x_axis.high, y)
            self.shapes += [Line([start, end], GRID, 1), Label(_LEFT - 8, start[1], y_axis.show(y), "end", FAINT)]
        for x in x_axis.ticks:
            start, end = self.at(x, y_axis.low), self.at(x, y_axis.high)
            self.shapes += [Line([start, end], GRID, 1), Label(start[0], start[1] + 14, x_axis.show(x), colour=FAINT)]
        self.shapes += [Label(self.width / 2, self.height - 10, x_axis.title), Label(4, 10, y_axis.title, "start")]

    def at(self, x: float, y: float) -> Point:
        across = self._x.share(x) * (self.width - _LEFT - _RIGHT)
        up = self._y.share(y) * (self.height - _TOP - _BOTTOM)
        return _LEFT + across, self.height - _BOTTOM - up

    def steps(self, points: Sequence[Point], colour: str, width: float = 2, until: float | None = None) -> None:
        """Each y holds until the next x, and the last to `until` or the right edge."""
        ends = [x for x, _ in points[1:]] + [self._x.high if until is None else until]
        corners = [self.at(x, y) for (start, y), end in zip(points, ends, strict=True) for x in (start, end)]
        self.shapes.append(Line(corners, colour, width))

    def legend(self, text: str, colour: str, square: bool = False) -> None:
        """One more entry, in a row above the plot, where it hides nothing."""
        x, y = self._legend_end + 5, _TOP - 15
        mark = Box(x - 5, y - 5, 10, 10, colour) if square else Dot(x, y, 5, colour)
        self.shapes += [mark, Label(x + 9, y, text, "start")]
        self._legend_end = x + 18 + text_width(text)

    def name_points(self, names: Sequence[Label]) -> None:
        """Each beside its point, in the first corner that is free. One with no room is left out."""
        self._taken += [Box(name.x - 5, name.y - 5, 10, 10, "") for name in names]
        for name in names:
            width = text_width(name.text)
            lefts, tops = (name.x + 6, name.x - 6 - width), (name.y - 3 - FONT_SIZE, name.y + 3)
            corners = (Box(left, top, width, FONT_SIZE, "") for left in lefts for top in tops)
            if place := next(filter(self._is_free, corners), None):
                self._taken.append(place)
                self.shapes.append(name._replace(x=place.x + width / 2, y=place.y + FONT_SIZE / 2))

    def _is_free(self, box: Box) -> bool:
        is_inside = _LEFT <= box.x <= self.width - box.width and _TOP <= box.y <= self.height - _BOTTOM - box.height
        return is_inside and not any(
            -box.width < box.x - other.x < other.width and -box.height < box.y - other.y < other.height
            for other in self._taken
        )
