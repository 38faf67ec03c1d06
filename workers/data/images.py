"""Any picture to bytes of one size, as (row, column, channel)."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from nsganet.genome import InputError
from nsganet.genome.layers import Pair

Pixels = NDArray[np.uint8]


def open_image(path: str | Path, draft: Pair | None = None) -> Image.Image:
    """Upright, in 8-bit grey or RGB. With `draft`, a large JPEG is decoded at a reduced size no smaller than that."""
    try:
        with Image.open(path) as image:
            if draft:
                image.draft(None, (2 * max(draft),) * 2)
            return to_grey_or_rgb(ImageOps.exif_transpose(image))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"can't read the image {path}: {error}") from error


def to_grey_or_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I") or image.mode == "F":  # Pillow's own conversion clips these at 255
        white = 1 if image.mode == "F" else 65535
        return Image.fromarray((np.asarray(image) * (255 / white)).round().clip(0, 255).astype(np.uint8))
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == mode else image.convert(mode)


def _resized(image: Image.Image, size: Pair) -> Pixels:
    return np.asarray(image.resize(size[::-1], Image.Resampling.BILINEAR))


def read_images(paths: list[str], size: Pair) -> Pixels:
    return stack_images([np.atleast_3d(_resized(open_image(path, size), size))[None] for path in paths])


def stack_images(batches: list[Pixels]) -> Pixels:
    """Grey only if every batch is."""
    channels = max(batch.shape[3] for batch in batches)
    return np.concatenate([with_channels(batch, channels) for batch in batches])


def resize_images(images: Pixels, size: Pair) -> Pixels:
    if images.shape[1:3] == size:
        return images
    resized = np.empty((len(images), *size, images.shape[3]), np.uint8)
    channel_groups = [slice(None)] if images.shape[3] == 3 else range(images.shape[3])
    for source, target in zip(images, resized, strict=True):
        for channels in channel_groups:
            target[:, :, channels] = _resized(Image.fromarray(source[:, :, channels]), size)
    return resized


def with_channels(images: Pixels, channels: int) -> Pixels:
    """Grey as colour, or colour as grey."""
    if images.shape[3] == channels:
        return images
    if {images.shape[3], channels} != {1, 3}:
        raise InputError(f"images of {images.shape[3]} channels can't be used where {channels} are expected")
    if channels == 3:
        return images.repeat(3, axis=3)
    return np.stack([np.asarray(Image.fromarray(image).convert("L")) for image in images])[..., None]
