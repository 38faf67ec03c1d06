"""Simulated errors for any genome, fitted to the table of real trainings.

The search predicts with a linear model. This is gradient-boosted trees over other features, plus two random
effects that the predictor can't see, each as large as in the table: one of neighbouring operations, which offspring
inherit, and one that is each architecture's own.
"""

import random
from collections import Counter
from functools import cache

import numpy as np
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.feature_extraction import DictVectorizer
from sklearn.metrics.pairwise import cosine_similarity, rbf_kernel
from sklearn.preprocessing import scale

from nsganet.driver.evolution.features import features
from nsganet.genome import OPERATIONS, canonical, decode, plan_network

from .proxy import SCAFFOLD
from .tables import random_table, searched_table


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


def neighbours(genome):
    """Each branch's operation, with the operations or the input that it reads."""
    return [
        (which, name, source if source < 2 else tuple(sorted(n for n, _ in cell.branches[2 * source - 4 :][:2])))
        for which, cell in enumerate(decode(genome))
        for name, source in cell.branches
    ]


def neighbour_effects(genome):
    """About unit variance."""
    return sum(gaussian(*key) for key in neighbours(genome)) / (len(genome) / 2) ** 0.5


def hidden_variances(rows):
    """Of the neighbour effects and of what is each training's own, by maximum likelihood beside the smooth trends."""
    plans = [plan_network(decode(row["genome"]), SCAFFOLD) for row in rows]
    costs = np.array([(plan.flops, plan.params) for plan in plans])
    smooth = scale(features([decode(row["genome"]) for row in rows], costs), with_std=False)
    smooth /= np.sqrt(smooth.var(axis=0).sum())
    shared = DictVectorizer().fit_transform(Counter(map(repr, neighbours(row["genome"]))) for row in rows)
    kernels = [smooth @ smooth.T, rbf_kernel(smooth, gamma=0.5), cosine_similarity(shared), np.eye(len(rows))]
    errors = scale([row["error"] for row in rows], with_std=False)
    variances = np.ones(len(kernels))
    for _ in range(40):  # a fixed-point iteration on the likelihood's gradient
        inverse = np.linalg.inv(np.tensordot(variances, kernels, 1))
        weights = inverse @ errors
        variances *= [weights @ kernel @ weights / (inverse * kernel).sum() for kernel in kernels]
    return variances[2:]


class Fitted:
    def __init__(self):
        table = random_table()
        rows = [row for row in table if row["repeat"] == 0]
        first_errors = {row["genome"]: row["error"] for row in rows}
        twice = [row["error"] - first_errors[row["genome"]] for row in table if row["repeat"] == 1]
        self.noise = np.std(twice) / 2**0.5
        random_rows = len(rows)
        rows += searched_table()
        known = np.array([describe(row["genome"]) for row in rows])
        errors, seconds = (np.array([row[name] for row in rows]) for name in ("error", "seconds"))
        model = GradientBoostingRegressor(
            n_estimators=300, learning_rate=0.04, max_features=0.3, subsample=0.7, random_state=0
        )
        inherited, own = hidden_variances(rows[:random_rows])
        self.inherited, self.own = np.sqrt(inherited), np.sqrt(own - self.noise**2)
        self._model = model.fit(known, errors)
        self._seconds = np.polyfit(known[:random_rows, 0], seconds[:random_rows], 1)
        self.true_error = cache(self.true_error)

    def true_error(self, genome):
        hidden = self.inherited * neighbour_effects(genome) + self.own * gaussian(canonical(genome))
        return float(self._model.predict([describe(genome)])[0] + hidden)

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


@cache
def named(name):
    return {kind.__name__: kind for kind in (Fitted, PureNoise, Unpredictable, Deceptive)}[name]()
