"""How a network is trained."""

import math
from dataclasses import dataclass
from typing import Literal

OptimizerName = Literal["muon", "adamw", "sgd"]
Schedule = Literal["linear", "cosine"]

# Muon at three times this learns faster, but ranks networks less steadily.
LEARNING_RATES: dict[OptimizerName, float] = {"muon": 0.007, "adamw": 0.015, "sgd": 0.025}
WARM_UP_SHARE = 0.05


@dataclass(frozen=True)
class Recipe:
    optimizer: OptimizerName
    epochs: int
    batch_size: int
    flip: bool = False
    crop: bool = True
    learning_rate: float | None = None
    cutout: int = 0  # the side of a square that is blanked in each image
    drop_path: float = 0  # the rate that it rises to
    auxiliary: bool = False
    schedule: Schedule = "linear"
    refresh_norms: bool = False  # measure BN's statistics again on the final weights

    def rate_at(self, step: int, steps_per_epoch: int) -> float:
        peak = self.learning_rate or LEARNING_RATES[self.optimizer]
        if self.schedule == "cosine":
            return peak * (1 + math.cos(math.pi * (step // steps_per_epoch) / self.epochs)) / 2
        steps = self.epochs * steps_per_epoch
        warm_up = math.ceil(WARM_UP_SHARE * steps)
        return peak * min((step + 1) / warm_up, (steps - step) / max(steps - warm_up, 1))
