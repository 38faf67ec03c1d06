"""Value ranges, bands and copies."""

import imagecodecs
import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from pictures import counts, load
from PIL import Image

from nsganet.genome import InputError
from nsganet.workers.data.dataset import load_dataset
from nsganet.workers.data.decoding import decode

LABELS = np.repeat([0, 1], 10)
NOISE = np.random.default_rng(0).random((20, 8, 8))
NOISE[0, 0, :2] = 0, 1


def npz(tmp_path, **arrays):
    np.savez(tmp_path / "data.npz", **arrays)
    return tmp_path / "data.npz"


def tiffs(root, images):
    for index, (image, label) in enumerate(zip(images, LABELS, strict=True)):
        (root / str(label)).mkdir(parents=True, exist_ok=True)
        tifffile.imwrite(root / str(label) / f"{index:02}.tif", image, compression="lzw")
    return root


@pytest.mark.parametrize(
    ("low", "high", "dtype", "stray", "expected"),
    [
        (130, 430, np.uint16, None, (130, 430)),
        (0, 4095, np.uint16, 65535, (0, 4095)),
        (900, 60_000, np.uint16, None, (0, 65535)),
        (-1000, -100, np.int16, -32768, (-1000, -100)),
        (10, 210, np.float32, np.nan, (0, 255)),
        (0, 8, np.float32, -9999, (0, 8)),
        (0, 1, np.float64, -3e38, (0, 1)),
        (0, 2**-7, np.float32, np.inf, (0, 2**-7)),
        (200, 201, np.float32, None, (200, 201)),
        (0, 1, np.uint8, None, (0, 1)),
    ],
)
@pytest.mark.parametrize("strays", [np.s_[3, 4, 4], np.s_[:, 6:, :]])
def test_files_and_arrays_follow_one_rule(low, high, dtype, stray, expected, strays, tmp_path):
    images = low + (high - low) * NOISE
    images = (images if np.dtype(dtype).kind == "f" else images.round()).astype(dtype)
    if stray is not None:
        images[strays] = stray
    arrays, files = load(npz(tmp_path, x=images, y=LABELS)), load(tiffs(tmp_path / "files", images))
    assert arrays.value_range == files.value_range == expected
    assert arrays.fingerprint() == files.fingerprint() == load(tmp_path / "files").fingerprint()
    assert np.ptp(arrays.train.images) > 190


def test_a_bright_signal_is_no_stray(tmp_path):
    images = NOISE * 0.01
    images[:, 2:4, 2:4] = np.where(LABELS, 2, 3)[:, None, None]
    assert load(npz(tmp_path, x=images, y=LABELS)).value_range == (0, 3)


def test_bands_and_pages_are_channels(tmp_path):
    bands = np.random.default_rng(0).integers(0, 4096, (6, 8, 5), np.uint16)
    planes, path = bands.transpose(2, 0, 1), tmp_path / "a.tif"
    for values, config in ((bands, "contig"), (planes, "separate"), (planes, None)):
        tifffile.imwrite(path, values, photometric="minisblack", planarconfig=config, byteorder=">")
        tifffile.imwrite(path, planes[0, ::2, ::2], append=True, subfiletype=1)
        np.testing.assert_array_equal(decode(str(path)), bands)
    small = (bands >> 4).astype(np.uint8)
    for count, options in ((3, {"photometric": "minisblack"}), (4, {"photometric": "rgb", "extrasamples": [0]})):
        tifffile.imwrite(path, small[..., :count], planarconfig="contig", **options)
        np.testing.assert_array_equal(decode(str(path)), small[..., :count])
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(bands[..., :3].copy()))
    np.testing.assert_array_equal(decode(str(tmp_path / "a.png")), bands[..., :3])


def test_data_that_would_come_out_blank_is_refused(tmp_path):
    one_far_off = NOISE * np.where(np.arange(20) == 5, 1e4, 1)[:, None, None]
    for source in (npz(tmp_path, x=one_far_off, y=LABELS), tiffs(tmp_path / "files", one_far_off)):
        with pytest.raises(InputError, match=r"nearly constant.*--value-range"):
            load(source)
        assert len(np.unique(load(source, value_range=(0, 1)).train.images)) > 200
    with pytest.raises(InputError, match="nearly constant, with only the levels 127 to 128"):
        load(npz(tmp_path, x=(127.5 + NOISE * 0.99).astype(np.uint8), y=LABELS))


@pytest.mark.parametrize(("train", "other"), [(255, 1), (1, 255)])
def test_splits_on_two_scales(train, other, tmp_path):
    parts = {"x_train": NOISE * train, "y_train": LABELS}
    with pytest.raises(InputError, match=f"0 to {train}, but .* 0 to {other}:"):
        load(npz(tmp_path, **parts, validX=NOISE * other, validY=LABELS))
    final = load(npz(tmp_path, **parts, x_test=NOISE * other, y_test=LABELS), final=True)
    assert (final.validation_is_test, len(final.passed_over)) == (False, 1)


def test_rows_without_a_label_and_unused_arrays_are_named(tmp_path):
    labels = np.where(np.arange(20) < 2, -1, LABELS)
    dataset = load(npz(tmp_path, X_train=NOISE, Y_train=labels, x_dev=1 - NOISE, y_dev=labels, ids=LABELS))
    assert counts(dataset, dataset.train) == counts(dataset, dataset.validation) == {"0": 8, "1": 10}
    assert dataset.passed_over[0].path.endswith("data.npz:ids")
    assert load(npz(tmp_path, x=NOISE, y=2 * LABELS - 1)).class_names == ("-1", "1")


def test_datasets_of_dictionaries(tmp_path):
    images = (NOISE * 255).astype(np.uint8)
    expected = load(npz(tmp_path, x=images, y=LABELS)).fingerprint()
    rows = [{"img": Image.fromarray(image), "label": y, "tree": y} for image, y in zip(images, LABELS, strict=True)]
    assert load(rows).fingerprint() == expected
    assert load({"train": rows, "test": rows[5:15]}, final=True).validation.labels.tolist() == [0] * 5 + [1] * 5
    unusual = [{"img": row["img"], "tree": row["tree"]} for row in rows]
    with pytest.raises(InputError, match="img, tree: choose one with label-column"):
        load(unusual)
    assert load(unusual, label_column="tree").fingerprint() == expected


@settings(max_examples=40)
@given(st.lists(st.integers(1, 6), min_size=20, max_size=20), st.integers(0, 99), st.sampled_from([None, 14]))
def test_no_picture_is_on_both_sides_of_our_split(copies, seed, train_size):
    rows = list(zip(NOISE.repeat(copies, axis=0), LABELS.repeat(copies), strict=True))
    dataset = load_dataset(rows, train_size=train_size, split_seed=seed)
    trained, scored = ({image.tobytes() for image in split.images} for split in (dataset.train, dataset.validation))
    assert not trained & scored
    assert set(dataset.train.labels) == set(dataset.validation.labels) == {0, 1}
    if train_size:
        assert len(dataset.train.labels) <= train_size
    else:
        assert len(dataset.train.labels) + len(dataset.validation.labels) == sum(copies)


def test_a_class_of_one_picture_cannot_be_split():
    with pytest.raises(InputError, match="'0' are copies of one picture"):
        load([(NOISE[index * label], label) for index, label in enumerate(LABELS)])
