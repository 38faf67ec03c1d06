"""Running the product as users do, and watching its processes."""

import contextlib
import os
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

NSGANET = str(Path(sys.executable).with_name("nsganet"))
IS_OFFLINE = all(name == "lo" for name, state in psutil.net_if_stats().items() if state.isup)
needs_no_network = pytest.mark.skipif(not IS_OFFLINE, reason="`ray start` may only run under tests/offline")


def nsganet(*arguments, status=0, **options):
    done = subprocess.run([NSGANET, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return value


def results_in(folder):
    journal = Path(folder) / "journal.jsonl"
    return journal.read_bytes().count(b'"event":"result"') if journal.exists() else 0


def is_running(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


@contextlib.contextmanager
def started(*command, **options):
    """In a process group of its own, like a job in a shell."""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))} | options.pop("env", {})
    with psutil.Popen(
        list(map(str, command)),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
        env=environment,
        **options,
    ) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
            if not process.stdout.closed and sys.exc_info()[0]:
                os.set_blocking(process.stdout.fileno(), False)
                print(process.stdout.buffer.read())
