"""A run's results as text: tables, CSV and one-line summaries."""

import csv
import io
import re

from nsganet.driver.record.history import History
from nsganet.driver.record.scored import Scored
from nsganet.driver.settings.quantities import show_count

_TITLES = ("id", "generation", "error %", "spread", "trainings", "FLOPs", "params", "seconds")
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
)


def printable(text: object) -> str:
    """Without the control characters that a terminal would obey."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", lambda match: ascii(match[0])[1:-1], str(text))


def results_text(architectures: list[Scored]) -> str:
    """Plain columns: laying out thousands of rows with rich takes seconds."""
    lines = [_TITLES, *map(_cells, architectures)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    notes = ["", *(f"  {printable(scored.failure)}" if scored.failure else "" for scored in architectures)]
    return "\n".join("  ".join(map(str.rjust, line, widths)) + note for line, note in zip(lines, notes, strict=True))


def _cells(scored: Scored) -> tuple[str, ...]:
    return (
        str(scored.id),
        str(scored.generation),
        "failed" if scored.error is None else f"{scored.error:.2f}",
        "-" if scored.spread is None else f"{scored.spread:.2f}",
        str(scored.trainings),
        show_count(scored.flops),
        show_count(scored.params),
        f"{scored.seconds:.1f}",
    )


def results_csv(architectures: list[Scored]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, _CSV_COLUMNS, lineterminator="\n")
    writer.writeheader()
    for scored in architectures:
        # A spreadsheet would run a reason that starts like a formula.
        failure = scored.failure and re.sub(r"^(?=\s*[=+\-@])", "'", scored.failure)
        writer.writerow(scored.as_dict() | {"failure": failure, "genome": " ".join(map(str, scored.genome))})
    return text.getvalue()


def progress_summary(history: History, front: list[Scored]) -> str:
    failed = sum(result.failure is not None for result in history.results)
    parts = [f"{len(history.results)}/{history.total} trained" + (f" ({failed} failed)" if failed else "")]
    if front:
        parts += [f"front of {len(front)}", f"best error {history.objectives(front)[:, 0].min():.2f}%"]
        parts.append(f"hypervolume {history.hypervolume(front):.4f}")
    return ", ".join(parts)
