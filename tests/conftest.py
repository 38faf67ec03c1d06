import os
import sys

import numpy as np
import pytest
import torch
from hypothesis import settings
from in_process import InProcessPool
from sklearn.datasets import load_digits

from nsganet.driver.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
torch.set_num_threads(1)

# Each file stays with one worker. With the long ones begun first, the workers finish together.
SLOWEST_FIRST = ["launch", "cluster", "search", "hosts", "default_path", "local_pool", "kernels", "final", "optimizer"]


def pytest_collection_modifyitems(items):
    places = {f"test_{name}": place for place, name in enumerate(SLOWEST_FIRST)}
    items.sort(key=lambda item: places.get(item.path.stem, len(places)))


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("needs a CUDA device")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["NSGANET_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def digits_file(tmp_path_factory):
    """500 grey images of 8 pixels, as a user's own data."""
    path, digits = tmp_path_factory.mktemp("data") / "digits.npz", load_digits()
    np.savez(path, x=digits.images[:500], y=digits.target[:500])
    return path


@pytest.fixture
def in_process(monkeypatch):
    """Trainings run here, and Ray doesn't start."""
    for module in ("session", "training", "evaluating"):
        monkeypatch.setattr(f"nsganet.driver.commands.{module}.open_pool", InProcessPool)


@pytest.fixture
def command(monkeypatch, capsys):
    """Runs a command line in this process. It gives stdout, or stderr if the command is to fail."""

    def run(*words, status=0):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["nsganet", *map(str, words)])
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        assert stop.value.code == status, out + err
        return err if status else out

    return run
