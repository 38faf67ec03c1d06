"""The Python API and worker faults, on a local Ray, with functions in place of training."""

import contextlib
import os
import re
import shutil
import subprocess
import sys
import time
from collections import Counter
from io import StringIO

import pytest
from landscapes import outcome_of, smooth
from processes import needs_no_network, started

from nsganet.driver import read_history, resume, search
from nsganet.genome import InputError, RunError

SMALL = {"population": 8, "offspring": 4, "evaluations": 16, "workers": 2}


def test_faults_cost_only_the_candidates_that_cause_them(tmp_path):
    def evaluate(candidate):
        with (tmp_path / "calls").open("a") as calls:
            calls.write(f"{candidate.id} {os.getpid()}\n")
        first_try = (tmp_path / "calls").read_text().split()[::2].count(str(candidate.id)) == 1
        match candidate.id:
            case 1:
                raise ValueError("=bad\x1b[0m")
            case 2:
                return float("nan")
            case 3:
                os._exit(1)
            case 4 if first_try:
                os.kill(os.getpid(), 9)
            case 5 if first_try:
                time.sleep(1000)
            case 6 if first_try:
                raise RuntimeError("CUDA error: an illegal memory access was encountered")
            case 7:
                return None
        return smooth(candidate)

    result = search(evaluate=evaluate, out=tmp_path / "run", hang_timeout=3, **SMALL)
    assert {scored.id: scored.failure for scored in result.architectures if scored.failure} == {
        1: "ValueError: =bad\x1b[0m",
        2: "the error is nan",
        3: "its worker died",
        7: "evaluate returned None, not a number",
    }
    calls = [tuple(map(int, line.split())) for line in (tmp_path / "calls").read_text().splitlines()]
    assert {id: count for id, count in Counter(id for id, _ in calls).items() if count > 1} == {3: 4, 4: 2, 5: 2, 6: 2}
    poisoned = next(index for index, (id, _) in enumerate(calls) if id == 6)
    assert calls[poisoned][1] not in [pid for _, pid in calls[poisoned + 1 :]]
    assert result.history.finished
    assert not {1, 2, 3, 7} & {member.id for member in result.front}


def test_when_everything_fails_the_cause_is_given_and_resume_tries_again(tmp_path):
    def broken(candidate):
        import a_missing_package  # noqa: F401

    with pytest.raises(RunError, match="a_missing_package"):
        search(evaluate=broken, out=tmp_path, **SMALL | {"evaluations": 500})
    with pytest.raises(InputError, match="evaluate=function"):
        resume(tmp_path)
    result = resume(tmp_path, evaluate=smooth, evaluations=20)
    assert [result.failure for result in result.history.results] == [None] * 20


def test_a_time_limit_lets_trainings_under_way_finish(tmp_path):
    def outlasting(candidate):
        (tmp_path / f"started-{candidate.id}").touch()
        time.sleep(limit)
        return smooth(candidate)

    progress, given = StringIO(), SMALL | {"evaluations": 500}
    for limit in (4, 16, 64):  # a busy machine may need longer to start a worker
        with contextlib.suppress(RunError):
            search(evaluate=outlasting, out=tmp_path / str(limit), time_limit=limit, progress=progress, **given)
        if begun := len(list(tmp_path.glob("started-*"))):
            break
    results = read_history(tmp_path / str(limit)).results
    assert 1 <= begun <= given["workers"]
    assert [result.failure for result in results] == [None] * begun
    assert "/500 trained" in progress.getvalue()


@needs_no_network
def test_a_full_disk_stops_the_run_with_every_result_saved(in_process, tmp_path):
    (disk := tmp_path / "disk").mkdir()
    script = (
        "import sys, shutil, pytest, landscapes\n"
        "from nsganet.driver import search\n"
        "from nsganet.genome import RunError\n"
        "with pytest.raises(RunError, match='is full'):\n"
        "    search(evaluate=landscapes.smooth, out=sys.argv[1], strategy='plain', workers=2, evaluations=500)\n"
        "shutil.copytree(*sys.argv[1:])"
    )
    mounted = ["unshare", "--mount", "sh", "-c", f'mount -t tmpfs -o size=300k tmpfs {disk} && exec "$@"', "-"]
    same_code = {"PYTHONPATH": os.pathsep.join(sys.path)}
    with started(*mounted, sys.executable, "-c", script, disk / "run", tmp_path / "copy", env=same_code) as driver:
        output = driver.communicate(timeout=120)[0]
        assert driver.returncode == 0, output
    before = outcome_of(read_history(tmp_path / "copy"))[0]
    after = outcome_of(resume(tmp_path / "copy", evaluate=smooth, evaluations=200).history)[0]
    assert 0 < len(before) < len(after) == 200
    assert all(trial in after for trial in before)


@needs_no_network
@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_a_local_ray_binds_and_contacts_only_loopback(tmp_path):
    script = "import ray; from nsganet.driver import search; search(evaluate=lambda c: 1, population=2, evaluations=2)"
    trace = ["strace", "-f", "--seccomp-bpf", "-qq", "-e", "trace=connect,bind,sendto", "-s", "0", "-o", "trace"]
    plain = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
    subprocess.run([*trace, sys.executable, "-c", script], cwd=tmp_path, env=plain, check=True, timeout=200)
    addresses = set(re.findall(r'(?:inet_addr\(|AF_INET6, )"([^"]+)"', (tmp_path / "trace").read_text()))
    assert "127.0.0.1" in addresses or "::ffff:127.0.0.1" in addresses
    assert addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
