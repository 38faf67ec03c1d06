"""A genotype's two cells, side by side unless the first is wide.

Every branch has a row to itself and every state a vertical lane between the columns, so no line crosses a box.
"""

from nsganet.genome import Cell, Genotype
from nsganet.genome.genotype import CELL_INPUTS, Branch
from nsganet.genome.lean_cells import INPUT
from nsganet.genome.operations import NO_OPERATION
from nsganet.genome.sizes import NetworkSizes

from .drawing import FAINT, GRID, INK, Box, Dot, Drawing, Label, Line, text_width

MARGIN = 10
_WIDEST_BESIDE = 600
_FILLS = {"sep": "#cfe3fb", "dws": "#cfe3fb", "dil": "#d3f0dc", "mb2": "#d3f0dc", "mb3": "#d3f0dc"}
_FILLS |= {"con": "#e6d9f7", "max": "#fde3c4", "avg": "#fdf0b8"}
_INPUT_COLOURS = ("#8a94a0", INK)
_BLOCK_COLOURS = ("#2a6fdb", "#d1495b", "#2e9468", "#c77d0a", "#8a4fc7")
_ROW, _BLOCK_GAP, _LANE, _CELL_GAP = 20, 8, 6, 30
_END_WIDTH, _SUM_WIDTH, _PLUS_RADIUS = 50, 22, 7


def used_branches(genotype: Genotype, branches: tuple[Branch, ...]) -> list[Branch]:
    """In the network space, `none` only fills a block's second place."""
    is_lean = isinstance(genotype.sizes, NetworkSizes)
    return [branch for branch in branches if not is_lean or branch[0] != NO_OPERATION]


def add_cells(drawing: Drawing, genotype: Genotype) -> None:
    """Below what is there already."""
    left, top = float(MARGIN), drawing.height
    for title, cell in (("Normal cell", genotype.normal), ("Reduction cell", genotype.reduce)):
        if cell.branches:
            if left > _WIDEST_BESIDE:
                left, top = MARGIN, drawing.height
            drawing.shapes.append(Label(left, top + 10, title, "start", FAINT))
            left = _add_cell(drawing, genotype, cell, left, top + 24) + _CELL_GAP


def _add_cell(drawing: Drawing, genotype: Genotype, cell: Cell, left: float, top: float) -> float:
    """Returns its right edge."""
    inputs = {INPUT: "input"} if isinstance(genotype.sizes, NetworkSizes) else {0: "cell k-2", 1: "cell k-1"}
    blocks = [used_branches(genotype, cell.branches[at : at + 2]) for at in range(0, len(cell.branches), 2)]
    operation_width = max(text_width(operation) for block in blocks for operation, _ in block) + 10
    columns = [0] * CELL_INPUTS
    for block in blocks:
        columns.append(1 + max(columns[source] for _, source in block))
    starts, ends = [left], [left + _END_WIDTH]  # `ends` are where each column's states come out
    for column in range(max(columns)):
        starts.append(ends[-1] + _LANE * (columns.count(column) + 2))
        ends.append(starts[-1] + operation_width + _SUM_WIDTH)

    def box(x: float, y: float, width: float, text: str, fill: str = GRID) -> None:
        drawing.shapes += [Box(x, y - _ROW / 2 + 1, width, _ROW - 2, fill), Label(x + width / 2, y, text)]

    rows, bottom = {}, top
    for state, name in inputs.items():
        rows[state], bottom = bottom + _ROW / 2, bottom + _ROW
        box(left, rows[state], _END_WIDTH, name)
    for state, block in enumerate(blocks, CELL_INPUTS):
        start, end, first_row = starts[columns[state]], ends[columns[state]], bottom + _BLOCK_GAP + _ROW / 2
        bottom += _BLOCK_GAP + _ROW * len(block)
        rows[state] = bottom - _ROW * len(block) / 2
        for place, (operation, source) in enumerate(block):
            y, origin = first_row + _ROW * place, ends[columns[source]]
            lane = origin + _LANE * columns[source:].count(columns[source])
            path = [(origin, rows[source]), (lane, rows[source]), (lane, y), (start, y)]
            drawing.shapes.append(Line(path, _colour(source)))
            box(start, y, operation_width, operation, _FILLS.get(operation[:3], "#eef0f3"))
            if len(block) == 1:
                colour = INK if state in cell.concat else _colour(state)
                drawing.shapes.append(Line([(start + operation_width, y), (end, y)], colour))
            else:
                drawing.shapes.append(Line([(start + operation_width, y), (end - _PLUS_RADIUS, rows[state])], FAINT, 1))
        if len(block) > 1:
            plus = end - _PLUS_RADIUS, rows[state]
            drawing.shapes += [Dot(*plus, _PLUS_RADIUS, _colour(state)), Label(*plus, "+", colour="white")]
    bus, bottom = ends[-1] + 14, bottom + _BLOCK_GAP
    for state in cell.concat:
        drawing.shapes.append(Line([(ends[columns[state]], rows[state]), (bus, rows[state]), (bus, bottom)], INK))
    box(bus - _END_WIDTH / 2, bottom + _ROW / 2 - 1, _END_WIDTH, "concat" if len(cell.concat) > 1 else "output")
    right = bus + _END_WIDTH / 2
    drawing.width, drawing.height = max(drawing.width, right + MARGIN), max(drawing.height, bottom + _ROW + MARGIN)
    return right


def _colour(state: int) -> str:
    if state < CELL_INPUTS:
        return _INPUT_COLOURS[state]
    return _BLOCK_COLOURS[(state - CELL_INPUTS) % len(_BLOCK_COLOURS)]
