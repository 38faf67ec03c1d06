"""The lines of a journal. Stored runs depend on these shapes: see docs/runs.md before changing one."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from nsganet.genome import Genome, Scaffold
from nsganet.workers.recipe import Recipe

from .settings import Settings

FORMAT = 1


class _Record(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class DataSummary(_Record):
    fingerprint: str
    class_names: tuple[str, ...]
    train_images: int
    validation_images: int


class Header(_Record):
    event: Literal["run"] = "run"
    format: int = FORMAT
    settings: Settings
    scaffold: Scaffold
    data: DataSummary | None = None  # None when the user's function scores the candidates
    recipe: Recipe | None = None  # as resolved, so that a resumed run trains alike even if the defaults have changed
    start_from: tuple[Genome, ...] = ()


class Session(_Record):
    """A driver starts."""

    event: Literal["session"] = "session"
    time: str
    changes: dict[str, Any] = {}


class Bred(_Record):
    id: int
    genome: Genome
    flops: int
    params: int
    repeat_of: int | None = None
    predicted: float | None = None


class Generation(_Record):
    """With no candidates, the space has run out."""

    event: Literal["generation"] = "generation"
    generation: int
    candidates: tuple[Bred, ...]
    predictor: float | None = None  # its held-out rank correlation


class Result(_Record):
    event: Literal["result"] = "result"
    id: int
    error: float | None = None
    failure: str | None = None
    seconds: float = 0
    worker: str | None = None
    elapsed: float = 0  # the run's clock, which stands still between sessions


class Survivors(_Record):
    event: Literal["population"] = "population"
    generation: int
    ids: tuple[int, ...]


Event = Annotated[Header | Session | Generation | Result | Survivors, Field(discriminator="event")]
