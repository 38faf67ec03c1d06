"""What the driver costs: per genome, per candidate in a long run, per command, and in idle workers."""

import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.common.virtual import run_virtually
from nsganet.driver import Optimizer, read_history
from nsganet.driver.evolution.nsga2 import Evolution, overlap_for
from nsganet.driver.settings.model import Settings
from nsganet.driver.storage.run_folder import locked
from nsganet.genome import Scaffold, SearchSpace, decode, plan_network


def score(candidate):
    """Training times vary threefold."""
    rng = random.Random(repr((candidate.genome, candidate.repeat)))
    useful = sum(name == "sep_conv_3x3" for name, _ in candidate.genotype.normal.branches)
    return 20 + 2e8 / candidate.flops - useful / 2 + rng.gauss(0, 0.5), rng.uniform(1, 3)


def timed(function, *arguments, **options):
    started = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - started


def long_run(folder, results):
    """All but the last 200 are bred without screening, only to get there sooner."""
    header = Optimizer(overlap=1, evaluations=results).history.header
    with locked(folder) as run:
        history = run.open_journal(header)
        history.settings = header.settings.changed(strategy="plain", evaluations=results - 200)
        run_virtually(Evolution(history), 2, score)
        history.settings = header.settings
        seconds = timed(run_virtually, Evolution(history), 2, score)
    print(f"with {results} results: {seconds / 200 * 1000:.0f} ms a candidate, journal included")
    print(f"  replay, and breeding again: {timed(lambda: Evolution(read_history(folder)).breed()):.2f} s")
    commands = (["--help"], ["describe", "darts"], ["status", folder], ["front", folder], ["front", folder, "--all"])
    for arguments in (*commands, ["front", folder, "--all", "--json"], ["report", folder]):
        command = [Path(sys.executable).with_name("nsganet"), *arguments]
        seconds = np.median([timed(subprocess.run, command, capture_output=True, check=True) for _ in range(3)])
        print(f"  {' '.join(str(word) for word in arguments if word != folder)}: {seconds:.2f} s")
    print(f"  report.html: {(folder / 'report.html').stat().st_size >> 10} KiB")


if __name__ == "__main__":
    genomes, scaffold = SearchSpace().sample(20_000, np.random.default_rng(0)), Scaffold()
    seconds = timed(lambda: sum(plan_network(decode(genome), scaffold).flops for genome in genomes))
    print(f"FLOPs and parameters: {seconds / len(genomes) * 1e6:.0f} microseconds a genome")
    for workers in (8, 64):
        shares = [
            run_virtually(Optimizer(overlap=overlap, evaluations=620), workers, score).busy_share()
            for overlap in (overlap_for(workers, Settings()), 0)
        ]
        print(f"{workers} workers on a virtual clock: {shares[0]:.1%} busy, and {shares[1]:.1%} without overlap")
    for results in (620, 6000):
        with tempfile.TemporaryDirectory() as scratch:
            long_run(Path(scratch), results)
