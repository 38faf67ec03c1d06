"""Architectures as people write them. The text is parsed, never evaluated."""

import re
from collections.abc import Iterator, Sequence
from numbers import Integral
from pathlib import Path

from .calls import read_call, shortened
from .errors import InputError
from .genotype import Genotype
from .published import PUBLISHED
from .space import check_genome, decode

Architecture = Genotype | Sequence[int] | str | Path

MAX_FILE_BYTES = 64 << 20
_MAX_EXPRESSION_CHARS = 100_000
_GENOTYPE_START = re.compile(
    r"(?:\b(?P<name>\w{1,200})\s{0,9}=\s{0,9})?\b(?P<kind>Genotype|CellNetwork|Network(?=\s*\(\s*(?:image_size|normal)\b))\s*(?=\()"
)
_ALIAS = re.compile(r"^(\w+) *= *(\w+)[ \t\r]*$", re.MULTILINE)
_GENOME_START = re.compile(r"\bGenome\s*=\s*(?=\[)")
_NUMPY_WRAPPER = re.compile(r"\b(?:np\.|numpy\.)?(?:array|u?int\d+|str_)(?=\()")


def read_architecture(source: Architecture) -> Genotype:
    """From genes, a genotype, the text of either, a file holding that text, or a published name."""
    found = list(dict.fromkeys(read_architectures(source)))
    if len(found) > 1:
        advice = f": name one, as {source}:NAME" if is_file(str(source)) else ""
        raise InputError(f"{shortened(source)} holds {len(found)} architectures, where one is needed{advice}")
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
            f"no architecture in {shortened(source)}: give genes, Genotype(...) or Network(...) text, "
            f"a file holding any of those, RUN:ID, or one of {', '.join(PUBLISHED)}"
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


def _tidied(text: str) -> str:
    return _NUMPY_WRAPPER.sub("", re.sub(r"#.*", "", text))


def _named_entry(path: Path, name: str) -> Genotype:
    """As Python would read the file: the last assignment counts, and `BEST = V2` is another name for V2."""
    text = _tidied(read_text(path))
    calls = {start["name"]: (start, call) for start, call in _bracketed_after(_GENOTYPE_START, text) if start["name"]}
    for alias, original in _ALIAS.findall(text):
        if original in calls:
            calls[alias] = calls[original]
    if name not in calls:
        raise InputError(f"{path} has no architecture called {name}: it has {', '.join(calls) or 'no named ones':.300}")
    return _from_entry(*calls[name])


def _from_entry(start: re.Match[str], call: str) -> Genotype:
    try:
        return read_call(start["kind"], call)
    except InputError as error:
        raise InputError(f"{start['name']}: {error}" if start["name"] else str(error)) from error


def _parse(text: str) -> list[Genotype]:
    if calls := list(_bracketed_after(_GENOTYPE_START, text)):
        return [_from_entry(start, call) for start, call in calls]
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
            raise InputError(f"gene {position} is {shortened(gene)}, not a whole number")
        genome.append(int(gene))
    check_genome(genome)
    return decode(genome)
