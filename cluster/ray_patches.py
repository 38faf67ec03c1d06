"""Every use of Ray's private names. Each is looked up before Ray starts, so a patch can't silently do nothing."""

import contextlib
import pkgutil
import shlex
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from importlib.metadata import version
from typing import Any

from nsganet.genome import RunError

_POLL_MILLISECONDS = 20
_START_SECONDS = 30  # as in Ray
# The raylet would wait a second for an agent that only serves the dashboard. It insists on some process, so it gets
# one that ends with it, when their pipe closes. Ray's port -1 means "not in use".
_IDLE_AGENT = [sys.executable, "-IS", "-c", "import os; os.read(0, 1)"]
_NO_DASHBOARD_AGENT = (
    f"--dashboard_agent_command={shlex.join(_IDLE_AGENT)}",
    "--metrics-agent-port=-1",
    "--metrics_export_port=-1",
    "--dashboard_agent_listen_port=-1",
)
# The other agent would outlive a killed raylet by a minute, trying to report it. This runs it until that pipe closes.
_UNTIL_THE_PIPE_CLOSES = (
    "import os, runpy, sys, threading; "
    "threading.Thread(target=lambda: (os.read(0, 1), os._exit(0)), daemon=True).start(); "
    "del sys.argv[0]; runpy.run_path(sys.argv[0], run_name=__name__)"
)


class ProcessEndedError(Exception):
    """One of Ray's processes ended while Ray was starting. `name` is also that of its logs."""

    def __init__(self, name: str, status: int) -> None:
        super().__init__(f"its {name} ended with status {status}")
        self.name = name


def signals_left_alone() -> contextlib.AbstractContextManager[None]:
    """Ray's two SIGTERM handlers would exit at once, with the wrong status."""
    return _replaced(
        {
            "ray._private.utils.set_sigterm_handler": _do_nothing,
            "ray._private.ray_constants.RAY_DISABLE_FAILURE_SIGNAL_HANDLER": True,
        }
    )


def private_node() -> contextlib.AbstractContextManager[None]:
    """A node that contacts nothing outside this machine, and runs only what actors need."""
    return _replaced(
        {
            # The API server asks cloud metadata addresses where it runs, and no setting stops that.
            "ray._private.node.Node.start_api_server": _do_nothing,
            # Binds loopback only. This process read the variable for that when it imported Ray.
            "ray._private.ray_constants.ENABLE_RAY_CLUSTER": False,
            "ray._private.node.Node.start_monitor": _do_nothing,  # the autoscaler
            "ray._private.node.Node.start_log_monitor": _do_nothing,  # it copies workers' output to the driver
        }
    )


@contextlib.contextmanager
def watched_start(processes: dict[str, subprocess.Popen[bytes]]) -> Iterator[None]:
    """List the processes that Ray starts, and raise as soon as one has ended, where Ray would wait for 30 s."""
    start_name = "ray._private.services.start_ray_process"
    port_name = "ray._private.node.wait_for_persisted_port"
    node_name = "ray._private.services.get_node"
    rays_start, rays_port, rays_node = _find(start_name), _find(port_name), _find(node_name)
    gcs_client = _find("ray._raylet.GcsClient")

    def check() -> None:
        for name, process in processes.items():
            if process.poll() is not None:
                raise ProcessEndedError(name, process.returncode)

    def start(command: list[str], name: str, **options: Any) -> Any:
        if name == "raylet":
            command = [*map(_ending_with_the_raylet, command), *_NO_DASHBOARD_AGENT]  # the last of two flags wins
        started = rays_start(command, name, **options)
        processes[name] = started.process
        return started

    def wait_for_port(*arguments: Any, timeout_ms: int) -> Any:
        for _ in range(timeout_ms // _POLL_MILLISECONDS):
            with contextlib.suppress(RuntimeError):
                return rays_port(*arguments, timeout_ms=_POLL_MILLISECONDS)
            check()
        return rays_port(*arguments, timeout_ms=0)

    def get_node(address: str, node: str) -> Any:
        """Ray's own looks only once a second."""
        client, deadline = gcs_client(address=address), time.monotonic() + _START_SECONDS
        while time.monotonic() < deadline:
            check()
            if client.get_all_node_info(timeout=_START_SECONDS):
                break
            time.sleep(_POLL_MILLISECONDS / 1000)
        return rays_node(address, node)

    with _replaced({start_name: start, port_name: wait_for_port, node_name: get_node}):
        yield


def forget_token() -> None:
    """Ray reads its token once in a process, but ours lasts for one connection."""
    loader = _find("ray._raylet.AuthenticationTokenLoader.instance")()
    _find("ray._raylet.AuthenticationTokenLoader.reset_cache")(loader)


def _ending_with_the_raylet(argument: str) -> str:
    flag, _, command = argument.partition("=")
    if flag != "--runtime_env_agent_command":
        return argument
    words = shlex.split(command)
    script = next(index for index, word in enumerate(words) if word.endswith(".py"))
    words[script:script] = ["-P", "-c", _UNTIL_THE_PIPE_CLOSES]
    return f"{flag}={shlex.join(words)}"


def _do_nothing(*arguments: Any, **options: Any) -> None:
    pass


def _find(name: str) -> Any:
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError):
        raise RunError(
            f"Ray was not started: version {version('ray')} has no {name}, which nsganet needs to run it safely. "
            "Reinstall nsganet to get a version of Ray that it supports"
        ) from None


@contextlib.contextmanager
def _replaced(replacements: Mapping[str, Any]) -> Iterator[None]:
    with contextlib.ExitStack() as restoring:
        for name, replacement in replacements.items():
            original = _find(name)
            owner, _, attribute = name.rpartition(".")
            restoring.callback(setattr, _find(owner), attribute, original)
            setattr(_find(owner), attribute, replacement)
        yield
