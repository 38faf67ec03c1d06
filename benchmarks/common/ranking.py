"""How alike two measurements rank the same networks."""

import numpy as np
from scipy import stats


def correlations(a, b, flops):
    """Spearman's, overall and with FLOPs held equal (partial: what a line through the FLOPs ranks leaves)."""
    a, b, flops = map(stats.rankdata, (a, b, flops))
    left = [ranks - np.polyval(np.polyfit(flops, ranks, 1), flops) for ranks in (a, b)]
    return np.array([np.corrcoef(a, b)[0, 1], np.corrcoef(*left)[0, 1]])
