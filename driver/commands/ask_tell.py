"""The search alone, for a user who trains the networks."""

import math
import warnings
from typing import Any

from nsganet.driver.evolution.nsga2 import Evolution
from nsganet.driver.record.events import Header, Trained
from nsganet.driver.record.history import History
from nsganet.driver.record.scored import Scored
from nsganet.driver.settings.presets import resolve_settings
from nsganet.genome import Candidate, InputError
from nsganet.genome.layers import Pair
from nsganet.genome.plan import as_pair

from .starting import starting_genomes


class Optimizer(Evolution):
    """NSGA-II over genomes, with no Ray, files or budget. It takes the settings of `search`."""

    def __init__(self, *, classes: int = 10, image_size: int | Pair = 32, in_channels: int = 3, **given: Any) -> None:
        settings = resolve_settings(demo=False, **given)
        scaffold = settings.scaffold(classes, as_pair(image_size), in_channels)
        start_from = starting_genomes(settings, scaffold, say=warnings.warn)
        super().__init__(History(Header(settings=settings, scaffold=scaffold, start_from=start_from)))

    @property
    def front(self) -> list[Scored]:
        return self.history.front()

    def ask(self) -> list[Candidate]:
        """The next generation. If that needs more results, the candidates still owed. Empty once the space runs out."""
        owed = self.history.trials[self.history.first_unfinished :]
        return self.breed() or [trial.candidate for trial in owed if trial.result is None]

    def tell(self, candidate: Candidate, error: float | None = None, failure: str | None = None) -> None:
        """Give `error` in percent, or the reason for a `failure`. An error that isn't finite is a failure too."""
        history = self.history
        if not history.is_waiting_for(candidate.id) or history.trials[candidate.id].candidate != candidate:
            raise InputError(f"candidate {candidate.id} was told before, or is not from this optimizer")
        if failure is None and error is not None and math.isfinite(error):
            self.record(Trained(id=candidate.id, metrics={"error": error}))
        else:
            self.record(Trained(id=candidate.id, failure=failure or f"the error is {error}"))
