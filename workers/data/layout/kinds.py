"""What a folder's name says about it."""

from pathlib import Path

from nsganet.workers.data.names import role_of, words
from nsganet.workers.data.notes import PassedOver

from .tree import Folder

_IMAGES = {"image", "images", "img", "imgs", "jpegimages", "photos", "pictures", "pics", "rgb"}
_NEUTRAL = _IMAGES | {"data", "dataset", "set", "sets", "split", "dir", "folder", "files", "all", "raw", "new", "v"}
_SHARDS = {"part", "batch", "shard", "chunk", "fold", "jpg", "jpeg", "png", "sample", "samples", "examples"}
_UNLABELLED = {"pred", "predict", "prediction", "predictions", "inference", "unlabeled", "unlabelled"}
_MASKS = {"masks", "gt", "groundtruth", "truth", "annotations", "segmentations", "trimaps", "thumbnails", "thumbs"}
_MASKS_BESIDE_IMAGES = _MASKS | {"mask", "label", "labels", "annotation", "segmentation", "seg", "depth"}
_MASK_ENDINGS = ("_mask", "-mask", "_gt", "_seg", "_segmentation")


def other_words(name: str) -> list[str]:
    """Those that speak neither of a split nor of images in general."""
    return [word for word in words(name) if not role_of(word) and word not in _NEUTRAL]


def is_split_name(name: str) -> bool:
    """`test_images` is, but `test_tube` may be a class."""
    return bool(role_of(name)) and not other_words(name)


def says_nothing(name: str) -> bool:
    """As `images` and `part_2`, which are hardly classes."""
    found = words(name)
    return bool(found) and found != ["v"] and (set(found) <= _NEUTRAL | _SHARDS or bool({"images"} & set(found[1:-1])))


def is_unlabelled(name: str) -> bool:
    return bool(_UNLABELLED & set(words(name)))


def drop_masks(root: Folder, passed_over: list[PassedOver]) -> None:
    """Masks are known by what lies beside them, since `mask` and `no_mask` are classes."""
    for folder in root.walk():
        siblings = folder.folders
        names = {tuple(words(sibling.name)): sibling for sibling in siblings}
        has_images_folder = any(name and _IMAGES & set(name) and not _MASKS_BESIDE_IMAGES & set(name) for name in names)
        has_images = len(folder.entries) > 2 * len(siblings)
        dropped: list[str | Folder] = []
        for sibling in siblings:
            name = words(sibling.name)
            twin = names.get(tuple(name[:-1])) if name[1:] and name[-1] in _MASKS else None
            is_twin = twin is not None and len(twin.images()) == len(sibling.images())
            if is_twin or (has_images and sibling.name.lower() in _MASKS):
                dropped.append(sibling)
            elif has_images_folder and _MASKS_BESIDE_IMAGES & set(name):
                dropped += [sibling] if _is_only_masks(name, set(names)) else []
        passed_over += [PassedOver(each.path, "masks or thumbnails") for each in dropped if isinstance(each, Folder)]
        files = _mask_files(folder.loose_images)
        passed_over += [PassedOver(path, "masks or thumbnails") for path in files]
        if gone := {*dropped, *files}:
            folder.entries = [entry for entry in folder.entries if entry not in gone]


def _is_only_masks(name: list[str], siblings: set[tuple[str, ...]]) -> bool:
    """Whether a sibling has this name, with images in place of masks."""
    rest = [word for word in name if word not in _MASKS_BESIDE_IMAGES | _IMAGES | {"ground"}]
    return any(_IMAGES & set(other) and [word for word in other if word not in _IMAGES] == rest for other in siblings)


def _mask_files(paths: list[str]) -> list[str]:
    """Such as a_mask.png beside a.jpg."""
    names = "\0".join(paths).lower()
    endings = [ending for ending in _MASK_ENDINGS if ending in names]
    if not endings:
        return []
    stems = {path: Path(path).stem.lower() for path in paths}
    present = set(stems.values())
    return [
        path
        for path, stem in stems.items()
        if any(ending in stem and stem.rpartition(ending)[0] in present for ending in endings)
    ]
