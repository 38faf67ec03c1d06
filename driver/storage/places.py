"""Where a run or a model lives."""

from datetime import datetime
from pathlib import Path

from nsganet.genome import InputError

_RAY_JOB_FOLDER = "runtime_resources"  # `ray job submit` runs in a copy under this, which Ray later deletes


def locate(folder: str | Path | None) -> Path:
    """Where a run lives. In a Ray job, relative paths start at the home folder."""
    path = Path(folder or f"runs/{datetime.now():%Y-%m-%d-%H%M%S}").expanduser()
    if _RAY_JOB_FOLDER in Path.cwd().parts:
        path = Path.home() / path
    if _RAY_JOB_FOLDER in path.resolve().parts:
        raise InputError(f"{path} is in a Ray job's temporary folder, where it would be lost")
    return path
