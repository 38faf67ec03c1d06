"""How much memory a training needs, by arithmetic on its plan."""

import math

from nsganet.genome import NetworkPlan
from nsganet.genome.layers import Chain

from .host import memory_limit

_TORCH_BYTES = 800 << 20
_COPIES_OF_WEIGHTS = 5  # with the gradients, two moments, and one while they are gathered


def training_bytes(plan: NetworkPlan, batch_size: int) -> int:
    """Of a whole worker on CPU. The backward pass needs every layer's output."""
    values = sum(map(_outputs, plan.chains()))
    values += sum(math.prod(first.output) for cell in plan.cells for first in cell.branches[::2])  # the blocks' sums
    return _TORCH_BYTES + 4 * (_COPIES_OF_WEIGHTS * plan.params + values * batch_size)


def lack_of_memory(plan: NetworkPlan, batch_size: int, on_cpu: bool) -> str | None:
    """Why this machine can't train it, or None. A GPU holds the activations, and reports its own lack."""
    needed, limit = training_bytes(plan, batch_size) if on_cpu else _TORCH_BYTES + 4 * plan.params, memory_limit()
    if needed <= limit:
        return None
    return (
        f"a network of {plan.params:,} parameters needs about {needed / 2**30:,.1f} GiB of memory to train, and there "
        f"are {limit / 2**30:.1f}: lower channels, layers, image-size or batch-size"
    )


def _outputs(chain: Chain) -> int:
    shapes = [shape for _, shape in chain.layers[1:]] + [chain.output] if chain.layers else []
    return sum(map(math.prod, shapes))
