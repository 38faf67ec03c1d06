"""Simulated errors for any genome, fitted to the table of real trainings.

The search predicts with a linear model. This is gradient-boosted trees over other features, plus what those leave
unexplained as fixed random effects of neighbouring operations, which offspring inherit and no predictor here can see.
"""

import random
from functools import cache

import numpy as np
from make_table import TABLE
from proxy import RESULTS, SCAFFOLD, read_table
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.model_selection import KFold, cross_val_predict

from nsganet.genome import OPERATIONS, canonical, decode, plan_network

SEARCHED = RESULTS / "searched.jsonl"  # real searches reach far cheaper networks than any random draw


def gaussian(*keys):
    return random.Random(repr(keys)).gauss()


def describe(genome):
    genotype = decode(genome)
    plan = plan_network(genotype, SCAFFOLD)
    row = [plan.flops, plan.params]
    for cell in genotype:
        names = [name for name, _ in cell.branches]
        last = [name for index, name in enumerate(names) if 2 + index // 2 in cell.concat]
        row += [names.count(name) for name in OPERATIONS] + [last.count(name) / len(last) for name in OPERATIONS]
        row += [sum(source == state for _, source in cell.branches) for state in (0, 1)] + [len(cell.concat)]
        row += [sum("conv" in name for name in names), sum("conv" in name for name in last) / len(last)]
        row.append(sum("conv" not in name and source < 2 for name, source in cell.branches))
    return row


def neighbour_effects(genome):
    """About unit variance."""
    effects = [
        gaussian(which, name, source if source < 2 else sorted(n for n, _ in cell.branches[2 * source - 4 :][:2]))
        for which, cell in enumerate(decode(genome))
        for name, source in cell.branches
    ]
    return sum(effects) / len(effects) ** 0.5


class Fitted:
    def __init__(self):
        table = read_table(TABLE)
        twice = [row["error"] - table[key[0], key[1], 0]["error"] for key, row in table.items() if key[2] == 1]
        self.noise = np.std(twice) / 2**0.5
        rows = [row for key, row in table.items() if key[2] == 0]
        random_rows = len(rows)
        rows += read_table(SEARCHED).values()
        known = np.array([describe(row["genome"]) for row in rows])
        errors, seconds = (np.array([row[name] for row in rows]) for name in ("error", "seconds"))
        model = GradientBoostingRegressor(
            n_estimators=300, learning_rate=0.04, max_features=0.3, subsample=0.7, random_state=0
        )
        held_out = cross_val_predict(model, known, errors, cv=KFold(4, shuffle=True, random_state=0))
        self.unexplained = np.sqrt(np.var((errors - held_out)[:random_rows]) - self.noise**2)
        self._model = model.fit(known, errors)
        self._seconds = np.polyfit(known[:random_rows, 0], seconds[:random_rows], 1)
        self.true_error = cache(self.true_error)

    def true_error(self, genome):
        # Inherited effects add up under selection, so half of the unexplained variance is each architecture's own.
        hidden = (neighbour_effects(genome) + gaussian(canonical(genome))) / 2**0.5
        return float(self._model.predict([describe(genome)])[0] + self.unexplained * hidden)

    def seconds(self, flops):
        return float(np.polyval(self._seconds, flops))


class PureNoise(Fitted):
    """Every architecture has an error of its own, which says nothing about any other."""

    def true_error(self, genome):
        return 59 + 2 * gaussian(canonical(genome))


class Unpredictable(Fitted):
    """Only the inherited effects that the predictor can't see. Evolution can still climb them."""

    def true_error(self, genome):
        return 59 + 2 * neighbour_effects(genome)


class Deceptive(Fitted):
    """Every separable convolution helps, until there are more than nine, and then each one does harm."""

    def true_error(self, genome):
        count = sum(OPERATIONS[gene].startswith("sep") for gene in genome[::2])
        return 64 - 0.8 * count + (8 + 1.5 * (count - 9)) * (count > 9) + neighbour_effects(genome)
