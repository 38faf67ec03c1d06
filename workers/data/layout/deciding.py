"""The one place that decides whether a folder's labels are its folders' names or in its tables."""

import contextlib
from collections import Counter
from pathlib import Path

from nsganet.genome import InputError
from nsganet.workers.data.names import Role, class_key, listed, role_of
from nsganet.workers.data.notes import PassedOver, Reading

from .class_folders import label_by_folders
from .contents import Contents
from .kinds import drop_masks, says_nothing
from .tables import label_by_tables, tables_in
from .tree import Folder, scan

_TABLE_FOLDERS = ("annotations", "annotation", "labels", "meta", "metadata", "csv", "splits", "lists", "tables")
_MOST_TABLES_COMPARED = 20
_AGREEING = 0.9  # of the images


def read_layout(path: Path, reading: Reading) -> Contents:
    """`path` is a folder, or a table of its labels."""
    path = path.absolute()
    passed_over: list[PassedOver] = []
    root = scan(path if path.is_dir() else _home_of(path), passed_over)
    drop_masks(root, passed_over)
    contents = _from_folder(root, reading) if path.is_dir() else _from_table(root, str(path), reading)
    used = {file for split in contents.splits.values() for file in split.paths}
    contents.passed_over = [*passed_over, *_unused(root, used), *contents.passed_over]
    named = {each.path for each in contents.passed_over} | set(contents.tables)
    unread = (file for folder in root.walk() for file in folder.other_files if file not in named)
    contents.passed_over += [PassedOver(file, "not an image") for file in unread]
    return contents


def _home_of(table: Path) -> Path:
    return table.parent.parent if table.parent.name.lower() in _TABLE_FOLDERS else table.parent


def _from_table(root: Folder, table: str, reading: Reading) -> Contents:
    others = [path for path in tables_in(root) if path != table] if role_of(Path(table).stem) == Role.TRAIN else []
    scored = [path for path in others if role_of(Path(path).stem) != Role.TRAIN]
    if contents := label_by_tables(root, [table, *scored], reading, given=table):
        return contents
    raise InputError(f"data: {table} needs a column that names images in {root.path}, and one of labels")


def _from_folder(root: Folder, reading: Reading) -> Contents:
    tables = tables_in(root)
    if reading.file_column or reading.label_column:
        if contents := label_by_tables(root, tables, reading):
            return contents
        raise InputError(f"data: a column is chosen, but no table in {root.path} names its images and their labels")
    if reading.layout != "auto" or not tables:
        return label_by_folders(root, reading)
    try:
        by_folders = label_by_folders(root, reading)
    except InputError as error:
        if contents := label_by_tables(root, tables, reading):
            return contents
        if not root.entries:
            raise
        unusable = listed([Path(table).name for table in tables], 3)
        raise InputError(f"{error}. No columns of image names and labels were found in {unusable}") from error
    return _folders_or_tables(root, by_folders, tables, reading)


def _folders_or_tables(root: Folder, by_folders: Contents, tables: list[str], reading: Reading) -> Contents:
    classes = set(map(str, by_folders.splits[Role.TRAIN].labels))
    if len(classes) < 2 or all(says_nothing(name) or role_of(name) for name in classes):
        return label_by_tables(root, tables, reading) or by_folders
    by_tables = None
    if len(tables) <= _MOST_TABLES_COMPARED:
        with contextlib.suppress(InputError):  # the tables may be about anything
            by_tables = label_by_tables(root, tables, reading, only_if_named=True)
    if by_tables and not reading.format_1 and not _agree(by_folders, by_tables):
        layout = "splits" if by_folders.has_split_folders else "classes"
        raise InputError(
            f"data: the classes may be the folders {listed(sorted(classes), 6)}, or the labels in "
            f"{by_tables.tables[0]}: give that table as the data, or add --layout {layout} to go by the folders"
        )
    if by_tables and len(by_tables.splits) > 1 and not by_folders.has_split_folders and not reading.format_1:
        return by_tables  # which also say what the splits are
    if Role.VALIDATION not in by_folders.splits and not reading.format_1:
        _add_validation_table(root, by_folders, tables, reading)
    return by_folders


def _agree(by_folders: Contents, by_tables: Contents) -> bool:
    """Whether they group the training images alike, whatever they call the groups."""
    told = {
        path: label
        for split in by_tables.splits.values()
        for path, label in zip(split.paths, split.labels, strict=True)
    }
    train = by_folders.splits[Role.TRAIN]
    pairs = [(label, told[path]) for path, label in zip(train.paths, train.labels, strict=True) if path in told]
    for side in (0, 1):
        commonest: dict[object, int] = {}
        for pair, count in Counter(pairs).items():
            commonest[pair[side]] = max(count, commonest.get(pair[side], 0))
        if sum(commonest.values()) < _AGREEING * len(pairs):
            return False
    return True


def _add_validation_table(root: Folder, contents: Contents, tables: list[str], reading: Reading) -> None:
    """As in Tiny ImageNet, whose training images are in class folders and whose validation images are in a table."""
    train = contents.splits[Role.TRAIN]
    classes = {class_key(str(label)) for label in set(train.labels)}
    for table in tables:
        if role_of(Path(table).stem) == Role.VALIDATION:
            with contextlib.suppress(InputError):
                found = label_by_tables(root, [table], reading, given=table)
                split = found.splits[Role.TRAIN] if found else None
                is_known = split and {class_key(str(label)) for label in set(split.labels)} <= classes
                if split and is_known and set(split.paths).isdisjoint(train.paths):
                    contents.splits[Role.VALIDATION] = split
                    contents.tables.append(table)


def _unused(folder: Folder, used: set[str]) -> list[PassedOver]:
    """Whole folders where that can be, or else single images."""
    unused = []
    for entry in folder.entries:
        if isinstance(entry, str):
            unused += [] if entry in used else [PassedOver(entry, "no label")]
        elif used.isdisjoint(entry.images()):
            unused.append(PassedOver(entry.path, "not a class or a labelled split"))
        else:
            unused += _unused(entry, used)
    return unused
