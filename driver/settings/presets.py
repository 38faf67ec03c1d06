"""Where settings come from: flags win over the file, and the file over the preset."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from nsganet.genome import OPERATIONS, InputError
from nsganet.genome.operations import FAST_OPERATIONS
from nsganet.genome.text import read_text

from .model import Settings
from .search import MOST_EVALUATIONS

PRESETS: dict[str, dict[str, Any]] = {
    # Spelled out in full, so that it stays the paper's when the defaults change.
    "paper": {
        "space": "cell",
        "data": "cifar10",
        "split": "paper",
        "channels": 16,
        "layers": 8,
        "epochs": 20,
        "batch_size": 128,
        "optimizer": "sgd",
        "schedule": "cosine",
        "flip": True,
        "blocks": 5,
        "ops": OPERATIONS,
        "population": 40,
        "offspring": 20,
        "evaluations": 620,
        "strategy": "plain",
        "overlap": 0,
        "retrain": 0,
    },
    "cpu": {
        "image_size": 16,
        "train_size": 4096,
        "val_size": 2000,
        "channels": 8,
        "layers": 5,
        "epochs": 1,
        "batch_size": 64,
        "evaluations": 100,
    },
    "demo": {
        "data": "digits",
        "channels": 4,
        "layers": 3,
        "epochs": 2,
        "batch_size": 32,
        "population": 12,
        "evaluations": 60,
    },
}

# In the network space these take the place of the presets above, since a size that is set isn't searched.
NETWORK_PRESETS: dict[str, dict[str, Any]] = {
    "cpu": {
        "largest_side": 32,
        "train_size": 24_000,
        "val_size": 4000,
        "budget": 48_000,
        "batch_size": 64,
        "max_flops": 5_000_000,
        "evaluations": 600,
    },
    "demo": {"data": "digits", "budget": 6000, "batch_size": 32, "max_flops": 200_000, "evaluations": 100},
}

SPACE_DEFAULTS: dict[str, dict[str, Any]] = {
    "cell": {"channels": 16, "layers": 8},
    "network": {
        "largest_side": 224,
        "budget": 400_000,
        "blocks": 2,
        "ops": FAST_OPERATIONS,
        "population": 32,
        "offspring": 12,
        "evaluations": 600,
    },
}
STAGED_DEFAULTS = {"stages": 3, "confirm": 2, "retrain": 0}
_NETWORK_MUON_RATE = 0.02  # the cell space ranks better at Muon's usual rate, and the network space trains at this
SETTINGS_TITLE = "# The settings of an nsganet run. `nsganet search --config` takes this file too.\n"

FINAL_PRESETS: dict[str, dict[str, Any]] = {
    "paper": {
        "channels": 34,
        "layers": 20,
        "increment": 4,
        "se": True,
        "auxiliary": True,
        "epochs": 600,
        "batch_size": 96,
        "optimizer": "sgd",
        "schedule": "cosine",
        "flip": True,
        "cutout": 16,
        "drop_path": 0.2,
    }
}


def read_settings_file(path: Path) -> dict[str, Any]:
    """Paths in the file are relative to it."""
    try:
        table = tomllib.loads(text := read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from error
    given = {key.lower().replace("-", "_"): value for key, value in table.items()}
    if len(given) < len(table):
        raise InputError(f"{path} gives one setting twice, in two spellings")

    if text.startswith(SETTINGS_TITLE.strip()) and "space" not in given:  # of a run of format 1
        given["space"] = "cell"
        given.setdefault("schedule", "cosine" if given.get("optimizer") == "sgd" else "linear")

    def located(value: Any) -> Any:
        if isinstance(value, list):
            return [located(item) for item in value]
        return str(path.parent / value) if isinstance(value, str) and os.path.exists(path.parent / value) else value  # noqa: PTH110

    return given | {name: located(given[name]) for name in ("data", "start_from") if name in given}


class Chosen(NamedTuple):
    """What the user gave, in the file or as flags."""

    preset: str | None
    values: dict[str, Any]

    @classmethod
    def read(cls, preset: str | None, config: str | Path | None, given: Mapping[str, Any]) -> "Chosen":
        values = read_settings_file(Path(config).expanduser()) if config else {}
        in_file = values.pop("preset", None)
        return cls(str(preset or in_file or "").lower() or None, values | without_unset(given))

    def over(self, presets: Mapping[str, dict[str, Any]]) -> dict[str, Any]:
        if self.preset and self.preset not in presets:
            raise InputError(f"preset should be one of {', '.join(presets)} (got {self.preset!r:.60})")
        values = presets.get(self.preset or "", {}) | self.values
        if "flip" not in self.values and is_digit_set(values.get("data")):
            values.pop("flip", None)
        return values

    def over_preset_of(self, space: str) -> dict[str, Any]:
        if space == "network" and self.preset == "paper":
            raise InputError("preset paper is NSGA-Net's own search, so it can't have space network")
        return self.over(PRESETS | NETWORK_PRESETS if space == "network" else PRESETS)


def is_digit_set(data: object) -> bool:
    """Not even the paper's recipe mirrors these."""
    return str(data).strip().lower() in ("digits", "mnist", "svhn")


def without_unset(given: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in given.items() if value is not None}


def resolve_settings(chosen: Chosen, trains: bool = True, space: str | None = None) -> Settings:
    """For a new search, which `trains` its own networks or else has them scored. `space` is for when none was chosen.

    With no preset and no data but the digits, the preset is the demo.
    """
    if trains and not chosen.preset and chosen.values.get("data", "digits") == "digits":
        chosen = chosen._replace(preset="demo")
    is_for_users_data = trains and chosen.preset not in ("paper", "demo")
    usual = "network" if is_for_users_data or chosen.values.get("operations") else "cell"
    space = Settings.checked({"space": chosen.values.get("space") or space or usual}).space
    values = SPACE_DEFAULTS[space] | chosen.over_preset_of(space) | {"space": space}
    if "epochs" in chosen.values and "budget" not in chosen.values:
        values.pop("budget", None)
    if space == "network":
        values = with_network_rate(values)
    settings = Settings.checked(values)
    if "ops" not in chosen.values:
        values["ops"] = (*settings.ops, *settings.operations)
    is_staged = settings.stages > 1 if "stages" in values else space == "network" and settings.strategy != "plain"
    if not trains and (settings.stages > 1 or settings.confirm):
        raise InputError("stages and confirm are for our own training: your function is asked for one result at a time")
    if trains and is_staged:
        if "retrain" in chosen.values and settings.retrain:
            raise InputError("retrain is for a search of one stage: with stages, confirm sets the fresh trainings")
        values = STAGED_DEFAULTS | values
    if settings.time_limit and "evaluations" not in chosen.values and (space == "network" or is_staged):
        values["evaluations"] = MOST_EVALUATIONS
    return Settings.checked(values)


def with_network_rate(values: dict[str, Any]) -> dict[str, Any]:
    is_muon = str(values.get("optimizer", "muon")).strip().lower() == "muon"
    return {"learning_rate": _NETWORK_MUON_RATE} | values if is_muon else values
