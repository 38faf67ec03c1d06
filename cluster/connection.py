"""Starting a private Ray on this machine, or joining a cluster."""

import contextlib
import logging
import os
import socket
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from nsganet.genome import InputError

from .environment import environment
from .local import local_ray
from .ray_patches import signals_left_alone
from .shipping import stage_code

_QUIET: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
_CONNECT_SECONDS = 5


@contextlib.contextmanager
def connected(address: str | None) -> Iterator[bool]:
    """Yields whether this Ray is our own. One that the caller has already started is used and left running."""
    address = address or os.environ.get("RAY_ADDRESS")  # `ray job submit` sets it
    local = address in (None, "local")
    # Ray reads these as it is imported, and its processes inherit them.
    with environment(RAY_ENABLE_UV_RUN_RUNTIME_ENV="0", RAY_USAGE_STATS_ENABLED="0"), contextlib.ExitStack() as stack:
        import ray

        if ray.is_initialized():
            yield False
            return
        with warnings.catch_warnings(action="ignore"):
            if address is None or local:
                stack.enter_context(local_ray(**_QUIET))
            else:
                stack.callback(ray.shutdown)
                with signals_left_alone():
                    _join(address, Path(stack.enter_context(tempfile.TemporaryDirectory())))
        yield local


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
