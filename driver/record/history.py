"""What a run has tried and found. Live runs and replayed ones build it from the same events."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from nsganet.genome import Candidate, decode
from nsganet.genome.space import check_genome

from .events import Bred, Event, Generation, Header, Session, Survivors, Trained
from .pareto import Points, front_indices, hypervolume, knee_index
from .scored import Scored


class OutOfOrderError(ValueError):
    """An event doesn't follow from those before it."""


@dataclass
class Trial:
    bred: Bred
    generation: int
    repeat: int
    result: Trained | None = None
    repeats: list["Trial"] = field(default_factory=list)

    @property
    def architecture_id(self) -> int:
        return self.bred.id if self.bred.repeat_of is None else self.bred.repeat_of

    @property
    def candidate(self) -> Candidate:
        bred = self.bred
        return Candidate(bred.id, decode(bred.genome), int(bred.costs["flops"]), int(bred.costs["params"]), self.repeat)


class History:
    """Ids count from 0 in the order of breeding, and generations from 1."""

    def __init__(self, header: Header) -> None:
        self.header = header
        self.settings = header.settings
        self.trials: list[Trial] = []
        self.results: list[Trained] = []
        self.generation_ends: list[int] = []
        self.populations: list[tuple[int, ...]] = []
        self.predictor: float | None = None
        self.exhausted = False
        self.first_unfinished = 0
        self.sink: Callable[[Event], None] = lambda event: None
        self._scored: dict[int, Scored] = {}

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
            case _:
                raise OutOfOrderError(f"this {event.event} event doesn't follow from the lines before it")

    def is_waiting_for(self, id: int) -> bool:
        return 0 <= id < len(self.trials) and self.trials[id].result is None

    def is_complete(self, generation: int) -> bool:
        """Whether it and every earlier generation have all their results."""
        return generation <= len(self.generation_ends) and self.first_unfinished >= self.end_of(generation)

    def end_of(self, generation: int) -> int:
        return self.generation_ends[generation - 1] if generation > 0 else 0

    @property
    def total(self) -> int:
        """The trainings that the run will have made when it is finished."""
        return min(self.settings.evaluations, len(self.trials)) if self.exhausted else self.settings.evaluations

    @property
    def finished(self) -> bool:
        return self.first_unfinished >= self.total

    @property
    def elapsed(self) -> float:
        return self.results[-1].elapsed if self.results else 0

    def architectures(self, before: int | None = None, since: int = 0) -> list[Scored]:
        """All with a result, failed ones too. With `before`, as if only lower ids had finished."""
        end = len(self.trials) if before is None else before
        return [self.architecture(id, end) for id in range(since, end) if id in self._scored]

    def architecture(self, id: int, before: int) -> Scored:
        trial = self.trials[id]
        return self._score(trial, before) if trial.repeats else self._scored[id]

    def objectives(self, architectures: list[Scored]) -> Points:
        names = self.settings.cost
        rows = [(scored.error, *(scored.costs[name] for name in names)) for scored in architectures]
        return np.array(rows, np.float64).reshape(-1, 1 + len(names))

    def front(self, before: int | None = None) -> list[Scored]:
        measured = [scored for scored in self.architectures(before) if scored.errors]
        return [measured[index] for index in front_indices(self.objectives(measured))]

    def knee(self, front: list[Scored]) -> Scored:
        return front[knee_index(self.objectives(front))]

    def hypervolume(self, front: list[Scored]) -> float:
        return self.dominated_share(self.objectives(front))

    def dominated_share(self, points: Points) -> float:
        """Of the box up to 100% error and the first generation's highest costs."""
        first_generation = self.trials[: self.end_of(1)] if len(points) else []
        costs = [max((trial.bred.costs[name] for trial in first_generation), default=1) for name in self.settings.cost]
        return hypervolume(points, (100, *costs)) / (100 * float(np.prod(costs, dtype=float)))

    def _add_generation(self, event: Generation) -> None:
        self.predictor = self.predictor if event.predictor is None else event.predictor
        if not event.candidates:
            self.exhausted = True
            return
        for bred in event.candidates:
            check_genome(bred.genome)
            trial = Trial(bred, event.generation, 0)
            if bred.repeat_of is not None:
                repeats = self.trials[bred.repeat_of].repeats
                repeats.append(trial)
                trial.repeat = len(repeats)
            self.trials.append(trial)
        self.generation_ends.append(len(self.trials))

    def _add_result(self, result: Trained) -> None:
        trial = self.trials[result.id]
        trial.result = result
        self.results.append(result)
        if not trial.repeat:
            self._scored[result.id] = self._score(trial, result.id + 1)
        while self.first_unfinished < len(self.trials) and self.trials[self.first_unfinished].result:
            self.first_unfinished += 1

    @staticmethod
    def _score(first: Trial, before: int) -> Scored:
        results = [trial.result for trial in (first, *first.repeats) if trial.result and trial.bred.id < before]
        errors = tuple(result.error for result in results if result.error is not None)
        seconds = round(sum(result.seconds for result in results) / len(results), 3)
        bred = first.bred
        return Scored(bred.id, first.generation, bred.genome, bred.costs, errors, seconds, results[0].failure)
