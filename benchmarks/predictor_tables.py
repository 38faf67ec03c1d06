"""The predictor's rank correlation on cells that it hasn't seen. Usage: predictor_tables.py [TABLE.jsonl.gz ...]

An outside table has a line for each network, with `normal`, `reduce`, their `_concat` lists and `accuracy`.
"""

import gzip
import json
import sys
from pathlib import Path

import numpy as np
from scipy import stats

from benchmarks.common.proxy import read_table
from benchmarks.make_table import TABLE
from nsganet.driver.evolution.features import features
from nsganet.driver.evolution.predictor import Predictor
from nsganet.driver.record.pareto import as_points
from nsganet.genome import Cell, Genotype, Scaffold, decode, plan_network


def outside(path):
    with gzip.open(path, "rt") as lines:
        for row in map(json.loads, lines):
            cells = (Cell(tuple(map(tuple, row[name])), tuple(row[f"{name}_concat"])) for name in ("normal", "reduce"))
            yield Genotype(*cells), 100 - row["accuracy"]


def report(name, rows):
    genotypes, errors = zip(*rows, strict=True)
    costs = as_points([plan_network(genotype, Scaffold())[-2:] for genotype in genotypes])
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
    print("| Table | Rows | From 50 (its own estimate) | 100 | 300 | FLOPs alone |")
    report(
        "ours", [(decode(genome), row["error"]) for (genome, _, repeat), row in read_table(TABLE).items() if not repeat]
    )
    for path in sys.argv[1:]:
        report(Path(path).name, list(outside(path)))
