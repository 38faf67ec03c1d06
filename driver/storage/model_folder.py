"""A model's folder while it is trained: its card, and a checkpoint that the weights replace in the end."""

from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from nsganet.driver.settings.model import spelled
from nsganet.driver.settings.presets import is_digit_set
from nsganet.genome import InputError, RunError
from nsganet.workers.model.card import CARD, WEIGHTS, ModelCard, read_card
from nsganet.workers.task import Checkpoint, Weights

from .files import write_whole

_CHECKPOINT = "checkpoint.safetensors"


def stored_card(path: Path) -> ModelCard | None:
    """The card of the training that `path` holds. With neither weights nor a checkpoint, there is nothing to keep."""
    held = [name for name in (WEIGHTS, _CHECKPOINT) if (path / name).exists()]
    if not (path / CARD).exists():
        if held:
            raise InputError(f"training would overwrite {path / held[0]}: choose another --out")
        return None
    card = read_card(path)  # which also refuses a file that isn't ours
    return card if held else None


def implied_settings(card: ModelCard | None, data: object) -> dict[str, Any]:
    """What a training of format 1 did without saying so: there, SGD implied the cosine schedule and flips."""
    if card is None or card.format > 1:
        return {}
    is_sgd, flip = card.settings["optimizer"] == "sgd", card.settings["flip"]
    if flip is None and is_sgd and not is_digit_set(data):
        flip = True
    return {"schedule": "cosine" if is_sgd else "linear", "flip": flip, "crop": card.settings["crop"] is not False}


class ModelFolder:
    """Takes up what `path` holds if that is the training that `card` describes, and refuses anything else."""

    def __init__(self, path: Path, card: ModelCard, data: object) -> None:
        self.path, self.card = path, card
        self.has_lost_its_weights = False
        if stored := stored_card(path):
            if difference := _difference(stored, card, implied_settings(stored, data)):
                raise InputError(f"{path} holds a model with {difference}: choose another --out")
            self.card = stored
        elif (path / CARD).exists():
            self.has_lost_its_weights = read_card(path).error is not None
        self.is_finished = self.card.error is not None and self._metadata(WEIGHTS) is not None

    def start(self) -> Checkpoint | None:
        """Where the training goes on from."""
        metadata = self._metadata(_CHECKPOINT)
        if metadata is None:
            return None
        if not metadata.get("epochs", "").isdecimal():
            raise InputError(f"{self.path / _CHECKPOINT} is not one of our checkpoints: choose another --out")
        return Checkpoint(int(metadata["epochs"]), (self.path / _CHECKPOINT).read_bytes())

    def save_checkpoint(self, checkpoint: Checkpoint) -> None:
        self._save(_CHECKPOINT, checkpoint.content)

    def finish(self, weights: Weights, error: float) -> None:
        self._save(WEIGHTS, weights.content)
        self._save_card(error)
        (self.path / _CHECKPOINT).unlink(missing_ok=True)

    def _save(self, name: str, content: bytes) -> None:
        """The folder stays as it was until there is something to keep."""
        if not (self.path / _CHECKPOINT).exists():
            try:
                self.path.mkdir(exist_ok=True)
            except OSError as error:
                raise RunError(f"can't write to {self.path}: {error.strerror}") from error
            self._save_card(error=None)
        write_whole(self.path / name, content)

    def _save_card(self, error: float | None) -> None:
        self.card = self.card.model_copy(update={"error": error})
        write_whole(self.path / CARD, self.card.model_dump_json(indent=2) + "\n")

    def _metadata(self, name: str) -> dict[str, str] | None:
        if not (self.path / name).exists():
            return None
        try:
            with safe_open(self.path / name, "numpy") as saved:
                return saved.metadata() or {}
        except (SafetensorError, OSError) as error:
            raise InputError(f"{self.path / name} is damaged ({error}): delete it to train from the start") from error


def _difference(stored: ModelCard, wanted: ModelCard, implied: dict[str, Any]) -> str | None:
    if stored.genotype != wanted.genotype:
        return "another architecture"
    for name, value in (stored.settings | implied).items():
        if wanted.settings.get(name) != value:
            return f"{spelled(name)} {value}, not {wanted.settings.get(name)}"
    return "other data" if stored.data_fingerprint != wanted.data_fingerprint else None
