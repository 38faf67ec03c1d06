"""The predictor's rank correlation on cells that it hasn't seen.

An outside table has a line for each network, with `normal`, `reduce`, their `_concat` lists and `accuracy`.
"""

import gzip
import json
from pathlib import Path

import numpy as np
from scipy import stats

from benchmarks.common.options import parser_for
from benchmarks.common.tables import random_table
from nsganet.driver.evolution.features import features
from nsganet.driver.evolution.predictor import Predictor
from nsganet.genome import Cell, Genotype, Scaffold, decode, plan_network


def outside(path):
    with gzip.open(path, "rt") as lines:
        for row in map(json.loads, lines):
            cells = (Cell(tuple(map(tuple, row[name])), tuple(row[f"{name}_concat"])) for name in ("normal", "reduce"))
            yield Genotype(*cells), 100 - row["accuracy"]


def report(name, rows):
    genotypes, errors = zip(*rows, strict=True)
    plans = [plan_network(genotype, Scaffold()) for genotype in genotypes]
    costs = np.array([(plan.flops, plan.params) for plan in plans], np.float64)
    known, errors = features(genotypes, costs), np.array(errors)
    cells = []
    for count in (50, 100, 300):
        found = []
        for seed in range(20 * (count < len(errors))):
            seen, unseen = np.split(np.random.default_rng(seed).permutation(len(errors)), [count])
            predictor = Predictor(known[seen], errors[seen], np.ones(count))
            found.append(
                (
                    stats.spearmanr(predictor.predict(known[unseen])[0], errors[unseen])[0],
                    predictor.held_out_correlation,
                )
            )
        if count == len(errors):
            cells.append(f"({Predictor(known, errors, np.ones(count)).held_out_correlation:.2f})")
        else:
            cells.append("{:.2f} ({:.2f})".format(*np.median(found, axis=0)) if found else "")
    print(f"| {name} | {len(errors)} | {' | '.join(cells)} | {-stats.spearmanr(costs[:, 0], errors)[0]:.2f} |")


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("tables", nargs="*", type=Path, help="outside tables, as .jsonl.gz")
    given = parser.parse_args()
    print("| Table | Rows | From 50 (its own estimate) | 100 | 300 | FLOPs alone |")
    report("ours", [(decode(row["genome"]), row["error"]) for row in random_table() if not row["repeat"]])
    for path in given.tables:
        report(path.name, list(outside(path)))
