"""One genome for all those that differ only in the order of branches or of independent blocks."""

from functools import lru_cache

from .genotype import CELL_INPUTS, Genome

_Block = tuple[int, ...]  # operation, input, operation, input


def canonical(genome: Genome) -> Genome:
    half = len(genome) // 2
    return canonical_cell(genome[:half]) + canonical_cell(genome[half:])


@lru_cache(maxsize=1 << 14)  # offspring often inherit a whole cell
def canonical_cell(genes: Genome) -> Genome:
    blocks = {CELL_INPUTS + start // 4: genes[start : start + 4] for start in range(0, len(genes), 4)}
    return _smallest_order(blocks, {state: state for state in range(CELL_INPUTS)}, set(genes[1::2]))


def _smallest_order(unplaced: dict[int, _Block], new_state: dict[int, int], read: set[int]) -> Genome:
    """The lexicographically smallest genes over all orders in which each block follows its inputs."""
    if not unplaced:
        return ()
    ready = {}
    for state, (op_a, input_a, op_b, input_b) in unplaced.items():
        if input_a in new_state and input_b in new_state:
            a, b = (op_a, new_state[input_a]), (op_b, new_state[input_b])
            ready[state] = a + b if a <= b else b + a
    smallest = min(ready.values())
    # Twin blocks differ in who reads them, so each is tried. Those that nobody reads are interchangeable.
    twins = {state if state in read else None: state for state, block in ready.items() if block == smallest}
    return smallest + min(
        _smallest_order(
            {state: block for state, block in unplaced.items() if state != twin},
            new_state | {twin: len(new_state)},
            read,
        )
        for twin in twins.values()
    )
