"""The search itself: each generation's candidates, and its survivors."""

import math
from collections.abc import Callable, Mapping
from functools import lru_cache
from itertools import zip_longest

import numpy as np

from nsganet.driver.record.events import Bred, Confirmation, Generation, Survivors, Trained
from nsganet.driver.record.history import History
from nsganet.driver.record.pareto import Points
from nsganet.driver.record.scored import Scored
from nsganet.driver.settings.costs import COUNTED
from nsganet.driver.settings.model import Settings
from nsganet.genome import Candidate, Genome
from nsganet.genome.yardsticks import FAMILIES, STARTERS

from . import operators
from .costing import Child, Costing
from .first_generation import family_genomes
from .forecast import Forecast
from .nursery import Nursery
from .promotion import choose_finalists, choose_promotions
from .retraining import choose_repeats
from .scale import CostScale
from .screening import FEWEST_RESULTS, Screening, screen

Measure = Callable[[Genome], Mapping[str, float]]  # gives the costs that arithmetic can't

_BREEDING, _SURVIVAL = 0, 1
_REMEMBERED = 1000  # the latest trainings, which lie nearest the front. So a generation costs the same in any run
_MEASUREMENTS = 200  # that costs are estimated from
_MEASURING_ROUNDS = 20


def overlap_for(workers: int, settings: Settings) -> int:
    """Enough generations to keep `workers` busy while one training takes far longer than the average.

    Small pools all get the same, so that a seed gives one search on any of them.
    """
    return math.ceil((1.5 if settings.stages == 1 else 6) * max(workers, 4) / settings.offspring)


class Evolution:
    """NSGA-II over genomes, going on from `history`.

    Generation g is bred from the results of the generations before g - overlap and from a random stream of its
    own. So neither the order in which results arrive nor a restart changes the search.
    """

    def __init__(self, history: History, measure: Measure = lambda genome: {}) -> None:
        self.history, self._measure = history, measure
        self._is_staged = len(history.header.stages) > 1
        self._costing = Costing(history.header)
        self._seen = {self._costing.catalogue.identity(trial.bred.genome) for trial in history.trials if trial.is_first}
        self._forecast = lru_cache(2 + (history.settings.overlap or 0))(self._fit_forecast)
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
        tried = self._remembered(history.end_of(informed_by))
        self._costing.learn((scored.genome, scored.metrics | scored.bred.costs) for scored in tried[-_MEASUREMENTS:])
        nursery = Nursery(self._costing, self._seen, self._rng(number, _BREEDING))
        count = settings.population if number == 1 else settings.offspring
        yardsticks = family_genomes(FAMILIES, self._costing) if not informed_by else {}

        again = self._to_train_again(informed_by, tried, count)
        if informed_by:
            children, screening = self._offspring(nursery, informed_by, count - len(again))
        else:
            children, screening = self._founders(nursery, list(yardsticks), count), Screening()
        children = self._measured(nursery, children)
        if not children and len(again) < count and not self._is_staged:
            again = []  # the space has run out

        new = [
            {
                "genome": genome,
                "costs": costs,
                "predicted": screening.predicted.get(genome),
                "yardstick": yardsticks.get(genome),
            }
            for genome, costs in children
        ]
        old = [{"genome": s.genome, "costs": s.bred.costs, "repeat_of": s.id, "stage": stage} for s, stage in again]
        first = len(history.trials)
        bred = tuple(Bred(id=id, **row) for id, row in enumerate(old + new if self._is_staged else new + old, first))
        history.record(Generation(generation=number, candidates=bred, predictor=screening.correlation))
        self._seen.update(self._costing.catalogue.identity(child.genome) for child in children)
        return [history.candidate(each.id) for each in bred]

    def choose_finalists(self, count: int, stage: int) -> None:
        history = self.history
        has_successes = any(scored.errors for scored in self._remembered(history.first_unfinished))
        finalists = choose_finalists(self._forecast(history.first_unfinished), count) if has_successes else []
        history.record(Confirmation(after=len(history.results), stage=stage, ids=tuple(each.id for each in finalists)))

    def _founders(self, nursery: Nursery, yardsticks: list[Genome], count: int) -> list[Child]:
        """For a generation that has no results to go by."""
        history = self.history
        starters = list(family_genomes(STARTERS, self._costing))
        if history.trials:
            ancestors = [] if history.settings.strategy == "random" else starters + yardsticks
            children = nursery.breed(ancestors, np.zeros((len(ancestors), 2)), np.zeros(len(ancestors)), count)
        else:
            children = nursery.admit(history.header.start_from, len(history.header.start_from))
            known = [genome for pair in zip_longest(yardsticks, starters) for genome in pair if genome]
            children += nursery.admit(known, max(count * 3 // 4 - len(children), 0))
        return children + self._drawn(nursery, count - len(children))

    def _offspring(self, nursery: Nursery, informed_by: int, count: int) -> tuple[list[Child], Screening]:
        history, known = self.history, self.history.end_of(informed_by)
        population = [history.architecture(id, known) for id in history.populations[informed_by - 1]]
        if history.settings.strategy == "random" or not population:
            return self._drawn(nursery, count), Screening()
        objectives = self._standing(population, known)
        rows, crowding = operators.survive(objectives, len(population), nursery.rng)
        parents, screening = [population[row] for row in rows], Screening()
        if history.settings.strategy == "screened" and count and len(self._remembered(known)) >= FEWEST_RESULTS:
            unfinished = [self._costing.costed(trial.bred.genome) for trial in history.trials[known:] if trial.is_first]
            screening = screen(nursery, self._forecast(known), parents, unfinished, count)
        genomes = [parent.genome for parent in parents]
        children = screening.chosen + nursery.breed(genomes, objectives[rows], crowding, count - len(screening.chosen))
        return children + nursery.draw(count - len(children)), screening

    def _drawn(self, nursery: Nursery, count: int) -> list[Child]:
        is_spread = self._is_staged or self.history.header.network_space
        return nursery.draw_spread(max(count, 0)) if is_spread else nursery.draw(count)

    def _to_train_again(self, informed_by: int, tried: list[Scored], count: int) -> list[tuple[Scored, int]]:
        """With their stages."""
        if not self._is_staged:
            return [(scored, 0) for scored in choose_repeats(self.history, tried, count)]
        if not any(scored.errors for scored in tried):
            return []
        return choose_promotions(self.history, self._forecast(self.history.end_of(informed_by)), count * 2 // 3 or 1)

    def _measured(self, nursery: Nursery, children: list[Child]) -> list[Child]:
        """With their real costs in place of estimates. Those that turn out to be over a limit are left out."""
        for _ in range(_MEASURING_ROUNDS):
            real = [
                Child(genome, {name: costs[name] for name in COUNTED} | dict(self._measure(genome)))
                for genome, costs in children
            ]
            within = [child for child in real if not self._costing.breach(child.costs)]
            if within or not children:
                return within
            children = nursery.draw_spread(len(children))
        return []

    def _settle(self) -> None:
        """Choose the survivors of each generation that has become complete."""
        history = self.history
        while history.is_complete(number := len(history.populations) + 1):
            start, end = history.end_of(number - 1), history.end_of(number)
            rivals = {trial.architecture_id for trial in history.trials[start:end]}
            rivals.update(history.populations[-1] if history.populations else ())
            measured = [scored for id in sorted(rivals) if (scored := history.architecture(id, end)).errors]
            rng = self._rng(number, _SURVIVAL)
            rows, _ = operators.survive(self._standing(measured, end), history.settings.population, rng)
            history.record(Survivors(generation=number, ids=tuple(measured[row].id for row in rows)))

    def _standing(self, architectures: list[Scored], known: int) -> Points:
        """Errors of different stages can't be compared, so a staged search goes by its forecast for the last."""
        if self._is_staged and architectures:
            return self._forecast(known).of_tried(architectures)[0]
        return CostScale(self.history)(self.history.objectives(architectures))

    def _remembered(self, known: int) -> list[Scored]:
        """The architectures of the latest of the first `known` trainings, and the parents of those."""
        if not known:
            return []
        history = self.history
        ids = {trial.architecture_id for trial in history.trials[max(known - _REMEMBERED, 0) : known]}
        if (generation := history.trials[known - 1].generation) > 1:
            ids.update(history.populations[generation - 2])
        ids.update(trial.architecture_id for trial in history.trials[history.end_of(generation - 1) : known])
        return [history.architecture(id, known) for id in sorted(ids)]

    def _fit_forecast(self, known: int) -> Forecast:
        return Forecast(self.history, self._costing, self._remembered(known))

    def _rng(self, generation: int, purpose: int) -> np.random.Generator:
        return np.random.default_rng([generation, purpose, self.history.settings.seed])
