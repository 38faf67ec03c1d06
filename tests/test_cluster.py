"""What clusters do to a search, on real Ray nodes with logical GPUs."""

import json
import os
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from io import StringIO
from unittest import mock

import pytest
from clusters import running_cluster
from landscapes import outcome_of, smooth
from processes import needs_no_network, results_in, started, wait_until

from benchmarks.common.virtual import run_virtually
from nsganet.driver import Optimizer, resume, search
from nsganet.genome import RunError
from nsganet.workers.host import gpu_share
from nsganet.workers.task import OutOfMemoryError

pytestmark = needs_no_network
SEARCH = {"population": 8, "offspring": 4, "overlap": 2, "strategy": "plain"}


def undisturbed(evaluations):
    optimizer = Optimizer(evaluations=evaluations, **SEARCH)
    run_virtually(optimizer, 1, lambda candidate: (smooth(candidate), 1))
    return outcome_of(optimizer.history)


def logged(log, candidate, **more):
    """Note where a training runs, and return its node."""
    import ray

    node = ray.get_runtime_context().get_node_id()
    row = {"id": candidate.id, "node": node, "gpu": os.environ.get("CUDA_VISIBLE_DEVICES"), "pid": os.getpid()}
    with log.open("a") as file:
        file.write(json.dumps(row | more) + "\n")
    return node


def calls(log):
    return (
        [json.loads(line) for line in log.read_text().splitlines(keepends=True) if line.endswith("\n")]
        if log.exists()
        else []
    )


def test_nodes_that_join_late_die_freeze_and_all_vanish(tmp_path):
    log, progress = tmp_path / "calls", StringIO()

    def evaluate(candidate):
        logged(log, candidate)
        time.sleep(0 if (tmp_path / "hurry").exists() else 0.3)
        return smooth(candidate)

    def train_on(node):
        wait_until(lambda: any(call["node"] == node.node_id for call in calls(log)))
        return node

    def disturb():
        wait_until(lambda: "waiting for a node with a CPU" in progress.getvalue())
        from ray.util import placement_group_table

        assert {group["state"] for group in placement_group_table().values()} == {"PENDING"}  # the autoscaler's signal
        first, second = map(train_on, [nodes.add(), nodes.add()])
        for process in nodes.processes(first):
            process.suspend()
        done = results_in(tmp_path / "run")
        wait_until(lambda: results_in(tmp_path / "run") > done + 13)  # further than it could get around a stuck one
        nodes.kill(first)
        nodes.kill(second)
        (tmp_path / "hurry").touch()
        train_on(nodes.add())

    with running_cluster() as nodes, ThreadPoolExecutor() as background:
        given = {
            "address": nodes.address,
            "hang_timeout": 4,
            "evaluations": 80,
            "progress": progress,
            "time_limit": 240,
        }
        running = background.submit(search, evaluate=evaluate, out=tmp_path / "run", **SEARCH, **given)
        disturb()
    assert outcome_of(running.result().history) == undisturbed(80)
    assert len(calls(log)) <= 80 + 3  # only what was in flight ran again


@pytest.fixture(scope="module")
def gpu_cluster():
    with running_cluster(head_cpus=2) as nodes:
        with mock.patch.dict(os.environ, CUDA_VISIBLE_DEVICES="3,5"):
            nodes.add(cpus=0, gpus=2)
        nodes.add(cpus=0, gpus=1)
        yield nodes


def test_workers_spread_over_gpus_avoid_the_cpu_head_and_get_a_card_alone_when_short_of_memory(gpu_cluster, tmp_path):
    log = tmp_path / "calls"

    def evaluate(candidate):
        logged(log, candidate, at=time.time(), shipped=sys.modules["nsganet.workers"].__file__, share=gpu_share())
        wait_until(lambda: len({call["pid"] for call in calls(log)}) >= 4)
        time.sleep(0.3)
        logged(tmp_path / "ends", candidate, at=time.time())
        mine = [call for call in calls(log) if call["pid"] == os.getpid()][-1]
        beside = [call for call in calls(log) if (call["node"], call["gpu"]) == (mine["node"], mine["gpu"])]
        if candidate.id > 8 and any(call["pid"] != mine["pid"] and call["at"] > mine["at"] - 0.25 for call in beside):
            logged(tmp_path / "short", candidate)
            raise OutOfMemoryError("out of memory")
        return smooth(candidate)

    given = {"address": gpu_cluster.address, "workers": 4, "workers_per_gpu": 2, "evaluations": 36}
    result = search(evaluate=evaluate, out=tmp_path / "run", **SEARCH, **given)
    assert outcome_of(result.history) == undisturbed(36)
    assert calls(tmp_path / "short")
    cards = Counter({call["pid"]: (call["node"], call["gpu"]) for call in calls(log)}.values())
    assert sorted(gpu for _, gpu in cards) == ["0", "3", "5"]
    assert {node for node, _ in cards} == {node.node_id for node in gpu_cluster.workers}
    assert {call["share"] for call in calls(log)} == {0.5}
    assert all("runtime_resources" in call["shipped"] for call in calls(log))


def test_a_bad_node_is_set_aside_and_its_tasks_are_not_blamed(gpu_cluster, tmp_path):
    bad, log, progress = gpu_cluster.workers[0].node_id, tmp_path / "calls", StringIO()

    def evaluate(candidate):
        if logged(log, candidate) == bad:
            return float("nan")
        wait_until(lambda: bad in [call["node"] for call in calls(log)])
        time.sleep(0.05)
        return smooth(candidate)

    given = {"address": gpu_cluster.address, "evaluations": 60, "progress": progress}
    assert outcome_of(search(evaluate=evaluate, out=tmp_path / "run", **SEARCH, **given).history) == undisturbed(60)
    assert "set aside" in progress.getvalue()
    assert bad not in [call["node"] for call in calls(log)[-10:]]


def test_a_node_never_runs_other_code_than_the_drivers(gpu_cluster, tmp_path, monkeypatch):
    monkeypatch.setattr("nsganet.cluster.pool.handle.code_digest", lambda: "another")
    with pytest.raises(RunError, match="other nsganet code"):
        search(evaluate=smooth, out=tmp_path, address=gpu_cluster.address, **SEARCH)


def test_a_search_whose_time_passes_while_it_waits_for_workers_has_failed(tmp_path):
    with running_cluster(head_cpus=0) as nodes, pytest.raises(RunError, match="time limit passed"):
        search(evaluate=smooth, out=tmp_path, address=nodes.address, time_limit=1, **SEARCH)
    assert results_in(tmp_path) == 0


def test_after_the_head_is_lost_the_run_resumes_elsewhere(tmp_path):
    script = (
        "import sys, time, landscapes; from nsganet.driver import search\n"
        "evaluate = lambda candidate: time.sleep(0.1) or landscapes.smooth(candidate)\n"
        f"search(evaluate=evaluate, out=sys.argv[1], address=sys.argv[2], evaluations=60, **{SEARCH})"
    )
    impatient = {"RAY_gcs_rpc_server_reconnect_timeout_s": "3", "PYTHONPATH": os.pathsep.join(sys.path)}
    with (
        running_cluster(head_cpus=1) as nodes,
        started(sys.executable, "-c", script, tmp_path, nodes.address, env=impatient) as driver,
    ):
        wait_until(lambda: results_in(tmp_path) >= 10 or driver.poll() is not None)
        nodes.kill_head()
        print(driver.communicate(timeout=120)[0])
        assert driver.returncode == 1
        assert 10 <= results_in(tmp_path) < 60
    assert outcome_of(resume(tmp_path, evaluate=smooth).history) == undisturbed(60)
