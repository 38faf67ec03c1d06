"""Final training: from a run or an architecture to a model folder."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from nsganet.driver.settings.data import DataSettings
from nsganet.driver.settings.model import FinalSettings, PoolSettings, Settings
from nsganet.driver.settings.presets import FINAL_PRESETS, layered
from nsganet.driver.settings.quantities import show_count
from nsganet.driver.storage.claims import claimed
from nsganet.driver.storage.model_folder import ModelFolder, implied_settings, stored_card
from nsganet.driver.storage.places import locate
from nsganet.driver.views.display import Display
from nsganet.genome import Architecture, Genotype, RunError, plan_network
from nsganet.workers.jobs import TrainingJob
from nsganet.workers.model.card import ModelCard

from .data_loading import anchored, data_setting, read_data
from .picking import Pick, pick
from .preparation import check_memory, open_pool, training_job
from .signals import deferring_signals
from .training_work import TrainingWork
from .work_loop import run_work

_EPOCHS = 100
_EPOCHS_PER_SEARCH_EPOCH = 10
_CHOICES_ABOUT_THE_DATA = {*DataSettings.model_fields, "crop", "flip", "balanced"} - {"train_size", "val_size"}
_FROM_THE_RUN = _CHOICES_ABOUT_THE_DATA | {"channels", "layers", "batch_size"}


class TrainedModel(NamedTuple):
    folder: Path
    card: ModelCard


def train(
    architectures: Architecture | Sequence[Architecture],
    out: str | Path,
    *,
    data: Any = None,
    ids: Sequence[int] = (),
    max_flops: int | str | None = None,
    preset: str | None = None,
    config: str | Path | None = None,
    progress: TextIO | bool = True,
    **settings: Any,
) -> list[TrainedModel]:
    """Train into the folder `out`, or into a folder each inside it. The same call resumes an unfinished training.

    A run's folder stands for its front's knee, its best network within `max_flops`, or its `ids`.
    """
    is_one = isinstance(architectures, str | Path | Genotype) or all(
        hasattr(gene, "__index__") for gene in architectures
    )
    sources: Any = [architectures] if is_one else architectures
    picks = pick(sources, ids, Settings.checked({"max_flops": max_flops}).max_flops)
    given, preset = layered(FINAL_PRESETS, preset, config, settings | {"data": data_setting(data)})
    display, path = Display(progress), locate(out)
    paths = [path] if len(picks) == 1 else [path / each.name for each in picks]
    defaults = _defaults(picks[0], preset)
    stored = next(filter(None, map(stored_card, paths)), None)
    implied = implied_settings(stored, (defaults | given)["data"])
    chosen = anchored(FinalSettings.checked(defaults | implied | given))
    if (run := picks[0].run) and run.header.data and chosen.data == run.settings.data:
        read_data(run.settings, data, Display(False), earlier=run.header.data)
    job = training_job(chosen, data, display)
    if stored and stored.recipe:
        job = replace(job, recipe=stored.recipe)  # so that it goes on alike, even if the defaults have changed
    check_memory(job, chosen, [each.genotype for each in picks])
    cards = _cards(picks, job, chosen, display)
    with claimed(path), contextlib.closing(display):
        folders = [ModelFolder(where, card, chosen.data) for where, card in zip(paths, cards, strict=True)]
        for folder in folders:
            if folder.has_lost_its_weights:
                display.say(f"{folder.path} has lost its weights, so it is trained again")
        work = TrainingWork(job, [each.genotype for each in picks], folders)
        if work.done < work.total:
            with deferring_signals() as signals, open_pool(job, chosen, display) as pool:
                run_work(work, pool, display, must_stop=lambda: bool(signals))
    if work.failures:
        raise RunError("; ".join(work.failures))
    return [TrainedModel(folder.path, folder.card) for folder in folders]


def _defaults(first: Pick, preset: str | None) -> dict[str, Any]:
    """From a run, the very network that its front shows, on all of its data and for longer."""
    if first.run is None:
        return {"epochs": _EPOCHS, "data": "cifar10" if preset == "paper" else None}
    searched = first.run.settings
    epochs = _EPOCHS_PER_SEARCH_EPOCH * searched.epochs
    return searched.model_dump(include=_FROM_THE_RUN) | {
        "epochs": epochs,
        "image_size": first.run.header.scaffold.image_size,
    }


def _cards(picks: list[Pick], job: TrainingJob, settings: FinalSettings, display: Display) -> list[ModelCard]:
    dataset, fingerprint = job.dataset, job.dataset.fingerprint()
    cards = []
    for name, genotype, run in picks:
        plan = plan_network(genotype, job.scaffold)
        cost = f"{show_count(plan.flops)} FLOPs, {show_count(plan.params)} params"
        if run and run.header.scaffold != job.scaffold:
            cost += f" (scaled: the front shows {show_count(plan_network(genotype, run.header.scaffold).flops)} FLOPs)"
        display.say(f"architecture {name}: {cost}, {settings.epochs} epochs")
        card = ModelCard(
            genotype=str(genotype),
            scaffold=job.scaffold,
            flops=plan.flops,
            params=plan.params,
            class_names=dataset.class_names,
            mean=tuple(value / 255 for value in dataset.mean),
            deviation=tuple(value / 255 for value in dataset.deviation),
            value_range=dataset.value_range,
            data_fingerprint=fingerprint,
            settings=settings.model_dump(mode="json", exclude={"data", *PoolSettings.model_fields}),
            recipe=job.recipe,
            scored_on="test" if dataset.validation_is_test else "validation",
        )
        cards.append(card)
    return cards
