"""The one settings model behind the flags, the TOML file and the Python API."""

import difflib
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator
from pydantic.fields import FieldInfo

from nsganet.genome import OPERATIONS, InputError, Scaffold, SearchSpace
from nsganet.genome.genotype import MAX_BLOCKS
from nsganet.genome.plan import MAX_CHANNELS, MAX_LAYERS
from nsganet.workers.recipe import LEARNING_RATES, OptimizerName, Recipe, Schedule

from .data import DataSettings
from .quantities import Count, Seconds, listed_names, lower_case

COSTS = ("flops", "params")


class TrainingSettings(BaseModel):
    channels: int = Field(16, ge=2, le=MAX_CHANNELS, description="Width of the first cell")
    layers: int = Field(8, ge=1, le=MAX_LAYERS, description="Cells in a network")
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


class SearchSettings(BaseModel):
    evaluations: int = Field(200, ge=1, le=100_000, description="Trainings in the whole run")
    time_limit: Seconds | None = Field(None, description="Start no training after this long, such as 90, 45m or 2h")
    population: int = Field(20, ge=2, le=10_000, description="Parents, and the size of the first generation")
    offspring: int = Field(6, ge=1, le=10_000, description="Trainings in each later generation")
    strategy: Annotated[Literal["screened", "plain", "random"], lower_case] = Field(
        "screened", description="screened (NSGA-II with a predictor), plain (NSGA-II) or random"
    )
    overlap: int | None = Field(
        None,
        ge=0,
        le=10_000,
        description="Unfinished generations that breeding may run ahead of. Default: by pool size",
    )
    retrain: float = Field(0.1, ge=0, le=0.5, description="Share of trainings that repeat front members with new seeds")
    blocks: int = Field(5, ge=1, le=MAX_BLOCKS, description="Blocks in a cell")
    ops: tuple[str, ...] = Field(OPERATIONS, description="Operations to choose from, separated by commas")
    cost: tuple[str, ...] = Field(("flops",), description="The objectives besides error: flops, params or both")
    max_flops: Count | None = Field(None, description="Train nothing with more FLOPs, such as 50M")
    max_params: Count | None = Field(None, description="Train nothing with more parameters")
    start_from: tuple[str, ...] = Field(
        (), description="An architecture, a file or log of them, or a run, for the first generation. Can be repeated"
    )

    @field_validator("cost", mode="before")
    @classmethod
    def _known_costs(cls, value: Any) -> tuple[str, ...]:
        names = tuple(dict.fromkeys(listed_names(value)))
        if not names or set(names) - set(COSTS):
            raise ValueError(f"should be among {', '.join(COSTS)}")
        return names

    @field_validator("ops", mode="before")
    @classmethod
    def _known_operations(cls, value: Any) -> tuple[str, ...]:
        names = listed_names(value)
        if not names or set(names) - set(OPERATIONS):
            unknown = next((name for name in names if name not in OPERATIONS), "")
            raise ValueError(f"should be among {', '.join(OPERATIONS)}: there is no {unknown!r}")
        return tuple(name for name in OPERATIONS if name in names)

    @field_validator("start_from", mode="before")
    @classmethod
    def _as_texts(cls, value: Any) -> tuple[str, ...]:
        several = type(value) in (list, tuple) and not any(isinstance(item, int) for item in value)
        return tuple(map(str, value if several else [value]))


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
        return Scaffold(self.channels, self.layers, classes, image_size, in_channels)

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


class Settings(SearchSettings, CommonSettings):
    @property
    def space(self) -> SearchSpace:
        return SearchSpace(self.blocks, self.ops)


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
