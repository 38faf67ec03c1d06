"""Commands that make or use a trained model."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from nsganet.genome import InputError

from ..folder import locate, write_whole
from ..quantities import show_count
from ..settings import FinalSettings
from .common import ARCH_HELP, Config, command, show, stopping_on_signals
from .flags import with_settings

ModelPath = Annotated[Path, typer.Argument(metavar="MODEL", help="A model's folder.")]


@with_settings(FinalSettings.model_fields, defaults=False)
def train(
    archs: Annotated[list[str], typer.Argument(metavar="DIR|ARCH...", help=f"A run's folder. Or: {ARCH_HELP}")],
    out: Annotated[str, typer.Option(help="The model's folder. Several models get a folder each inside it.")],
    ids: Annotated[list[int] | None, typer.Option("--id", help="Take this id from the run. Can be repeated.")] = None,
    max_flops: Annotated[str | None, typer.Option(help="Take the run's best network within this, such as 50M.")] = None,
    preset: Annotated[str | None, typer.Option(help="paper: the paper's final training.")] = None,
    config: Config = None,
    **settings: Any,
) -> None:
    """Train a run's knee, or any architecture, into a model. The same command resumes it."""
    from .. import final

    with stopping_on_signals(lambda: f"To go on: {command(*sys.argv[1:])}"):
        models = final.train(
            archs,
            out,
            ids=ids or (),
            max_flops=max_flops,
            preset=preset,
            config=config,
            progress=sys.stdout,
            **settings,
        )
    for folder, card in models:
        assert card.error is not None
        score = f"{card.scored_on} error {card.error:.2f}% (accuracy {100 - card.error:.2f}%)"
        show(f"{folder}: {score}, {show_count(card.flops)} FLOPs, {show_count(card.params)} params")
    if models[0].card.scored_on == "validation":
        show("The data has no test set. A search chooses by these validation images, so new ones may do worse.")
    show(f"Next: {command('export', models[0].folder, '--format', 'onnx')}")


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
    from nsganet.workers.exporting import export_model
    from nsganet.workers.model import load_model

    loaded = load_model(locate(model))
    exported = export_model(loaded, "onnx" if kind.lower() == "onnx" else "pt2")
    write_whole(path, exported.content)
    scaffold = loaded.card.scaffold
    show(
        f"{path}: takes float32 images of {('N', scaffold.in_channels, *scaffold.image_size)} from 0 to 1".replace(
            "'N'", "N"
        )
    )
    show(f"Its logits are within {exported.largest_difference:.1e} of the model's.")
    show(f"CPU latency: {exported.latency * 1000:.2f} ms for one image.")


def predict(
    model: ModelPath,
    images: Annotated[list[Path], typer.Argument(metavar="IMAGE...", help="Image files, or folders of them.")],
) -> None:
    """Print a line for each image: its path, class and confidence, separated by tabs."""
    from nsganet.workers.model import load_model
    from nsganet.workers.sources.folders import image_files

    paths = [path for given in images for path in (image_files(given) if given.is_dir() else [str(given)])]
    if not paths:
        raise InputError(f"there are no images in {images[0]}")
    for path, name, confidence in load_model(locate(model)).predict(paths):
        fields = (text.replace("\t", r"\t").replace("\n", r"\n") for text in (path, name))
        show("\t".join([*fields, f"{confidence:.4f}"]))
