"""A model's folder while it is trained: its card, and a checkpoint that the weights replace in the end."""

from pathlib import Path

from safetensors import SafetensorError, safe_open

from nsganet.driver.settings.model import spelled
from nsganet.genome import InputError
from nsganet.workers.model.card import CARD, WEIGHTS, ModelCard, read_card
from nsganet.workers.task import Checkpoint, Weights

from .files import write_whole

_CHECKPOINT = "checkpoint.safetensors"


class ModelFolder:
    """Takes up what `path` holds if that is the training that `card` describes, and refuses anything else."""

    def __init__(self, path: Path, card: ModelCard) -> None:
        self.path, self.card = path, card
        if (path / CARD).exists():
            self.card = read_card(path)
            if difference := _difference(self.card, card):
                raise InputError(f"{path} holds a model with {difference}: choose another --out")
        elif taken := [name for name in (WEIGHTS, _CHECKPOINT) if (path / name).exists()]:
            raise InputError(f"training would overwrite {path / taken[0]}: choose another --out")

    @property
    def is_finished(self) -> bool:
        return self.card.error is not None

    def start(self) -> Checkpoint | None:
        """Where the training goes on from."""
        self.path.mkdir(exist_ok=True)
        self._save_card()
        checkpoint = self.path / _CHECKPOINT
        if not checkpoint.exists():
            return None
        try:
            with safe_open(checkpoint, "numpy") as saved:
                return Checkpoint(int(saved.metadata()["epochs"]), checkpoint.read_bytes())
        except (SafetensorError, KeyError, TypeError) as error:
            raise InputError(f"{checkpoint} is damaged ({error}): delete it to train from the start") from error

    def save_checkpoint(self, checkpoint: Checkpoint) -> None:
        write_whole(self.path / _CHECKPOINT, checkpoint.content)

    def finish(self, weights: Weights, error: float) -> None:
        write_whole(self.path / WEIGHTS, weights.content)
        self.card = self.card.model_copy(update={"error": error})
        self._save_card()
        (self.path / _CHECKPOINT).unlink(missing_ok=True)

    def _save_card(self) -> None:
        write_whole(self.path / CARD, self.card.model_dump_json(indent=2) + "\n")


def _difference(stored: ModelCard, wanted: ModelCard) -> str | None:
    if stored.genotype != wanted.genotype:
        return "another architecture"
    for name, value in stored.settings.items():
        if wanted.settings.get(name) != value:
            return f"{spelled(name)} {value}, not {wanted.settings.get(name)}"
    return "other data" if stored.data_fingerprint != wanted.data_fingerprint else None
