"""The network space's cells. They read only the cell before, and build no layer that they can do without."""

from functools import lru_cache

from .canonical import canonical_cell
from .genotype import CELL_INPUTS, Branch, Cell
from .layers import Chain, Conv, Layer, Shape, Zero, chain
from .operations import NO_OPERATION, SKIP, OwnOperations, has_weights, place_steps, steps_of

INPUT = CELL_INPUTS - 1  # the state that holds the last cell's output
NO_BRANCH = (NO_OPERATION, INPUT)


@lru_cache(maxsize=1 << 14)
def pruned(branches: tuple[Branch, ...], reduces: bool, own: OwnOperations = ()) -> Cell:
    """One cell for all that compute the same. A block that only passes a state on is left out, so none may remain."""
    stands_for = {INPUT: INPUT}
    blocks: list[list[Branch]] = []
    for state, pair in enumerate(zip(branches[::2], branches[1::2], strict=True), CELL_INPUTS):
        block = sorted((operation, stands_for[source]) for operation, source in pair if operation != NO_OPERATION)
        is_fixed = not any(_has_weights(branch, reduces, own) for branch in block)
        block = sorted(set(block)) if is_fixed else block  # the same thing twice only scales it
        if not block:
            stands_for[state] = INPUT
        elif is_fixed and len(block) == 1 and block[0][0] == SKIP:
            stands_for[state] = block[0][1]
        elif is_fixed and block in blocks:
            stands_for[state] = CELL_INPUTS + blocks.index(block)
        else:
            stands_for[state] = CELL_INPUTS + len(blocks)
            blocks.append(block)
    return _in_canonical_order([branch for block in blocks for branch in [*block, NO_BRANCH][:2]])


def _in_canonical_order(branches: list[Branch]) -> Cell:
    names = sorted({name for name, _ in branches}, key=lambda name: (name == NO_OPERATION, name))
    genes = canonical_cell(tuple(gene for name, source in branches for gene in (names.index(name), source)))
    return Cell.from_branches(tuple(zip([names[gene] for gene in genes[::2]], genes[1::2], strict=True)))


def _has_weights(branch: Branch, reduces: bool, own: OwnOperations) -> bool:
    operation, source = branch
    return has_weights(steps_of(operation, own)) or (operation == SKIP and reduces and source == INPUT)


@lru_cache(maxsize=1 << 14)
def lean_branches(
    cell: Cell, shape: Shape, width: int, reduces: bool, own: OwnOperations, follows_stem: bool
) -> tuple[tuple[Chain, ...], Shape]:
    """Each branch's layers, and the cell's output.

    The outputs that have weights share the stage's `width`. A block without any keeps the width that it reads.
    """
    blocks = dict(enumerate(zip(cell.branches[::2], cell.branches[1::2], strict=True), CELL_INPUTS))
    weighted = [state for state, block in blocks.items() if any(_has_weights(each, reduces, own) for each in block)]
    sharing = [state for state in cell.concat if state in weighted]
    shapes, chains = {INPUT: shape}, []
    for state, block in blocks.items():
        if state in sharing:
            channels = max((width + sharing.index(state)) // len(sharing), 1)
        else:
            read = {shapes[source].channels for operation, source in block if operation != NO_OPERATION}
            channels = read.pop() if state not in weighted and len(read) == 1 else width
        for operation, source in block:
            stride = 2 if reduces and source == INPUT else 1
            layers = _branch_layers(operation, own, shapes[source].channels, channels, stride)
            if follows_stem and source == INPUT and layers and isinstance(layers[0], Conv):
                layers[0] = layers[0]._replace(relu=True)  # the stem ends in BN
            chains.append(chain(shapes[source], *layers))
        shapes[state] = chains[-2].output  # a pruned block's first branch is never `none`
    return tuple(chains), shapes[cell.concat[0]]._replace(channels=sum(shapes[state].channels for state in cell.concat))


def _branch_layers(operation: str, own: OwnOperations, in_channels: int, channels: int, stride: int) -> list[Layer]:
    if operation == NO_OPERATION:
        return [Zero(stride)]
    if operation == SKIP and stride > 1:
        return [Conv(channels, stride=(stride, stride), relu=True, norm=True)]
    layers = place_steps(steps_of(operation, own), in_channels, channels, stride)
    reached = next((layer.out_channels for layer in reversed(layers) if isinstance(layer, Conv)), in_channels)
    return layers if reached == channels else [*layers, Conv(channels, relu=True, norm=True)]
