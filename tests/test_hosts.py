"""A local Ray on hosts as schedulers and containers leave them, and when it can't start."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from processes import is_running, needs_no_network, started, wait_until

from nsganet.cluster.connection import connected
from nsganet.genome import RunError
from nsganet.workers.host import memory_limit

CHECKOUT = Path(__file__).parents[1]
MIB = 1 << 20
V1, V2 = "cgroup cgroup rw,memory", "cgroup2 cgroup2 rw"


@pytest.mark.parametrize(
    ("groups", "root", "kind", "files", "limit"),
    [
        ("0::/", "/", V2, {"memory.max": 300 * MIB}, 300 * MIB),
        ("0::/", "/", V2, {"memory.max": "max"}, None),
        ("0::/job/step/task", "/", V2, {"job/memory.max": 200 * MIB, "job/step/memory.max": "max"}, 200 * MIB),
        ("0::/job/step", "/", V2, {"job/memory.max": 200 * MIB, "job/step/memory.max": 400 * MIB}, 200 * MIB),
        ("0::/job", "/", V2, {"other/memory.max": 200 * MIB}, None),
        ("4:memory:/slurm/job/step\n0::/", "/", V1, {"slurm/job/memory.limit_in_bytes": 500 * MIB}, 500 * MIB),
        ("4:memory:/docker/id/inner", "/docker/id", V1, {"inner/memory.limit_in_bytes": 100 * MIB}, 100 * MIB),
        ("4:memory:/", "/", V1, {"memory.limit_in_bytes": 9223372036854771712}, None),
    ],
)
def test_the_memory_limit_is_the_least_of_the_cgroups_above_us(tmp_path, groups, root, kind, files, limit):
    (tmp_path / "cgroup").write_text(groups + "\n")
    (tmp_path / "mountinfo").write_text(f"30 20 0:25 {root} {tmp_path}/mounted rw shared:4 - {kind}\n")
    for name, value in files.items():
        (file := tmp_path / "mounted" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"{value}\n")
    assert memory_limit(tmp_path) == (limit or psutil.virtual_memory().total)


def test_without_cgroups_the_limit_is_the_machines(tmp_path):
    assert memory_limit(tmp_path) == psutil.virtual_memory().total


@needs_no_network
@pytest.mark.parametrize("home", ["read-only", "missing"])
def test_a_long_tmpdir_no_writable_home_or_install_little_memory_and_a_tiny_shm(tmp_path, home):
    (scratch := tmp_path / ("scratch of job 1234567 " * 5).strip()).mkdir()
    (tmp_path / "read-only").mkdir()
    mounts = [f"mount --bind -o ro {shlex.quote(str(path))}{{,}}" for path in (CHECKOUT, tmp_path / "read-only")]
    mounts.append("mount -t tmpfs -o size=1m tmpfs /dev/shm")
    private = ["unshare", "--mount", "bash", "-c", " && ".join([*mounts, 'exec "$@"']), "-"]
    variable = "TMPDIR" if home == "missing" else "RAY_TMPDIR"
    given = {"HOME": str(tmp_path / home), variable: str(scratch), "CUDA_VISIBLE_DEVICES": "0"}
    given["PYTHONPATH"] = os.pathsep.join(sys.path)
    with started(*private, sys.executable, Path(__file__).with_name("host_scenario.py"), env=given) as driver:
        output = driver.communicate(timeout=200)[0]
        assert (driver.returncode, output) == (0, "")
    assert list(scratch.glob("ray/session_2*/logs/raylet.out"))
    assert not (tmp_path / "missing").exists()


@needs_no_network
def test_nothing_outlives_a_killed_driver_for_long():
    script = "from nsganet.cluster.connection import connected\nwith connected(None): print(flush=True); input()"
    same_code = {"PYTHONPATH": os.pathsep.join(sys.path)}
    with started(sys.executable, "-c", script, stdin=subprocess.PIPE, env=same_code) as driver:
        assert driver.stdout.readline() == "\n"
        children = driver.children(recursive=True)
    assert len(children) == 4  # the GCS, the raylet and its two agents
    wait_until(lambda: not any(map(is_running, children)), seconds=30)  # Ray's own agent would take a minute


def refusal():
    before = set(psutil.Process().children(recursive=True))
    with pytest.raises(RunError) as raised, connected(None):
        pass
    assert not any(map(is_running, set(psutil.Process().children(recursive=True)) - before))
    assert "\n" not in str(raised.value)
    return str(raised.value)


@needs_no_network
@pytest.mark.parametrize("name", ["gcs_server", "raylet"])
def test_a_process_that_ends_as_ray_starts_is_named_with_its_last_words(tmp_path, monkeypatch, name):
    broken = tmp_path / "broken"
    log = f"{tmp_path}/ray/session_2*/logs"
    broken.write_text(f"#!/bin/sh\ncd {log}\necho 'no such library' > {name}.err\nexit 7\n")
    broken.chmod(0o755)
    monkeypatch.setenv("RAY_TMPDIR", str(tmp_path))
    monkeypatch.setattr(f"ray._private.services.{name.upper()}_EXECUTABLE", str(broken))
    message = refusal()
    [logs] = tmp_path.glob("ray/session_2*/logs")
    assert message == f"Ray could not start: its {name} ended with status 7: no such library. Its logs are in {logs}"


@needs_no_network
def test_a_temporary_folder_that_cannot_be_made_is_named(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("RAY_TMPDIR", str(tmp_path / "file"))
    assert f"Not a directory: '{tmp_path}/file/ray'" in refusal()


@needs_no_network
def test_too_little_memory_is_said_before_ray_starts(monkeypatch):
    monkeypatch.setattr("nsganet.cluster.memory.memory_limit", lambda: 256 * MIB)
    assert "of the 256 MiB that this process may use" in refusal()


@needs_no_network
def test_a_ray_that_cannot_be_patched_is_not_started(tmp_path, monkeypatch):
    from ray._private import node, utils

    monkeypatch.setenv("RAY_TMPDIR", str(tmp_path))
    monkeypatch.delattr(node.Node, "start_api_server")
    handler, variables = utils.set_sigterm_handler, dict(os.environ)
    assert "has no ray._private.node.Node.start_api_server" in refusal()
    assert not list(tmp_path.glob("ray/*"))
    assert (utils.set_sigterm_handler, dict(os.environ)) == (handler, variables)
