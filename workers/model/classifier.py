"""A trained model, loaded from its folder."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from nsganet.genome import InputError, plan_network, read_architecture
from nsganet.workers.data.decoding import UnreadableImage
from nsganet.workers.data.notes import PassedOver, UnreadableFiles
from nsganet.workers.data.scaling import Pixels
from nsganet.workers.network.modules import Network

from .card import WEIGHTS, ModelCard, read_card
from .inputs import read_for_model

_BATCH_SIZE = 64


class Prediction(NamedTuple):
    path: str
    name: str
    confidence: float


class Model(nn.Module):
    """Images (N, C, H, W) with values from 0 to 1, to logits. Normalisation is included."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, card: ModelCard) -> None:
        super().__init__()
        self.card, self.class_names = card, card.class_names
        self.network = Network(plan_network(read_architecture(card.genotype), card.scaffold))
        self.register_buffer("mean", torch.tensor(card.mean)[:, None, None])
        self.register_buffer("deviation", torch.tensor(card.deviation)[:, None, None])

    def forward(self, images: Tensor) -> Tensor:
        logits: Tensor = self.network((images - self.mean) / self.deviation)
        return logits

    def preprocess(self, paths: Iterable[str | Path]) -> Tensor:
        """Image files as the training read them."""
        return self._as_tensor([read_for_model(str(path), self.card) for path in paths])

    def predict(self, paths: Iterable[str | Path]) -> Iterator[Prediction]:
        """Files that can't be read are named together, after the answers for all the others."""
        remaining, unreadable = map(str, paths), []
        while batch := list(islice(remaining, _BATCH_SIZE)):
            readable, images = [], []
            for path in batch:
                try:
                    images.append(read_for_model(path, self.card))
                    readable.append(path)
                except UnreadableImage as error:
                    unreadable.append(PassedOver(path, error.reason))
            if not images:
                continue
            with torch.no_grad():
                confidences, classes = self(self._as_tensor(images)).softmax(1).max(1)
            for path, index, confidence in zip(readable, classes.tolist(), confidences.tolist(), strict=True):
                yield Prediction(path, self.class_names[index], confidence)
        if unreadable:
            raise UnreadableFiles(unreadable, most=None)

    def _as_tensor(self, images: list[Pixels]) -> Tensor:
        return torch.tensor(np.stack(images), device=self.mean.device).permute(0, 3, 1, 2) / 255


def load_model(folder: str | Path) -> Model:
    """On CPU and in eval mode."""
    folder = Path(folder).expanduser()
    card = read_card(folder)
    if card.error is None:
        raise InputError(f"{folder} is still being trained: the same `nsganet train` command goes on with it")
    model = Model(card)
    try:
        model.network.load_state_dict(load_file(folder / WEIGHTS))
    except (OSError, RuntimeError, SafetensorError) as error:
        raise InputError(f"can't load {folder / WEIGHTS}: {' '.join(str(error).split()):.200}") from error
    return model.eval()
