"""What a folder is taken to be."""

import os
import shutil

import pytest
from pictures import counts, fill, load, passed_over, picture

from nsganet.genome import InputError
from nsganet.workers.data.sources import known_name

FIVE_EACH = {"elm": 5, "oak": 5}


def classes(*patterns):
    return [pattern.replace("*", name) for pattern in patterns for name in ("elm", "oak")]


@pytest.mark.parametrize(
    ("train", "validation", "test"),
    [
        ("training_set/*", "Validation Set/*", "test_set/*"),
        ("seg_train/seg_train/*", "seg_val/seg_val/*", "seg_test/seg_test/*"),
        ("archive/my data/TRAIN/*", "archive/my data/Valid/*", "archive/my data/Testing/*"),
        ("trainImages/*", "devset/*", "testImages/*"),
        ("train2017/images/*", "val2017/images/*", "test2017/images/*"),
        ("*/train", "*/val", "*/test"),
        ("*", "val/*", "test/*"),
        ("data/*", "val/*", "test/*"),
        ("images/train/*/a", "images/val/*", "images/test/*"),
    ],
)
def test_split_folders_are_splits(train, validation, test, tmp_path):
    fill(fill(fill(tmp_path, *classes(train)), *classes(validation), count=2), *classes(test), count=3)
    search, final = load(tmp_path), load(tmp_path, final=True)
    assert (counts(search, search.train), counts(search, search.validation)) == (FIVE_EACH, {"elm": 2, "oak": 2})
    assert (counts(final, final.train), counts(final, final.validation)) == ({"elm": 7, "oak": 7}, {"elm": 3, "oak": 3})
    assert (search.passed_over, final.validation_is_test) == ((), True)


@pytest.mark.parametrize(
    ("folders", "left_out"),
    [
        ([*classes("seg_train/*"), "seg_pred/seg_pred", "seg_test"], {"seg_pred", "seg_test"}),
        ([*classes("train/*"), "test/unknown", "val"], {"test", "val"}),
        (classes("train/*", "train_augmented/*", "spare/*"), {"train_augmented", "spare"}),
        (classes("*/images", "*/masks"), {"elm/masks", "oak/masks"}),
        (classes("images/*", "labels/*"), {"labels"}),
        (classes("*", "* GT"), {"elm GT", "oak GT"}),
        (classes("*", "trees/*"), {"trees"}),
        ([*classes("*"), "unlabeled"], {"unlabeled"}),
    ],
)
@pytest.mark.parametrize("final", [False, True])
def test_what_is_left_out_is_named(folders, left_out, final, tmp_path):
    dataset = load(fill(tmp_path, *folders), final)
    assert (counts(dataset, dataset.train), passed_over(dataset, tmp_path)) == ({"elm": 4, "oak": 4}, left_out)


@pytest.mark.parametrize(
    "names",
    [
        ("bus", "car", "train"),
        ("mask", "no_mask"),
        ("test_tube", "train_station", "zoo"),
        ("A", "a"),
        ("invalid", "valid"),
        ("class_1", "class_2"),
        ("-1", "1"),
    ],
)
def test_classes_that_look_like_something_else(names, tmp_path):
    assert load(fill(tmp_path, *names)).class_names == names


@pytest.mark.parametrize(
    ("folders", "message", "layout", "names"),
    [
        (["bus", "car", "train/old", "train/new"], "--layout splits or", "classes", ("bus", "car", "train")),
        (["bus", "car", "train/old", "train/new"], "--layout splits or", "splits", ("new", "old")),
        (classes("bus/*", "train/*"), "--layout splits or", "classes", ("bus", "train")),
        (["train", "test"], "no labels", "classes", ("test", "train")),
        (["elm", "oak", "test"], "may be classes", "splits", ("elm", "oak")),
        (classes("colour/*", "grey/*"), "colour, grey, or elm, oak", "classes", ("colour", "grey")),
        (["trees/elm", "trees/oak", "samples"], "samples doesn't look like", "classes", ("samples", "trees")),
        (["images", "elm"], "doesn't look like a class", "classes", ("elm", "images")),
    ],
)
def test_two_readings_are_refused_until_one_is_chosen(folders, message, layout, names, tmp_path):
    with pytest.raises(InputError, match=message):
        load(fill(tmp_path, *folders))
    assert load(tmp_path, layout=layout).class_names == names


def test_spellings_of_a_class_are_one_class_in_every_split(tmp_path):
    dataset = load(fill(tmp_path, "train/elm", "train/red oak", "train/Red_Oak ", "val/ELM", "val/red-oak"))
    assert counts(dataset, dataset.train) == {"elm": 5, "red oak": 10}
    assert counts(dataset, dataset.validation) == {"elm": 5, "red oak": 5}


def test_final_training_accepts_the_test_set_of_any_data_that_a_search_accepts(tmp_path):
    fill(tmp_path, *classes("train/*", "test/*"), "test/yew")
    (tmp_path / "test/elm/0.png").write_text("broken")
    dataset = load(tmp_path, final=True)
    assert counts(dataset, dataset.validation) == {"elm": 4, "oak": 5}
    assert passed_over(dataset, tmp_path) > {"test/elm/0.png", f"yew in {tmp_path}/test"}


def test_our_own_folders_links_and_masks_are_no_images(tmp_path):
    fill(tmp_path, "elm", "oak", "runs/first", "model")
    for ours in ("runs/first/journal.jsonl", "model/model.json", "model/model.safetensors"):
        (tmp_path / ours).touch()
    (tmp_path / "elm/up").symlink_to(tmp_path)
    (tmp_path / "elm/self").symlink_to("self")
    picture(tmp_path / "oak/3_mask.png")
    dataset = load(tmp_path)
    assert counts(dataset, dataset.train) == {"elm": 4, "oak": 4}
    assert {"runs/first", "model", "elm/up", "oak/3_mask.png"} <= passed_over(dataset, tmp_path)


def test_only_a_folder_of_images_hides_a_data_sets_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "digits").mkdir()
    assert known_name("digits") == "digits"
    fill(tmp_path, "digits/elm", "digits/oak")
    assert known_name("digits") is None
    (tmp_path / "digits/journal.jsonl").touch()
    assert known_name("digits") == "digits"


def test_archives_and_names_that_are_not_text_are_refused_in_a_line(tmp_path):
    root = fill(tmp_path / "trees", "elm", "oak")
    for kind in ("zip", "gztar"):
        archive = shutil.make_archive(tmp_path / kind / "trees", kind, root)
        for given in (archive, tmp_path / kind):
            with pytest.raises(InputError, match=r"trees\S* is an archive: unpack it"):
                load(given)
    with pytest.raises(InputError, match="not UTF-8"):
        load(fill(root, os.fsdecode(b"ch\xeane")))


def test_every_broken_file_is_named_at_once_and_no_cache_is_needed(tmp_path, monkeypatch):
    root = fill(tmp_path / "trees", *classes("train/*", "val/*"))
    monkeypatch.setenv("NSGANET_CACHE", str(root / "train/elm/0.png/cache"))
    assert len(load(root).train.labels) == 10
    (root / "train/elm/0.png").write_bytes(b"")
    (root / "val/oak/b.tif").write_bytes(b"II*\0cut")
    (root / "val/oak/c.jpg").symlink_to("gone.jpg")
    with pytest.raises(InputError, match=r"(?s)3 images.*0\.png: it is empty.*b\.tif.*c\.jpg"):
        load(root)
