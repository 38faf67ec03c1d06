"""The one settings model behind the flags, the TOML file and the Python API."""

import difflib
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic.fields import FieldInfo

from nsganet.genome import InputError, Scaffold
from nsganet.genome.plan import MAX_CHANNELS, MAX_LAYERS
from nsganet.workers.recipe import LEARNING_RATES, OptimizerName, Recipe, Schedule

from .data import DataSettings
from .quantities import Seconds, lower_case
from .search import MOST_EVALUATIONS, Limits, SearchSettings


class TrainingSettings(BaseModel):
    channels: int | None = Field(
        None, ge=2, le=MAX_CHANNELS, description="Width of the first cell. Default: searched, or 16"
    )
    layers: int | None = Field(None, ge=1, le=MAX_LAYERS, description="Cells in a network. Default: searched, or 8")
    epochs: int = Field(10, ge=1, le=100_000, description="Epochs for each network")
    batch_size: int = Field(128, ge=2, le=65_536, description="Images in a training step")
    optimizer: Annotated[OptimizerName, lower_case] = Field("muon", description="muon, adamw, or the paper's sgd")
    schedule: Annotated[Schedule, lower_case] = Field(
        "linear", description="How the learning rate falls: linear, after a warm-up, or the paper's cosine"
    )
    learning_rate: float | None = Field(None, gt=0, description="Peak learning rate, if not the optimizer's own")
    crop: bool = Field(True, description="Shift images at random, by up to an eighth of their side")
    flip: bool | None = Field(None, description="Mirror images at random. Default: only where it is known to be safe")
    balanced: bool = Field(False, description="Give every class the same weight in the error")
    seed: int = Field(0, ge=0, description="Seed of the search and its trainings")


class PoolSettings(BaseModel):
    workers: int | None = Field(None, ge=1, le=4096, description="Trainings at once. Default: one per GPU, or per core")
    address: str | None = Field(None, description="A Ray cluster to join: HOST:PORT or auto")
    device: Annotated[Literal["auto", "gpu", "cpu"], lower_case] = Field("auto", description="auto, gpu or cpu")
    workers_per_gpu: int | None = Field(None, ge=1, le=64, description="Most workers that share one GPU")
    hang_timeout: Seconds | None = Field(None, description="Replace a worker after this long without progress")


class FinalOptions(BaseModel):
    increment: int = Field(
        0, ge=0, le=MAX_CHANNELS, description="Grow the width by this after each cell, not by doubling"
    )
    se: bool = Field(False, description="Add squeeze-and-excitation to each cell")
    auxiliary: bool = Field(False, description="Train with an auxiliary head")
    drop_path: float = Field(0, ge=0, lt=1, description="The rate that drop-path rises to")
    cutout: int = Field(0, ge=0, le=4096, description="Side of a square to blank in each image")


class CommonSettings(PoolSettings, TrainingSettings, DataSettings):
    """What a search and a final training share."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _no_booleans_for_numbers(cls, given: Any) -> Any:
        for name, value in given.items() if isinstance(given, dict) else ():
            if isinstance(value, bool) and name in cls.model_fields and not is_switch(cls.model_fields[name]):
                raise ValueError(f"{spelled(name)} can't be {str(value).lower()}")
        return given

    def scaffold(self, classes: int, image_size: tuple[int, int], in_channels: int) -> Scaffold:
        return Scaffold(
            self.channels or Scaffold.channels, self.layers or Scaffold.layers, classes, image_size, in_channels
        )

    def recipe(self, mirrorable: bool | None) -> Recipe:
        flip = bool(mirrorable) if self.flip is None else self.flip
        rate = self.learning_rate or LEARNING_RATES[self.optimizer]
        return Recipe(self.optimizer, self.epochs, self.batch_size, flip, self.crop, rate, schedule=self.schedule)

    def changed(self, **changes: Any) -> Self:
        return self.checked(self.model_dump() | changes)

    @classmethod
    def checked(cls, given: Mapping[str, Any]) -> Self:
        try:
            return cls.model_validate(dict(given))
        except ValidationError as error:
            problem = error.errors()[0]
        reason = problem["msg"].removeprefix("Value error, ").removeprefix("Input ")
        if not problem["loc"]:
            raise InputError(reason)
        name = str(problem["loc"][0])
        if problem["type"] == "extra_forbidden":
            guess = difflib.get_close_matches(name, cls.model_fields, 1)
            raise InputError(f"unknown setting {name!r}" + (f": did you mean {spelled(guess[0])}?" if guess else ""))
        raise InputError(f"{spelled(name)} {reason} (got {problem['input']!r:.80})")


class Settings(Limits, SearchSettings, CommonSettings):
    @property
    def runs_until_its_time_limit(self) -> bool:
        return self.time_limit is not None and self.evaluations == MOST_EVALUATIONS

    def recipe(self, mirrorable: bool | None) -> Recipe:
        return replace(super().recipe(mirrorable), refresh_norms=self.space == "network" or self.stages > 1)


class FinalSettings(FinalOptions, CommonSettings):
    def scaffold(self, classes: int, image_size: tuple[int, int], in_channels: int) -> Scaffold:
        return replace(super().scaffold(classes, image_size, in_channels), increment=self.increment, se=self.se)

    def recipe(self, mirrorable: bool | None) -> Recipe:
        return replace(
            super().recipe(mirrorable), cutout=self.cutout, drop_path=self.drop_path, auxiliary=self.auxiliary
        )


RESUMABLE = ("evaluations", "time_limit", "data", *PoolSettings.model_fields)  # what a resumed run may change


def spelled(name: str) -> str:
    return name.replace("_", "-")


def is_switch(field: FieldInfo) -> bool:
    return field.annotation in (bool, bool | None)
