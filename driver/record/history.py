"""What a run has tried and found. Live runs and replayed ones build it from the same events."""

import statistics
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from nsganet.genome import Candidate, Genome, Genotype, decode

from .events import Bred, Event, Generation, Header, Result, Session, Survivors
from .pareto import Points, as_points, front_indices, hypervolume


@dataclass(frozen=True)
class Scored:
    """An architecture, with all its finished trainings. `id` and `generation` are those of the first."""

    id: int
    generation: int
    genome: Genome
    flops: int
    params: int
    errors: tuple[float, ...]
    seconds: float  # of one training
    failure: str | None = None

    @property
    def genotype(self) -> Genotype:
        return decode(self.genome)

    @property
    def error(self) -> float | None:
        """The mean validation error in percent. None if it failed."""
        return sum(self.errors) / len(self.errors) if self.errors else None

    @property
    def spread(self) -> float | None:
        """The standard deviation between seeds."""
        return statistics.stdev(self.errors) if len(self.errors) > 1 else None

    @property
    def trainings(self) -> int:
        return len(self.errors)

    def as_dict(self) -> dict[str, Any]:
        names = ("id", "generation", "error", "spread", "trainings", "flops", "params", "seconds", "failure")
        row = {name: getattr(self, name) for name in names}
        return row | {"genome": list(self.genome), "genotype": str(self.genotype)}


@dataclass
class Trial:
    bred: Bred
    generation: int
    repeat: int
    result: Result | None = None
    repeats: list["Trial"] = field(default_factory=list)

    @property
    def candidate(self) -> Candidate:
        bred = self.bred
        return Candidate(bred.id, decode(bred.genome), bred.flops, bred.params, self.repeat)


class History:
    """Ids count from 0 in the order of breeding, and generations from 1."""

    def __init__(self, header: Header) -> None:
        self.header = header
        self.settings = header.settings
        self.trials: list[Trial] = []
        self.results: list[Result] = []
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
            case Result() if self.is_waiting_for(event.id):
                self._add_result(event)
            case Survivors() if event.generation == len(self.populations) + 1 and self.is_complete(event.generation):
                self.populations.append(event.ids)
            case _:
                raise ValueError(f"this {event.event} event doesn't follow from the lines before it")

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

    def architectures(self, before: int | None = None) -> list[Scored]:
        """All with a result, failed ones too. With `before`, as if only lower ids had finished."""
        end = len(self.trials) if before is None else before
        found = []
        for trial in self.trials[:end]:
            if trial.bred.id in self._scored:
                found.append(self._score(trial, end) if trial.repeats else self._scored[trial.bred.id])
        return found

    def objectives(self, architectures: list[Scored]) -> Points:
        return as_points([(scored.error, getattr(scored, self.settings.cost)) for scored in architectures])

    def front(self, before: int | None = None) -> list[Scored]:
        measured = [scored for scored in self.architectures(before) if scored.errors]
        return [measured[index] for index in front_indices(self.objectives(measured))]

    def hypervolume(self, front: list[Scored]) -> float:
        return self.dominated_share(self.objectives(front))

    def dominated_share(self, points: Points) -> float:
        """Of the box up to 100% error and the first generation's highest cost."""
        first_generation = self.trials[: self.end_of(1)] if len(points) else []
        worst = max((getattr(trial.bred, self.settings.cost) for trial in first_generation), default=1)
        return hypervolume(points, (100, worst)) / (100 * worst)

    def _add_generation(self, event: Generation) -> None:
        self.predictor = self.predictor if event.predictor is None else event.predictor
        if not event.candidates:
            self.exhausted = True
            return
        for bred in event.candidates:
            trial = Trial(bred, event.generation, 0)
            if bred.repeat_of is not None:
                repeats = self.trials[bred.repeat_of].repeats
                repeats.append(trial)
                trial.repeat = len(repeats)
            self.trials.append(trial)
        self.generation_ends.append(len(self.trials))

    def _add_result(self, result: Result) -> None:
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
        return Scored(
            bred.id, first.generation, bred.genome, bred.flops, bred.params, errors, seconds, results[0].failure
        )
