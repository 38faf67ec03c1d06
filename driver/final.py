"""Final training: from a run or an architecture to a model folder."""

import contextlib
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TextIO

from nsganet.genome import Architecture, Genotype, RunError, plan_network
from nsganet.workers.job import Epoch, TrainingJob
from nsganet.workers.model_card import ModelCard

from .display import Display
from .folder import exclusive, locate
from .loop import check_flops
from .model_folder import ModelFolder
from .picking import Pick, pick
from .preparation import anchored, data_setting, open_pool, training_job
from .presets import FINAL_PRESETS, layered
from .quantities import show_count, show_duration
from .settings import FinalSettings, PoolSettings, Settings
from .signals import deferring_signals

if TYPE_CHECKING:
    from nsganet.cluster.pool import ActorPool

_EPOCHS = 100
_EPOCHS_PER_SEARCH_EPOCH = 10
_FROM_THE_RUN = {"data", "channels", "layers", "batch_size", "flip", "balanced", "split", "split_seed"}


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
    chosen = anchored(FinalSettings.checked(_defaults(picks[0], preset) | given))
    display, path = Display(progress), locate(out)
    job = training_job(chosen, data, display)
    with exclusive(path), contextlib.closing(display):
        cards = _cards(picks, job, chosen, display)
        folders = [
            ModelFolder(path if len(picks) == 1 else path / p.name, card) for p, card in zip(picks, cards, strict=True)
        ]
        epochs = [
            Epoch(id, 1, picks[id].genotype, folder.card.flops, folder.card.params, 0, *folder.start())
            for id, folder in enumerate(folders)
            if folder.card.error is None
        ]
        if epochs:
            with deferring_signals() as signals, open_pool(job, chosen, display) as pool:
                _train_epochs(pool, epochs, folders, chosen.epochs, display, signals)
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
            scored_on="test" if dataset.validation_is_test else "validation",
        )
        cards.append(card)
    return cards


def _train_epochs(
    pool: "ActorPool", first: list[Epoch], folders: list[ModelFolder], total: int, display: Display, signals: list[int]
) -> None:
    under_way = {epoch.id: epoch for epoch in first}
    for epoch in first:
        pool.submit(epoch)
    failures = []
    said_at = time.monotonic()
    while under_way and not signals:
        for outcome in pool.wait(remaining=len(under_way)):
            check_flops(outcome)
            epoch = under_way.pop(outcome.candidate.id)
            folder, done = folders[epoch.id], epoch.number + 1
            if outcome.state is None:
                failures.append(f"training {folder.path} failed: {outcome.failure}")
            elif outcome.error is not None:
                folder.finish(outcome.state, outcome.error)
            else:
                under_way[epoch.id] = replace(epoch, number=done, checkpoint=outcome.state)
                pool.submit(under_way[epoch.id])
                folder.save_checkpoint(outcome.state)
                left = show_duration(outcome.seconds * (total - done))
                display.say(f"{folder.path}: epoch {done}/{total}, about {left} left")
                said_at = time.monotonic()
        paces = [each.expected_seconds * (1 - each.done) for each in pool.activities() if each.expected_seconds]
        if paces and time.monotonic() - said_at > 45:  # an epoch may take an hour
            display.say(f"about {show_duration(max(paces))} left")
            said_at = time.monotonic()
    if failures:
        raise RunError("; ".join(failures))
