"""Commands that use a trained model."""

from pathlib import Path
from typing import Annotated

import typer

from nsganet.driver.storage.files import write_whole
from nsganet.driver.storage.places import locate
from nsganet.genome import InputError

from .common import show

ModelPath = Annotated[Path, typer.Argument(metavar="MODEL", help="A model's folder.")]


def export(
    model: ModelPath,
    kind: Annotated[str, typer.Option("--format", help="onnx, or pt2 for a torch.export program.")] = "onnx",
    out: Annotated[Path | None, typer.Option(help="The file to write. Default: MODEL/model.onnx or .pt2.")] = None,
) -> None:
    """Write a model as one file that runs without nsganet, and check it."""
    if kind.lower() not in ("onnx", "pt2"):
        raise InputError(f"format should be onnx or pt2 (got {kind!r})")
    path = out or locate(model) / f"model.{kind.lower()}"
    if path.exists() and path.suffix.lower() != f".{kind.lower()}":
        raise InputError(f"out: {path} exists, and is not a .{kind.lower()} file")
    from nsganet.workers.model.classifier import load_model
    from nsganet.workers.model.exporting import export_model

    loaded = load_model(locate(model))
    exported = export_model(loaded, "onnx" if kind.lower() == "onnx" else "pt2")
    write_whole(path, exported.content)
    scaffold = loaded.card.scaffold
    show(
        f"{path}: takes float32 images of {('N', scaffold.in_channels, *scaffold.image_size)} from 0 to 1".replace(
            "'N'", "N"
        )
    )
    if loaded.card.value_range not in ((0, 1), (0, 255)):
        show(
            "The data's values {:g} to {:g} are 0 to 1: see value_range in its metadata.".format(
                *loaded.card.value_range
            )
        )
    show(f"Its logits are within {exported.largest_difference:.1e} of the model's.")
    show(f"CPU latency: {exported.latency * 1000:.3g} ms for one image on one thread.")
    show(f"Size: {len(exported.content):,} bytes.")


def predict(
    model: ModelPath,
    images: Annotated[list[Path], typer.Argument(metavar="IMAGE...", help="Image files, or folders of them.")],
) -> None:
    """Print a line for each image: its path, class and confidence, separated by tabs."""
    from nsganet.workers.data.layout.tree import image_files
    from nsganet.workers.model.classifier import load_model

    paths = [path for given in images for path in (image_files(given) if given.is_dir() else [str(given)])]
    if not paths:
        raise InputError(f"there are no images in {images[0]}")
    for path, name, confidence in load_model(locate(model)).predict(paths):
        fields = (text.replace("\t", r"\t").replace("\n", r"\n") for text in (path, name))
        show("\t".join([*fields, f"{confidence:.4f}"]))
