"""Training named architectures the way a search would."""

import contextlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

from nsganet.cluster.outcome import Outcome
from nsganet.genome import Architecture, Candidate, Genome, Genotype, encode, plan_network

from .display import Display
from .loop import check_flops
from .preparation import anchored, data_setting, open_pool, training_job
from .presets import resolve_settings, without_unset
from .signals import deferring_signals
from .starting import find_in_run, resolve_architecture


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
    job = training_job(chosen, data, display)
    outcomes: dict[Genotype, Outcome] = {}
    distinct = list(dict.fromkeys(genotypes))
    with deferring_signals() as signals, contextlib.closing(display), open_pool(job, chosen, display) as pool:
        for id, genotype in enumerate(distinct):
            plan = plan_network(genotype, job.scaffold)
            pool.submit(Candidate(id, 1, genotype, plan.flops, plan.params))
        while len(outcomes) < len(distinct) and not signals:
            for outcome in pool.wait(remaining=len(distinct) - len(outcomes)):
                check_flops(outcome)
                outcomes[outcome.candidate.genotype] = outcome
                result = outcome.failure or f"error {outcome.error:.2f}%"
                display.say(f"{len(outcomes)}/{len(distinct)} trained: {result}")
    return [_evaluation(outcomes[genotype]) for genotype in genotypes]


def _evaluation(outcome: Outcome) -> Evaluation:
    candidate, seconds = outcome.candidate, round(outcome.seconds, 3)
    genotype = candidate.genotype
    return Evaluation(
        encode(genotype), genotype, candidate.flops, candidate.params, outcome.error, seconds, outcome.failure
    )
