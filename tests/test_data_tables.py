"""Labels in tables. An image's first pixel is 0 for an elm and 1 for an oak."""

import pytest
from pictures import counts, fill, load, passed_over, picture

from nsganet.genome import InputError

NAMES = ("elm", "oak")


def rows(pattern, count=10):
    fields = [{"i": i, "name": NAMES[i % 2], "elm": 1 - i % 2, "oak": i % 2, "third": i % 3} for i in range(count)]
    return "".join(pattern.format(**each) + "\n" for each in fields)


def assert_right_labels(dataset, total=10, names=NAMES):
    assert (dataset.class_names, len(dataset.train.labels) + len(dataset.validation.labels)) == (names, total)
    for images, labels in (dataset.train, dataset.validation):
        assert images[:, 0, 0, 0].tolist() == labels.tolist()


@pytest.mark.parametrize(
    "text",
    [
        "image_id,label\n" + rows("{i}.png,{name}"),
        "\ufeffLabel;File Name\r\n" + rows("{name};images\\{i}.PNG\r"),
        "Trees, by kind\n\nid\tspecies\tnote\n" + rows('{i:04}\t"{name}"\tseen {i}'),
        "sep=;\nid;class;;\n" + rows("{i}.0; {name} ;;") + ";;;\n",
        rows("{i}.png,{name}"),
        rows("images/{i}.jpg {name}"),
        ",path,class_id,class_name,camera\n" + rows("{third},/kaggle/input/images/{i}.png,{oak},{name},{third}"),
        "filename, elm, oak, Unlabeled\n" + rows("{i}.png, {elm}, {oak}, 0"),
        "image,elm,oak,age\n" + rows("{i},{elm}.0,{oak}.0,{third}"),
        "file,elm,oak\n" + rows("{i}.png,{elm}E+00,{oak}E+00") + "Total,5,5\n",
        "file,tree\n" + rows("{i}.png,{name}") + "3.png,Oak \n",
    ],
)
def test_tables_as_people_save_them(text, tmp_path):
    fill(tmp_path, "images", count=10)
    (tmp_path / "labels.csv").write_text(text)
    assert_right_labels(load(tmp_path))
    assert_right_labels(load(tmp_path / "labels.csv"))


def test_a_competition(tmp_path):
    fill(tmp_path, "train_images", "test_images", count=10)
    (tmp_path / "train.csv").write_text("id,target\n" + rows("{i},{oak}"))
    (tmp_path / "test.csv").write_text("id\n" + rows("{i}"))
    (tmp_path / "sample_submission.csv").write_text("id,target\n" + rows("{i},0"))
    for given in (tmp_path, tmp_path / "train.csv"):
        dataset = load(given, final=True)
        assert_right_labels(dataset, names=("0", "1"))
        assert passed_over(dataset, tmp_path) == {"test_images", "test.csv", "sample_submission.csv"}


def test_a_table_in_each_split_or_a_column_of_splits(tmp_path):
    for split, count in (("train", 6), ("validation", 2), ("test", 4)):
        fill(tmp_path, f"each/{split}", count=count)
        line = '{{"file_name": "{i}.png", "label": "{name}"}}'
        (tmp_path / "each" / split / "metadata.jsonl").write_text(rows(line, count))
    fill(tmp_path, "column/part_1", count=6)
    for index in range(6, 12):
        picture(tmp_path / f"column/part_2/{index}.png", index % 2)
    splits = ["train"] * 6 + ["val"] * 2 + ["test"] * 4
    lines = [f"{line},{split}" for line, split in zip(rows("{i},{name}", 12).split(), splits, strict=True)]
    (tmp_path / "column/info.csv").write_text("\n".join(["image,dx,split", *lines]))
    for root in (tmp_path / "each", tmp_path / "column"):
        assert_right_labels(load(root), 8)
        assert_right_labels(final := load(root, final=True), 12)
        assert len(final.validation.labels) == 4


def test_tables_split_class_folders_whose_files_have_the_same_names(tmp_path):
    for label, name in enumerate(NAMES):
        for index in range(5):
            picture(tmp_path / name / f"{index}.png", label)
    for split, indices in (("train", "012"), ("validation", "3"), ("test", "4")):
        lines = [f"{name}/{index}.png,{NAMES.index(name)},{name}" for name in NAMES for index in indices]
        (tmp_path / f"{split}.csv").write_text("\n".join(["Filename,Label,ClassName", *lines]))
    assert_right_labels(load(tmp_path), 8)
    assert load(tmp_path, final=True).validation.labels.tolist() == [0, 1]


def test_tiny_imagenets_validation_table(tmp_path):
    fill(tmp_path, "train/elm/images", "train/oak/images", "val/images", "test/images", count=6)
    (tmp_path / "val/val_annotations.txt").write_text(rows("{i}.png\t{name}\t{third}\t0\t{third}\t9", 6))
    dataset = load(tmp_path)
    assert counts(dataset, dataset.train) == {"elm": 6, "oak": 6}
    assert dataset.validation.labels.tolist() == dataset.validation.images[:, 0, 0, 0].tolist() == [0, 1] * 3


def test_rows_without_files_or_labels_and_files_without_rows_are_named(tmp_path):
    fill(tmp_path, ".", count=13)
    (tmp_path / "a.csv").write_text("file,label\ngone.png,elm\n" + rows("{i}.png,{name}") + "10.png,\n11.png,NaN\n")
    assert_right_labels(dataset := load(tmp_path))
    assert passed_over(dataset, tmp_path) == {"gone.png", "10.png", "11.png", "12.png"}


@pytest.mark.parametrize(
    ("text", "message", "cure"),
    [
        ("file,tree,soil\n" + rows("{i}.png,{name},{third}"), "tree, soil: .*--label-column", {"label_column": "Tree"}),
        ("a,b,label\n" + rows("{i}.png,1{i}.png,{name}"), "a and b .*--file-column", {"file_column": "a"}),
        ("file,elm,oak,old\n" + rows("{i}.png,{elm},{oak},{oak}"), "several labels", {"label_column": "elm,oak"}),
        ("file,label\n" + rows("{i}.png,{name}") + "11.png,elm oak\n", "several labels", None),
        ("file,label\n" + rows("{i}.png,{name}") + "1.png,elm\n", "1.png is both", None),
        ("file,elm,oak,yew\n" + rows("{i}.png,{elm},{oak},0") + "11.png,0,0,x\n", "yew in .* holds 'x'", None),
        ("file,label\n" + rows("{i}.png,0.{i}5"), "measurement", None),
        ("file,label\n" + rows("{i}.png,{name}") + "11.png,oak, red\n", "2 columns, but more", None),
        ("file,label\n" + rows("x{i}.png,{name}"), r"no labels.*a\.csv", None),
    ],
)
def test_doubtful_tables_are_refused(text, message, cure, tmp_path):
    fill(tmp_path, "images", count=20)
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        load(tmp_path)
    if cure:
        assert_right_labels(load(tmp_path, **cure))


def test_a_table_beside_class_folders_must_agree_with_them(tmp_path):
    for index in range(10):
        picture(tmp_path / ("north" if index < 5 else "south") / f"{index}.png", index % 2)
    (tmp_path / "a.csv").write_text("file,label\n" + "".join(f"{index}.png,{index // 5}\n" for index in range(10)))
    assert load(tmp_path).class_names == ("north", "south")
    (tmp_path / "a.csv").write_text("file,label\n" + rows("{i}.png,{name}"))
    with pytest.raises(InputError, match=r"north, south, or the labels in .*--layout classes"):
        load(tmp_path)
    assert_right_labels(load(tmp_path / "a.csv"))
    assert load(tmp_path, layout="classes").class_names == ("north", "south")
