"""`model.json`: all that a trained model needs besides its weights. Stored models depend on this shape."""

import json
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from nsganet.genome import InputError, Scaffold
from nsganet.genome.text import read_text
from nsganet.workers.recipe import Recipe

FORMAT = 2
CARD = "model.json"
WEIGHTS = "model.safetensors"


class ModelCard(BaseModel):
    format: int = FORMAT
    genotype: str
    scaffold: Scaffold
    flops: int
    params: int
    class_names: tuple[str, ...]
    mean: tuple[float, ...]  # of each channel, for pixels from 0 to 1
    deviation: tuple[float, ...]
    value_range: tuple[float, float]  # the data's values that became 0 and 1
    value_type: Literal["8-bit", "integer", "float"] | None = None  # of those values; format 1 has none
    data_fingerprint: str
    settings: dict[str, Any]
    recipe: Recipe | None = None  # as resolved from the settings and the data; format 1 has none
    scored_on: Literal["test", "validation"]
    error: float | None = None  # None until training has finished


def read_card(folder: Path) -> ModelCard:
    path = folder / CARD
    if not path.is_file():
        inner = sorted(card.parent for card in folder.glob(f"*/{CARD}"))
        raise InputError(f"{folder} holds no model: " + (f"did you mean {inner[0]}?" if inner else f"it has no {CARD}"))
    try:
        stored = json.loads(read_text(path))
        if isinstance(stored, dict) and isinstance(version := stored.get("format"), int) and version > FORMAT:
            raise InputError(f"{path} has format {version}, but this release reads up to {FORMAT}: upgrade nsganet")
        return ModelCard.model_validate(stored)
    except json.JSONDecodeError as error:
        raise InputError(f"{path} is damaged: {error}") from error
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"{path} is damaged: {'.'.join(map(str, problem['loc']))}: {problem['msg']}") from error
