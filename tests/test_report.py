import csv
import math
import os
import re
import shlex
import shutil
import subprocess
from html import unescape
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from landscapes import noise, smooth
from PIL import Image
from processes import nsganet
from strategies import genomes

from benchmarks.common.virtual import run_virtually
from nsganet.driver import Optimizer, read_history
from nsganet.driver.evolution.nsga2 import Evolution
from nsganet.driver.record.data_summary import DataSummary
from nsganet.driver.record.events import Bred, Confirmation, Confirmed, Generation, Trained
from nsganet.driver.record.history import History
from nsganet.driver.storage.run_folder import locked
from nsganet.driver.views.report import charts, write_report
from nsganet.driver.views.report.axes import fitting_axis
from nsganet.driver.views.report.drawing import Box, Dot, Label, Line, text_width
from nsganet.driver.views.report.network import draw_architecture, network_parts
from nsganet.driver.views.report.page import render_page
from nsganet.driver.views.report.stages import results_by_stage
from nsganet.genome import Cell, NetworkSpace, Scaffold, decode, plan_network
from nsganet.genome.network_space import lean_genotype
from nsganet.genome.operations import FAST_OPERATIONS
from nsganet.genome.resizing import resized
from nsganet.genome.sizes import NetworkSizes
from nsganet.genome.yardsticks import yardstick
from nsganet.workers.task import Budget

MARKUP = "<img src=x onerror=alert(1)>"
DATA = DataSummary(fingerprint="", class_names=(MARKUP, "猫"), train_images=8, validation_images=2)
LONG_NAME = "my_own_mammoth_operation_of_many_windows"
OWN = {LONG_NAME: [{"type": "conv", "kernel": 5}]}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "it's <b>mine"
    header = Optimizer(population=10, evaluations=60, strategy="plain").history.header.model_copy(update={"data": DATA})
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
    assert {"32x32x3", "Stem", "Stage 3", "8x8x256", "10 classes"} <= set(labels)
    assert Image.open(tmp_path / "cells.PNG").convert("L").getextrema()[0] < 60


def test_a_stored_run_of_the_cell_space_has_a_report():
    history = read_history(Path(__file__).parent / "data" / "run-format-1")
    page = render_page(history, Path("old"))
    assert "The cell space" in page
    assert "yardstick:" not in page
    assert page.count(">Classifier<") == len(history.front())


def staged_history(confirmed_errors=None):
    """Six networks, cheapest first, with errors of 90 down to 85 at stage 0 and 40 down to 35 at stage 1."""
    header = Optimizer(space="network", strategy="plain").history.header
    settings = header.settings.changed(stages=2, confirm=1)
    stages = (Budget(images=4), Budget(epochs=2))
    history = History(
        header.model_copy(update={"settings": settings, "stages": stages, "data": DATA, "validation_worth": 4000})
    )
    genomes = header.space.sample(6, np.random.default_rng(0))
    for stage, worst in enumerate((90, 40)):
        candidates = [
            Bred(
                id=6 * stage + index,
                genome=genome,
                costs={"flops": 1000 * 4**index, "params": 10},
                stage=stage,
                repeat_of=index if stage else None,
                yardstick=MARKUP if index in (2, 4) else None,
            )
            for index, genome in enumerate(genomes)
        ]
        history.record(Generation(generation=stage + 1, candidates=candidates))
        for index, bred in enumerate(candidates):
            history.record(Trained(id=bred.id, metrics={"error": worst - index}, elapsed=bred.id + 1))
    if confirmed_errors:
        history.record(Confirmation(after=12, stage=1, ids=range(6)))
        for id, error in enumerate(confirmed_errors):
            history.record(Confirmed(id=id, stage=1, round=0, metrics={"error": error}, elapsed=20))
    return history


def test_errors_of_different_stages_are_never_averaged():
    history = staged_history()
    stages = results_by_stage(history)
    assert [results.means()[:, 0].tolist() for results in stages.values()] == [
        [90, 89, 88, 87, 86, 85],
        [40, 39, 38, 37, 36, 35],
    ]
    chart = charts.hypervolume_chart(history, stages)
    curves = [shape for shape in chart.shapes if isinstance(shape, Line) and shape.width == 2]
    fronts = history.front(history.end_of(1)), history.front()
    assert [curve.points[-1] for curve in curves] == [
        pytest.approx(chart.at(history.elapsed, history.hypervolume(front))) for front in fronts
    ]
    page = render_page(history, Path("run"))
    assert sorted(re.findall(r"<title>id \d: (\d+)", page)) == ["35", "36", "37", "38", "39", "40"]
    assert "over generations, at stage 1" in page
    assert "not yet confirmed" in page


def test_a_confirmed_front_shows_its_intervals_and_the_yardsticks():
    history = staged_history([60, 50, 55, 30, 35, 20])
    page = render_page(history, Path("run"))
    table = page[page.index('<table id="front">') : page.index("</table>")]
    assert page.index("times fewer FLOPs than the best yardstick") < page.index("<svg")
    assert table.count("not on the front") == unescape(table).count(f"yardstick: {MARKUP}") == 2
    assert "<img" not in page
    assert "within noise" not in page
    assert "multiply-adds" in page
    chart = charts.front_chart(history, "flops", history.comparable(), history.front())
    lines = [shape.points for shape in chart.shapes if isinstance(shape, Line)]
    for scored in history.confirmed():
        assert "{:.1f}\N{EN DASH}{:.1f}".format(*scored.interval) in table
        assert [chart.at(scored.flops, bound) for bound in scored.interval] in lines


def test_a_crowded_chart_thins_out_only_the_other_candidates(run, monkeypatch):
    monkeypatch.setattr(charts, "_MOST_OTHERS", 10)
    history = read_history(run)
    front = history.front()
    svg = charts.front_chart(history, "flops", history.comparable(), front).svg()
    others = set(map(int, re.findall(r"<title>id (\d+)", svg))) ^ {member.id for member in front}
    assert len(others) <= 10
    assert f">{len(others)} of {len(history.comparable()) - len(front)} other candidates" in svg


def test_a_front_within_noise_says_so():
    assert "within noise" in render_page(staged_history([40.5, 40.4, 40.3, 40.2, 40.1, 40]), Path("run"))


@pytest.mark.parametrize(
    ("cost", "energy"), [("energy", 0), ("energy", -3), ("energy,params", 1e-9), ("flops,params,energy", -1e6)]
)
def test_each_cost_has_a_chart_that_holds_every_point(cost, energy):
    settings = {"space": "network", "strategy": "plain", "operations": OWN, "ops": f"{LONG_NAME},conv_3x3"}
    optimizer = Optimizer(cost=cost, population=12, **settings)
    for candidate in optimizer.ask():
        optimizer.tell(candidate, error=110 - 4 * math.log(candidate.flops), energy=energy * noise(candidate.id))
    history = optimizer.history
    page = render_page(history, Path("run"))
    assert page.count("<svg") == len(history.settings.cost) + 2 + len(history.front())
    assert f"<tr><td>{LONG_NAME}" in page
    assert "<tr><td>none" not in page
    for name in history.settings.cost:
        chart = charts.front_chart(history, name, history.comparable(), history.front())
        marks = [shape for shape in chart.shapes if isinstance(shape, Dot | Box) and shape.tooltip]
        assert len(marks) == 12
        assert all(0 < mark.x < chart.width and 0 < mark.y < chart.height for mark in marks)


@given(st.lists(st.floats(-1e12, 1e12).map(lambda value: round(value, 9)), min_size=1, max_size=4))
def test_an_axis_covers_its_values_with_a_few_ticks_that_read_differently(values):
    axis = fitting_axis("cost", values, "{:g}".format)
    assert axis.is_log == (0 < 10 * min(values) <= max(values))
    assert all(-1e-6 <= axis.share(value) <= 1 + 1e-6 for value in values)
    assert 2 <= len(set(map(axis.show, axis.ticks))) == len(axis.ticks) <= 10


def labels_of(genotype):
    shapes = draw_architecture(genotype, plan_network(genotype, Scaffold())).shapes
    return [shape.text for shape in shapes if isinstance(shape, Label)]


def test_a_lean_cell_is_drawn_without_what_it_does_not_build():
    plain, resnet = (labels_of(yardstick(name, 8, (32, 32))) for name in ("plain", "resnet"))
    assert not {"none", "+", "concat", "cell k-2"} & set(plain)
    assert [label for label in plain if re.fullmatch(r"\d+x\d+x\d+", label)] == [
        "32x32x3",
        "16x16x8",
        "8x8x16",
        "4x4x32",
    ]
    assert resnet.count("+") == 2


def test_networks_of_no_cells_and_of_200_are_drawn():
    bare = lean_genotype(Cell((), ()), Cell((), ()), NetworkSizes((8, 8), 3, 1, (4,), (0,), 0, "flat"), ())
    assert [part.title for part in network_parts(bare, plan_network(bare, Scaffold()))] == [
        "Image",
        "Stem",
        "Classifier",
    ]
    assert "Normal cell" not in labels_of(bare)
    deep = labels_of(resized(yardstick("resnet", 8, (32, 32)), layers=200))
    assert sum(map(int, re.findall(r"(\d+) (?:normal|reduction) cell", " ".join(deep)))) == 200


SPACE = NetworkSpace(
    ((32, 32), (224, 160)), blocks=4, ops=(*FAST_OPERATIONS, LONG_NAME), operations=OWN, most_reductions=5
)
lean_genotypes = st.tuples(*(st.integers(0, top) for top in SPACE.upper_bounds.tolist())).map(SPACE.decode)
genotypes = genomes().map(decode) | lean_genotypes


@given(genotypes, st.integers(1, 20), st.booleans())
def test_the_parts_costs_add_up_to_the_networks(genotype, layers, se):
    plan = plan_network(genotype, Scaffold(layers=layers, se=se))
    parts = network_parts(genotype, plan)
    assert (sum(part.flops for part in parts), sum(part.params for part in parts)) == (plan.flops, plan.params)


@given(genotypes)
def test_no_line_crosses_a_box_and_no_label_leaves_the_drawing(genotype):
    drawing = draw_architecture(genotype, plan_network(genotype, Scaffold()))
    lines = [shape for shape in drawing.shapes if isinstance(shape, Line)]
    segments = [pair for line in lines for pair in zip(line.points, line.points[1:], strict=False)]
    for x, y, width, height, *_ in (shape for shape in drawing.shapes if isinstance(shape, Box)):
        for (x1, y1), (x2, y2) in segments:
            assert max(x1, x2) <= x or min(x1, x2) >= x + width or max(y1, y2) <= y or min(y1, y2) >= y + height
    for label in (shape for shape in drawing.shapes if isinstance(shape, Label)):
        reach = text_width(label.text) / (2 if label.anchor == "middle" else 1)
        assert label.x + reach <= drawing.width
        assert label.y < drawing.height
