"""Random crops, flips and cutout. An epoch's draws are made at once, so a step sends nothing to the device."""

import numpy as np
import torch
from torch import Tensor

from nsganet.workers.recipe import Recipe

_CROP_SHARE = 1 / 8  # the paper's 4 pixels in 32


class Augmentation:
    """For one epoch of `steps` batches of images of `shape`, which is (height, width, channels)."""

    def __init__(
        self, recipe: Recipe, shape: tuple[int, ...], steps: int, rng: np.random.Generator, device: torch.device
    ) -> None:
        height, width, channels = shape
        self._recipe = recipe
        self._pad_rows = round(height * _CROP_SHARE) if recipe.crop else 0
        self._pad_columns = round(width * _CROP_SHARE) if recipe.crop else 0
        self._rows, self._columns = torch.arange(height, device=device), torch.arange(width, device=device)

        def draw(*largest: int) -> tuple[Tensor, ...]:
            """For each bound, a number from 0 to it for every [step, image]."""
            drawn = rng.integers(0, largest, (steps, recipe.batch_size, len(largest)), endpoint=True)
            return torch.from_numpy(drawn).to(device).unbind(2)

        tops, lefts, mirrored = draw(2 * self._pad_rows, 2 * self._pad_columns, int(recipe.flip))
        if recipe.cutout:
            self._centre_rows, self._centre_columns = draw(height - 1, width - 1)

        # Rows are numbered through the whole padded batch.
        image_starts = torch.arange(recipe.batch_size, device=device) * (height + 2 * self._pad_rows)
        self._first_rows = image_starts + tops
        # A window is the bytes that a crop takes from a padded row. There is one for each left edge and direction.
        edges = torch.arange(2 * self._pad_columns + 1, device=device)
        pixels = edges[:, None, None] + torch.stack([self._columns, self._columns.flip(0)])
        self._windows = (pixels[..., None] * channels + torch.arange(channels, device=device)).view(2 * len(edges), -1)
        self._window_numbers = 2 * lefts + mirrored

    def crop_and_flip(self, images: Tensor, step: int) -> Tensor:
        """On bytes, as (image, row, column, channel). Rows first, then bytes, is quicker than indexing pixels."""
        if not (self._recipe.crop or self._recipe.flip):
            return images
        count, height, _, _ = images.shape
        padding = (0, 0, self._pad_columns, self._pad_columns, self._pad_rows, self._pad_rows)
        all_rows = torch.nn.functional.pad(images, padding).flatten(2).flatten(0, 1)
        row_numbers = self._first_rows[step, :, None] + self._rows
        rows = all_rows.index_select(0, row_numbers.flatten()).view(count, height, -1)
        windows = self._windows.index_select(0, self._window_numbers[step])
        return rows.gather(2, windows[:, None].expand(-1, height, -1)).view(images.shape)

    def cut_out(self, images: Tensor, step: int) -> None:
        """In place, on normalised images, as (image, channel, row, column)."""
        if side := self._recipe.cutout:
            in_rows = _within(self._rows, self._centre_rows[step], side)
            in_columns = _within(self._columns, self._centre_columns[step], side)
            images.masked_fill_(in_rows[:, None, :, None] & in_columns[:, None, None, :], 0)


def _within(positions: Tensor, centres: Tensor, length: int) -> Tensor:
    """[image, position] -> whether it lies in the span of `length` around that image's centre."""
    from_start = positions - (centres[:, None] - length // 2)
    return (from_start >= 0) & (from_start < length)
