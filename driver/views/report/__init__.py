"""What a run leaves behind for people: `front.csv`, and one HTML page that needs no network and no script."""

from pathlib import Path

from nsganet.driver.record.history import History
from nsganet.driver.storage.files import write_whole
from nsganet.driver.storage.run_folder import FRONT, REPORT
from nsganet.driver.views.tables import results_csv

from .page import render_page


def write_report(folder: Path, history: History) -> Path:
    write_whole(folder / FRONT, results_csv(history, history.front()))
    write_whole(folder / REPORT, render_page(history, folder))
    return folder / REPORT
