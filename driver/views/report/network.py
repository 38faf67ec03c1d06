"""A whole network from its image to its classifier, with each part's output and cost."""

from itertools import accumulate, pairwise
from typing import NamedTuple

from nsganet.driver.settings.quantities import show_count
from nsganet.genome import Genotype, NetworkPlan
from nsganet.genome.layers import Chain, Conv, Shape
from nsganet.genome.plan import CellPlan
from nsganet.genome.sizes import NetworkSizes

from .cells import MARGIN, add_cells
from .drawing import ACCENT, FAINT, GRID, Box, Drawing, Label, Line, text_width

_WIDTH, _HEIGHT, _GAP, _LINE = 114, 76, 18, 17
_TOP, _PITCH, _PARTS_IN_A_ROW = 30, 146, 8
_STAGE_FILL, _LAYER_FILL = "#dce9fb", "#eef0f3"


class Part(NamedTuple):
    title: str
    contents: list[str]
    output: str
    flops: int = 0
    params: int = 0
    fill: str = _LAYER_FILL


def draw_architecture(genotype: Genotype, plan: NetworkPlan) -> Drawing:
    """`plan` is the genotype's."""
    parts = network_parts(genotype, plan)
    caption = (
        f"{show_count(plan.flops)} FLOPs (multiply-adds), {show_count(plan.params)} parameters. "
        "Outputs are height x width x channels."
    )
    width = max(min(len(parts), _PARTS_IN_A_ROW) * (_WIDTH + _GAP) - _GAP, text_width(caption)) + 2 * MARGIN
    drawing = Drawing("The whole network and its cells", width, 0, [Label(MARGIN, 14, caption, "start", FAINT)])
    for index, part in enumerate(parts):
        row, column = divmod(index, _PARTS_IN_A_ROW)
        left, top = MARGIN + column * (_WIDTH + _GAP), _TOP + row * _PITCH
        _add_part(drawing, part, left, top, plan.flops)
        if index:
            _add_arrow(drawing, left, top + _HEIGHT / 2, _GAP if column else MARGIN)
        drawing.height = top + _PITCH
    add_cells(drawing, genotype)
    return drawing


def network_parts(genotype: Genotype, plan: NetworkPlan) -> list[Part]:
    """Their costs add up to the plan's."""
    parts = [Part("Image", [], _shown(plan.stem.layers[0][1])), _convolutions("Stem", plan.stem)]
    reductions = _reductions(genotype, plan)
    for number, (start, end) in enumerate(pairwise(sorted({0, *reductions, len(plan.cells)})), 1):
        parts.append(_stage(number, plan.cells[start:end], start in reductions))
    if plan.head.layers:
        parts.append(_convolutions("Head", plan.head))
    classes = plan.scaffold.classes
    contents = ["flatten" if plan.readout == "flat" else "average pool", f"linear from {plan.features:,}"]
    weights = plan.features * classes
    return [*parts, Part("Classifier", contents, counted(classes, "class", "classes"), weights, weights + classes)]


def counted(count: int, one: str, several: str | None = None) -> str:
    return f"{count:,} {one if count == 1 else several or one + 's'}"


def _reductions(genotype: Genotype, plan: NetworkPlan) -> set[int]:
    """The indices of the reduction cells."""
    if isinstance(genotype.sizes, NetworkSizes):
        return {cells - 1 for cells in accumulate(depth + 1 for depth in genotype.sizes.depths[:-1])}
    return set(plan.scaffold.reductions)


def _stage(number: int, cells: list[CellPlan], reduces: bool) -> Part:
    normal = len(cells) - reduces
    contents = ["1 reduction cell"] * reduces + [counted(normal, "normal cell")] * bool(normal)
    chains = [chain for cell in cells for chain in (*cell.inputs, *cell.branches)]
    excitation = sum(2 * cell.squeezed * cell.output.channels for cell in cells)
    flops, params = sum(chain.flops for chain in chains), sum(chain.params for chain in chains)
    title = f"Stage {number}" + ", with SE" * bool(excitation)
    return Part(title, contents, _shown(cells[-1].output), flops + excitation, params + excitation, _STAGE_FILL)


def _convolutions(title: str, chain: Chain) -> Part:
    """A stem's or a head's are all alike."""
    layer = chain.layers[0][0]
    assert isinstance(layer, Conv)
    count, kernel = len(chain.layers), "{}x{}".format(*layer.kernel)
    contents = [f"{kernel} conv" if count == 1 else f"{kernel} conv, {count} times"]
    if layer.stride[0] > 1:
        contents.append(f"stride {layer.stride[0]}" + " each" * (count > 1))
    return Part(title, contents, _shown(chain.output), chain.flops, chain.params)


def _shown(shape: Shape) -> str:
    return f"{shape.height}x{shape.width}x{shape.channels}"


def _add_part(drawing: Drawing, part: Part, left: float, top: float, all_flops: int) -> None:
    middle, bottom = left + _WIDTH / 2, top + _HEIGHT
    drawing.shapes += [Box(left, top, _WIDTH, _HEIGHT, part.fill), Label(middle, top + 12, part.title)]
    for line, text in enumerate(part.contents, 1):
        drawing.shapes.append(Label(middle, top + 12 + _LINE * line, text, colour=FAINT))
    drawing.shapes.append(Label(middle, bottom - 12, part.output))
    if not part.contents:  # the image
        return
    share = part.flops / all_flops
    drawing.shapes += [
        Line([(left, bottom + 6), (left + _WIDTH, bottom + 6)], GRID, 5),
        Line([(left, bottom + 6), (left + _WIDTH * share, bottom + 6)], ACCENT, 5),
        Label(middle, bottom + 20, f"{show_count(part.flops)} FLOPs, {share:.0%}"),
        Label(middle, bottom + 20 + _LINE, f"{show_count(part.params)} params", colour=FAINT),
    ]


def _add_arrow(drawing: Drawing, x: float, y: float, length: float) -> None:
    tip = x - 2
    drawing.shapes += [
        Line([(x - length + 2, y), (tip, y)], FAINT),
        Line([(tip - 4, y - 4), (tip, y), (tip - 4, y + 4)], FAINT),
    ]
