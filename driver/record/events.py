"""The lines of a journal. Stored runs depend on these shapes: see docs/runs.md before changing one."""

from typing import Annotated, Any, Literal

from pydantic import Field

from nsganet.driver.settings.model import Settings
from nsganet.genome import Genome, Scaffold
from nsganet.workers.recipe import Recipe

from .base import Record
from .data_summary import DataSummary

FORMAT = 1


class Header(Record):
    event: Literal["run"] = "run"
    format: int = FORMAT
    settings: Settings
    scaffold: Scaffold
    data: DataSummary | None = None  # None when the user's function scores the candidates
    recipe: Recipe | None = None  # as resolved, so that a resumed run trains alike even if the defaults have changed
    start_from: tuple[Genome, ...] = ()


class Session(Record):
    """A driver starts."""

    event: Literal["session"] = "session"
    time: str
    changes: dict[str, Any] = Field(default_factory=dict)


class Bred(Record):
    id: int
    genome: Genome
    flops: int
    params: int
    repeat_of: int | None = None
    predicted: float | None = None


class Generation(Record):
    """With no candidates, the space has run out."""

    event: Literal["generation"] = "generation"
    generation: int
    candidates: tuple[Bred, ...]
    predictor: float | None = None  # its held-out rank correlation


class Result(Record):
    event: Literal["result"] = "result"
    id: int
    error: float | None = None
    failure: str | None = None
    seconds: float = 0
    worker: str | None = None
    elapsed: float = 0  # the run's clock, which stands still between sessions


class Survivors(Record):
    event: Literal["population"] = "population"
    generation: int
    ids: tuple[int, ...]


Event = Annotated[Header | Session | Generation | Result | Survivors, Field(discriminator="event")]
