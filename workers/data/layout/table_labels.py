"""Which of a table's columns hold the labels, and which the split."""

import re

from nsganet.genome import InputError
from nsganet.workers.data.names import Role, class_key, listed, role_of

from .lookup import is_file_name
from .table_text import Table, plain

_LABEL_HEADERS = (  # the first kind wins over the second
    re.compile(r"(true|gt|image)?(labels?|class|classes|category|targets?|y)(name|id|idx|index|text|str)?"),
    re.compile(r"(diagnosis|dx|breed|species|level|grade|tags?|type|emotion)(name|id)?"),
)
_SPLIT_HEADERS = ("split", "set", "subset", "partition", "usage", "dataset", "phase", "stage", "mode")
_EMPTY = ("", "na", "n/a", "#n/a", "nan", "null", "<na>", "?", "-", "unlabeled", "unlabelled")
_BITS = {"0": False, "1": True, "false": False, "true": True, "": False}


def split_column(table: Table) -> int | None:
    for index, title in enumerate(table.header):
        values = set(table.column(index)) - {""}
        if plain(title) in _SPLIT_HEADERS and values and all(map(role_of, values)):
            return index
    return None


def row_roles(table: Table) -> list[Role | None]:
    if (index := split_column(table)) is None:
        return [None] * len(table.rows)
    roles = {value: role_of(value) for value in set(table.column(index))}
    return [roles[value] for value in table.column(index)]


def row_labels(table: Table, label_column: str | None, only_if_named: bool) -> list[str] | None:
    """Empty for a row without one, and None if the table has no labels."""
    if label_column:
        is_one = plain(label_column) in map(plain, table.header)
        chosen = [table.find(name, "label-column") for name in ([label_column] if is_one else label_column.split(","))]
        return _one_hot(table, chosen) if chosen[1:] else _labels(table, chosen[0], is_chosen=True)
    taken = (table.file_column, split_column(table))
    columns = {index: _values(table, index) for index in range(len(table.header)) if index not in taken}
    columns = {index: values for index, values in columns.items() if any(values)}
    for header in _LABEL_HEADERS:
        if named := [index for index in columns if header.fullmatch(plain(table.header[index]))]:
            return _labels(table, _only(table, named))
    # Names, captions and measurements differ in every row.
    repeating = [index for index, values in columns.items() if 1 < len(set(values)) < len(values)]
    repeating = [index for index in repeating if not any(map(is_file_name, columns[index]))]
    bits = [index for index, values in columns.items() if _is_mostly_bits(values)]
    has_words = any(any(map(str.isalpha, set(columns[index]))) for index in repeating if index not in bits)
    if len(bits) > 1 + has_words and _has_one_bit_a_row(table, bits):  # two may only be a yes and a no
        return _one_hot(table, bits)
    if only_if_named or not repeating:
        return None
    if bits[1:] and set(repeating) <= set(bits):
        return _one_hot(table, bits)  # which names the row with several
    has_header = table.header[repeating[0]] != str(repeating[0] + 1)
    if not has_header and table.path.endswith("val_annotations.txt"):  # Tiny ImageNet's, whose boxes follow
        return _labels(table, repeating[0])
    return _labels(table, _only(table, repeating))


def _values(table: Table, index: int) -> list[str]:
    column = table.column(index)
    cleaned = {cell: _cleaned(cell) for cell in set(column)}
    return [cleaned[cell] for cell in column]


def _cleaned(cell: str) -> str:
    """Spreadsheets and pandas write the label 1 as 1.0 or 1E+00."""
    if re.fullmatch(r"-?\d+[.,]0{1,2}|-?\d(\.\d+)?[eE]\+\d\d", cell):
        number = float(cell.replace(",", "."))
        return str(int(number)) if number.is_integer() else cell
    return "" if cell.lower() in _EMPTY else cell


def _is_mostly_bits(values: list[str]) -> bool:
    """One spoiled cell is to be reported, and must not make a class vanish."""
    return sum(value.lower() in _BITS for value in values) >= 0.85 * len(values)


def _only(table: Table, columns: list[int]) -> int:
    """Columns that group the rows alike are one label, best known by its words."""
    values = [[class_key(value) for value in _values(table, index)] for index in columns]
    if any(len(set(each)) != len(set(zip(*values, strict=True))) for each in values):
        names = listed([table.header[index] for index in columns])
        raise InputError(f"data: the labels in {table.path} may be any of {names}: choose with --label-column")
    return max(columns, key=lambda index: not all(value.isdigit() for value in _values(table, index) if value))


def _labels(table: Table, index: int, is_chosen: bool = False) -> list[str]:
    labels = _values(table, index)
    distinct = set(labels)
    for label in () if is_chosen else sorted(distinct):
        parts = [part for part in re.split(r"[\s|;,+\[\]'\"]+", label) if part]
        is_several = len(set(parts)) > 1 and set(parts) <= distinct
        if is_several or re.fullmatch(r"-?\d*[.,]\d+", label):
            raise InputError(
                f"data: {label!r} in {table.path} looks like {'several labels' if is_several else 'a measurement'}. "
                f"If it is one class, add --label-column {table.header[index]}"
            )
    return labels


def _bits(table: Table, columns: list[int]) -> list[list[int]]:
    """For each row, the columns that are set."""
    values = {index: _values(table, index) for index in columns}
    for index, column in values.items():
        if odd := [value for value in column if value.lower() not in _BITS]:
            raise InputError(
                f"data: {table.header[index]} in {table.path} holds {odd[0]!r}, not 0 or 1: "
                "mend it, or choose the labels with --label-column"
            )
    return [[index for index in columns if _BITS[values[index][row].lower()]] for row in range(len(table.rows))]


def _has_one_bit_a_row(table: Table, columns: list[int]) -> bool:
    counts = [len(row) for row in _bits(table, columns)]
    return max(counts) == 1 and 2 * sum(counts) > len(counts)


def _one_hot(table: Table, columns: list[int]) -> list[str]:
    labels = []
    for row, set_columns in zip(table.rows, _bits(table, columns), strict=True):
        names = [table.header[index] for index in set_columns if table.header[index].lower() not in _EMPTY[-2:]]
        if names[1:]:
            raise InputError(
                f"data: {row[table.file_column]} in {table.path} has several labels ({listed(names)}), and an image "
                "has one class: choose the columns with --label-column"
            )
        labels.append(names[0] if names else "")
    return labels
