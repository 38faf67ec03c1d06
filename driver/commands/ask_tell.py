"""The search alone, for a user who trains the networks."""

import math
import warnings
from collections.abc import Mapping
from typing import Any

from nsganet.driver.evolution.nsga2 import Evolution
from nsganet.driver.record.events import Trained
from nsganet.driver.record.history import History
from nsganet.driver.record.scored import Scored
from nsganet.driver.settings.presets import Chosen
from nsganet.genome import Candidate, InputError
from nsganet.genome.layers import Pair
from nsganet.genome.plan import as_pair
from nsganet.workers.jobs import checked_metrics
from nsganet.workers.task import TaskError

from .beginning import new_header
from .choosing import search_settings, split_cost_functions
from .measuring import Measurer, check_metric_names


class Optimizer(Evolution):
    """NSGA-II over genomes, with no Ray, files or budget. It takes the settings of `search`."""

    def __init__(
        self, *, classes: int = 10, image_size: int | Pair | None = None, in_channels: int = 3, **given: Any
    ) -> None:
        given, functions = split_cost_functions(given)
        chosen = Chosen.read(given.pop("preset", None), given.pop("config", None), given)
        settings = search_settings(chosen, trains=False, functions=functions)
        scaffold = settings.scaffold(classes, as_pair(image_size or 32), in_channels)
        header = new_header(settings.changed(image_size=image_size), scaffold, None, functions, warnings.warn)
        super().__init__(History(header), Measurer(header, functions))

    @property
    def front(self) -> list[Scored]:
        return self.history.front()

    def ask(self) -> list[Candidate]:
        """The next generation. If that needs more results, the candidates still owed. Empty once the space runs out."""
        owed = self.history.trials[self.history.first_unfinished :]
        return self.breed() or [self.history.candidate(trial.bred.id) for trial in owed if trial.result is None]

    def tell(
        self,
        candidate: Candidate,
        error: float | None = None,
        failure: str | None = None,
        metrics: Mapping[str, float] | None = None,
        **more_metrics: float,
    ) -> None:
        """Give `error` in percent and any other named numbers, or the reason for a `failure`.

        A number that isn't finite is a failure too.
        """
        history = self.history
        if not history.is_waiting_for(candidate.id) or history.candidate(candidate.id) != candidate:
            raise InputError(f"candidate {candidate.id} was told before, or is not from this optimizer")
        told = {"error": math.nan if error is None else error, **(metrics or {}), **more_metrics}
        names = {name.lower() for name in told}
        check_metric_names(history.header, names)
        if failure is None and (missing := set(history.header.reported_costs) - names):
            raise InputError(f"{min(missing)} is an objective, so tell it too: {min(missing)}=...")
        try:
            result = Trained(
                id=candidate.id, metrics=checked_metrics(told, ()) if failure is None else {}, failure=failure
            )
        except TaskError as problem:
            result = Trained(id=candidate.id, failure=str(problem))
        self.record(result)
