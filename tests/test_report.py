import csv
import os
import re
import shlex
import shutil
import subprocess
from html import unescape
from xml.etree import ElementTree

import pytest
from hypothesis import given
from landscapes import smooth
from PIL import Image
from processes import nsganet
from strategies import genomes
from virtual import run_virtually

from nsganet.driver import Optimizer, read_history
from nsganet.driver.evolution.nsga2 import Evolution
from nsganet.driver.record.data_summary import DataSummary
from nsganet.driver.record.events import Trained
from nsganet.driver.storage.run_folder import locked
from nsganet.driver.views.report import write_report
from nsganet.driver.views.report.cells import draw_cells
from nsganet.driver.views.report.drawing import Box, Line
from nsganet.genome import decode

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "it's <b>mine"
    data = DataSummary(fingerprint="", class_names=(MARKUP, "猫"), train_images=8, validation_images=2)
    header = Optimizer(population=10, evaluations=60, strategy="plain").history.header.model_copy(update={"data": data})
    with locked(folder) as opened:
        optimizer = Evolution(opened.open_journal(header))
        optimizer.record(Trained(id=optimizer.breed()[0].id, failure=f"=1+1 {MARKUP}\x1b[2J"))
        run_virtually(optimizer, 2, lambda candidate: (smooth(candidate), 1))
    nsganet("report", folder)
    return folder


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_in_a_browser_the_page_shows_the_run_and_users_text_stays_text(run, tmp_path):
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync --dump-dom" + " --no-sandbox" * (os.geteuid() == 0)
    command = ["chromium", *flags.split(), f"--user-data-dir={tmp_path}", (run / "report.html").as_uri()]
    page = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    history = read_history(run)
    assert not re.search(r"<(img|b|script|link)\b", page)
    assert unescape(page).count(MARKUP) == 2
    assert "猫" in page
    assert "short-training estimate" in page
    assert page.count("<svg") == 3 + len(history.front())
    assert page.count("<title>id ") == len(history.architectures()) - 1
    commands = [shlex.split(unescape(code)) for code in re.findall(r"<code>(nsganet train .*?)</code>", page)]
    assert [words[2] for words in commands] == [f"{run}:{member.id}" for member in history.front()]


def test_reasons_stay_text_in_a_spreadsheet_and_a_terminal(run):
    assert next(csv.DictReader(nsganet("front", run, "--all", "--csv").stdout.splitlines()))["failure"].startswith("'=")
    assert "\x1b" not in nsganet("front", run, "--all").stdout + nsganet("status", run).stdout


@pytest.mark.parametrize("results", [0, 1])
def test_a_run_that_has_barely_started_has_a_report(results, tmp_path):
    optimizer = Optimizer()
    for candidate in optimizer.ask()[:results]:
        optimizer.tell(candidate, error=0)
    assert write_report(tmp_path, optimizer.history).read_text().count("<svg") == 4 * results


def test_describe_draws_svg_and_png(tmp_path):
    for name in ("cells.svg", "cells.PNG"):
        nsganet("describe", "darts", "--draw", tmp_path / name)
    labels = [text.text for text in ElementTree.parse(tmp_path / "cells.svg").findall(".//{*}text")]
    assert (labels.count("sep_conv_3x3"), labels.count("max_pool_3x3")) == (5, 5)
    assert Image.open(tmp_path / "cells.PNG").convert("L").getextrema()[0] < 60


@given(genomes())
def test_no_line_of_a_cell_crosses_a_box(genome):
    shapes = draw_cells(decode(genome)).shapes
    segments = [
        pair for line in shapes if isinstance(line, Line) for pair in zip(line.points, line.points[1:], strict=False)
    ]
    for x, y, width, height, _ in (shape for shape in shapes if isinstance(shape, Box)):
        for (x1, y1), (x2, y2) in segments:
            assert max(x1, x2) <= x or min(x1, x2) >= x + width or max(y1, y2) <= y or min(y1, y2) >= y + height
