"""Genotype(...), CellNetwork(...) and Network(...) text, by its syntax tree. Nothing in it is evaluated."""

import ast
from collections.abc import Sequence
from typing import get_args

from .errors import InputError
from .genotype import CELL_INPUTS, MAX_BLOCKS, Branch, Cell, Genotype
from .layers import Pair
from .lean_cells import INPUT, pruned
from .network_space import lean_genotype
from .operations import NO_OPERATION, OPERATIONS, STEPS, OwnOperations
from .own_operations import read_operations
from .plan import MAX_CHANNELS, MAX_LAYERS
from .sizes import CellSizes, NetworkSizes, Readout

_Fields = dict[str, list[object]]

_CELL_FIELDS = ("normal", "normal_concat", "reduce", "reduce_concat")
_FIELDS = {
    "Genotype": _CELL_FIELDS,
    "CellNetwork": (*_CELL_FIELDS, *CellSizes._fields),
    "Network": ("normal", "reduce", *NetworkSizes._fields),
}
_MOST_STAGES = 16
_WIDEST = 16 * MAX_CHANNELS


def shortened(source: object) -> str:
    text = str(source)
    return repr(text if len(text) <= 80 else text[:77] + "...")


def read_call(kind: str, arguments: str) -> Genotype:
    try:
        call = ast.parse(kind + arguments, mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise InputError(f"can't read {kind}{shortened(arguments)[1:-1]}: {error}") from error
    assert isinstance(call, ast.Call)
    given = dict(zip(_CELL_FIELDS, call.args, strict=False)) | {word.arg: word.value for word in call.keywords}
    fields = {name: _flattened(given[name], name) for name in _FIELDS[kind] if name in given}
    if kind == "Genotype":  # other projects add keywords of their own
        return Genotype(_cell("normal", fields), _cell("reduce", fields))
    if unknown := [name for name in given if name not in fields and (kind, name) != ("Network", "operations")]:
        raise InputError(f"{kind} takes {', '.join(_FIELDS[kind])}, but no {unknown[0]}")
    if kind == "Network":
        return _network(fields, _own_operations(given["operations"]) if "operations" in given else ())
    [channels], [layers] = _numbers(fields, "channels", 2, MAX_CHANNELS), _numbers(fields, "layers", 1, MAX_LAYERS)
    return Genotype(_cell("normal", fields), _cell("reduce", fields), CellSizes(channels, layers, *_images(fields)))


def _network(fields: _Fields, own: OwnOperations) -> Genotype:
    widths = _numbers(fields, "widths", 1, _WIDEST, count=range(1, _MOST_STAGES + 1))
    depths = _numbers(fields, "depths", 0, MAX_LAYERS, count=[len(widths)])
    [stem_stride], [head] = (
        _numbers(fields, "stem_stride", 1, 16),
        _numbers({"head": [0], **fields}, "head", 0, _WIDEST),
    )
    readout = next((kind for kind in get_args(Readout) if [kind] == fields.get("readout", ["mean"])), None)
    if readout is None:
        raise InputError(f"readout should be one of {', '.join(get_args(Readout))}")
    known = [*STEPS, *dict(own)]
    normal, reduce = (
        pruned(_branches(name, fields, known, INPUT) if fields.get(name) else (), name == "reduce", own)
        for name in ("normal", "reduce")
    )
    return lean_genotype(
        normal, reduce, NetworkSizes(*_images(fields), stem_stride, widths, depths, head, readout), own
    )


def _own_operations(node: ast.expr) -> OwnOperations:
    try:
        return read_operations(ast.literal_eval(node))
    except (ValueError, TypeError, RecursionError) as error:
        reason = error if isinstance(error, InputError) else "should hold only names, numbers, lists and tables"
        raise InputError(f"operations {reason}") from error


def _images(fields: _Fields) -> tuple[Pair, int]:
    sides = _numbers(fields, "image_size", 1, 4096, count=(1, 2))
    [channels] = _numbers({"in_channels": [3], **fields}, "in_channels", 1, MAX_CHANNELS)
    return (sides[0], sides[-1]), channels


def _numbers(fields: _Fields, name: str, least: int, most: int, count: Sequence[int] = (1,)) -> tuple[int, ...]:
    values = fields.get(name, [])
    numbers = tuple(value for value in values if type(value) is int and least <= value <= most)
    if len(numbers) != len(values) or len(numbers) not in count:
        how_many = count[0] if len(count) == 1 else f"{count[0]} to {count[-1]}"
        raise InputError(
            f"{name} needs {how_many} of the whole numbers from {least} to {most:,}, not {shortened(values)}"
        )
    return numbers


def _flattened(node: ast.expr, field: str) -> list[object]:
    """The literals in any nesting of lists, tuples and ranges."""
    match node:
        case ast.Constant(value=value):
            return [value]
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int(value))):
            return [-value]
        case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Call(func=ast.Name(id="list" | "tuple"), args=items):
            return [value for item in items for value in _flattened(item, field)]
        case ast.Call(func=ast.Name(id="range"), args=[ast.Constant(value=int(first)), ast.Constant(value=int(end))]):
            return list(range(first, end)[: MAX_BLOCKS + 1])
    raise InputError(f"{field} holds {shortened(ast.unparse(node))}, which is not a name, number, list or range")


def _branches(name: str, fields: _Fields, known: Sequence[str], first_state: int = 0) -> tuple[Branch, ...]:
    values = fields.get(name, [])
    blocks, spare = divmod(len(values), 4)
    names = sum(isinstance(value, str) for value in values)
    if names and len(values) == 3 * names:
        raise InputError(f"{name} has three fields in each branch, but a branch is (operation, input)")
    if spare or not 1 <= blocks <= MAX_BLOCKS:
        raise InputError(f"{name} needs two (operation, input) branches for each of 1 to {MAX_BLOCKS} blocks")
    branches = []
    for index, (operation, state) in enumerate(zip(values[::2], values[1::2], strict=True)):
        where = f"{name} branch {index + 1}"
        if not isinstance(operation, str) or operation not in known:
            raise InputError(f"{where} has the unknown operation {operation!r}; known: {', '.join(known)}")
        if not isinstance(state, int) or not first_state <= state < CELL_INPUTS + index // 2:
            raise InputError(f"{where} reads state {state!r}, but only {first_state} to {index // 2 + 1} exist there")
        branches.append((operation, state))
    return tuple(branches)


def _cell(name: str, fields: _Fields) -> Cell:
    branches = _branches(name, fields, (*OPERATIONS, NO_OPERATION))
    blocks = len(branches) // 2
    if f"{name}_concat" not in fields:
        return Cell.from_branches(branches)
    listed = fields[f"{name}_concat"]
    concat = [state for state in listed if isinstance(state, int) and CELL_INPUTS <= state < CELL_INPUTS + blocks]
    if not concat or len(set(concat)) < len(listed):
        raise InputError(f"{name}_concat must list distinct block states from 2 to {blocks + 1}, not {listed}")
    return Cell(branches, tuple(concat))
