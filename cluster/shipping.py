"""Sending code and data to nodes that may have another version of them, or none."""

import hashlib
import shutil
import site
import sys
import sysconfig
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from nsganet.genome import InputError
from nsganet.workers.jobs import FunctionJob
from nsganet.workers.task import Job

_PACKAGES = ("cluster", "driver", "genome", "workers")


def _folder_of(package: str) -> Path:
    spec = find_spec(package)
    assert spec and spec.origin
    return Path(spec.origin).parent


def _sources() -> dict[Path, Path]:
    """Each source file, by its place under `nsganet/`."""
    roots = {name: _folder_of(f"nsganet.{name}") for name in _PACKAGES}
    return {name / path.relative_to(root): path for name, root in roots.items() for path in sorted(root.rglob("*.py"))}


@cache
def code_digest() -> str:
    digest = hashlib.sha256()
    for place, path in _sources().items():
        digest.update(place.as_posix().encode() + path.read_bytes())
    return digest.hexdigest()


def stage_code(folder: Path) -> Path:
    """A real `nsganet/` package, as Ray's `py_modules` needs. A checkout has no such folder."""
    package = folder / "nsganet"
    for place, path in _sources().items():
        (package / place).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, package / place)
    (package / "__init__.py").touch()  # a regular package, so no installed copy can add to it
    return package


def share_job(job: Job, local: bool) -> Any:
    """Put it in Ray's store. For other machines, a user's function takes along what it uses of the user's modules."""
    import ray  # not before the connection has set Ray's environment

    by_value = _users_modules() if isinstance(job, FunctionJob) and not local else []
    for module in by_value:
        ray.cloudpickle.register_pickle_by_value(module)
    try:
        return ray.put(job)
    except TypeError as error:
        raise InputError(f"evaluate can't be sent to the workers: {error.__cause__ or error}") from error
    finally:
        for module in by_value:
            ray.cloudpickle.unregister_pickle_by_value(module)


def _users_modules() -> list[ModuleType]:
    installed = (sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages())
    return [
        module
        for name, module in list(sys.modules.items())
        if isinstance(module, ModuleType)
        and (own := vars(module)).get("__name__") == name
        and name.partition(".")[0] != "nsganet"
        and Path(file := str(own.get("__file__"))).is_absolute()
        and file.endswith(".py")
        and not file.startswith(installed)
    ]
