"""Which architectures a final training is for."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from nsganet.driver.record.history import History
from nsganet.driver.settings.quantities import show_count
from nsganet.driver.storage.run_folder import is_run, read_history
from nsganet.genome import Architecture, Genotype, InputError
from nsganet.genome.published import PUBLISHED

from .naming import find_in_run, resolve_architecture


class Pick(NamedTuple):
    name: str
    genotype: Genotype
    run: History | None


def pick(sources: Sequence[Architecture], ids: Sequence[int], max_flops: int | None) -> list[Pick]:
    runs = [source for source in sources if isinstance(source, str | Path) and is_run(source)]
    if (ids or max_flops) and not runs:
        raise InputError("id and max-flops choose from a run, but no run's folder was given")
    if ids and max_flops:
        raise InputError("give id or max-flops, not both")
    picks: dict[Genotype, Pick] = {}
    for position, source in enumerate(sources, 1):
        chosen = [f"{source}:{id}" for id in ids or [_best(str(source), max_flops)]] if source in runs else [source]
        for each in chosen:
            genotype, found = resolve_architecture(each), find_in_run(each)
            published = (name for name, cells in PUBLISHED.items() if cells == genotype)
            name = str(found[1].bred.id) if found else next(published, f"arch-{position}")
            taken = any(other.name == name for other in picks.values())
            picks.setdefault(
                genotype, Pick(f"{name}-{position}" if taken else name, genotype, found[0] if found else None)
            )
    if not picks:
        raise InputError("give a run or an architecture to train")
    return list(picks.values())


def _best(run: str, max_flops: int | None) -> int:
    history = read_history(run)
    if not (front := history.front()):
        raise InputError(f"{run} has no results yet")
    if max_flops is None:
        return history.knee(front).id
    measured = [scored for scored in history.architectures() if scored.errors]
    if not (within := [scored for scored in measured if scored.flops <= max_flops]):
        raise InputError(
            f"max-flops: the cheapest network in {run} has {show_count(min(s.flops for s in measured))} FLOPs"
        )
    return min(within, key=lambda scored: history.objectives([scored]).tolist()).id
