"""A run's results as text: tables, CSV and one-line summaries."""

import csv
import io
import re
from collections.abc import Callable
from functools import partial
from typing import Any

from nsganet.driver.record.history import History
from nsganet.driver.record.scored import Scored
from nsganet.driver.settings.costs import COUNTED, cost_named

_CSV_COLUMNS = (
    "id",
    "generation",
    "error",
    "spread",
    "trainings",
    "flops",
    "params",
    "seconds",
    "failure",
    "genome",
    "genotype",
    "architecture",
    "image_size",
    "error_low",
    "error_high",
    "stage",
    "yardstick",
)


def printable(text: object) -> str:
    """Without the control characters that a terminal would obey."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", lambda match: ascii(match[0])[1:-1], str(text))


def results_text(history: History, architectures: list[Scored]) -> str:
    """Plain columns: laying out thousands of rows with rich takes seconds."""
    columns = [[title, *map(cell, architectures)] for title, cell in _columns(history, architectures).items()]
    widths = [max(map(len, column)) for column in columns]
    notes = ["", *(f"  {printable(note)}" if (note := each.failure or _family(each)) else "" for each in architectures)]
    lines = zip(*columns, strict=True)
    return "\n".join("  ".join(map(str.rjust, line, widths)) + note for line, note in zip(lines, notes, strict=True))


def other_costs(history: History) -> list[str]:
    """Besides FLOPs and parameters."""
    return [*history.header.measured_costs, *history.header.reported_costs]


def _columns(history: History, architectures: list[Scored]) -> dict[str, Callable[[Scored], str]]:
    columns: dict[str, Callable[[Scored], str]] = {"id": lambda scored: str(scored.id)}
    columns["generation"] = lambda scored: str(scored.generation)
    if len({scored.stage for scored in architectures}) > 1:
        columns["stage"] = lambda scored: str(scored.stage)
    columns["error %"] = lambda scored: "failed" if scored.error is None else f"{scored.error:.2f}"
    if any(scored.interval for scored in architectures):
        columns["interval"] = lambda scored: "{:.1f}-{:.1f}".format(*scored.interval) if scored.interval else "-"
    else:
        columns["spread"] = lambda scored: "-" if scored.spread is None else f"{scored.spread:.2f}"
    columns["trainings"] = lambda scored: str(scored.trainings)
    for name in (*COUNTED, *other_costs(history)):
        columns[cost_named(name).title] = partial(_shown_cost, name)
    if history.header.network_space:
        columns["image"] = lambda scored: "{}x{}".format(*scored.image_size)
    columns["seconds"] = lambda scored: f"{scored.seconds:.1f}"
    return columns


def _shown_cost(name: str, scored: Scored) -> str:
    return cost_named(name).show(scored.cost(name)) if scored.errors or name in scored.bred.costs else "-"


def _family(scored: Scored) -> str | None:
    return scored.yardstick and f"yardstick: {scored.yardstick}"


def results_csv(history: History, architectures: list[Scored]) -> str:
    text = io.StringIO()
    costs = {"latency_ms" if name == "latency" else name: name for name in other_costs(history)}
    writer = csv.DictWriter(text, [*_CSV_COLUMNS, *costs], extrasaction="ignore", lineterminator="\n")
    writer.writeheader()
    for scored in architectures:
        row: dict[str, Any] = {title: scored.metrics.get(name) for title, name in costs.items()} | scored.as_dict()
        row["error_low"], row["error_high"] = scored.interval or (None, None)
        row["genome"], row["image_size"] = " ".join(map(str, scored.genome)), "{}x{}".format(*scored.image_size)
        for name in ("failure", "yardstick"):  # a spreadsheet would run text that starts like a formula
            row[name] = row[name] and re.sub(r"^(?=\s*[=+\-@])", "'", str(row[name]))
        writer.writerow(row)
    return text.getvalue()


def progress_summary(history: History, front: list[Scored]) -> str:
    failed = sum(result.failure is not None for result in history.results)
    total = "" if history.settings.runs_until_its_time_limit else f"/{history.total}"
    parts = [f"{len(history.results)}{total} trained" + (f" ({failed} failed)" if failed else "")]
    if front:
        parts += [f"front of {len(front)}", f"best error {history.objectives(front)[:, 0].min():.2f}%"]
        parts.append(f"hypervolume {history.hypervolume(front):.4f}")
    return ", ".join(parts)
