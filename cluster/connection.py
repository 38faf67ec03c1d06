"""Starting a private Ray on this machine, or joining a cluster."""

import contextlib
import logging
import os
import signal
import socket
import sys
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

from nsganet.genome import InputError

from .shipping import stage_code

_QUIET: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
_CONNECT_SECONDS = 5


@contextlib.contextmanager
def connected(address: str | None) -> Iterator[bool]:
    """Yields whether this Ray is our own. One that the caller has already started is used and left running."""
    address = address or os.environ.get("RAY_ADDRESS")  # `ray job submit` sets it
    local = address in (None, "local")
    # Ray reads these as it is imported, and its processes inherit them.
    environment = {"RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0", "RAY_USAGE_STATS_ENABLED": "0"}
    with contextlib.ExitStack() as stack:
        stack.enter_context(mock.patch.dict(os.environ, environment))
        import ray

        if ray.is_initialized():
            yield False
            return
        stack.callback(ray.shutdown)
        with (
            # Ray's two SIGTERM handlers would exit at once, with the wrong status.
            mock.patch("ray._private.utils.set_sigterm_handler"),
            mock.patch("ray._private.ray_constants.RAY_DISABLE_FAILURE_SIGNAL_HANDLER", True),
            warnings.catch_warnings(action="ignore"),
        ):
            if address is None or local:
                _start_local()
            else:
                _join(address, Path(stack.enter_context(tempfile.TemporaryDirectory())))
        yield local


@contextlib.contextmanager
def _children_deaf_to_hangups() -> Iterator[None]:
    """A closing terminal signals the whole process group, and Ray can only stop in order while all of it is there."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGHUP})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _start_local() -> None:
    import ray

    with (
        # The API server asks cloud metadata addresses where it runs, and no setting stops that. Actors don't need it.
        mock.patch("ray._private.node.Node.start_api_server"),
        # Binds loopback only, on Linux too: the variable for Ray's processes, and what this one has read from it.
        mock.patch.dict(os.environ, RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0"),
        mock.patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        # Workers import what the driver can.
        mock.patch.dict(os.environ, PYTHONPATH=os.pathsep.join(filter(None, sys.path))),
        _children_deaf_to_hangups(),
    ):
        ray.init(address="local", include_dashboard=False, **_QUIET)


def _join(address: str, staging: Path) -> None:
    import ray
    from ray.exceptions import AuthenticationError

    try:
        if address != "auto" and "://" not in address:  # Ray would retry a wrong address for many minutes
            host, _, port = address.rpartition(":")
            if not host or not port.isdecimal() or int(port) > 65535:
                raise ValueError("it should be HOST:PORT or auto")
            socket.create_connection((host.strip("[]"), int(port)), _CONNECT_SECONDS).close()
        ray.init(address=address, runtime_env={"py_modules": [str(stage_code(staging))]}, **_QUIET)
    except (OSError, ValueError, AuthenticationError) as error:
        raise InputError(f"address: can't join a Ray cluster at {address}: {error}") from error
