"""The fresh trainings that confirm a search's front."""

from collections import defaultdict
from dataclasses import replace

from . import noise
from .events import Confirmation, Confirmed
from .scored import Scored


class Finalists:
    """Results outlive their confirmation, so an extended run doesn't train the same finalist again."""

    def __init__(self, rounds: int) -> None:
        self.chosen: Confirmation | None = None
        self._rounds = rounds
        self._results: dict[tuple[int, int], dict[int, Confirmed]] = defaultdict(dict)

    def add(self, result: Confirmed) -> None:
        self._results[result.id, result.stage][result.round] = result

    def owed(self) -> list[tuple[int, int]]:
        """Pairs of an id and a round. Every finalist's first round comes before any second."""
        ids = self.chosen.ids if self.chosen else ()
        return [(id, round) for round in range(self._rounds) for id in ids if round not in self._results_of(id)]

    @property
    def are_measured(self) -> bool:
        """A time limit may have cut the later rounds."""
        return self.chosen is not None and all(map(self._results_of, self.chosen.ids))

    def confirmed(self, searched: list[Scored], images: float) -> list[Scored]:
        """`searched` are the finalists as the search saw them. Its results chose them, so they don't count here."""
        assert self.chosen
        stage = self.chosen.stage
        fresh = [
            replace(scored, results={stage: [result for _, result in sorted(self._results_of(scored.id).items())]})
            for scored in searched
        ]
        # With a single round, only the search's own trainings can show how much seeds differ.
        joined = [
            replace(scored, results={stage: [*scored.results[stage], *before.results.get(stage, ())]})
            for scored, before in zip(fresh, searched, strict=True)
        ]
        seeds = noise.seed_noise(fresh) or noise.seed_noise(joined)
        return [
            replace(scored, interval=noise.interval(scored, seeds, images, _rivals(scored, fresh)))
            if scored.errors
            else scored
            for scored in fresh
        ]

    def _results_of(self, id: int) -> dict[int, Confirmed]:
        assert self.chosen
        return self._results[id, self.chosen.stage]


def _rivals(scored: Scored, finalists: list[Scored]) -> int:
    """Itself, and those of about its size."""
    return sum(2 / 3 <= other.flops / scored.flops <= 3 / 2 for other in finalists)
