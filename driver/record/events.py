"""The lines of a journal. Stored runs depend on these shapes: see docs/runs.md before changing one."""

from typing import Annotated, Any, Literal

from pydantic import Field

from nsganet.driver.settings.model import Settings
from nsganet.genome import Genome, Scaffold
from nsganet.workers.recipe import Recipe

from .base import Record
from .data_summary import DataSummary

FORMAT = 2


class Header(Record):
    event: Literal["run"] = "run"
    format: int = FORMAT
    settings: Settings
    scaffold: Scaffold
    data: DataSummary | None = None  # None when the user's function scores the candidates
    recipe: Recipe | None = None  # as resolved, so that a resumed run trains alike even if the defaults have changed
    start_from: tuple[Genome, ...] = ()
    foreign_settings_file: bool = False  # the folder's settings.toml is the user's, and we neither read nor write it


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
    predicted: float | None = None


class Generation(Record):
    """With no candidates, the space has run out."""

    event: Literal["generation"] = "generation"
    generation: int
    candidates: tuple[Bred, ...]
    predictor: float | None = None  # its held-out rank correlation


class Trained(Record):
    event: Literal["result"] = "result"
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


class Survivors(Record):
    event: Literal["population"] = "population"
    generation: int
    ids: tuple[int, ...]


Event = Annotated[Header | Session | Generation | Trained | Survivors, Field(discriminator="event")]
