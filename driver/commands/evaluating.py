"""Training named architectures the way a search would."""

import contextlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

from nsganet.driver.settings.presets import resolve_settings, without_unset
from nsganet.driver.views.display import Display
from nsganet.genome import Architecture, Genome, Genotype, encode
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
    if found:
        chosen = found[0].settings.changed(**{"address": None} | without_unset(settings))
    else:
        chosen = anchored(resolve_settings(preset, config, data=data_setting(data), **settings))
    display = Display(progress)
    earlier = found[0].header.data if found and chosen.data == found[0].settings.data else None
    if found and earlier:
        read_data(found[0].settings, data, Display(False), earlier)
    job = training_job(chosen, data, display)
    check_memory(job, chosen, genotypes)
    tasks = {genotype: job.task(key, genotype) for key, genotype in enumerate(dict.fromkeys(genotypes))}
    work = _Evaluations(list(tasks.values()))
    with deferring_signals() as signals, contextlib.closing(display), open_pool(job, chosen, display) as pool:
        run_work(work, pool, display, must_stop=lambda: bool(signals))
    return [_evaluation(tasks[genotype], work.results[tasks[genotype].key]) for genotype in genotypes]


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
