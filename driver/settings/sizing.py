"""What follows from the data's size: the network space's ladders, and the stages' budgets."""

import math

from nsganet.genome import NetworkSpace, Scaffold
from nsganet.genome.operations import FAST_OPERATIONS, NO_OPERATION
from nsganet.workers.task import Budget

from .model import Settings

_SIDE_SHARES = (1 / 4, 3 / 8, 1 / 2, 5 / 8, 3 / 4, 7 / 8, 1)
_SMALLEST_SIDE = 12
_FLOPS_PER_IMAGE = 2000  # for 32-pixel images: more images can teach a larger network
_FEWEST_IMAGES, _MOST_FLOPS = 5000, 2_000_000_000

STAGE_FACTOR = 4
_MOST_EPOCHS = 40
_FEWEST_STEPS = 24
_FEWEST_VALIDATED, _VALIDATED_SHARE = 1000, 1 / 8  # of the images that a stage trains on


def network_space(settings: Settings, scaffold: Scaffold, train_images: int | None) -> NetworkSpace:
    """A size that the user has set is the only rung of its ladder."""
    height, width = scaffold.image_size
    side = max(height, width)
    shares = (
        [1]
        if settings.image_size
        else [share for share in _SIDE_SHARES if share == 1 or share * side >= _SMALLEST_SIDE]
    )
    sizes = dict.fromkeys((max(round(height * share), 1), max(round(width * share), 1)) for share in shares)
    ceiling = _FLOPS_PER_IMAGE * max(train_images or 40_000, _FEWEST_IMAGES) * max(side / 32, 1 / 4) ** 1.5
    has_own_sizes = settings.limits or settings.channels or settings.layers
    order = dict.fromkeys((*FAST_OPERATIONS, *settings.ops))
    return NetworkSpace(
        image_sizes=tuple(sizes),
        in_channels=scaffold.in_channels,
        blocks=settings.blocks,
        ops=tuple(name for name in order if name in (NO_OPERATION, *settings.ops)),
        operations=settings.operations or None,
        widths=(settings.channels,) if settings.channels else NetworkSpace.widths,
        most_reductions=min(max(math.ceil(math.log2(side)) - 2, 1), 5),
        layers=settings.layers,
        most_flops=None if has_own_sizes else min(round(ceiling), _MOST_FLOPS),
    )


def stage_budgets(settings: Settings, train_images: int, validation_images: int) -> tuple[Budget, ...]:
    """A stage too short to teach anything is left out."""
    is_planned = settings.budget is not None
    last = min(settings.budget, _MOST_EPOCHS * train_images) if settings.budget else settings.epochs * train_images
    budgets = []
    for earlier in reversed(range(settings.stages)):
        images = last // STAGE_FACTOR**earlier
        if earlier and images < _FEWEST_STEPS * min(settings.batch_size, train_images):
            continue
        validated = max(round(images * _VALIDATED_SHARE), _FEWEST_VALIDATED) if earlier or is_planned else None
        budgets.append(
            Budget(
                epochs=max(round(images / train_images), 1),
                images=images if images < train_images else None,
                validation_images=validated if validated and validated < validation_images else None,
            )
        )
    return tuple(budgets)
