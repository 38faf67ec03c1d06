"""What a folder's inner folders say about it."""

from nsganet.workers.data.names import Role, class_key, role_of

from .kinds import is_split_name, is_unlabelled, other_words
from .tree import Folder


def labelled_folders(folder: Folder) -> list[Folder]:
    return [inner for inner in folder.folders if not is_unlabelled(inner.name)]


def unwrapped(folder: Folder, classes: frozenset[str] = frozenset()) -> Folder:
    while len(inner := labelled_folders(folder)) == 1 and inner[0].folders and class_key(inner[0].name) not in classes:
        folder = inner[0]
    return folder


def class_keys(folders: list[Folder]) -> frozenset[str]:
    return frozenset(class_key(folder.name) for folder in folders)


def inner_keys(folder: Folder, classes: frozenset[str] = frozenset()) -> frozenset[str]:
    return class_keys(labelled_folders(unwrapped(folder, classes)))


def training_folders(folder: Folder) -> list[Folder]:
    """Vehicles have a class called train: a split holds class folders."""
    return [each for each in folder.folders if role_of(each.name) == Role.TRAIN and len(inner_keys(each)) > 1]


def is_split_beside(folder: Folder, train: Folder) -> bool:
    """As test is beside any training folder, and seg_test beside seg_train. test_tube needs train's classes."""
    if not role_of(folder.name):
        return False
    if other_words(folder.name) in ([], other_words(train.name)):
        return True
    return is_split_name(train.name) and bool(inner_keys(folder) & inner_keys(train))
