"""Images kept on the device as bytes, and shuffled, augmented and normalised there a batch at a time."""

import warnings
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from nsganet.workers.data.dataset import Dataset, Split
from nsganet.workers.host import gpu_share
from nsganet.workers.recipe import Recipe

from .augmentation import Augmentation


class DeviceData:
    def __init__(self, dataset: Dataset, device: torch.device) -> None:
        self.device = device
        self.train_size, self.validation_size = len(dataset.train.labels), len(dataset.validation.labels)
        needed = dataset.train.images.nbytes + dataset.validation.images.nbytes
        self._home = device if device.type != "cuda" or fits_on_card(needed, device) else torch.device("cpu")
        self._train, self._validation = self._upload(dataset.train), self._upload(dataset.validation)
        # Repeated for a whole row: PyTorch's CPU kernels are slow along an axis as short as the channels.
        width = dataset.train.images.shape[2]
        self._mean = torch.tensor(dataset.mean, dtype=torch.float32, device=device).repeat(width, 1)
        self._deviation = torch.tensor(dataset.deviation, dtype=torch.float32, device=device).repeat(width, 1)

    def training_batches(self, recipe: Recipe, rng: np.random.Generator) -> Iterator[tuple[Tensor, Tensor]]:
        """One epoch. The first images come round again to fill the last batch, since compiled steps have one shape."""
        images, labels = self._train
        steps = -(-self.train_size // recipe.batch_size)
        order = np.resize(rng.permutation(self.train_size), (steps, recipe.batch_size))
        augmentation = Augmentation(recipe, images.shape[1:], steps, rng, self.device)
        for step, chosen in enumerate(torch.from_numpy(order).to(self._home)):
            pixels = images.index_select(0, chosen).to(self.device)
            batch = self._normalised(augmentation.crop_and_flip(pixels, step))
            augmentation.cut_out(batch, step)
            yield batch, labels.index_select(0, chosen).to(self.device)

    def validation_batches(self, batch_size: int) -> Iterator[tuple[Tensor, Tensor]]:
        images, labels = self._validation
        for pixels, batch_labels in zip(images.split(batch_size), labels.split(batch_size), strict=True):
            yield self._normalised(pixels.to(self.device)), batch_labels.to(self.device)

    def _normalised(self, pixels: Tensor) -> Tensor:
        images = pixels.to(torch.float32, copy=True).sub_(self._mean).div_(self._deviation)
        return images.permute(0, 3, 1, 2)  # channels-last without a copy

    def _upload(self, split: Split) -> tuple[Tensor, Tensor]:
        # On CPU these are views of Ray's shared memory, which every worker on the node reads. Nothing writes to them.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            return torch.from_numpy(split.images).to(self._home), torch.from_numpy(split.labels).to(self._home)


def fits_on_card(needed: int, device: torch.device) -> bool:
    """Data may take half of this worker's share. Workers that start together all see the same memory as free."""
    free, total = torch.cuda.mem_get_info(device)
    return needed < min(free, total * gpu_share()) / 2
