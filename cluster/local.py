"""A private Ray on this machine."""

import contextlib
import os
import re
import secrets
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psutil

from nsganet.genome import RunError

from . import ray_patches
from .environment import environment
from .memory import plan_memory

# A socket's path may have 107 bytes, and 103 on macOS.
_LONGEST_FOLDER = 103 - len("/session_2000-01-01_00-00-00_000000_4194304/sockets/plasma_store")
SYSTEM_CONFIG = {
    # Ray would start an idle process for every core, and wait for them all.
    "enable_worker_prestart": False,
    "prestart_worker_first_driver": False,
    # The raylet often calls its own store a moment too early, and would then sleep for a second.
    "raylet_client_connect_timeout_milliseconds": 20,
    "raylet_client_num_connect_attempts": 500,
    # Ray's default of 15 leaves a training a thirtieth of a core beside any other busy process.
    "worker_niceness": 0,
    # The pipe that tells the patched agents when the raylet has gone.
    "enable_pipe_based_agent_to_parent_health_check": True,
}


@contextlib.contextmanager
def local_ray(**options: Any) -> Iterator[None]:
    import ray

    folder = _rays_folder()
    with own_token(), contextlib.ExitStack() as stack:
        processes: dict[str, subprocess.Popen[bytes]] = {}
        earlier_logs = _logs_in(folder)
        try:
            short_folder = stack.enter_context(_short_name(folder))
            stack.callback(_kill, processes)  # a Ray that only half started doesn't know of them
            stack.callback(ray.shutdown)
            _start(short_folder, processes, options)
        except RunError:
            raise
        except Exception as error:
            raise RunError(_why_not(error, max(_logs_in(folder) - earlier_logs, default=None))) from error
        yield


def _start(folder: Path, processes: dict[str, subprocess.Popen[bytes]], options: dict[str, Any]) -> None:
    import ray

    memory = plan_memory()
    with (
        ray_patches.signals_left_alone(),
        ray_patches.private_node(),
        ray_patches.watched_start(processes),
        environment(RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0"),  # binds loopback only, on Linux too
        environment(PYTHONPATH=os.pathsep.join(filter(None, sys.path))),  # workers import what the driver can
        _children_deaf_to_hangups(),
    ):
        ray.init(
            address="local",
            include_dashboard=False,
            object_store_memory=memory.store,
            _memory=memory.workers,
            _plasma_directory=str(memory.store_folder or folder),
            _temp_dir=str(folder),
            _system_config=dict(SYSTEM_CONFIG),
            **options,
        )


def _rays_folder() -> Path:
    """Where Ray would put it, except that Python passes over a TMPDIR that can't be written to."""
    temporary = os.environ.get("RAY_TMPDIR") or (tempfile.gettempdir() if sys.platform == "linux" else "/tmp")
    return Path(temporary, "ray").absolute()


@contextlib.contextmanager
def _short_name(folder: Path) -> Iterator[Path]:
    """A name that leaves room for Ray's sockets. Only this user can follow it, and it ends with this process."""
    folder.mkdir(parents=True, exist_ok=True)
    if len(os.fsencode(folder)) <= _LONGEST_FOLDER or sys.platform != "linux":
        yield folder
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield Path("/proc/self").resolve() / "fd" / str(descriptor)
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def own_token() -> Iterator[None]:
    """Ray would keep one in the home folder, which may be read-only or missing."""
    ray_patches.forget_token()
    try:
        with environment(RAY_AUTH_TOKEN=os.environ.get("RAY_AUTH_TOKEN") or secrets.token_hex(32)):
            yield
    finally:
        ray_patches.forget_token()


@contextlib.contextmanager
def _children_deaf_to_hangups() -> Iterator[None]:
    """A closing terminal signals the whole process group, and Ray can only stop in order while all of it is there."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGHUP})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _kill(processes: dict[str, subprocess.Popen[bytes]]) -> None:
    for process in processes.values():
        if process.poll() is None:
            for child in psutil.Process(process.pid).children(recursive=True):
                with contextlib.suppress(psutil.NoSuchProcess):
                    child.kill()
            process.kill()
            process.wait()


def _logs_in(folder: Path) -> set[Path]:
    with contextlib.suppress(OSError):
        return set(folder.glob(f"session_*_{os.getpid()}/logs"))
    return set()


def _why_not(error: Exception, logs: Path | None) -> str:
    cause = str(error) or type(error).__name__
    if logs and isinstance(error, ray_patches.ProcessEndedError):
        cause += _last_words(logs / f"{error.name}.err")
    cause = " ".join(cause.split())[:500].rstrip(".")
    return f"Ray could not start: {cause}. " + (f"Its logs are in {logs}" if logs else "It wrote no log")


def _last_words(log: Path) -> str:
    """The first line is the cause, and a stack trace follows it."""
    lines = log.read_text(errors="replace").strip().splitlines() if log.exists() else []
    return ": " + re.sub(r"^\[.*?\] ", "", lines[0]) if lines else ""
