"""What a run leaves behind for people."""

from pathlib import Path

from .folder import write_whole
from .history import History
from .tables import results_csv


def write_report(folder: Path, history: History) -> None:
    write_whole(folder / "front.csv", results_csv(history.front()))
