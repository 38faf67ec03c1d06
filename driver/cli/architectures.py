"""Commands about single architectures."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from nsganet.driver.commands.naming import find_in_run, resolve_architecture
from nsganet.driver.settings.model import CommonSettings, Settings
from nsganet.driver.settings.quantities import show_count
from nsganet.driver.storage.files import write_whole
from nsganet.genome import Genotype, InputError, NetworkPlan, RunError, Scaffold, encode
from nsganet.genome.resizing import plan_at, resized
from nsganet.genome.sizes import NetworkSizes

from .common import ARCH_HELP, AsJson, Config, Preset, show, stopping_on_signals
from .flags import with_settings


def describe(
    arch: Annotated[list[str], typer.Argument(metavar="ARCH", help=ARCH_HELP)],
    channels: Annotated[int | None, typer.Option(help="Width of the first cell. Default: 16.")] = None,
    layers: Annotated[int | None, typer.Option(help="Cells. Default: 8.")] = None,
    classes: Annotated[int | None, typer.Option(help="Default: 10.")] = None,
    image_size: Annotated[str | None, typer.Option(help="A side, or HEIGHTxWIDTH. Default: 32.")] = None,
    in_channels: Annotated[int | None, typer.Option(help="Channels of an image. Default: 3.")] = None,
    increment: Annotated[int, typer.Option(help="Grow the width by this after each cell instead of doubling.")] = 0,
    se: Annotated[bool, typer.Option("--se", help="Add squeeze-and-excitation.")] = False,
    draw: Annotated[
        Path | None, typer.Option(help="Draw the whole network and its cells to this .svg or .png file.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show an architecture's genes, cells and cost. For DIR:ID, the defaults are that run's."""
    source = " ".join(arch)  # genes typed without quotes arrive one by one
    genotype, found = resolve_architecture(source), find_in_run(source)
    size = Settings.checked({"image_size": image_size}).image_size
    given: dict[str, Any] = {"channels": channels, "layers": layers, "classes": classes, "in_channels": in_channels}
    defaults = replace(found[0].header.scaffold if found else Scaffold(), increment=increment, se=se)
    plan = plan_at(genotype, defaults, given | {"image_size": size})
    genotype, scaffold = resized(genotype, channels, layers, size), plan.scaffold
    genome = found[1].bred.genome if found else encode(genotype)
    if draw:
        _draw(genotype, plan, draw)
    if as_json:
        show(json.dumps(_as_json(genotype) | {"genome": genome, "flops": plan.flops, "params": plan.params}))
        return
    if not isinstance(genotype.sizes, NetworkSizes):  # whose genes mean nothing outside their run
        show(f"genome:   {' '.join(map(str, genome)) if genome else 'none: these cells are outside the search space'}")
    show(f"genotype: {genotype}")
    height, width = scaffold.image_size
    show(
        f"network:  {len(plan.cells)} cells, {scaffold.channels} channels, "
        f"{height}x{width}x{scaffold.in_channels} images, {scaffold.classes} classes"
    )
    show(f"FLOPs:    {plan.flops:,} ({show_count(plan.flops)}), which are multiply-adds")
    show(f"params:   {plan.params:,} ({show_count(plan.params)})")


@with_settings(CommonSettings.model_fields)
def evaluate(
    archs: Annotated[list[str], typer.Argument(metavar="ARCH...", help=ARCH_HELP)],
    preset: Preset = None,
    config: Config = None,
    as_json: AsJson = False,
    **settings: Any,
) -> None:
    """Train architectures the way a search does, and show their errors."""
    from nsganet.driver.commands import evaluating as evaluation

    with stopping_on_signals():
        results = evaluation.evaluate(archs, preset=preset, config=config, **settings)
    if as_json:
        show(json.dumps([vars(result) | _as_json(result.genotype) for result in results]))
    else:
        for arch, result in zip(archs, results, strict=True):
            score = f"failed: {result.failure}" if result.failure else f"error {result.error:.2f}%"
            cost = f"{show_count(result.flops)} FLOPs, {show_count(result.params)} params, {result.seconds:.1f} s"
            show(f"{' '.join(arch.split()):.40}: {score}, {cost}")
    if failures := [result.failure for result in results if result.failure]:
        raise RunError(f"{len(failures)} of {len(results)} trainings failed: {failures[-1]}")


def _as_json(genotype: Genotype) -> dict[str, Any]:
    return {"genome": encode(genotype), "genotype": str(genotype)}


def _draw(genotype: Genotype, plan: NetworkPlan, path: Path) -> None:
    from nsganet.driver.views.report.network import draw_architecture

    if path.suffix.lower() not in (".svg", ".png"):
        raise InputError(f"draw should name an .svg or .png file (got {path})")
    drawing = draw_architecture(genotype, plan)
    write_whole(path, drawing.svg() if path.suffix.lower() == ".svg" else drawing.png())
