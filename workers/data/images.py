"""Pictures as bytes of one size, as (row, column, channel)."""

import numpy as np
from PIL import Image

from nsganet.genome import InputError
from nsganet.genome.layers import Pair

from .scaling import WORDS, Pixels, to_bytes
from .strays import Range, Values


def file_bytes(values: Values, value_range: Range, size: Pair) -> Pixels:
    """One decoded file, as a network takes it."""
    if values.dtype == np.uint16 and values.shape[2] == 3 and value_range == WORDS:
        values = (values >> 8) * 257  # as Pillow rounds 16-bit colour, which stored runs depend on
    return np.asarray(resize_images(to_bytes(values, value_range)[None], size)[0])


def stack_images(batches: list[Pixels]) -> Pixels:
    """Grey only if every batch is."""
    channels = max(batch.shape[3] for batch in batches)
    return np.concatenate([with_channels(batch, channels) for batch in batches]) if batches[1:] else batches[0]


def resize_images(images: Pixels, size: Pair) -> Pixels:
    if images.shape[1:3] == size:
        return images
    resized = np.empty((len(images), *size, images.shape[3]), np.uint8)
    channel_groups = [slice(None)] if images.shape[3] == 3 else range(images.shape[3])
    for source, target in zip(images, resized, strict=True):
        for channels in channel_groups:
            picture = Image.fromarray(source[:, :, channels])
            target[:, :, channels] = np.asarray(picture.resize(size[::-1], Image.Resampling.BILINEAR))
    return resized


def go_together(channels: int, other: int) -> bool:
    return channels == other or {channels, other} == {1, 3}


def with_channels(images: Pixels, channels: int) -> Pixels:
    """Grey as colour, or colour as grey."""
    if images.shape[3] == channels:
        return images
    if not go_together(images.shape[3], channels):
        raise InputError(f"images of {images.shape[3]} channels can't be used where {channels} are expected")
    if channels == 3:
        return images.repeat(3, axis=3)
    return np.stack([np.asarray(Image.fromarray(image).convert("L")) for image in images])[..., None]
