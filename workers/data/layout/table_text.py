"""A table's header and rows, and which column names the image files."""

import csv
import io
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from nsganet.genome import InputError
from nsganet.genome.text import read_text
from nsganet.workers.data.names import listed

from .lookup import ImageIndex, is_file_name

_DELIMITERS = ",;\t| "
_SAMPLED_LINES = 300
_FILE_HEADER = re.compile(r"(file|image|img|photo|picture|path|id|name)s?(file|name|id|path|number|no)*")


@dataclass(frozen=True)
class Table:
    path: str
    header: list[str]  # 1, 2 and so on if the table has none
    rows: list[list[str]]  # as long as the header
    file_column: int
    missing: tuple[str, ...] = ()  # the names in rows that were left out, since no image has them

    def column(self, index: int) -> list[str]:
        return [row[index] for row in self.rows]

    def find(self, name: str, setting: str) -> int:
        for index, title in enumerate(self.header):
            if plain(title) == plain(name):
                return index
        raise InputError(f"{setting}: {self.path} has no column {name!r}, only {listed(self.header)}")


def plain(title: str) -> str:
    return re.sub(r"[\W_]", "", title.casefold()) or title


def read_table(path: str, images: ImageIndex, file_column: str | None) -> Table | None:
    """None if no column names any of the images."""
    if not images.paths:
        return None
    text = unicodedata.normalize("NFC", read_text(Path(path)))
    rows = list(_json_rows(path, text) if path.lower().endswith(".jsonl") else _rows(path, text, images))
    scores = _file_scores(rows, images)
    if not any(scores):
        return None
    best = scores.index(max(scores))
    start = _header_row(rows, best, images)
    body = rows[0 if start is None else start + 1 :]
    # Rows that are too long would shift their labels, as a name with an unquoted comma does.
    width = len(rows[start]) if start is not None else Counter(map(len, body)).most_common(1)[0][0]
    for row in body:
        if len(row) > width and any(images.knows(cell) for cell in row):
            raise InputError(f"data: {path} has {width} columns, but more in the row {listed(row)}")
    header = [(rows[start][index] if start is not None else "") or str(index + 1) for index in range(width)]
    body = [(row + [""] * width)[:width] for row in body if start is None or row != rows[start]]
    table = Table(path, header, body, best)
    chosen = table.find(file_column, "file-column") if file_column else _file_column(table, scores, images)
    missing = tuple(row[chosen] for row in body if row[chosen] and not images.knows(row[chosen]))
    return Table(path, header, [row for row in body if images.knows(row[chosen])], chosen, missing)


def _rows(path: str, text: str, images: ImageIndex) -> Iterator[list[str]]:
    """Split by the delimiter that sets apart the most file names, and else that gives the most rows two cells."""
    lines = [line for line in text.split("\n") if line.strip()]
    sample = "\n".join(lines[:: len(lines) // _SAMPLED_LINES + 1])

    def merit(delimiter: str) -> tuple[bool, int, int]:
        rows = [row for row in _split(path, sample, delimiter) if row[1:]]
        found = max(_file_scores(rows, images), default=0)
        return bool(found) and delimiter != " ", found, len(rows)

    return _split(path, text, max(_DELIMITERS, key=merit))


def _split(path: str, text: str, delimiter: str) -> Iterator[list[str]]:
    try:
        for row in csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True):
            cells = [cell.strip().strip("\u200b\ufeff") for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield cells
    except csv.Error as error:
        raise InputError(f"data: can't read {path}: {error}") from error


def _json_rows(path: str, text: str) -> Iterator[list[str]]:
    try:
        records = [dict(json.loads(line)) for line in text.split("\n") if line.strip()]
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError(f"data: {path} should have a JSON object on each line: {error}") from error
    keys = list(dict.fromkeys(key for record in records for key in record))
    yield list(map(str, keys))
    for record in records:
        yield ["" if record.get(key) is None else str(record[key]) for key in keys]


def _file_scores(rows: list[list[str]], images: ImageIndex) -> list[int]:
    """For each column, how many of its values name an image."""
    width = max(map(len, rows), default=0)
    return [sum(map(images.knows, {row[index] for row in rows if index < len(row)})) for index in range(width)]


def _header_row(rows: list[list[str]], column: int, images: ImageIndex) -> int | None:
    """The last row of titles above the first that names an image. Anything above that is a heading."""
    first = next(index for index, row in enumerate(rows) if column < len(row) and images.knows(row[column]))
    above = [index for index in reversed(range(first)) if len(rows[index]) > max(column, 1 if rows[first][1:] else 0)]
    for index in above:
        if _FILE_HEADER.fullmatch(plain(rows[index][column])):
            return index
    return next((index for index in above if _is_title(rows[index][column])), None)


def _is_title(cell: str) -> bool:
    return not is_file_name(cell) and not re.search(r"\d", cell)


def _file_column(table: Table, scores: list[int], images: ImageIndex) -> int:
    """Where files are numbered, a column of row numbers or of labels names some of them too."""

    def merit(index: int) -> tuple[bool, bool, int]:
        is_named = bool(_FILE_HEADER.fullmatch(plain(table.header[index])))
        return any(map(is_file_name, table.column(index))), is_named, scores[index]

    likely = [index for index, score in enumerate(scores[: len(table.header)]) if 2 * score >= max(scores)]
    best, *others = sorted(likely or [table.file_column], key=merit, reverse=True)
    for other in others:
        if merit(other) == merit(best) and any(images.key(row[other]) != images.key(row[best]) for row in table.rows):
            raise InputError(
                f"data: in {table.path}, both {table.header[best]} and {table.header[other]} may name the files: "
                "choose with --file-column"
            )
    return best
