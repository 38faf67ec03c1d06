"""A genotype's two cells, side by side.

Every branch has a row to itself and every state a vertical lane between the columns, so no line crosses a box.
"""

from nsganet.genome import Cell, Genotype
from nsganet.genome.genotype import CELL_INPUTS

from .drawing import FAINT, INK, Box, Dot, Drawing, Label, Line

_FILLS = {"sep": "#cfe3fb", "dil": "#d3f0dc", "con": "#e6d9f7", "max": "#fde3c4", "avg": "#fdf0b8"}
_LANE_COLOURS = ("#8a94a0", "#1f2933", "#2a6fdb", "#d1495b", "#2e9468", "#c77d0a", "#8a4fc7")
_ROW, _BLOCK_GAP, _LANE, _MARGIN = 20, 8, 6, 10
_OPERATION_WIDTH, _END_WIDTH, _SUM_WIDTH = 92, 50, 22


def draw_cells(genotype: Genotype) -> Drawing:
    drawing = Drawing("The normal and the reduction cell", 0, 0)
    for title, cell in (("Normal cell", genotype.normal), ("Reduction cell", genotype.reduce)):
        if cell.branches:
            _draw_cell(drawing, title, cell)
    return drawing


def _draw_cell(drawing: Drawing, title: str, cell: Cell) -> None:
    """To the right of what is there already."""
    left, top = drawing.width + _MARGIN, 28
    blocks = list(zip(cell.branches[::2], cell.branches[1::2], strict=True))
    columns = [0] * CELL_INPUTS
    for block in blocks:
        columns.append(1 + max(columns[source] for _, source in block))
    ends = [left + _END_WIDTH]  # where each column's states come out
    starts = [left]
    for column in range(max(columns)):
        starts.append(ends[-1] + _LANE * (columns.count(column) + 2))
        ends.append(starts[-1] + _OPERATION_WIDTH + _SUM_WIDTH)
    pitch = 2 * _ROW + _BLOCK_GAP
    rows = [top + _ROW / 2, top + 1.5 * _ROW] + [top + _ROW + pitch * (index + 1) for index in range(len(blocks))]

    def colour(state: int) -> str:
        return _LANE_COLOURS[state if state < CELL_INPUTS else CELL_INPUTS + (state - CELL_INPUTS) % 5]

    def box(x: float, y: float, width: float, text: str, fill: str) -> None:
        drawing.shapes += [Box(x, y - _ROW / 2 + 1, width, _ROW - 2, fill), Label(x + width / 2, y, text)]

    drawing.shapes.append(Label(left, 14, title, "start", FAINT))
    for state, name in enumerate(("cell k-2", "cell k-1")):
        box(left, rows[state], _END_WIDTH, name, "#e4e7eb")
    for state, block in enumerate(blocks, CELL_INPUTS):
        start, end = starts[columns[state]], ends[columns[state]]
        for (operation, source), y in zip(block, (rows[state] - _ROW / 2, rows[state] + _ROW / 2), strict=True):
            origin = ends[columns[source]]
            lane = origin + _LANE * columns[source:].count(columns[source])
            drawing.shapes.append(
                Line([(origin, rows[source]), (lane, rows[source]), (lane, y), (start, y)], colour(source))
            )
            drawing.shapes.append(Line([(start + _OPERATION_WIDTH, y), (end - 7, rows[state])], FAINT, 1))
            box(start, y, _OPERATION_WIDTH, operation, _FILLS.get(operation[:3], "#eef0f3"))
        drawing.shapes += [
            Dot(end - 7, rows[state], 7, colour(state)),
            Label(end - 7, rows[state], "+", colour="white"),
        ]
    bus, bottom = ends[-1] + 14, rows[-1] + _ROW + _BLOCK_GAP
    for state in cell.concat:
        drawing.shapes.append(Line([(ends[columns[state]], rows[state]), (bus, rows[state]), (bus, bottom)], INK))
    box(bus - _END_WIDTH / 2, bottom + _ROW / 2 - 1, _END_WIDTH, "concat", "#e4e7eb")
    drawing.width, drawing.height = bus + _END_WIDTH / 2 + _MARGIN, max(drawing.height, bottom + _ROW + _MARGIN)
