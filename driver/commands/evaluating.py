"""Training named architectures the way a search would."""

import contextlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TextIO

from nsganet.driver.record.history import History
from nsganet.driver.settings.model import Settings
from nsganet.driver.settings.presets import Chosen, resolve_settings
from nsganet.driver.settings.sizing import stage_budgets
from nsganet.driver.views.display import Display
from nsganet.genome import Architecture, Genome, Genotype, encode
from nsganet.genome.resizing import largest_image, resized
from nsganet.genome.sizes import NetworkSizes
from nsganet.workers.task import Result, Task

from .data_loading import anchored, data_setting, read_data
from .naming import find_in_run, resolve_architecture
from .preparation import check_memory, open_pool, training_job
from .signals import deferring_signals
from .work_loop import run_work


@dataclass(frozen=True)
class Evaluation:
    genome: Genome | None
    genotype: Genotype
    flops: int
    params: int
    error: float | None
    seconds: float
    failure: str | None


def evaluate(
    architectures: Iterable[Architecture] | str | Path,
    data: Any = None,
    *,
    preset: str | None = None,
    config: str | Path | None = None,
    progress: TextIO | bool = True,
    **settings: Any,
) -> list[Evaluation]:
    """Train each once. If the first is DIR:ID and no data or preset is given, that run's settings are the defaults."""
    sources = [architectures] if isinstance(architectures, str | Path | Genotype) else list(architectures)
    genotypes = [resolve_architecture(source) for source in sources]
    found = find_in_run(sources[0]) if sources and data is None and not (preset or config) else None
    given = Chosen.read(preset, config, settings | {"data": data_setting(data)})
    asked = Settings.checked({name: given.values.get(name) for name in ("channels", "layers", "image_size")})
    genotypes = [resized(genotype, asked.channels, asked.layers, asked.image_size) for genotype in genotypes]
    chosen = _settings_of_run(found[0], given) if found else _settings_for(genotypes, given)
    display = Display(progress)
    earlier = found[0].header.data if found and chosen.data == found[0].settings.data else None
    if found and earlier:
        read_data(found[0].settings, data, Display(False), earlier)
    job = replace(training_job(chosen, data, display), largest=tuple(genotypes))
    budget = stage_budgets(chosen, len(job.dataset.train.labels), len(job.dataset.validation.labels))[-1]
    check_memory(job, chosen, genotypes)
    tasks = {
        genotype: replace(job.task(key, genotype), budget=budget)
        for key, genotype in enumerate(dict.fromkeys(genotypes))
    }
    work = _Evaluations(list(tasks.values()))
    with deferring_signals() as signals, contextlib.closing(display), open_pool(job, chosen, display) as pool:
        run_work(work, pool, display, must_stop=lambda: bool(signals))
    return [_evaluation(tasks[genotype], work.results[tasks[genotype].key]) for genotype in genotypes]


def _settings_of_run(run: History, given: Chosen) -> Settings:
    has_own_length = {"budget": None} if "epochs" in given.values else {}
    as_it_flipped = {"flip": run.header.recipe.flip} if run.header.recipe else {}
    return run.settings.changed(**{"address": None} | as_it_flipped | has_own_length | given.values)


def _settings_for(genotypes: list[Genotype], given: Chosen) -> Settings:
    """Those of a search in the first one's space."""
    is_lean = any(isinstance(genotype.sizes, NetworkSizes) for genotype in genotypes[:1])
    settings = resolve_settings(given, space="network" if is_lean else "cell")
    return anchored(settings.changed(image_size=largest_image(genotypes) or settings.image_size))


class _Evaluations:
    def __init__(self, tasks: list[Task]) -> None:
        self.results: dict[int, Result] = {}
        self.total = len(tasks)
        self._waiting = tasks

    @property
    def done(self) -> int:
        return len(self.results)

    @property
    def most_at_once(self) -> int:
        return self.total - self.done

    def summary(self) -> str:
        return f"{self.done}/{self.total} trained"

    def table(self, most_rows: int) -> str:
        return ""

    def new_tasks(self, idle: bool) -> list[Task]:
        tasks, self._waiting = self._waiting, []
        return tasks

    def receive(self, result: Result) -> None:
        self.results[result.key] = result


def _evaluation(task: Task, result: Result) -> Evaluation:
    plan, error, seconds = task.plan, result.metrics.get("error"), round(result.seconds, 3)
    return Evaluation(encode(task.genotype), task.genotype, plan.flops, plan.params, error, seconds, result.failure)
