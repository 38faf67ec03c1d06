"""Final training: from a run or an architecture to a model folder."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from nsganet.driver.settings.model import FinalSettings, PoolSettings, Settings
from nsganet.driver.settings.presets import FINAL_PRESETS, Chosen
from nsganet.driver.settings.quantities import show_count
from nsganet.driver.settings.search import Limits
from nsganet.driver.storage.claims import claimed
from nsganet.driver.storage.model_folder import ModelFolder, stored_card
from nsganet.driver.storage.places import locate
from nsganet.driver.views.display import Display
from nsganet.genome import Architecture, Genotype, RunError, plan_network
from nsganet.genome.resizing import resized
from nsganet.genome.sizes import NetworkSizes
from nsganet.workers.jobs import TrainingJob
from nsganet.workers.model.card import ModelCard

from .data_loading import data_setting, read_data
from .final_settings import final_settings
from .picking import Pick, pick
from .preparation import check_memory, open_pool, training_job
from .signals import deferring_signals
from .training_work import TrainingWork
from .work_loop import run_work


class TrainedModel(NamedTuple):
    folder: Path
    card: ModelCard


def train(
    architectures: Architecture | Sequence[Architecture],
    out: str | Path,
    *,
    data: Any = None,
    ids: Sequence[int] = (),
    preset: str | None = None,
    config: str | Path | None = None,
    progress: TextIO | bool = True,
    **settings: Any,
) -> list[TrainedModel]:
    """Train into the folder `out`, or into a folder each inside it. The same call resumes an unfinished training.

    A run's folder stands for its front's knee, its best network within limits such as `max_flops`, or its `ids`.
    """
    is_one = isinstance(architectures, str | Path | Genotype) or all(
        hasattr(gene, "__index__") for gene in architectures
    )
    sources: Any = [architectures] if is_one else architectures
    limits = Settings.checked({name: settings.pop(name, None) for name in Limits.model_fields}).limits
    given = Chosen.read(preset, config, settings | {"data": data_setting(data)})
    asked = FinalSettings.checked(given.over(FINAL_PRESETS))
    picks = pick(sources, ids, limits)
    genotypes = [resized(each.genotype, asked.channels, asked.layers, asked.image_size) for each in picks]
    display, path = Display(progress), locate(out)
    paths = [path] if len(picks) == 1 else [path / each.name for each in picks]
    stored = next(filter(None, map(stored_card, paths)), None)
    chosen = final_settings(given, picks[0].run, genotypes, stored)
    if (run := picks[0].run) and run.header.data and chosen.data == run.settings.data:
        read_data(run.settings, data, Display(False), earlier=run.header.data)
    job = training_job(chosen, data, display, card_fingerprint=stored.data_fingerprint if stored else None)
    recipe = replace(job.recipe, refresh_norms=isinstance(genotypes[0].sizes, NetworkSizes))
    # With the stored recipe it goes on alike, even if the defaults have changed.
    job = replace(job, recipe=stored.recipe if stored and stored.recipe else recipe, largest=tuple(genotypes))
    check_memory(job, chosen, genotypes)
    cards = _cards(picks, genotypes, job, chosen, display)
    with claimed(path), contextlib.closing(display):
        folders = [ModelFolder(where, card, chosen.data) for where, card in zip(paths, cards, strict=True)]
        for folder in folders:
            if folder.has_lost_its_weights:
                display.say(f"{folder.path} has lost its weights, so it is trained again")
        work = TrainingWork(job, genotypes, folders)
        if work.done < work.total:
            with deferring_signals() as signals, open_pool(job, chosen, display) as pool:
                run_work(work, pool, display, must_stop=lambda: bool(signals))
    if work.failures:
        raise RunError("; ".join(work.failures))
    return [TrainedModel(folder.path, folder.card) for folder in folders]


def _cards(
    picks: list[Pick], genotypes: list[Genotype], job: TrainingJob, settings: FinalSettings, display: Display
) -> list[ModelCard]:
    dataset, fingerprint = job.dataset, job.dataset.fingerprint()
    cards = []
    for (name, searched, run), genotype in zip(picks, genotypes, strict=True):
        plan = plan_network(genotype, job.scaffold)
        cost = f"{show_count(plan.flops)} FLOPs, {show_count(plan.params)} params"
        if run and (shown := plan_network(searched, run.header.scaffold).flops) != plan.flops:
            cost += f" (scaled: the front shows {show_count(shown)} FLOPs)"
        display.say(f"architecture {name}: {cost}, {settings.epochs} epochs")
        card = ModelCard(
            genotype=str(genotype),
            scaffold=plan.scaffold,
            flops=plan.flops,
            params=plan.params,
            class_names=dataset.class_names,
            mean=tuple(value / 255 for value in dataset.mean),
            deviation=tuple(value / 255 for value in dataset.deviation),
            value_range=dataset.value_range,
            value_type=dataset.value_type,
            data_fingerprint=fingerprint,
            settings=settings.model_dump(mode="json", exclude={"data", *PoolSettings.model_fields}),
            recipe=job.recipe,
            scored_on="test" if dataset.validation_is_test else "validation",
        )
        cards.append(card)
    return cards
