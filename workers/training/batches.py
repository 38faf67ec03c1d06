"""Images kept on the device as bytes, and shuffled, augmented and normalised there a batch at a time."""

import warnings
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from nsganet.workers.data.dataset import Dataset, Split
from nsganet.workers.recipe import Recipe

_CROP_SHARE = 1 / 8  # the paper's 4 pixels in 32


class DeviceData:
    def __init__(self, dataset: Dataset, device: torch.device) -> None:
        self.device = device
        self.classes = len(dataset.class_names)
        needed = dataset.train.images.nbytes + dataset.validation.images.nbytes
        fits = device.type != "cuda" or needed < torch.cuda.mem_get_info(device)[0] // 2
        self._home = device if fits else torch.device("cpu")
        self._train, self._validation = self._upload(dataset.train), self._upload(dataset.validation)
        self._mean, self._deviation = torch.tensor([dataset.mean, dataset.deviation], device=device)

    @property
    def train_size(self) -> int:
        return len(self._train[0])

    @property
    def validation_size(self) -> int:
        return len(self._validation[0])

    def training_batches(self, recipe: Recipe, rng: np.random.Generator) -> Iterator[tuple[Tensor, Tensor]]:
        """One epoch. The first images come round again to fill the last batch, since compiled steps have one shape."""
        images, labels = self._train
        count, height, width, _ = images.shape
        shape = (-(-count // recipe.batch_size), recipe.batch_size)
        pad_rows, pad_columns = (round(side * _CROP_SHARE) * recipe.crop for side in (height, width))
        order = torch.from_numpy(np.resize(rng.permutation(count), shape)).to(self._home)
        draws = rng.integers(0, (2 * pad_rows, 2 * pad_columns, int(recipe.flip)), (*shape, 3), endpoint=True)
        centres = rng.integers(0, (height, width), (*shape, 2)) if recipe.cutout else np.zeros((*shape, 0), np.int64)
        each, rows, columns = (torch.arange(end, device=self.device) for end in (recipe.batch_size, height, width))
        both_ways = torch.stack([columns, columns.flip(0)])
        for chosen, draw in zip(order, torch.from_numpy(np.dstack([draws, centres])).to(self.device), strict=True):
            batch = images.index_select(0, chosen).to(self.device)
            if recipe.crop or recipe.flip:
                top, left, mirrored = draw[:, :3].unbind(1)
                batch = torch.nn.functional.pad(batch, (0, 0, pad_columns, pad_columns, pad_rows, pad_rows))
                from_rows, from_columns = top[:, None] + rows, left[:, None] + both_ways[mirrored]
                batch = batch[each[:, None, None], from_rows[:, :, None], from_columns[:, None, :]]
            batch = self._normalised(batch)
            if recipe.cutout:
                in_rows, in_columns = (
                    _within(positions, centre, recipe.cutout)
                    for positions, centre in ((rows, draw[:, 3]), (columns, draw[:, 4]))
                )
                batch.masked_fill_(in_rows[:, None, :, None] & in_columns[:, None, None, :], 0)
            yield batch, labels.index_select(0, chosen).to(self.device)

    def validation_batches(self, batch_size: int) -> Iterator[tuple[Tensor, Tensor]]:
        for images, labels in zip(*(tensor.split(batch_size) for tensor in self._validation), strict=True):
            yield self._normalised(images.to(self.device)), labels.to(self.device)

    def _normalised(self, images: Tensor) -> Tensor:
        normalised: Tensor = (images - self._mean) / self._deviation
        return normalised.permute(0, 3, 1, 2)  # channels-last without a copy

    def _upload(self, split: Split) -> tuple[Tensor, Tensor]:
        # On CPU these are views of Ray's shared memory, which every worker on the node reads. Nothing writes to them.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            return torch.from_numpy(split.images).to(self._home), torch.from_numpy(split.labels).to(self._home)


def _within(positions: Tensor, centres: Tensor, length: int) -> Tensor:
    """[image, position] -> whether it lies in the span of `length` around that image's centre."""
    from_start = positions - (centres[:, None] - length // 2)
    return (from_start >= 0) & (from_start < length)
