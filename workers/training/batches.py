"""Images kept on the device as bytes, and shuffled, augmented and normalised there a batch at a time."""

import copy
import warnings
from collections.abc import Iterator
from typing import Self

import numpy as np
import torch
from torch import Tensor

from nsganet.genome.layers import Pair
from nsganet.workers.data.dataset import Dataset, Split
from nsganet.workers.host import gpu_share
from nsganet.workers.recipe import Recipe
from nsganet.workers.task import Budget

from .augmentation import Augmentation


class DeviceData:
    def __init__(self, dataset: Dataset, device: torch.device) -> None:
        self.device = device
        self.train_size, self.validation_size = len(dataset.train.labels), len(dataset.validation.labels)
        needed = dataset.train.images.nbytes + dataset.validation.images.nbytes
        self._home = device if device.type != "cuda" or fits_on_card(needed, device) else torch.device("cpu")
        self._train, self._validation = self._upload(dataset.train), self._upload(dataset.validation)
        self._statistics = torch.tensor([dataset.mean, dataset.deviation], dtype=torch.float32, device=device)
        self._set_size(dataset.train.images.shape[1:3])

    def limited_to(self, budget: Budget) -> Self:
        """The same images, of which an epoch and the validation take no more than `budget` allows."""
        view = copy.copy(self)
        view.train_size = min(self.train_size, budget.images or self.train_size)
        view.validation_size = min(self.validation_size, budget.validation_images or self.validation_size)
        return view

    def at_size(self, size: Pair) -> Self:
        """The same images, resized a batch at a time."""
        view = copy.copy(self)
        view._set_size(size)
        return view

    def _set_size(self, size: Pair) -> None:
        self._size = size
        # Repeated for a whole row: PyTorch's CPU kernels are slow along an axis as short as the channels.
        self._mean, self._deviation = self._statistics[:, None].repeat(1, size[1], 1)

    def training_batches(self, recipe: Recipe, rng: np.random.Generator) -> Iterator[tuple[Tensor, Tensor]]:
        """One epoch. The first images come round again to fill the last batch, since compiled steps have one shape."""
        images, labels = self._train
        steps = -(-self.train_size // recipe.batch_size)
        order = np.resize(rng.permutation(len(labels)), (steps, recipe.batch_size))
        augmentation = Augmentation(recipe, (*self._size, images.shape[3]), steps, rng, self.device)
        for step, chosen in enumerate(torch.from_numpy(order).to(self._home)):
            pixels = self._resized(images.index_select(0, chosen).to(self.device))
            batch = self._normalised(augmentation.crop_and_flip(pixels, step))
            augmentation.cut_out(batch, step)
            yield batch, labels.index_select(0, chosen).to(self.device)

    def validation_batches(self, batch_size: int) -> Iterator[tuple[Tensor, Tensor]]:
        images, labels = self._validation
        spaced = torch.arange(self.validation_size, device=self._home) * len(labels) // self.validation_size
        for chosen in spaced.split(batch_size):  # evenly spaced, since images may be sorted by class
            pixels = self._resized(images.index_select(0, chosen).to(self.device))
            yield self._normalised(pixels), labels.index_select(0, chosen).to(self.device)

    def _resized(self, pixels: Tensor) -> Tensor:
        """As Pillow's bilinear filter does. Only the CPU's kernel takes bytes."""
        if pixels.shape[1:3] == self._size:
            return pixels
        images = pixels.permute(0, 3, 1, 2) if pixels.is_cpu else pixels.permute(0, 3, 1, 2).float()
        return torch.nn.functional.interpolate(images, self._size, mode="bilinear", antialias=True).permute(0, 2, 3, 1)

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
