"""Architectures as people write them. The text is parsed, never evaluated."""

import ast
import re
from collections.abc import Iterator, Sequence
from numbers import Integral
from pathlib import Path

from .errors import InputError
from .genotype import CELL_INPUTS, MAX_BLOCKS, Cell, Genotype
from .operations import NO_OPERATION, OPERATIONS
from .published import PUBLISHED
from .space import check_genome, decode

Architecture = Genotype | Sequence[int] | str | Path

MAX_FILE_BYTES = 64 << 20
_MAX_EXPRESSION_CHARS = 100_000
_FIELDS = ("normal", "normal_concat", "reduce", "reduce_concat")
_GENOTYPE_START = re.compile(r"(?:\b(?P<name>\w{1,200})\s{0,9}=\s{0,9})?\bGenotype\s*(?=\()")
_ALIAS = re.compile(r"^(\w+) *= *(\w+)[ \t\r]*$", re.MULTILINE)
_GENOME_START = re.compile(r"\bGenome\s*=\s*(?=\[)")
_NUMPY_WRAPPER = re.compile(r"\b(?:np\.|numpy\.)?(?:array|u?int\d+|str_)(?=\()")


def read_architecture(source: Architecture) -> Genotype:
    """From genes, a genotype, the text of either, a file holding that text, or a published name."""
    found = list(dict.fromkeys(read_architectures(source)))
    if len(found) > 1:
        advice = f": name one, as {source}:NAME" if is_file(str(source)) else ""
        raise InputError(f"{_shortened(source)} holds {len(found)} architectures, where one is needed{advice}")
    return found[0]


def read_architectures(source: Architecture) -> list[Genotype]:
    """Like `read_architecture`, for a source that may hold many, such as a log of the original."""
    if isinstance(source, Genotype):
        return [source]
    if not isinstance(source, str | Path):
        return [_from_genes(list(source))]
    if published := PUBLISHED.get(str(source).strip().lower()):
        return [published]
    file, _, name = str(source).rpartition(":")
    if name.isidentifier() and is_file(file) and not is_file(source):
        return [_named_entry(Path(file), name)]
    found = _parse(_tidied(read_text(Path(source)) if is_file(source) else str(source)))
    if not found:
        raise InputError(
            f"no architecture in {_shortened(source)}: give genes, Genotype(...) text, a file holding either, "
            f"RUN:ID, or one of {', '.join(PUBLISHED)}"
        )
    return found


def is_file(source: str | Path) -> bool:
    try:
        return Path(source).is_file()
    except OSError:  # a genotype is too long for a file name
        return False


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path} is larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"can't read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text: save it as UTF-8") from error


def _shortened(source: object) -> str:
    text = str(source)
    return repr(text if len(text) <= 80 else text[:77] + "...")


def _tidied(text: str) -> str:
    return _NUMPY_WRAPPER.sub("", re.sub(r"#.*", "", text))


def _named_entry(path: Path, name: str) -> Genotype:
    """As Python would read the file: the last assignment counts, and `BEST = V2` is another name for V2."""
    text = _tidied(read_text(path))
    calls = {start["name"]: call for start, call in _bracketed_after(_GENOTYPE_START, text) if start["name"]}
    for alias, original in _ALIAS.findall(text):
        if original in calls:
            calls[alias] = calls[original]
    if name not in calls:
        raise InputError(f"{path} has no architecture called {name}: it has {', '.join(calls) or 'no named ones':.300}")
    return _from_entry(name, calls[name])


def _from_entry(name: str | None, call: str) -> Genotype:
    try:
        return _from_call(call)
    except InputError as error:
        raise InputError(f"{name}: {error}" if name else str(error)) from error


def _parse(text: str) -> list[Genotype]:
    if calls := list(_bracketed_after(_GENOTYPE_START, text)):
        return [_from_entry(start["name"], call) for start, call in calls]
    genomes = [genes for _, genes in _bracketed_after(_GENOME_START, text)] or [re.sub(r"^\s*\w+\s*=", "", text)]
    word_lists = [re.findall(r"[^\s,;()\[\]\"']+", genome) for genome in genomes]
    return [
        _from_genes([int(word) if re.fullmatch(r"-?\d{1,9}", word) else word for word in words])
        for words in word_lists
        if words and re.fullmatch(r"-?[\d.]+", words[0])
    ]


def _bracketed_after(start: re.Pattern[str], text: str) -> Iterator[tuple[re.Match[str], str]]:
    for match in start.finditer(text):
        depth = 0
        for bracket in re.compile(r"[()\[\]]").finditer(text, match.end(), match.end() + _MAX_EXPRESSION_CHARS):
            depth += 1 if bracket[0] in "([" else -1
            if depth == 0:
                yield match, text[match.end() : bracket.end()]
                break
        else:
            line = text.count("\n", 0, match.start()) + 1
            raise InputError(f"the bracket after {match[0].strip()!r} on line {line} is never closed")


def _from_genes(genes: Sequence[object]) -> Genotype:
    genome = []
    for position, gene in enumerate(genes, 1):
        if not isinstance(gene, Integral):
            raise InputError(f"gene {position} is {_shortened(gene)}, not a whole number")
        genome.append(int(gene))
    check_genome(genome)
    return decode(genome)


def _from_call(arguments: str) -> Genotype:
    try:
        call = ast.parse("Genotype" + arguments, mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise InputError(f"can't read Genotype{_shortened(arguments)[1:-1]}: {error}") from error
    assert isinstance(call, ast.Call)
    given = dict(zip(_FIELDS, call.args, strict=False)) | {word.arg: word.value for word in call.keywords}
    fields = {name: _flattened(given[name], name) for name in _FIELDS if name in given}
    return Genotype(_cell("normal", fields), _cell("reduce", fields))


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
    raise InputError(f"{field} holds {_shortened(ast.unparse(node))}, which is not a name, number, list or range")


def _cell(name: str, fields: dict[str, list[object]]) -> Cell:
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
        if not isinstance(operation, str) or operation not in (*OPERATIONS, NO_OPERATION):
            raise InputError(f"{where} has the unknown operation {operation!r}; known: {', '.join(OPERATIONS)}, none")
        if not isinstance(state, int) or not 0 <= state < CELL_INPUTS + index // 2:
            raise InputError(f"{where} reads state {state!r}, but only 0 to {index // 2 + 1} exist there")
        branches.append((operation, state))
    if f"{name}_concat" not in fields:
        return Cell.from_branches(tuple(branches))
    listed = fields[f"{name}_concat"]
    concat = [state for state in listed if isinstance(state, int) and CELL_INPUTS <= state < CELL_INPUTS + blocks]
    if not concat or len(set(concat)) < len(listed):
        raise InputError(f"{name}_concat must list distinct block states from 2 to {blocks + 1}, not {listed}")
    return Cell(tuple(branches), tuple(concat))
