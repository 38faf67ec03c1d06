"""Judged fronts as one picture: error against FLOPs, and against latency."""

from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from .comparison import COSTS, cell_run, front_of, median_run, points_of

_OURS = {"label": "nsganet", "color": "#d1263f", "marker": "o", "linewidth": 2.4, "markersize": 5.5, "zorder": 5}
_CELLS = {"label": "NSGA-Net's cell space", "color": "#59636e", "marker": "D", "linestyle": "--"}
_FAMILIES = {
    "plain": {"label": "Plain CNN", "color": "#e69f00", "marker": "s"},
    "resnet": {"label": "ResNet", "color": "#009e73", "marker": "^"},
    "mobilenet": {"label": "MobileNetV2-style", "color": "#0072b2", "marker": "v"},
}
_LABELS = {"flops": "FLOPs (multiply-adds)", "latency": "Latency in ONNX Runtime, one thread"}
_TICKS = {"flops": lambda value, _: f"{value / 1e6:g}M", "latency": lambda value, _: f"{value:g} µs"}
_ERROR_MARGIN = 3  # points above the worst hand-designed front. A search's tiniest networks may lie higher


def draw_fronts(runs, families, path):
    """`families` has each yardstick family's judged networks."""
    figure = Figure(figsize=(9, 4.2), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    yardsticks = [network for family in families.values() for network in family]
    worst = max(front_of(family, cost)[:, 0].max() for family in families.values() for cost in COSTS)
    drawn = []
    for axes, cost in zip(panels, COSTS, strict=True):
        ours, cells = median_run(runs, yardsticks, cost), cell_run(runs, cost)
        series = [(ours.members, _OURS)] if ours else []
        series += [(family, _FAMILIES[name]) for name, family in families.items()]
        series += [(cells.members, _CELLS)] if cells else []
        for networks, style in series:
            _draw_series(axes, networks, cost, style)
            drawn += networks
        _finish(
            axes, cost, [each for networks, _ in series for each in networks if each.error <= worst + _ERROR_MARGIN]
        )
    errors = [network.error for network in drawn]
    panels[0].set(ylabel="Test error, %", ylim=(min(errors) - 1, min(max(errors) + 1, worst + _ERROR_MARGIN)))
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=5, frameon=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=200)


def _draw_series(axes, networks, cost, style):
    """A line through the front, and the networks behind it faintly."""
    errors, costs = points_of(networks, cost).T
    axes.scatter(costs, errors, s=14, color=style["color"], marker=style["marker"], alpha=0.25, linewidths=0)
    errors, costs = front_of(networks, cost).T
    axes.plot(costs, errors, **{"linewidth": 1.2, "markersize": 4} | style)


def _finish(axes, cost, visible):
    costs = points_of(visible, cost)[:, 1]
    axes.set(xscale="log", xlabel=_LABELS[cost], xlim=(costs.min() / 1.2, costs.max() * 1.2))
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if costs.max() < 150 * costs.min() else (1, 3)))
    axes.xaxis.set_major_formatter(FuncFormatter(_TICKS[cost]))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.yaxis.set_major_locator(MaxNLocator(8, steps=(1, 2, 5, 10), integer=True))
    axes.grid(color="#e8eaed", linewidth=0.7)
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)
