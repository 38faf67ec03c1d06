"""The settings that only a search has. A default here is what stored runs did; presets.py has those of new runs."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, field_validator, model_validator

from nsganet.genome import OPERATIONS
from nsganet.genome.genotype import MAX_BLOCKS
from nsganet.genome.operations import NO_OPERATION, STEPS
from nsganet.genome.own_operations import Declared, as_declared, read_operations

from .quantities import Bytes, Count, Milliseconds, Seconds, listed_names, lower_case

MOST_EVALUATIONS = 100_000
SpaceName = Literal["cell", "network"]


class Limits(BaseModel):
    max_flops: Count | None = Field(None, description="Only networks within these FLOPs (multiply-adds), such as 50M")
    max_params: Count | None = Field(None, description="Only networks with at most this many parameters")
    max_latency: Milliseconds | None = Field(None, description="Only networks within this latency, such as 0.2ms")
    max_bytes: Bytes | None = Field(None, description="Only networks whose ONNX file is within this size, such as 100k")

    @property
    def limits(self) -> dict[str, float]:
        """By the name of their cost."""
        return {name.removeprefix("max_"): getattr(self, name) for name in Limits.model_fields if getattr(self, name)}


class SearchSettings(BaseModel):
    space: Annotated[SpaceName, lower_case] = Field(
        "cell", description="network (cells and sizes; the default for your data), or cell (NSGA-Net's 40 genes)"
    )
    evaluations: int = Field(
        200, ge=1, le=MOST_EVALUATIONS, description="Trainings in the whole run, confirmation aside"
    )
    time_limit: Seconds | None = Field(None, description="End the run within about this long, such as 90, 45m or 2h")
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
    stages: int = Field(1, ge=1, le=5, description="Lengths of training, each four times the one before")
    budget: Count | None = Field(None, description="Images that the last stage trains on, in place of epochs")
    confirm: int = Field(0, ge=0, le=20, description="Fresh trainings of each finalist when the search ends")
    blocks: int = Field(5, ge=1, le=MAX_BLOCKS, description="Blocks in a cell")
    ops: tuple[str, ...] = Field(OPERATIONS, description="Operations to choose from, separated by commas")
    operations: Declared = Field(default_factory=dict, description="Operations of your own, by name")
    cost: tuple[str, ...] = Field(
        ("flops",), description="The objectives besides error: one to three of flops, params, latency and bytes"
    )
    start_from: tuple[str, ...] = Field(
        (), description="An architecture, a file or log of them, or a run, for the first generation. Can be repeated"
    )

    @field_validator("cost", mode="before")
    @classmethod
    def _one_to_three_costs(cls, value: Any) -> tuple[str, ...]:
        names = tuple(dict.fromkeys(listed_names(value)))
        if not 1 <= len(names) <= 3 or "error" in names or not all(re.fullmatch(r"\w{1,40}", name) for name in names):
            raise ValueError("should be one to three of flops, params, latency and bytes")
        return names

    @field_validator("ops", mode="before")
    @classmethod
    def _in_the_tables_order(cls, value: Any) -> tuple[str, ...]:
        if not (names := set(listed_names(value))):
            raise ValueError("should name at least one operation")
        return *(name for name in STEPS if name in names), *sorted(names - set(STEPS))

    @field_validator("operations", mode="before")
    @classmethod
    def _well_declared(cls, value: Any) -> Declared:
        return as_declared(read_operations(value))

    @model_validator(mode="after")
    def _operations_of_the_space(self) -> Self:
        if self.space == "cell" and self.operations:
            raise ValueError("operations of your own need space network: the cell space is exactly NSGA-Net's")
        known = OPERATIONS if self.space == "cell" else (*STEPS, *self.operations)
        if unknown := [name for name in self.ops if name not in known]:
            raise ValueError(f"ops should be among {', '.join(known)}: the {self.space} space has no {unknown[0]!r}")
        if self.ops == (NO_OPERATION,):
            raise ValueError("ops should name an operation besides none")
        return self

    @field_validator("start_from", mode="before")
    @classmethod
    def _as_texts(cls, value: Any) -> tuple[str, ...]:
        several = type(value) in (list, tuple) and not any(isinstance(item, int) for item in value)
        return tuple(map(str, value if several else [value]))
