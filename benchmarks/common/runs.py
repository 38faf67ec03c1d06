"""Real searches, kept in a folder and reused only under the same key and settings."""

import sys
import tempfile
from pathlib import Path

from nsganet.driver import read_history, search
from nsganet.driver.commands.choosing import search_settings
from nsganet.driver.commands.preparation import training_job
from nsganet.driver.settings.presets import Chosen
from nsganet.driver.views.display import Display

from .keys import job_key, trainer_digest

KEY_FILE = "benchmark-key"  # written when the search has ended


def cpu_settings(data, trains=True, **given):
    """As `--preset cpu` resolves them today."""
    return search_settings(Chosen.read("cpu", None, given | {"data": str(data)}), trains=trains, functions={})


def run_key(data, evaluate_digest=None, **given):
    settings = cpu_settings(data, trains=evaluate_digest is None, **given)
    job = training_job(settings, None, Display(False))
    trainer = evaluate_digest or trainer_digest(job, settings.space)
    return job_key(job, trainer, settings.model_dump(mode="json", exclude={"data"}))


def is_current(folder, data, evaluate_digest=None, **given):
    stored = folder / KEY_FILE
    return stored.exists() and stored.read_text() == run_key(data, evaluate_digest, **given)


def finished_run(folder, data, evaluate=None, evaluate_digest=None, **given):
    """The history of a `--preset cpu` search. An `evaluate` function comes with a digest of its behaviour.

    A stale or interrupted run is moved aside and made again, since the benchmarks read a run's clock.
    """
    if is_current(folder, data, evaluate_digest, **given):
        return read_history(folder)
    if folder.exists():
        (stale := folder.parent / "stale").mkdir(exist_ok=True)
        aside = folder.replace(Path(tempfile.mkdtemp(prefix=f"{folder.name}-", dir=stale)))
        print(f"{folder} is stale or unfinished, and has moved to {aside}", file=sys.stderr)
    print(f"searching in {folder}", file=sys.stderr)
    history = search(data, folder, evaluate=evaluate, preset="cpu", progress=False, **given).history
    # Only now, or working out the key would compile the kernels off the run's clock.
    (folder / KEY_FILE).write_text(run_key(data, evaluate_digest, **given))
    return history
