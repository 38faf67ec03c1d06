import pickle
import struct

import numpy as np
import pytest
import torch
from PIL import Image

from nsganet.genome import InputError
from nsganet.workers.data.dataset import load_dataset
from nsganet.workers.data.decoding import decode
from nsganet.workers.data.images import file_bytes
from nsganet.workers.data.scaling import Scaling
from nsganet.workers.data.sources import cache, files

RNG = np.random.default_rng(0)
IMAGES = RNG.integers(0, 256, (30, 6, 8, 3), np.uint8)
LABELS = np.repeat([0, 1, 2], [15, 10, 5])


def write_folder(root, names=("cat", "dog", "fox"), images=IMAGES, labels=LABELS):
    for index, (image, label) in enumerate(zip(images, labels, strict=True)):
        (root / names[label]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(root / names[label] / f"{index:04}.png")
    return root


def npz(tmp_path, **arrays):
    np.savez(tmp_path / "data.npz", **arrays)
    return tmp_path / "data.npz"


def assert_same_images(a, b):
    for ours, theirs in zip((*a.train, *a.validation), (*b.train, *b.validation), strict=True):
        np.testing.assert_array_equal(ours, theirs)


@pytest.fixture
def clean(tmp_path):
    return load_dataset(npz(tmp_path, x_train=IMAGES, y_train=LABELS))


def test_the_split_is_seeded_stratified_and_disjoint(clean, tmp_path):
    assert np.bincount(clean.validation.labels).tolist() == [3, 2, 1]
    assert len({image.tobytes() for image in (*clean.train.images, *clean.validation.images)}) == 30
    assert clean.mean == pytest.approx(clean.train.images.mean(axis=(0, 1, 2)))
    assert clean.deviation == pytest.approx(clean.train.images.std(axis=(0, 1, 2)))
    assert clean.fingerprint() == load_dataset(tmp_path / "data.npz").fingerprint()
    assert clean.fingerprint() != load_dataset(tmp_path / "data.npz", split_seed=1).fingerprint()
    assert np.bincount(load_dataset(tmp_path / "data.npz", train_size=12).train.labels).tolist() == [6, 4, 2]


@pytest.mark.parametrize(
    "arrays",
    [
        {"train_images": IMAGES, "train_labels": LABELS[:, None], "test_images": np.array([None])},
        {"X": IMAGES.transpose(0, 3, 1, 2), "y": LABELS + 1},
        {"images": IMAGES / 255, "labels": np.array(["a", "b", "c"])[LABELS]},
        {"x_train": IMAGES.astype(np.float32), "y_train": np.eye(3)[LABELS]},
        {"x_train": IMAGES / 127.5 - 1, "y_train": LABELS.astype(float)},
        {"x_train": IMAGES.astype(np.uint16) * 257, "y_train": np.array([b"a", b"b", b"c"])[LABELS]},
    ],
)
def test_npz_files_as_people_make_them(arrays, clean, tmp_path):
    assert_same_images(load_dataset(npz(tmp_path, **arrays)), clean)


def test_torch_datasets(clean):
    tensors = torch.utils.data.TensorDataset(torch.tensor(IMAGES / 255).permute(0, 3, 1, 2), torch.tensor(LABELS))
    assert_same_images(load_dataset(tensors), clean)
    pictures = [(Image.fromarray(image), int(label)) for image, label in zip(IMAGES, LABELS, strict=True)]
    assert_same_images(load_dataset(pictures), clean)
    pictures[3] = (Image.new("L", (20, 11)), 0)
    assert load_dataset(pictures).train.images.shape == (24, 6, 8, 3)


def test_a_folder_with_stray_files_and_any_script_in_its_names(clean, tmp_path):
    root = write_folder(tmp_path / "my photos", ("a cat", "собака", "狐"))
    for stray in (".DS_Store", "notes.txt", "a cat/Thumbs.db", "a cat/._0000.png", ".git/x.png", "__MACOSX/a/x.png"):
        (root / stray).parent.mkdir(parents=True, exist_ok=True)
        (root / stray).write_text("not an image")
    (root / "a cat/0001.png").rename(root / "a cat/0001.PNG")
    dataset = load_dataset(root)
    assert dataset.class_names == ("a cat", "собака", "狐")
    assert_same_images(dataset, clean)


def test_a_folders_own_validation_split_is_used_and_its_test_split_never_read(tmp_path):
    write_folder(tmp_path / "Train")
    write_folder(tmp_path / "val", images=IMAGES[-7:], labels=LABELS[-7:])
    (tmp_path / "test/cat").mkdir(parents=True)
    (tmp_path / "test/cat/broken.png").write_text("never opened")
    dataset = load_dataset(tmp_path)
    assert (len(dataset.train.labels), dataset.validation.labels.tolist()) == (30, [1, 1, 2, 2, 2, 2, 2])


def test_a_class_may_be_called_train(tmp_path):
    assert load_dataset(write_folder(tmp_path, ("bus", "test", "train"))).class_names == ("bus", "test", "train")


def test_every_image_mode_gives_the_colour_that_a_viewer_shows(tmp_path):
    grey = Image.new("L", (4, 4), 100)
    pictures = {
        "grey.png": grey,
        "palette.gif": grey.convert("P"),
        "cmyk.tif": grey.convert("RGB").convert("CMYK"),
        "16bit.png": Image.fromarray(np.full((4, 4), 100 * 257, np.uint16)),
        "alpha.png": Image.new("RGBA", (9, 5), (0, 0, 0, 155)),
        "grey-alpha.png": Image.new("LA", (4, 4), (0, 155)),
        "photo.JPG": Image.new("RGB", (640, 480), (100, 100, 100)),
    }
    for name, picture in pictures.items():
        picture.save(tmp_path / name)
        values = decode(str(tmp_path / name), (4, 4))
        assert (file_bytes(values, Scaling().range_for(values), (4, 4)) == 100).all(), name


def test_exif_rotation(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(IMAGES[0])).save(tmp_path / "turned.png", exif=exif)
    np.testing.assert_array_equal(decode(str(tmp_path / "turned.png")), IMAGES[0])


def test_decoding_in_parallel_and_from_the_cache_gives_the_same_images(clean, tmp_path, monkeypatch):
    root = write_folder(tmp_path / "photos")
    with monkeypatch.context() as patch:
        patch.setattr(files, "_BYTES_PER_PROCESS", 1)
        assert_same_images(load_dataset(root), clean)
        patch.setattr(cache, "read_files", None)
        assert_same_images(load_dataset(root), clean)
    before = load_dataset(root).fingerprint()
    Image.fromarray(IMAGES[1]).save(root / "cat/0000.png")
    assert load_dataset(root).fingerprint() != before


def test_faults_in_a_folder_are_named(tmp_path):
    write_folder(tmp_path / "a")
    (tmp_path / "a/dog/0017.png").write_bytes((tmp_path / "a/dog/0017.png").read_bytes()[:70])
    write_folder(tmp_path / "b", images=IMAGES[:26], labels=LABELS[:26])
    write_folder(tmp_path / "c/train")
    write_folder(tmp_path / "c/val", ("cat", "dog", "owl"))
    (write_folder(tmp_path / "d") / "eel").mkdir()
    (tmp_path / "d/eel/scan.dcm").touch()
    for name, message in {
        "a": "0017.png",
        "b": "'fox' has one",
        "c": "'owl'",
        "d": "eel",
        "a/cat": "each class",
        "e": "no folder",
    }.items():
        with pytest.raises(InputError, match=message):
            load_dataset(tmp_path / name)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"pictures": IMAGES}, "x_train and y_train.* but has pictures"),
        ({"x": IMAGES, "y": LABELS[1:]}, "30 images"),
        ({"x": IMAGES, "y": LABELS.astype(object)}, "can't read y"),
        ({"x": IMAGES.reshape(30, -1), "y": LABELS}, r"shape \(30, 144\)"),
        ({"x": IMAGES * np.nan, "y": LABELS}, "NaN"),
        ({"x": IMAGES, "y": LABELS / 3}, "whole numbers"),
        ({"x": IMAGES, "y": LABELS * 0}, "two classes"),
    ],
)
def test_faults_in_an_npz_are_named(arrays, message, tmp_path):
    with pytest.raises(InputError, match=message):
        load_dataset(npz(tmp_path, **arrays))


def test_data_beyond_memory_is_refused_before_it_is_read(tmp_path):
    path = npz(tmp_path, x=np.zeros((200_000, 1, 1), np.uint8), y=np.arange(200_000) % 2)
    with pytest.raises(InputError, match="lower image-size or train-size"):
        load_dataset(path, image_size=(4096, 4096))


def test_mnist_by_name_through_torchvision(tmp_path, monkeypatch):
    monkeypatch.setenv("NSGANET_CACHE", str(tmp_path))
    raw = tmp_path / "datasets/FashionMNIST/raw"
    raw.mkdir(parents=True)
    (raw / "train-images-idx3-ubyte").write_bytes(struct.pack(">4i", 2051, 30, 6, 8) + IMAGES[..., 0].tobytes())
    (raw / "train-labels-idx1-ubyte").write_bytes(struct.pack(">2i", 2049, 30) + LABELS.astype(np.uint8).tobytes())
    for unread in ("t10k-images-idx3-ubyte", "t10k-labels-idx1-ubyte"):
        (raw / unread).touch()
    dataset = load_dataset("Fashion_MNIST")
    assert dataset.class_names == ("Pullover", "T-shirt/top", "Trouser")
    assert (dataset.train.images.shape, dataset.mirrorable) == ((24, 6, 8, 1), True)


def test_the_papers_split_of_cifar10_and_svhns_layout(tmp_path, monkeypatch):
    from scipy.io import savemat

    monkeypatch.setenv("NSGANET_CACHE", str(tmp_path))
    for module in ("cifar", "svhn"):
        monkeypatch.setattr(f"torchvision.datasets.{module}.check_integrity", lambda *arguments: True)
    monkeypatch.setattr("torchvision.datasets.SVHN.download", lambda self: None)
    batches = tmp_path / "datasets/cifar-10-batches-py"
    batches.mkdir(parents=True)
    (batches / "batches.meta").write_bytes(pickle.dumps({"label_names": list("abcdefghij")}))
    for number in range(1, 6):
        batch = {"data": np.full((10_000, 3072), number, np.uint8), "labels": list(range(10)) * 1000}
        (batches / f"data_batch_{number}").write_bytes(pickle.dumps(batch))
    dataset = load_dataset("cifar10", paper_split=True)
    assert (dataset.train.images.shape, dataset.train.images.max()) == ((40_000, 32, 32, 3), 4)
    assert (len(dataset.validation.images), dataset.validation.images.min()) == (10_000, 5)

    savemat(
        tmp_path / "datasets/train_32x32.mat",
        {"X": RNG.integers(0, 256, (32, 32, 3, 30), np.uint8), "y": LABELS[:, None] + 8},
    )
    svhn = load_dataset("svhn", paper_split=True)
    assert (svhn.train.images.shape, svhn.class_names, svhn.mirrorable) == ((24, 32, 32, 3), ("0", "8", "9"), False)
