"""Commands delete or replace only what they wrote, and a refused one leaves nothing behind."""

import errno
import shutil
from pathlib import Path

import numpy as np
import pytest
from landscapes import smooth
from sklearn.datasets import load_digits

from nsganet.driver import evaluate, resume, search, train
from nsganet.driver.storage.claims import claimed, is_live
from nsganet.genome import InputError, RunError
from nsganet.workers import load_model

STORED = Path(__file__).parent / "data"
NO_CLUSTER = {"address": "127.0.0.1:1", "progress": False}
SMALL = {"channels": 4, "layers": 3, "blocks": 2, "epochs": 1, "population": 4, "evaluations": 4}
SMALL |= {"space": "cell", "progress": False}


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def images(tmp_path):
    digits = load_digits()
    np.savez(tmp_path / "images.npz", x=digits.images[:200], y=digits.target[:200])
    return tmp_path / "images.npz"


@pytest.mark.parametrize("name", ["report.html", "front.csv", "settings.toml", "journal.jsonl"])
def test_a_search_never_replaces_a_users_file(name, tmp_path):
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match=f"would overwrite .*{name}"):
        search(out=tmp_path)
    assert contents(tmp_path) == {tmp_path / name: b"mine"}


@pytest.mark.parametrize("mistake", [{"data": "nowhere"}, NO_CLUSTER])
def test_a_settings_file_in_the_runs_folder_stays_the_users(mistake, tmp_path):
    config = Path(shutil.copy(STORED / "run-format-1" / "settings.toml", tmp_path))
    before = contents(tmp_path)
    with pytest.raises(InputError):
        search(config=config, out=tmp_path, **mistake)
    assert contents(tmp_path) == before


def test_a_run_beside_its_settings_file_resumes_and_leaves_it_alone(in_process, tmp_path):
    (config := tmp_path / "settings.toml").write_text("seed = 1  # mine")
    search(evaluate=smooth, config=config, out=tmp_path, seed=2, evaluations=4)
    assert resume(tmp_path, evaluate=smooth, evaluations=6).history.settings.seed == 2
    assert config.read_text() == "seed = 1  # mine"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (lambda out: search(out=out, **NO_CLUSTER), "can't join"),
        (lambda out: search(out=out, channels=4096, layers=200), "GiB of memory"),
        (lambda out: train("darts", out, data="digits", **NO_CLUSTER), "can't join"),
        (lambda out: train(["darts", "enas"], out, data="digits", **NO_CLUSTER), "can't join"),
        (lambda out: train("darts", out, data="digits", channels=4096, layers=200), "GiB of memory"),
        (lambda out: evaluate("darts", "digits", image_size=64, channels=1024, batch_size=1024), "GiB of memory"),
    ],
)
def test_a_refused_command_leaves_nothing(command, message, tmp_path):
    with pytest.raises(InputError, match=message):
        command(tmp_path / "new" / "folder")
    assert not contents(tmp_path)


def test_a_failed_training_does_not_block_the_corrected_one(in_process, images, tmp_path):
    given = {"data": images, "channels": 4, "layers": 2, "epochs": 1, "batch_size": 32, "optimizer": "sgd"}
    with pytest.raises(RunError, match="diverged"):
        train("darts", tmp_path / "model", learning_rate=1e30, **given)
    assert train("darts", tmp_path / "model", **given)[0].card.error is not None


def test_a_run_named_like_its_data_set_does_not_hide_it(in_process, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    search("digits", "digits", **SMALL)
    assert len(resume("digits", evaluations=5).history.results) == 5


def test_train_keeps_the_runs_choices_and_trains_lost_weights_again(in_process, images, tmp_path):
    search(images, tmp_path / "run", crop=False, flip=True, balanced=True, split_seed=3, **SMALL)
    [(folder, card)] = train(tmp_path / "run", tmp_path / "model", epochs=1)
    assert (card.recipe.crop, card.recipe.flip) == (False, True)
    assert (card.settings["balanced"], card.settings["split_seed"]) == (True, 3)
    (folder / "model.safetensors").write_bytes(b"cut")
    with pytest.raises(InputError, match=r"model\.safetensors is damaged"):
        train(tmp_path / "run", folder, epochs=1)
    (folder / "model.safetensors").unlink()
    train(tmp_path / "run", folder, epochs=1)
    assert load_model(folder).card == card


def test_train_and_evaluate_notice_that_a_runs_data_has_changed(in_process, images, tmp_path):
    run = search(images, tmp_path / "run", **SMALL).folder
    with np.load(images) as arrays:
        np.savez(tmp_path / "changed.npz", x=arrays["x"], y=arrays["y"][::-1])
    (tmp_path / "changed.npz").replace(images)
    for command in (lambda: train(run, tmp_path / "model"), lambda: evaluate(f"{run}:0")):
        with pytest.raises(InputError, match=r"data: .*this run"):
            command()
    assert not (tmp_path / "model").exists()


def test_without_flock_one_driver_is_still_admitted_or_the_cause_is_named(tmp_path, monkeypatch):
    def failing(number):
        def flock(*arguments):
            raise OSError(number, errno.errorcode[number])

        return flock

    monkeypatch.setattr("fcntl.flock", failing(errno.ENOSYS))
    with claimed(tmp_path):
        assert is_live(tmp_path)
        with pytest.raises(InputError, match="in use"), claimed(tmp_path):
            pass
    assert not is_live(tmp_path)
    monkeypatch.setattr("fcntl.flock", failing(errno.ENOLCK))
    with pytest.raises(InputError, match=r"can't take the lock .* ENOLCK"), claimed(tmp_path / "new"):
        pass
    assert not contents(tmp_path)
