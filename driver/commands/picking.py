"""Which architectures a final training is for."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from nsganet.driver.record.history import History
from nsganet.driver.settings.costs import cost_named
from nsganet.driver.storage.run_folder import is_run, read_history
from nsganet.genome import Architecture, Genotype, InputError
from nsganet.genome.published import PUBLISHED

from .naming import find_in_run, resolve_architecture


class Pick(NamedTuple):
    name: str
    genotype: Genotype
    run: History | None


def pick(sources: Sequence[Architecture], ids: Sequence[int], limits: Mapping[str, float]) -> list[Pick]:
    runs = [source for source in sources if isinstance(source, str | Path) and is_run(source)]
    if (ids or limits) and not runs:
        raise InputError("id and the max- limits choose from a run, but no run's folder was given")
    if ids and limits:
        raise InputError("give id or a max- limit, not both")
    picks: dict[Genotype, Pick] = {}
    for position, source in enumerate(sources, 1):
        chosen = [f"{source}:{id}" for id in ids or [_best(str(source), limits)]] if source in runs else [source]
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


def _best(run: str, limits: Mapping[str, float]) -> int:
    history = read_history(run)
    if not (front := history.front()):
        raise InputError(f"{run} has no results yet")
    if not limits:
        return history.knee(front).id
    # Errors of different stages can't be compared, so a lower one counts only if no higher has a network that fits.
    everything = [scored for scored in history.architectures() if scored.errors]
    by_stage = [[scored for scored in everything if scored.stage == stage] for stage in range(5, -1, -1)]
    if unknown := [name for name in limits if name not in front[0].bred.costs]:
        raise InputError(f"max-{unknown[0]}: {run} didn't measure that. Search with --cost or --max-{unknown[0]}")
    for group in (history.comparable(), *by_stage):
        if within := [scored for scored in group if all(scored.cost(name) <= most for name, most in limits.items())]:
            return min(within, key=lambda scored: history.objectives([scored]).tolist()).id
    least = {name: min(scored.cost(name) for scored in everything) for name in limits}
    shown = " and ".join(f"{cost_named(name).show(value)} {cost_named(name).title}" for name, value in least.items())
    raise InputError(f"max-{', max-'.join(limits)}: nothing fits. The cheapest networks in {run} have {shown}")
