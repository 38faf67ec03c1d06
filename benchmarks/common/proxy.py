"""The small training of the cell space that the accuracy benchmarks share."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nsganet.genome import Scaffold, SearchSpace
from nsganet.workers.recipe import Recipe

from .runs import finished_run
from .trainings import Images, Setup, Training, fill_table

TRAIN_IMAGES, VALIDATION_IMAGES = 4096, 2000
SCAFFOLD = Scaffold(channels=8, layers=5, image_size=(16, 16))
GENOMES = SearchSpace().sample(600, np.random.default_rng(1))
RECIPES = {
    "default": Recipe("muon", 1, 64, flip=True),
    "unshifted": Recipe("muon", 1, 64, crop=False, learning_rate=0.02),
    "adamw": Recipe("adamw", 1, 64, crop=False),
    "paper": Recipe("sgd", 2, 128, flip=True, schedule="cosine"),
    "long": Recipe("sgd", 10, 128, flip=True, schedule="cosine"),
    "long-muon": Recipe("muon", 10, 64, flip=True, learning_rate=0.02),
}
PLAIN = {"strategy": "plain", "offspring": 10, "overlap": 0, "retrain": 0}


@dataclass(frozen=True)
class Proxy:
    data: str
    results: Path
    train_size: int = TRAIN_IMAGES

    @property
    def val_size(self):
        return min(self.train_size, VALIDATION_IMAGES)

    def setup(self, recipe):
        images = Images(self.data, self.train_size, self.val_size, size=SCAFFOLD.image_size)
        return Setup(recipe, images, RECIPES[recipe], channels=SCAFFOLD.channels, layers=SCAFFOLD.layers)

    def table(self, name, wanted):
        """(genome, recipe's name, repeat) -> row."""
        trainings = [Training(self.setup(recipe), genome, repeat) for genome, recipe, repeat in wanted]
        rows = fill_table(self.results / name, trainings)
        return {(genome, setup.name, repeat): row for (setup, genome, repeat), row in rows.items()}

    def run(self, folder, **given):
        return finished_run(
            folder, self.data, space="cell", train_size=self.train_size, val_size=self.val_size, **given
        )
