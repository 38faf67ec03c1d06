"""Where settings come from: flags win over the file, and the file over the preset."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from nsganet.genome import OPERATIONS, InputError
from nsganet.genome.text import read_text

from .model import Settings

PRESETS: dict[str, dict[str, Any]] = {
    # Spelled out in full, so that it stays the paper's when the defaults change.
    "paper": {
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
        table = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from error
    given = {key.lower().replace("-", "_"): value for key, value in table.items()}
    if len(given) < len(table):
        raise InputError(f"{path} gives one setting twice, in two spellings")

    def located(value: Any) -> Any:
        if isinstance(value, list):
            return [located(item) for item in value]
        return str(path.parent / value) if isinstance(value, str) and os.path.exists(path.parent / value) else value  # noqa: PTH110

    return given | {name: located(given[name]) for name in ("data", "start_from") if name in given}


def layered(
    presets: Mapping[str, dict[str, Any]], preset: str | None, config: str | Path | None, given: Mapping[str, Any]
) -> tuple[dict[str, Any], str | None]:
    """The settings that were chosen in any way, and the preset's name."""
    chosen = read_settings_file(Path(config).expanduser()) if config else {}
    in_file = chosen.pop("preset", None)
    name = str(preset or in_file or "").lower()
    if name and name not in presets:
        raise InputError(f"preset should be one of {', '.join(presets)} (got {preset or in_file!r})")
    chosen |= without_unset(given)
    values = presets.get(name, {}) | chosen
    if "flip" not in chosen and values.get("flip") and is_digit_set(values.get("data")):
        del values["flip"]
    return values, name or None


def is_digit_set(data: object) -> bool:
    """Not even the paper's recipe mirrors these."""
    return str(data).strip().lower() in ("digits", "mnist", "svhn")


def without_unset(given: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in given.items() if value is not None}


def resolve_settings(
    preset: str | None = None, config: str | Path | None = None, *, demo: bool = True, **given: Any
) -> Settings:
    """With no preset and no data but the digits, the preset is the demo."""
    chosen, name = layered(PRESETS, preset, config, given)
    is_demo = demo and not name and chosen.get("data", "digits") == "digits"
    return Settings.checked(PRESETS["demo"] | chosen if is_demo else chosen)
