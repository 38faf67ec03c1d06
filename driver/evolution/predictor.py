"""Predicts an architecture's error from the run's own results."""

import numpy as np
from scipy import stats
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import BayesianRidge

from nsganet.driver.record.pareto import Points

# As if a few results had shown half the variance to be noise. With more features than results, the fit would
# otherwise pass through every one of them and take itself for perfect.
_NOISE_PRIOR = {"alpha_1": 4.0, "alpha_2": 2.0}
_LANDMARKS = 120
_LIKENESS_WEIGHT = 3


class Predictor:
    """Bayesian ridge regression, fitted to mean errors that weigh as much as their number of trainings.

    Likeness to some of the known architectures joins the features, which lets the fit bend. It goes by the first
    `alike_by` features, or all.
    """

    def __init__(self, known: Points, errors: Points, trainings: Points, alike_by: int | None = None) -> None:
        self._alike_by = slice(alike_by)
        self._spread = float(np.sqrt(known[:, self._alike_by].var(axis=0).sum())) or 1.0
        landmarks = min(len(known), _LANDMARKS)
        self._likeness = Nystroem(gamma=0.5 / self._spread**2, n_components=landmarks, random_state=0)
        self._likeness.fit(known[:, self._alike_by])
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
        return np.hstack([rows, _LIKENESS_WEIGHT * self._spread * self._likeness.transform(rows[:, self._alike_by])])

    def predict(self, rows: Points) -> tuple[Points, Points]:
        """The expected errors, and the standard deviation of those expectations."""
        centred = self._expanded(rows) - self._centre
        variance = ((centred @ self._model.sigma_) * centred).sum(axis=1)
        mean = centred @ self._model.coef_ + self._model.intercept_
        return self._offset + self._scale * mean, self._scale * np.sqrt(np.maximum(variance, 0))
