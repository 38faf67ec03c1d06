"""Estimates a cost that has to be measured, from the work that a network's layers do."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy import optimize

from nsganet.driver.record.pareto import Points
from nsganet.genome import NetworkPlan
from nsganet.genome.layers import Chain, Conv, Pool, Zero

_VECTOR = 16  # runtimes round channels up to whole vectors


class CostModel:
    """A sum of non-negative rates, fitted to the relative error."""

    def __init__(self, plans: Sequence[NetworkPlan], costs: Sequence[float]) -> None:
        work, self._lowest = np.array([_work(plan) for plan in plans]), min(*costs, 0)
        above = np.array(costs) - self._lowest
        weights = 1 / np.maximum(above, 0.05 * np.median(above) + 1e-12)
        self._units = np.maximum(work.mean(axis=0), 1)
        self._rates = optimize.nnls(work / self._units * weights[:, None], above * weights, maxiter=1000)[0]

    def __call__(self, plan: NetworkPlan) -> float:
        return float(_work(plan) / self._units @ self._rates + self._lowest)


def _work(plan: NetworkPlan) -> Points:
    layers = np.sum([_chain_work(chain) for chain in plan.chains() if chain.layers], axis=0)
    sums = sum(math.prod(chain.output) for cell in plan.cells for chain in cell.branches[1::2] if not _is_zero(chain))
    joined = [math.prod(cell.output) for cell in plan.cells if len(cell.cell.concat) > 1]
    pixels = math.prod(plan.stem.layers[0][1])
    return np.array([*layers, 1, plan.params, pixels, plan.stem.flops, sums, len(joined), sum(joined)], float)


def _is_zero(chain: Chain) -> bool:
    return bool(chain.layers) and isinstance(chain.layers[0][0], Zero)


@lru_cache(maxsize=1 << 14)
def _chain_work(chain: Chain) -> Points:
    calls = dense = padded = pointwise = depthwise = pooled = written = uneven = pools = 0
    outputs = [*(shape for _, shape in chain.layers[1:]), chain.output]
    for (layer, read), output in zip(chain.layers, outputs, strict=True):
        area, rounded = output.height * output.width, -(-output.channels // _VECTOR) * _VECTOR
        if isinstance(layer, Zero):
            continue
        calls, written = calls + 1, written + rounded * area
        if isinstance(layer, Pool):
            pools, pooled = pools + 1, pooled + output.channels * area
            continue
        taps = math.prod(layer.kernel) if isinstance(layer, Conv) else 1
        if isinstance(layer, Conv) and layer.depthwise:
            depthwise += rounded * area * taps
            continue
        dense += output.channels * read.channels * area * taps
        whole_vectors = (
            rounded
            * area
            * taps
            * (read.channels if read.channels < _VECTOR else -(-read.channels // _VECTOR) * _VECTOR)
        )
        padded, pointwise = padded + whole_vectors * (taps > 1), pointwise + whole_vectors * (taps == 1)
        uneven += math.prod(read) * (read.channels < _VECTOR or read.channels % 4 > 0)
    return np.array([calls, dense, padded, pointwise, depthwise, pooled, written, uneven, pools], float)
