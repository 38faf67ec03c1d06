"""What the driver costs: per genome, per candidate in a long run, per command, and in idle workers."""

import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.common.options import parser_for
from benchmarks.common.virtual import run_virtually, staged_evolution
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


def staged_score(candidate):
    """Made-up losses, which fall with FLOPs and with the stage's images."""
    rng = random.Random(repr((candidate.genome, candidate.repeat, candidate.budget)))
    images = candidate.budget.epochs * (candidate.budget.images or 24_000)
    loss = (0.6 + 8 / candidate.flops**0.25 + 30 / images**0.5) * rng.lognormvariate(0, 0.03)
    return {"error": min(35 * loss, 90), "loss": loss, "training_loss": loss}, images / 10_000 * rng.uniform(1, 3)


def timed(function, *arguments, **options):
    started = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - started


def milliseconds_at_the_end(folder, header, score, count, **hurried):
    """For each of a run's last `count` candidates. To get there sooner, those before are unscreened and `hurried`."""
    with locked(folder) as run:
        history = run.open_journal(header)
        history.settings = header.settings.changed(
            evaluations=header.settings.evaluations - count, strategy="plain", **hurried
        )
        run_virtually(Evolution(history), 2, score)
        history.settings, bred = header.settings, len(history.trials)
        seconds = timed(run_virtually, Evolution(history), 2, score)
    return 1000 * seconds / (len(history.trials) - bred)


def plain_run(folder, results, count):
    header = Optimizer(overlap=1, evaluations=results, strategy="plain").history.header
    milliseconds = milliseconds_at_the_end(folder, header, score, count)
    print(f"plain, with {results} results: {milliseconds:.1f} ms a candidate, journal included")


def staged_run(folder, results, count):
    header = staged_evolution(evaluations=results, confirm=0).history.header
    milliseconds = milliseconds_at_the_end(folder, header, staged_score, count, offspring=count // 4)
    print(f"network space in stages, with {results} results: {milliseconds:.0f} ms a candidate, journal included")


def screened_run(folder, results, count):
    header = Optimizer(overlap=1, evaluations=results).history.header
    milliseconds = milliseconds_at_the_end(folder, header, score, count)
    print(f"with {results} results: {milliseconds:.0f} ms a candidate, journal included")
    print(f"  replay, and breeding again: {timed(lambda: Evolution(read_history(folder)).breed()):.2f} s")
    commands = (["--help"], ["describe", "darts"], ["status", folder], ["front", folder], ["front", folder, "--all"])
    for arguments in (*commands, ["front", folder, "--all", "--json"], ["report", folder]):
        command = [Path(sys.executable).with_name("nsganet"), *arguments]
        seconds = np.median([timed(subprocess.run, command, capture_output=True, check=True) for _ in range(3)])
        print(f"  {' '.join(str(word) for word in arguments if word != folder)}: {seconds:.2f} s")
    print(f"  report.html: {(folder / 'report.html').stat().st_size >> 10} KiB")


def main(given):
    genomes, scaffold = SearchSpace().sample(20_000, np.random.default_rng(0)), Scaffold()
    seconds = timed(lambda: sum(plan_network(decode(genome), scaffold).flops for genome in genomes))
    print(f"FLOPs and parameters: {seconds / len(genomes) * 1e6:.0f} microseconds a genome")
    for workers in (8, 64):
        # Screening takes no time on a virtual clock, so leaving it out changes nothing.
        shares = [
            run_virtually(Optimizer(overlap=overlap, evaluations=620, strategy="plain"), workers, score).busy_share()
            for overlap in (overlap_for(workers, Settings()), 0)
        ]
        print(f"{workers} workers on a virtual clock: {shares[0]:.1%} busy, and {shares[1]:.1%} without overlap")
    for run, sizes in ((screened_run, given.screened), (plain_run, given.plain), (staged_run, given.staged)):
        for results in sizes:
            with tempfile.TemporaryDirectory() as scratch:
                run(Path(scratch), results, given.timed)


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("--screened", type=int, nargs="+", default=[620, 6000], help="results in the cell space")
    parser.add_argument("--plain", type=int, nargs="*", default=[600, 6000, 100_000], help="with strategy plain")
    parser.add_argument("--staged", type=int, nargs="*", default=[600, 6000], help="in the network space")
    parser.add_argument("--timed", type=int, default=200, help="candidates at the end of each run")
    main(parser.parse_args())
