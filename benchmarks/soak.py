"""2,000 cheap evaluations on a real cluster, while workers, nodes and the driver are killed at random.

Run it under tests/offline. It ends only processes that it started.
"""

import contextlib
import random
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from clusters import running_cluster
from landscapes import outcome_of, smooth
from processes import IS_OFFLINE, is_running, results_in, started, wait_until

from benchmarks.common.options import parser_for
from benchmarks.common.virtual import run_virtually
from nsganet.driver import Optimizer, read_history, resume, search

OVERLAP = 2
KILLS = {"worker": 80, "node": 12, "driver": 12}
UNDISTURBED_END = 100  # evaluations


def evaluate(candidate):
    time.sleep(0.02)
    return smooth(candidate)


def drive(folder, address, evaluations):
    given = {"evaluate": evaluate, "address": address, "progress": False}
    if Path(folder, "journal.jsonl").exists():
        return resume(folder, **given)
    return search(out=folder, evaluations=evaluations, overlap=OVERLAP, **given)


def actors(nodes):
    found = []
    for process in (process for node in nodes.workers for process in nodes.processes(node)):
        with contextlib.suppress(psutil.Error):
            if process.name().startswith("ray::Actor") and is_running(process):
                found.append(process)
    return found


def disturbed_run(folder, seen, evaluations, kills):
    rng = random.Random(0)
    victims = list(Counter(kills).elements())
    rng.shuffle(victims)
    moments = sorted(rng.sample(range(1, evaluations - UNDISTURBED_END), len(victims)))
    with running_cluster() as nodes, contextlib.ExitStack() as drivers:
        nodes.add(cpus=2), nodes.add(cpus=2)

        def start_driver():
            arguments = ["--evaluations", str(evaluations), "--drive", folder, nodes.address]
            return drivers.enter_context(started(sys.executable, "-m", "benchmarks.soak", *arguments))

        driver = start_driver()
        for moment, victim in zip(moments, victims, strict=True):
            wait_until(lambda: results_in(folder) >= moment and actors(nodes))  # noqa: B023
            time.sleep(rng.uniform(0, 0.03))
            seen.update(psutil.Process().children(recursive=True))
            saved = (folder / "journal.jsonl").read_bytes().rpartition(b"\n")[0]
            if victim == "worker":
                rng.choice(wait_until(lambda: actors(nodes))).kill()
            elif victim == "node":
                nodes.kill(rng.choice(nodes.workers))
                nodes.add(cpus=2)
            else:
                driver.kill()
                driver.wait()
                driver = start_driver()
            assert not read_history(folder).finished
            assert (folder / "journal.jsonl").read_bytes().startswith(saved)
        assert driver.wait(600) == 0, driver.stdout.read()
        wait_until(lambda: not actors(nodes), 10)


def main(evaluations, kills):
    assert IS_OFFLINE, "run this under tests/offline"
    seen, began = set(), time.monotonic()
    with tempfile.TemporaryDirectory() as scratch:
        disturbed_run(Path(scratch), seen, evaluations, kills)
        history = read_history(scratch)
    print(f"{kills} killed in {time.monotonic() - began:.0f} s")
    undisturbed = Optimizer(evaluations=evaluations, overlap=OVERLAP)
    run_virtually(undisturbed, 1, lambda candidate: (smooth(candidate), 1))
    print(f"results: {len(history.results)}, of {len({result.id for result in history.results})} distinct candidates")
    print("equal to the undisturbed run:", outcome_of(history) == outcome_of(undisturbed.history))
    print(f"processes left: {sum(map(is_running, seen))} of {len(seen)} seen")


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("--evaluations", type=int, default=2000)
    parser.add_argument("--kills", type=int, nargs=3, default=KILLS.values(), metavar=("WORKERS", "NODES", "DRIVERS"))
    parser.add_argument("--drive", nargs=2, metavar=("FOLDER", "ADDRESS"), help="be the driver that gets killed")
    given = parser.parse_args()
    if given.drive:
        drive(*given.drive, given.evaluations)
    else:
        main(given.evaluations, dict(zip(KILLS, given.kills, strict=True)))
