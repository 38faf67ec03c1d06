"""The search itself: each generation's candidates, and its survivors."""

import math
from collections.abc import Iterable

import numpy as np

from nsganet.driver.record.events import Bred, Generation, Survivors, Trained
from nsganet.driver.record.history import History
from nsganet.driver.settings.model import Settings
from nsganet.genome import Candidate, Genome, canonical

from . import operators
from .nursery import Child, Limits, Nursery
from .retraining import choose_repeats
from .screening import Screening, screen

_BREEDING, _SURVIVAL = 0, 1


def overlap_for(workers: int, settings: Settings) -> int:
    """Enough generations to keep `workers` busy while one training takes twice as long as the average.

    Small pools all get the same, so that a seed gives one search on any of them.
    """
    return math.ceil(1.5 * max(workers, 4) / settings.offspring)


class Evolution:
    """NSGA-II over genomes, going on from `history`.

    Generation g is bred from the results of the generations before g - overlap and from a random stream of its
    own. So neither the order in which results arrive nor a restart changes the search.
    """

    def __init__(self, history: History) -> None:
        self.history = history
        self._limits = Limits(history.settings, history.header.scaffold)
        self._seen = {canonical(trial.bred.genome) for trial in history.trials}
        self._settle()  # the journal may end between a generation's last result and its survivors

    def record(self, result: Trained) -> None:
        self.history.record(result)
        self._settle()

    def breed(self) -> list[Candidate]:
        """The next generation, or nothing if it can't be bred now."""
        history, settings = self.history, self.history.settings
        number = len(history.generation_ends) + 1
        informed_by = max(number - 1 - (settings.overlap or 0), 0)
        if history.exhausted or len(history.populations) < informed_by:
            return []
        nursery = Nursery(settings, self._limits, self._seen, self._rng(number, _BREEDING))
        count = settings.population if number == 1 else settings.offspring
        repeats = choose_repeats(history, history.end_of(informed_by), count)
        children, screening = self._children(nursery, number, informed_by, count - len(repeats))
        if not children and len(repeats) < count:
            repeats = []  # the space has run out
        first = len(history.trials)
        rows = [child._asdict() | {"predicted": screening.predicted.get(child.genome)} for child in children]
        rows += [{"genome": s.genome, "costs": s.costs, "repeat_of": s.id} for s in repeats]
        bred = tuple(Bred(id=id, **row) for id, row in enumerate(rows, first))
        history.record(Generation(generation=number, candidates=bred, predictor=screening.correlation))
        self._seen.update(canonical(child.genome) for child in children)
        return [trial.candidate for trial in history.trials[first:]]

    def _children(self, nursery: Nursery, number: int, informed_by: int, count: int) -> tuple[list[Child], Screening]:
        history, strategy = self.history, self.history.settings.strategy
        given: Iterable[Genome] = history.header.start_from if number == 1 else ()
        children = nursery.admit(given, len(history.header.start_from))
        screening = Screening()
        if informed_by and strategy != "random":
            tried = {scored.id: scored for scored in history.architectures(history.end_of(informed_by))}
            population = [tried[id] for id in history.populations[informed_by - 1]]
            objectives = history.objectives(population)
            rows, crowding = operators.survive(objectives, len(population), nursery.rng)
            parents = [population[row] for row in rows]
            if strategy == "screened":
                unfinished = [trial.bred for trial in history.trials[history.end_of(informed_by) :] if not trial.repeat]
                screening = screen(nursery, history.settings.cost, list(tried.values()), parents, unfinished, count)
                children = screening.chosen
            genomes = [parent.genome for parent in parents]
            children = children + nursery.breed(genomes, objectives[rows], crowding, count - len(children))
        return children + nursery.draw(count - len(children)), screening

    def _settle(self) -> None:
        """Choose the survivors of each generation that has become complete."""
        history = self.history
        while history.is_complete(number := len(history.populations) + 1):
            start, end = history.end_of(number - 1), history.end_of(number)
            rivals = {trial.architecture_id for trial in history.trials[start:end]}
            rivals.update(history.populations[-1] if history.populations else ())
            measured = [scored for id in sorted(rivals) if (scored := history.architecture(id, end)).errors]
            rng = self._rng(number, _SURVIVAL)
            rows, _ = operators.survive(history.objectives(measured), history.settings.population, rng)
            history.record(Survivors(generation=number, ids=tuple(measured[row].id for row in rows)))

    def _rng(self, generation: int, purpose: int) -> np.random.Generator:
        return np.random.default_rng([generation, purpose, self.history.settings.seed])
