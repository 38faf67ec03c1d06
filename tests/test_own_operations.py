"""A user's own operations, from their declaration to an exported model."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from landscapes import outcome_of
from simulation import STAGED, simulated
from strategies import OWN_OPERATIONS

from nsganet.driver import Optimizer, read_history, resume, search
from nsganet.genome import InputError
from nsganet.genome.own_operations import as_declared, read_operations
from nsganet.workers import build_network, load_model

TOML = """
ops = ["Wide", "skip_connect"]
[operations]
Wide = [{type = "conv", kernel = [1, 5], expand = 2}, {type = "conv", kernel = 3, dilation = 2}]
"""
WIDE = {"wide": OWN_OPERATIONS["wide"]}
RUN = STAGED | {"max_flops": "100k", "overlap": 0}


@pytest.fixture(scope="module")
def run(digits_file, tmp_path_factory):
    (config := tmp_path_factory.mktemp("config") / "search.toml").write_text(TOML)
    with simulated():
        folder = search(digits_file, tmp_path_factory.mktemp("run"), config=config, evaluations=9, **RUN).folder
        config.unlink()
        (folder / "settings.toml").unlink()  # the journal alone holds them
        resume(folder, evaluations=15, progress=False)
        return resume(folder, evaluations=21, progress=False).folder


def test_a_file_and_python_declare_the_same_search(run, digits_file, tmp_path):
    with simulated():
        result = search(digits_file, tmp_path, operations=WIDE, ops="wide,skip_connect", evaluations=21, **RUN)
    assert outcome_of(result.history) == outcome_of(read_history(run))


def test_its_text_holds_the_operation_and_trains_and_exports_without_the_run(
    run, digits_file, in_process, command, tmp_path
):
    row = next(row for row in json.loads(command("front", run, "--all", "--json")) if "wide" in row["architecture"])
    network = build_network(row["architecture"])
    assert network.plan.flops == row["flops"]
    assert any(parameter.shape[2:] == (1, 5) for parameter in network.parameters())
    command("train", row["architecture"], "--data", digits_file, "--out", tmp_path, "--epochs", 1)
    assert load_model(tmp_path).card.flops == row["flops"]
    assert "CPU latency" in command("export", tmp_path)
    with pytest.raises(InputError, match="operations of its own that the search lacks"):
        Optimizer(start_from=row["architecture"])


def test_they_cannot_change_within_a_run(run):
    with pytest.raises(InputError, match="operations can't change"):
        resume(run, operations={"wide": [{"type": "conv"}]})


def test_they_join_the_usual_operations():
    first = Optimizer(operations=WIDE, population=30, image_size=8).ask()
    used = {name for candidate in first for cell in candidate.genotype for name, _ in cell.branches}
    assert {"wide", "conv_3x3"} <= used


layers = st.sampled_from([{"type": "max_pool"}, {"type": "avg_pool"}]) | st.fixed_dictionaries(
    {"type": st.just("conv")},
    optional={"kernel": st.sampled_from([3, (1, 7)]), "dilation": st.integers(1, 8), "relu": st.booleans()},
)


@given(st.lists(layers, min_size=1, max_size=4))
def test_a_declaration_survives_json(declared):
    operations = read_operations({"mine": declared})
    assert read_operations(json.loads(json.dumps(as_declared(operations)))) == operations


@pytest.mark.parametrize(
    ("operations", "message"),
    [
        ("conv", "should be a table"),
        ({"conv_3x3": [{"type": "conv"}]}, "new name"),
        ({"my op": [{"type": "conv"}]}, "new name"),
        ({"a": [{"type": "conv"}], "A": [{"type": "conv"}]}, "new name"),
        ({"a": []}, "a: it should be a list of 1"),
        ({"a": [{"type": "attention"}]}, "needs a type"),
        ({"a": [{"type": "conv", "kernel": 4}]}, "odd side"),
        ({"a": [{"type": "conv", "stride": 2}]}, "no 'stride'"),
        ({"a": [{"type": "conv", "relu": "no"}]}, "true or false"),
        ({"a": [{"type": "conv", "dilation": 0}]}, "dilation should be from 1"),
        ({"a": [{"type": "conv", "depthwise": True, "expand": 2}]}, "takes no expand"),
        ({"a": [{"type": "max_pool", "kernel": 5}]}, "always 3x3"),
    ],
)
def test_faulty_declarations_are_refused_with_their_fault(operations, message):
    with pytest.raises(InputError, match=f"operations .*{re.escape(message)}"):
        Optimizer(operations=operations)


def test_the_cell_space_takes_none():
    with pytest.raises(InputError, match="need space network"):
        Optimizer(operations=WIDE, space="cell")
