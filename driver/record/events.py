"""The lines of a journal. Stored runs depend on these shapes: see docs/runs.md before changing one."""

from typing import Annotated, Any, Literal

from pydantic import Field

from nsganet.driver.settings.costs import COUNTED
from nsganet.driver.settings.model import Settings
from nsganet.genome import Genome, NetworkSpace, Scaffold, SearchSpace, Space
from nsganet.workers.recipe import Recipe
from nsganet.workers.task import Budget

from .base import Record
from .data_summary import DataSummary

FORMAT = 2


class Measured(Record):
    genome: Genome
    costs: dict[str, float]


class Calibration(Record):
    """Of the costs that are measured before training."""

    cpu: str | None = None  # whose latencies these are
    samples: tuple[Measured, ...]


class Header(Record):
    event: Literal["run"] = "run"
    format: int = FORMAT
    settings: Settings
    scaffold: Scaffold
    data: DataSummary | None = None  # None when the user's function scores the candidates
    recipe: Recipe | None = None  # as resolved, so that a resumed run trains alike even if the defaults have changed
    start_from: tuple[Genome, ...] = ()
    network_space: NetworkSpace | None = None  # None for the cell space
    stages: tuple[Budget, ...] = ()  # empty for one stage, of the recipe's epochs
    validation_worth: float | None = None  # the number of evenly weighted images that would measure the error as well
    calibration: Calibration | None = None
    foreign_settings_file: bool = False  # the folder's settings.toml is the user's, and we neither read nor write it

    @property
    def space(self) -> Space:
        return self.network_space or SearchSpace(self.settings.blocks, self.settings.ops)

    @property
    def measured_costs(self) -> tuple[str, ...]:
        return tuple(self.calibration.samples[0].costs) if self.calibration else ()

    @property
    def reported_costs(self) -> tuple[str, ...]:
        """The objectives that only a result tells."""
        return tuple(name for name in self.settings.cost if name not in (*COUNTED, *self.measured_costs))


class Session(Record):
    """A driver starts. The lines from here on have this format."""

    event: Literal["session"] = "session"
    format: int = FORMAT
    time: str
    changes: dict[str, Any] = Field(default_factory=dict)


class Bred(Record):
    id: int
    genome: Genome
    costs: dict[str, int | float]  # all that is known before training, objective or not
    repeat_of: int | None = None
    stage: int = 0
    predicted: float | None = None
    yardstick: str | None = None  # its family


class Generation(Record):
    """With no candidates, the space has run out."""

    event: Literal["generation"] = "generation"
    generation: int
    candidates: tuple[Bred, ...]
    predictor: float | None = None  # its held-out rank correlation


class Outcome(Record):
    event: str
    id: int
    metrics: dict[str, float] = Field(default_factory=dict)  # with `error`, unless it failed
    failure: str | None = None
    seconds: float = 0
    worker: str | None = None
    trainer: str | None = None  # the device and the path that trained it
    elapsed: float = 0  # the run's clock, which stands still between sessions

    @property
    def error(self) -> float | None:
        return self.metrics.get("error")


class Trained(Outcome):
    event: Literal["result"] = "result"


class Confirmation(Record):
    """The finalists of the search as it stands after this many results. Any further result outdates them."""

    event: Literal["confirmation"] = "confirmation"
    after: int
    stage: int
    ids: tuple[int, ...]


class Confirmed(Outcome):
    """A fresh training of the architecture `id`. Breeding never sees it."""

    event: Literal["confirmed"] = "confirmed"
    stage: int
    round: int


class Survivors(Record):
    event: Literal["population"] = "population"
    generation: int
    ids: tuple[int, ...]


Event = Annotated[
    Header | Session | Generation | Trained | Survivors | Confirmation | Confirmed, Field(discriminator="event")
]
