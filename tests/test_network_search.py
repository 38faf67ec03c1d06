"""What a search of the network space breeds, and its smallest and oddest runs, on made-up trainings."""

import json

import numpy as np
import pytest
from landscapes import outcome_of
from simulation import STAGED, simulated

from nsganet.driver import read_history, resume, search
from nsganet.genome import InputError, RunError
from nsganet.genome.yardsticks import FAMILIES
from nsganet.workers import build_network


def colour_file(folder, side):
    rng = np.random.default_rng(0)
    np.savez(folder / "x.npz", x=rng.integers(0, 256, (120, side, side, 3), np.uint8), y=np.arange(120) % 6)
    return folder / "x.npz"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    data = colour_file(tmp_path_factory.mktemp("data"), 32)
    with simulated():
        return search(data, tmp_path_factory.mktemp("run"), evaluations=80, progress=False)


def layers_of(scored):
    """Told from the modules, and not by the identity that the search itself uses."""
    network = build_network(scored.architecture)
    return str(network), scored.image_size, str([(cell.sources, cell.concat) for cell in network.cells])


def test_the_first_generation_holds_every_yardstick_at_several_sizes(run):
    first = [scored for scored in run.architectures if scored.generation == 1]
    for family in FAMILIES:
        assert len({scored.flops for scored in first if scored.yardstick == family}) > 1
    assert max(scored.flops for scored in first) > 10 * min(scored.flops for scored in first)
    assert len({scored.image_size for scored in first}) > 1


def test_status_holds_the_front_against_the_yardsticks(run, command):
    assert "yardstick" in command("status", run.folder)


@pytest.mark.parametrize("space", ["network", "cell"])
@pytest.mark.parametrize("is_grey", [True, False])
def test_a_rows_text_builds_the_rows_network(space, is_grey, digits_file, tmp_path, command):
    data, classes = (digits_file, 10) if is_grey else (colour_file(tmp_path, 20), 6)
    with simulated():
        folder = search(data, tmp_path / "run", space=space, population=5, evaluations=5, progress=False).folder
    for row in json.loads(command("front", folder, "--all", "--json")):
        plan = build_network(row["architecture"], classes=classes).plan
        assert (plan.flops, plan.params) == (row["flops"], row["params"])
        assert list(plan.scaffold.image_size) == row["image_size"]
    for arch in ([f"{folder}:{row['id']}"], [row["architecture"], "--classes", classes]):
        assert json.loads(command("describe", *arch, "--json"))["flops"] == row["flops"]


def test_sizes_that_the_user_sets_are_fixed(digits_file, tmp_path):
    with simulated():
        result = search(digits_file, tmp_path, channels=5, layers=4, image_size="6x7", evaluations=60, **STAGED)
    sizes = [scored.genotype.sizes for scored in result.architectures]
    assert {(each.widths[0], each.layers, each.image_size) for each in sizes} == {(5, 4, (6, 7))}


def test_a_space_that_runs_out_has_bred_each_network_once_and_is_confirmed(digits_file, tmp_path):
    given = {"channels": 2, "layers": 1, "image_size": 2, "blocks": 1, "ops": "skip_connect", "max_params": 200}
    with simulated():
        history = search(digits_file, tmp_path, evaluations=500, **STAGED, **given).history
    assert history.exhausted
    assert history.finished
    assert history.confirmed()
    networks = [layers_of(scored) for scored in history.architectures()]
    assert len(set(networks)) == len(networks) > 2


@pytest.mark.parametrize(
    "flags", ["--evaluations 1", "--evaluations 5", "--evaluations 20 --population 2 --offspring 1"]
)
@pytest.mark.parametrize("space", ["network", "cell"])
def test_the_smallest_staged_runs_end_with_a_confirmed_front(flags, space, digits_file, tmp_path, command):
    with simulated():
        command("search", "--data", digits_file, "--out", tmp_path, "--space", space, "--stages", 3, *flags.split())
    rows = json.loads(command("front", tmp_path, "--json"))
    assert rows
    assert all(row["interval"] for row in rows)
    assert command("status", tmp_path).startswith("finished")


def test_when_everything_fails_nothing_is_recorded_and_resume_tries_again(digits_file, tmp_path):
    with simulated(2, lambda task, images: None), pytest.raises(RunError, match="made to fail"):
        search(digits_file, tmp_path, evaluations=12, **STAGED)
    assert not read_history(tmp_path).results
    with simulated():
        assert resume(tmp_path, progress=False).history.finished


def test_a_run_to_start_from_brings_its_space_and_leads_the_first_generation(run, tmp_path):
    data, front = run.history.settings.data, [member.genotype for member in run.front]
    with simulated():
        history = search(data, tmp_path / "a", start_from=run.folder, evaluations=1, progress=False).history
        assert [history.candidate(id).genotype for id in range(len(front))] == front
        assert search(data, tmp_path / "b", start_from="nsganet", evaluations=1).history.settings.space == "cell"
        with pytest.raises(InputError, match="of the network space"):
            search(data, tmp_path / "c", start_from=run.folder, space="cell")


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "--preset cpu",
        "--preset cpu --space cell",
        "--preset cpu --epochs 2 --cost params --ops conv_3x3",
        "--epochs 2 --budget 5k",
    ],
)
def test_the_same_command_resumes_and_the_runs_settings_file_repeats_it(flags, digits_file, tmp_path, command):
    words = ["search", "--data", digits_file, "--out", tmp_path / "a", "--population", 4, "--resume", *flags.split()]
    with simulated():
        command(*words, "--evaluations", 4)
        command(*words, "--evaluations", 6)
        assert "seed can't change" in command(*words, "--seed", 1, status=2)
        command("search", "--config", tmp_path / "a" / "settings.toml", "--out", tmp_path / "b")
    first, second = read_history(tmp_path / "a"), read_history(tmp_path / "b")
    assert len(first.results) == 6
    assert (outcome_of(first), first.settings) == (outcome_of(second), second.settings)
