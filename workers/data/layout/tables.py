"""Splits and classes, from tables of file names and labels."""

import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from nsganet.genome import InputError
from nsganet.workers.data.names import Role, class_key, listed, role_of, words
from nsganet.workers.data.notes import PassedOver, Reading

from .contents import Contents, Labelled
from .lookup import ImageIndex
from .table_labels import row_labels, row_roles
from .table_text import read_table
from .tree import TABLE_SUFFIXES, Folder

_MOST_IN_A_FOLDER = 20  # more are notes on single images
_TEXT_TABLE_WORDS = {"label", "labels", "annotations", "list"}
_ANSWER_WORDS = {"submission", "submissions", "submit", "predictions", "preds"}


class _Row(NamedTuple):
    path: str
    role: Role
    label: str


class _Sheet(NamedTuple):
    """What one table says."""

    path: str
    role: Role | None
    rows: list[_Row]
    missing: list[str]  # the names of files that aren't there


def tables_in(root: Folder) -> list[str]:
    found = []
    for folder in root.walk():
        tables = [path for path in folder.other_files if _may_hold_labels(Path(path))]
        found += tables if len(tables) <= _MOST_IN_A_FOLDER else []
    return found


def _may_hold_labels(path: Path) -> bool:
    name = set(words(path.stem))
    if path.suffix.lower() == ".txt":
        return bool(role_of(path.stem) or name & _TEXT_TABLE_WORDS)
    return path.suffix.lower() in TABLE_SUFFIXES and not name & _ANSWER_WORDS


def label_by_tables(
    root: Folder, tables: list[str], reading: Reading, given: str | None = None, only_if_named: bool = False
) -> Contents | None:
    """None if no table labels the training images. With `given`, the others only add the splits that it lacks."""
    images, contents = ImageIndex(root), Contents()
    sheets: list[_Sheet] = []
    faults: list[InputError] = []
    for path in tables:
        try:
            sheets += filter(None, [_sheet(path, images, reading, only_if_named)])
        except InputError as error:
            # A table of something else, or a test set's, is no reason to stop while another has the labels.
            if path == given or _table_role(path, images) == Role.TRAIN:
                raise
            faults.append(error)
            contents.passed_over.append(PassedOver(path, str(error).removeprefix("data: ").replace(path, "it")))
    sheets = _chosen(sheets, given)
    rows = _by_role(sheets)
    if Role.TRAIN not in rows and len(rows) == 1 and given:
        rows = {Role.TRAIN: rows.popitem()[1]}
    if Role.TRAIN not in rows:
        if faults:
            raise faults[0]
        return None
    is_numeric = all(re.fullmatch(r"0|-?[1-9]\d{0,17}", label) for each in rows.values() for label in each.values())
    for role, labels in rows.items():
        paths = sorted(labels)
        names = [labels[path] for path in paths]
        used = listed([sheet.path for sheet in sheets if any(row.role == role for row in sheet.rows)], 3)
        contents.splits[role] = Labelled(used, paths, list(map(int, names)) if is_numeric else names)
    for sheet in sheets:
        contents.tables.append(sheet.path)
        contents.passed_over += [PassedOver(name, f"in {sheet.path}, but no such image") for name in sheet.missing]
    return contents


def _table_role(path: str, images: ImageIndex) -> Role | None:
    return role_of(Path(path).stem) or images.role(path)


def _sheet(path: str, images: ImageIndex, reading: Reading, only_if_named: bool) -> _Sheet | None:
    table = read_table(path, images, reading.file_column)
    labels = row_labels(table, reading.label_column, only_if_named) if table else None
    if table is None or labels is None:
        return None
    sheet = _Sheet(path, _table_role(path, images), [], list(table.missing))
    for name, own_role, label in zip(table.column(table.file_column), row_roles(table), labels, strict=True):
        # A column may split the images of one folder.
        file = images.find(name, path, own_role or sheet.role) or (own_role and images.find(name, path, sheet.role))
        if file and label:
            sheet.rows.append(_Row(file, own_role or sheet.role or images.role(file) or Role.TRAIN, label))
        elif not file:
            sheet.missing.append(name)
    if len(sheet.missing) > len(sheet.rows) and 2 * len(sheet.rows) < len(images.paths):
        raise InputError(f"data: most of the images in {path} are missing, such as {listed(sheet.missing, 3)}")
    return sheet if sheet.rows else None


def _chosen(sheets: list[_Sheet], given: str | None) -> list[_Sheet]:
    """A table of all images gives way to those of each split."""
    if given:
        first = [sheet for sheet in sheets if sheet.path == given]
        if not first or first[0].role != Role.TRAIN:
            return first
        covered = {row.role for row in first[0].rows}
        return first + [sheet for sheet in sheets if sheet.role and sheet.role not in covered]
    if any(sheet.role == Role.TRAIN for sheet in sheets):
        return [sheet for sheet in sheets if sheet.role]
    # Images that a split's table names are not training images too.
    scored = {row.path for sheet in sheets if sheet.role for row in sheet.rows}
    return [
        sheet if sheet.role else sheet._replace(rows=[row for row in sheet.rows if row.path not in scored])
        for sheet in sheets
    ]


def _by_role(sheets: list[_Sheet]) -> dict[Role, dict[str, str]]:
    """For each split, from path to label."""
    labels: dict[Role, dict[str, str]] = defaultdict(dict)
    told_by: dict[str, str] = {}
    for sheet in sheets:
        for path, role, label in sheet.rows:
            earlier, table = labels[role].setdefault(path, label), told_by.setdefault(path, sheet.path)
            if earlier != label and class_key(earlier) != class_key(label):
                cure = "an image has one class" if table == sheet.path else f"give it or {table} as the data"
                raise InputError(f"data: {path} is both {earlier!r} and, in {sheet.path}, {label!r}: {cure}")
    return dict(labels)
