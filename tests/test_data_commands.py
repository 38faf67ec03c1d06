"""`inspect`, a search's first lines, and going on with a stored run's data."""

import io
import json
import shutil

import numpy as np
import pytest
from pictures import fill, load

from nsganet.driver.commands.data_loading import read_data, summarise
from nsganet.driver.settings.model import Settings
from nsganet.driver.views.display import Display
from nsganet.genome import InputError

LABELS = np.arange(200) % 2
NOISE = np.random.default_rng(0).random((200, 6, 6))


@pytest.fixture
def trees(tmp_path):
    fill(tmp_path, "train/elm", "train/oak", "val/elm", "val/oak", "test/oak", "pred")
    shutil.copy(tmp_path / "train/elm/0.png", tmp_path / "val/elm/copy.png")
    return tmp_path


def test_inspect(trees, command):
    output = command("inspect", trees, "--json", "--image-size", "6x8")
    assert json.loads(output) == {
        "classes": ["elm", "oak"],
        "train": {"elm": 5, "oak": 5},
        "validation": {"elm": 6, "oak": 5},
        "test": {"oak": 5},
        "image_size": [6, 8],
        "channels": 1,
        "value_range": [0, 255],
        "duplicates": 1,
        "leaked": {"validation": 1, "test": 0},
        "ignored": [str(trees / "pred")],
    }
    assert ["elm", "5", "6", "0"] in [line.split() for line in command("inspect", trees).splitlines()]
    assert "-5 to 300" in command("inspect", trees, "--value-range", "-5,300")
    broken = [trees / split / "oak/broken.png" for split in ("train", "val", "test")]
    for path in broken:
        path.touch()
    output = command("inspect", trees, status=2)
    assert all(str(path) in output for path in broken)


def test_version(command):
    name, version = command("--version").split()
    assert (name, version[0].isdigit()) == ("nsganet", True)


def read(path, earlier=None, **options):
    return read_data(Settings(data=str(path)), None, Display(False), earlier, **options)


def test_the_first_lines_name_classes_copies_and_what_was_passed_over(trees):
    read_data(Settings(data=str(trees)), None, Display(said := io.StringIO()))
    for expected in ("classes: elm, oak", str(trees / "pred"), "1 validation images are copies"):
        assert expected in said.getvalue()


def test_changed_data_is_refused_with_what_changed(trees):
    earlier = summarise(read(trees))
    shutil.copy(trees / "pred/0.png", trees / "train/elm/1.png")
    with pytest.raises(InputError, match="the pixels or labels are not"):
        read(trees, earlier)
    (trees / "train/elm/1.png").unlink()
    with pytest.raises(InputError, match=r"had 10 training .* now 9"):
        read(trees, earlier)
    with pytest.raises(InputError, match="classes were elm, oak, and are now elm, oak, yew"):
        read(fill(trees, "train/yew"), earlier)


def test_a_run_of_format_1_goes_on_unless_its_data_was_misread(tmp_path):
    path = tmp_path / "data.npz"
    np.savez(path, x=NOISE * 0.3, y=LABELS)
    old = load(path, format_1=True)
    assert old.value_range == (0, 1) != read(path).value_range
    assert read(path, summarise(old)).fingerprint() == old.fingerprint()
    assert read(path, card_fingerprint=old.fingerprint()).fingerprint() == old.fingerprint()

    np.savez(path, x=np.tile(NOISE[:40], (5, 1, 1)), y=LABELS)
    with pytest.raises(InputError, match="40 of its 40 validation images were copies"):
        read(path, summarise(load(path, format_1=True)))

    root = fill(tmp_path / "flat", "train", "test")
    with pytest.raises(InputError, match=r"started with 8 training images of test, train, but .* no labels"):
        read(root, summarise(load(root, layout="classes")))
