"""What a run has tried and found. Live runs and replayed ones build it from the same events."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from nsganet.genome import Candidate

from . import noise
from .events import Confirmation, Confirmed, Event, Generation, Header, Outcome, Session, Survivors, Trained
from .finalists import Finalists
from .pareto import Points, front_indices, hypervolume, knee_index
from .scored import Scored
from .trials import Trial

_FEWEST_FOR_A_FRONT = 4  # of a stage's architectures


class OutOfOrderError(ValueError):
    """An event doesn't follow from those before it."""


class History:
    """Ids count from 0 in the order of breeding, generations from 1, and stages from 0."""

    def __init__(self, header: Header) -> None:
        self.header, self.settings, self.space = header, header.settings, header.space
        self.trials: list[Trial] = []
        self.results: list[Trained] = []
        self.generation_ends: list[int] = []
        self.populations: list[tuple[int, ...]] = []
        self.bred_by_stage: Counter[int] = Counter()
        self.finalists = Finalists(header.settings.confirm)
        self.predictor: float | None = None
        self.exhausted = False
        self.first_unfinished = 0
        self.elapsed = 0.0
        self.sink: Callable[[Event], None] = lambda event: None
        self._trained_once: dict[int, Scored] = {}

    def record(self, event: Event) -> None:
        self.sink(event)
        self.apply(event)

    def apply(self, event: Event) -> None:
        match event:
            case Session():
                self.settings = self.settings.changed(**event.changes)
            case Generation() if event.generation == len(self.generation_ends) + 1:
                self._add_generation(event)
            case Trained() if self.is_waiting_for(event.id):
                self._add_result(event)
            case Survivors() if event.generation == len(self.populations) + 1 and self.is_complete(event.generation):
                self.populations.append(event.ids)
            case Confirmation() if event.after == len(self.results):
                self.finalists.chosen = event
            case Confirmed() if (event.id, event.round) in self.finalists.owed():
                self.finalists.add(event)
                self.elapsed = event.elapsed
            case _:
                raise OutOfOrderError(f"this {event.event} event doesn't follow from the lines before it")

    def is_waiting_for(self, id: int) -> bool:
        return 0 <= id < len(self.trials) and self.trials[id].result is None

    def is_complete(self, generation: int) -> bool:
        """Whether it and every earlier generation have all their results."""
        return generation <= len(self.generation_ends) and self.first_unfinished >= self.end_of(generation)

    def end_of(self, generation: int) -> int:
        return self.generation_ends[generation - 1] if generation > 0 else 0

    def candidate(self, id: int) -> Candidate:
        bred = self.trials[id].bred
        flops, params = int(bred.costs["flops"]), int(bred.costs["params"])
        return Candidate(id, bred.genome, self.space.decode(bred.genome), flops, params, self.trials[id].repeat)

    @property
    def total(self) -> int:
        """The trainings that the search will have made when it is over."""
        return min(self.settings.evaluations, len(self.trials)) if self.exhausted else self.settings.evaluations

    @property
    def has_all_results(self) -> bool:
        return self.first_unfinished >= self.total

    @property
    def finished(self) -> bool:
        is_confirmed = self.finalists.chosen is not None and not self.finalists.owed()
        return self.has_all_results and (is_confirmed or not self.settings.confirm)

    def architecture(self, id: int, before: int) -> Scored:
        """As if only ids below `before` had finished."""
        first = self.trials[id]
        if not first.later:
            return self._trained_once[id]
        results: dict[int, list[Outcome]] = defaultdict(list)
        for trial in (first, *first.later):
            if trial.result and trial.bred.id < before:
                results[trial.bred.stage].append(trial.result)
        return Scored(first.bred, first.generation, dict(results), self.space, self.header.scaffold)

    def architectures(self, before: int | None = None, since: int = 0) -> list[Scored]:
        """All with a result, failed ones too. With `before`, as if only lower ids had finished."""
        end = len(self.trials) if before is None else before
        confirmed = {scored.id: scored for scored in self.confirmed()} if before is None else {}
        return [confirmed.get(id) or self.architecture(id, end) for id in range(since, end) if id in self._trained_once]

    def confirmed(self) -> list[Scored]:
        """The finalists, by their fresh trainings. Empty until each has one."""
        if not (self.finalists.chosen and self.finalists.are_measured and self.header.validation_worth):
            return []
        searched = [self.architecture(id, len(self.trials)) for id in self.finalists.chosen.ids]
        return self.finalists.confirmed(searched, self.header.validation_worth)

    def comparable(self, before: int | None = None) -> list[Scored]:
        """Those whose errors may be compared: the confirmed ones, or else those of the highest stage that has a few."""
        if before is None and (confirmed := [scored for scored in self.confirmed() if scored.errors]):
            return confirmed
        end = len(self.trials) if before is None else before
        measured = [scored for scored in self.architectures(end) if scored.errors]
        reached = Counter(stage for scored in measured for stage in scored.results)
        stage = max((stage for stage, count in reached.items() if count >= _FEWEST_FOR_A_FRONT), default=0)
        return [scored.at_stage(stage) for scored in measured if stage in scored.results]

    def front(self, before: int | None = None) -> list[Scored]:
        return self.front_of(self.comparable(before))

    def front_of(self, measured: Sequence[Scored]) -> list[Scored]:
        return [measured[index] for index in front_indices(self.objectives(measured))]

    def objectives(self, architectures: Sequence[Scored]) -> Points:
        names = self.settings.cost
        rows = [(scored.error, *map(scored.cost, names)) for scored in architectures]
        return np.array(rows, np.float64).reshape(-1, 1 + len(names))

    def knee(self, front: list[Scored]) -> Scored:
        points = self.objectives(front)
        if self.header.network_space and (points[:, 1:] > 0).all():  # its costs span decades
            points[:, 1:] = np.log(points[:, 1:])
        return front[knee_index(points)]

    def is_within_noise(self, front: list[Scored]) -> bool:
        images = self.header.validation_worth
        return images is not None and noise.are_within_noise(front, noise.seed_noise(front), images)

    def hypervolume(self, front: list[Scored]) -> float:
        return self.dominated_share(self.objectives(front))

    def dominated_share(self, points: Points) -> float:
        """Of the box from 0 up to 100% error and the first generation's highest costs."""
        first_generation = self.trials[: self.end_of(1)] if len(points) else []
        known = [trial.bred.costs | (trial.result.metrics if trial.result else {}) for trial in first_generation]
        costs = np.array([[each.get(name, 0) for name in self.settings.cost] for each in known or [{}]], np.float64)
        lowest = np.minimum(costs.min(axis=0), 0)  # a user's metric may be negative
        reference = np.array([100, *np.maximum(costs.max(axis=0) - lowest, 1e-12)])
        return hypervolume(points - [0, *lowest], reference) / float(reference.prod())

    def _add_generation(self, event: Generation) -> None:
        self.predictor = self.predictor if event.predictor is None else event.predictor
        if not event.candidates:
            self.exhausted = True
            return
        for bred in event.candidates:
            self.space.check(bred.genome)
            trial = Trial(bred, event.generation)
            if not trial.is_first:
                first = self.trials[trial.architecture_id]
                trial.repeat = sum(earlier.bred.stage == bred.stage for earlier in (first, *first.later))
                first.later.append(trial)
            self.trials.append(trial)
            self.bred_by_stage[bred.stage] += 1
        self.generation_ends.append(len(self.trials))

    def _add_result(self, result: Trained) -> None:
        trial = self.trials[result.id]
        trial.result = result
        self.results.append(result)
        self.elapsed, self.finalists.chosen = result.elapsed, None
        if trial.is_first:
            scored = Scored(trial.bred, trial.generation, {0: [result]}, self.space, self.header.scaffold)
            self._trained_once[result.id] = scored
        while self.first_unfinished < len(self.trials) and self.trials[self.first_unfinished].result:
            self.first_unfinished += 1
