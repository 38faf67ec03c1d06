"""Train 600 random genomes on the CIFAR-10 proxy, 100 of them twice."""

import numpy as np

from benchmarks.common.options import add_data, parser_for
from benchmarks.common.proxy import GENOMES, TRAIN_IMAGES, Proxy
from benchmarks.common.tables import RANDOM


def main(proxy, genomes):
    twice = genomes[: -(-len(genomes) // 6)]
    table = proxy.table(RANDOM, [(g, "unshifted", 0) for g in genomes] + [(g, "unshifted", 1) for g in twice])
    first, second = ([table[genome, "unshifted", repeat]["error"] for genome in twice] for repeat in (0, 1))
    between_seeds = np.std(np.subtract(first, second)) / 2**0.5
    print(f"spread between genomes {np.std(first):.2f}, between seeds {between_seeds:.2f}")


if __name__ == "__main__":
    parser = parser_for(__doc__)
    add_data(parser, TRAIN_IMAGES)
    parser.add_argument("--genomes", type=int, default=len(GENOMES))
    given = parser.parse_args()
    main(Proxy(given.data, given.results, given.images), GENOMES[: given.genomes])
