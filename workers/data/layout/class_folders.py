"""Splits and classes, from the folders' names and how they nest."""

import unicodedata
from typing import NoReturn

from nsganet.genome import InputError
from nsganet.workers.data.names import Role, is_plain_role, listed, role_of
from nsganet.workers.data.notes import PassedOver, Reading

from .contents import Contents, Labelled
from .kinds import is_split_name, other_words, says_nothing
from .nesting import class_keys, inner_keys, is_split_beside, labelled_folders, training_folders, unwrapped
from .tree import ARCHIVE_SUFFIXES, Folder

_NOT_CLASSES = ("images", "imgs", "data", "dataset", "samples", "examples", "assets", "previews", "results", "outputs")
_OTHER_IMAGES = (".dcm", ".nii", ".npy", ".svg", ".psd", ".exr", ".jxl", ".dng", ".cr2", ".nef", ".fits", ".czi")


def label_by_folders(root: Folder, reading: Reading) -> Contents:
    reader = _Reader(reading)
    reader.read(unwrapped(root), is_split=False)
    return reader.contents


def _names(folders: list[Folder]) -> str:
    return listed([folder.name for folder in folders], 6)


class _Reader:
    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self.contents = Contents()

    def read(self, folder: Folder, is_split: bool) -> None:
        inner = labelled_folders(folder)
        named = [each for each in inner if is_split_name(each.name)]
        others = [each for each in inner if not is_split_name(each.name)]
        if self._reading.layout == "classes":
            self._add(Role.TRAIN, folder, folder.folders)
        elif training := training_folders(folder):
            self._read_splits(folder, self._only(training), inner, is_split)
        elif is_split:
            self._add(Role.TRAIN, folder, inner)
        elif len(inner) > 1 and all(map(self._holds_flat_splits, inner)):
            self._read_splits_within_classes(folder, inner)
        elif len(others) == 1 and any(inner_keys(each) & inner_keys(others[0]) for each in named):
            self._read_splits(folder, others[0], inner, is_split)
        else:
            self._read_classes(folder, inner)

    def _read_splits(self, folder: Folder, train: Folder, inner: list[Folder], is_split: bool) -> None:
        classes = inner_keys(train)
        rest = [each for each in inner if each is not train and not says_nothing(each.name)]
        splits = [each for each in rest if is_split_beside(each, train)]
        if rest and not splits and (is_split or self._reading.layout != "splits"):
            if is_split:
                self._add(Role.TRAIN, folder, inner)
                return
            raise InputError(
                f"data: in {folder.path}, {train.name} may be the training split, or a class beside {_names(rest)}: "
                "choose with --layout splits or --layout classes"
            )
        self.contents.has_split_folders = True
        self.read(unwrapped(train), is_split=True)
        self._add_scored([each for each in inner if each is not train], classes)

    def _add_scored(self, folders: list[Folder], classes: frozenset[str]) -> None:
        for role in (Role.VALIDATION, Role.TEST):
            found = [each for each in folders if role_of(each.name) == role]
            # Validation folders with other classes are a fault to report. A test set must not stop a training.
            labelled = [each for each in found if inner_keys(each, classes) & classes]
            if role == Role.VALIDATION and not labelled:
                labelled = [each for each in found if is_split_name(each.name) and len(inner_keys(each)) > 1]
            if role == Role.TEST and labelled[1:]:
                labelled = [each for each in labelled if is_plain_role(each.name)][:1]
            if labelled:
                split = unwrapped(self._only(labelled), classes)
                self._add(role, split, labelled_folders(split))

    def _read_classes(self, folder: Folder, inner: list[Folder]) -> None:
        keys = class_keys(inner)
        again = [each for each in inner if len(inner_keys(each) & (keys - class_keys([each]))) > 1]
        classes = [each for each in inner if each not in again]
        for each in classes:
            if training_folders(unwrapped(each)):
                raise InputError(f"data: {each.path} has splits of its own, so it is no class: give it as the data")
        named = [each for each in classes if role_of(each.name)]
        like_splits = [each for each in named if is_split_name(each.name) or self._has_twin(each, named)]
        if "invalid" in keys:
            like_splits = [each for each in like_splits if each.name.lower() != "valid"]
        others = [each for each in classes if each not in like_splits and not says_nothing(each.name)]
        if like_splits and not others:
            self._refuse_unlabelled(folder, like_splits)
        if like_splits and self._reading.layout == "splits":
            classes = others
        elif like_splits and {each.name.lower() for each in like_splits} not in ({"train"}, {"train", "test"}):
            self._doubt(f"in {folder.path}, {_names(like_splits)} may be classes, or splits without labels", "splits")
        elif len(classes) > 1 and len(frozenset.intersection(*map(inner_keys, classes))) > 1:
            self._doubt(f"the classes may be {_names(classes)}, or {_names(unwrapped(classes[0]).folders)} in each")
        elif classes[1:] and (vague := [each for each in classes if each.name.lower() in _NOT_CLASSES]):
            self._doubt(f"{vague[0].path} doesn't look like a class")
        self._add(Role.TRAIN, folder, classes)
        self._add_scored(again, class_keys(classes))

    @staticmethod
    def _has_twin(folder: Folder, named: list[Folder]) -> bool:
        """As seg_train has in seg_test."""
        return any(each is not folder and other_words(each.name) == other_words(folder.name) for each in named)

    @staticmethod
    def _holds_flat_splits(folder: Folder) -> bool:
        inner = labelled_folders(folder)
        has_train = any(role_of(each.name) == Role.TRAIN for each in inner)
        are_splits = all(is_split_name(each.name) for each in inner)
        return has_train and are_splits and not role_of(folder.name) and not training_folders(folder)

    def _read_splits_within_classes(self, folder: Folder, classes: list[Folder]) -> None:
        for role in Role:
            members = [
                Folder(each.path, [split for split in each.folders if role_of(split.name) == role]) for each in classes
            ]
            if any(member.entries for member in members):
                self._add(role, Folder(f"{folder.path}/*/{role}"), members)

    def _add(self, role: Role, folder: Folder, classes: list[Folder]) -> None:
        if role == Role.TRAIN:
            self._check_training(folder, classes)
        paths: list[str] = []
        labels: list[str] = []
        for each in classes:
            name = unicodedata.normalize("NFC", each.name)
            if role != Role.TEST and name.encode(errors="ignore").decode() != name:
                raise InputError(f"data: the name of the class folder {each.path} is not UTF-8: rename it")
            files = each.images()
            paths += files
            labels += [name] * len(files)
        self.contents.has_split_folders |= role != Role.TRAIN
        self.contents.splits[role] = Labelled(folder.path, paths, labels)
        self.contents.passed_over += [PassedOver(each.path, "no images") for each in folder.bare if not each.bare]

    def _check_training(self, folder: Folder, classes: list[Folder]) -> None:
        """A class must not go missing because its images can't be read."""
        for each in folder.bare:
            files = [path for inner in each.walk() for path in inner.other_files]
            if files and all(path.lower().endswith(_OTHER_IMAGES) for path in files):
                raise InputError(f"data: {each.path} has only files such as {files[0]}: save them as PNG or TIFF")
        if len(classes) > 1:
            return
        files = [path for inner in folder.walk() for path in inner.other_files]
        if archives := [path for path in files if path.lower().endswith(ARCHIVE_SUFFIXES)]:
            raise InputError(f"data: {archives[0]} is an archive: unpack it, and give the folder")
        if not folder.entries and (arrays := [path for path in files if path.lower().endswith(".npz")]):
            raise InputError(f"data: {folder.path} has no images: give one file, such as {arrays[0]}")
        if not classes or len(classes[0].images()) < len(folder.loose_images) or says_nothing(classes[0].name):
            found = "no labels" if folder.entries else "no image files"
            raise InputError(f"data: {folder.path} has {found}: it needs a folder for each class, or a table of labels")

    @staticmethod
    def _only(folders: list[Folder]) -> Folder:
        plain = [each for each in folders if is_plain_role(each.name)]
        if len(folders) > 1 and len(plain) != 1:
            raise InputError(f"data: {listed([each.path for each in folders])} are the same split: keep one of them")
        return (plain or folders)[0]

    @staticmethod
    def _refuse_unlabelled(folder: Folder, splits: list[Folder]) -> NoReturn:
        if not any(role_of(each.name) == Role.TRAIN for each in splits):
            raise InputError(f"data: {folder.path} has {_names(splits)}, but no training split")
        raise InputError(
            f"data: {_names(splits)} in {folder.path} have no labels: they need a folder for each class, or a table "
            "of labels. If they are the classes, add --layout classes"
        )

    def _doubt(self, doubt: str, other_layout: str | None = None) -> None:
        """A run of format 1 took the folders for classes, and may go on so."""
        if not self._reading.format_1:
            otherwise = f"--layout {other_layout}" if other_layout else "give the folder that holds the classes as data"
            raise InputError(f"data: {doubt}. To take the folders as classes, add --layout classes; else {otherwise}")
