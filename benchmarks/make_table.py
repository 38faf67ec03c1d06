"""Train 600 random genomes on the CIFAR-10 proxy, 100 of them twice. Usage: make_table.py CIFAR10"""

import sys

import numpy as np

from benchmarks.common.proxy import RESULTS, fill_table
from nsganet.genome import SearchSpace

TABLE = RESULTS / "cifar10_table.jsonl"
GENOMES = SearchSpace().sample(600, np.random.default_rng(1))

if __name__ == "__main__":
    table = fill_table(
        TABLE, sys.argv[1], [(g, "unshifted", 0) for g in GENOMES] + [(g, "unshifted", 1) for g in GENOMES[:100]]
    )
    first, second = ([table[genome, "unshifted", repeat]["error"] for genome in GENOMES[:100]] for repeat in (0, 1))
    print(
        f"spread between genomes {np.std(first):.2f}, between seeds {np.std(np.subtract(first, second)) / 2**0.5:.2f}"
    )
