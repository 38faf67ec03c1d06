"""Predicts an architecture's error from the run's own results."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy import stats
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import BayesianRidge

from nsganet.driver.record.pareto import Points
from nsganet.genome import OPERATIONS, Cell, Genotype
from nsganet.genome.genotype import CELL_INPUTS, NO_OPERATION

# As if a few results had shown half the variance to be noise. With more features than results, the fit would
# otherwise pass through every one of them and take itself for perfect.
_NOISE_PRIOR = {"alpha_1": 4.0, "alpha_2": 2.0}
_LANDMARKS = 120
_LIKENESS_WEIGHT = 3
_INDEX = {name: index for index, name in enumerate(OPERATIONS)}
_CONVOLUTIONS = {name: 2 if name.startswith("sep") else int("conv" in name) for name in OPERATIONS}


@lru_cache(maxsize=1 << 15)
def _cell_features(cell: Cell) -> Points:
    """Which operations a cell has, how much of its output flows through each, and how deep its paths are.

    The factors bring all to about the spread of a count, since the model shrinks every weight alike.
    """
    kinds = len(OPERATIONS)
    branches = [(name, source, CELL_INPUTS + index // 2) for index, (name, source) in enumerate(cell.branches)]
    branches = [branch for branch in branches if branch[0] != NO_OPERATION]
    states = CELL_INPUTS + len(cell.branches) // 2
    on_inputs, counts, flows = [0.0] * kinds, [0.0] * kinds, [0.0] * kinds
    shares = [(state in cell.concat) / len(cell.concat) for state in range(states)]
    for name, source, block in reversed(branches):
        counts[_INDEX[name]] += 1
        on_inputs[_INDEX[name]] += source < CELL_INPUTS
        flows[_INDEX[name]] += 10 * shares[block] / 2
        shares[source] += shares[block] / 2
    depths = [0.0] * states  # convolutions on the shallowest path
    unweighted = [float(state < CELL_INPUTS) for state in range(states)]  # the share that passed through none
    reached = set()
    for name, source, block in branches:
        depth = depths[source] + _CONVOLUTIONS[name]
        depths[block] = min(depths[block], depth) if block in reached else depth
        unweighted[block] += 0 if _CONVOLUTIONS[name] else unweighted[source] / 2
        reached.add(block)
    depth_out, unweighted_out = ([values[state] for state in cell.concat] for values in (depths, unweighted))
    outputs = len(cell.concat)
    outline = [outputs, 4 * shares[0], 2 * sum(depth_out) / outputs, min(depth_out)]
    return np.array([*counts, *on_inputs, *flows, *outline, 6 * sum(unweighted_out) / outputs, 2 * any(unweighted_out)])


def features(genotypes: Sequence[Genotype], costs: Points) -> Points:
    """`costs` is rows of (FLOPs, parameters)."""
    cells = np.array([_cell_features(cell) for genotype in genotypes for cell in genotype])
    return np.hstack([cells.reshape(len(genotypes), -1), 4 * np.log(costs)])


class Predictor:
    """Bayesian ridge regression, fitted to mean errors that weigh as much as their number of trainings.

    Likeness to some of the known architectures joins the features, which lets the fit bend.
    """

    def __init__(self, known: Points, errors: Points, trainings: Points) -> None:
        self._spread = float(np.sqrt(known.var(axis=0).sum())) or 1.0
        landmarks = min(len(known), _LANDMARKS)
        self._likeness = Nystroem(gamma=0.5 / self._spread**2, n_components=landmarks, random_state=0).fit(known)
        expanded = self._expanded(known)
        self._centre = np.average(expanded, axis=0, weights=trainings)
        # One near-useless network would otherwise outweigh the differences among the good ones.
        lower, upper = np.percentile(errors, (25, 75))
        errors = np.minimum(errors, upper + 3 * (upper - lower)) if upper > lower else errors
        self._offset, self._scale = errors.mean(), errors.std() or 1.0
        targets = (errors - self._offset) / self._scale
        self._model = BayesianRidge(**_NOISE_PRIOR).fit(expanded - self._centre, targets, sample_weight=trainings)
        self.scatter = float(self._scale / np.sqrt(self._model.alpha_))  # of one training about its prediction
        fitted, doubt = self.predict(known)
        leverage = np.minimum(trainings * (doubt / self.scatter) ** 2, 0.99)
        left_out = (fitted - leverage * errors) / (1 - leverage)  # each as predicted by a fit to all the others
        is_varied = np.ptp(errors) > 0 and np.ptp(left_out) > 0
        self.held_out_correlation = float(stats.spearmanr(left_out, errors).statistic) if is_varied else 0.0

    def _expanded(self, rows: Points) -> Points:
        return np.hstack([rows, _LIKENESS_WEIGHT * self._spread * self._likeness.transform(rows)])

    def predict(self, rows: Points) -> tuple[Points, Points]:
        """The expected errors, and the standard deviation of those expectations."""
        centred = self._expanded(rows) - self._centre
        variance = ((centred @ self._model.sigma_) * centred).sum(axis=1)
        mean = centred @ self._model.coef_ + self._model.intercept_
        return self._offset + self._scale * mean, self._scale * np.sqrt(np.maximum(variance, 0))
