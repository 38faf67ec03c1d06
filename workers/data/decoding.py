"""An image file's own values, upright, as (row, column, channel)."""

import contextlib
import logging
import math
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from nsganet.genome import InputError
from nsganet.genome.layers import Pair

from .strays import Values

MOST_VALUES = 2**29  # in one file

_WIDE_COLOUR = ("RGB;16B", "RGBA;16B", "LA;16B")  # Pillow keeps only their upper 8 bits


class UnreadableImage(InputError):
    def __init__(self, path: str, reason: str) -> None:
        super().__init__(f"can't read the image {path}: {reason}")
        self.path, self.reason = path, reason


def decode(path: str, draft: Pair | None = None, first_page: bool = False) -> Values:
    """With `draft`, a large JPEG is decoded at a reduced size no smaller than that."""
    with _naming_faults(path):
        if not first_page and path.lower().endswith((".tif", ".tiff")) and (bands := _tiff_bands(path)) is not None:
            return bands
        with Image.open(path) as image:
            if image.format == "PNG" and image.tile and image.tile[0].args in _WIDE_COLOUR:
                return _wide_png(path)
            if draft:
                image.draft(None, (2 * max(draft),) * 2)
            is_wide_pgm = image.format == "PPM" and image.mode == "I"
            ImageOps.exif_transpose(image, in_place=True)
            values = picture_values(image)
            return values.astype(np.uint16) if is_wide_pgm else values


def picture_values(image: Image.Image) -> Values:
    """Grey or RGB, with transparency laid over white."""
    if not (image.mode.startswith("I") or image.mode == "F"):
        mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
        if image.has_transparency_data:
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
        if image.mode != mode:
            image = image.convert(mode)
    values = np.atleast_3d(np.asarray(image))
    return values if values.dtype.isnative else values.astype(values.dtype.newbyteorder())


@contextlib.contextmanager
def _naming_faults(path: str) -> Iterator[None]:
    try:
        yield
    except UnidentifiedImageError as error:
        if path.lower().endswith((".heic", ".heif")):
            raise UnreadableImage(path, "HEIC is not read, so convert it to JPEG") from error
        raise UnreadableImage(path, "it is not an image" if Path(path).stat().st_size else "it is empty") from error
    except Exception as error:  # decoders raise nearly anything for a damaged file
        reason = getattr(error, "strerror", None) or " ".join(str(error).split()) or type(error).__name__
        raise UnreadableImage(path, reason[:200]) from error


def _wide_png(path: str) -> Values:
    import imagecodecs

    values: Values = imagecodecs.png_decode(Path(path).read_bytes())
    return values[..., :1] if values.shape[2] == 2 else values[..., :3]


def _tiff_bands(path: str) -> Values | None:
    """Every band of every full-size page. None for an ordinary picture, whose colours Pillow knows better."""
    import tifffile

    logging.getLogger("tifffile").setLevel(logging.CRITICAL)
    try:
        tiff = tifffile.TiffFile(path)
    except tifffile.TiffFileError:
        return None  # perhaps another format under this suffix
    with tiff, warnings.catch_warnings(action="ignore"):
        first = tiff.pages.first
        pages = [page.aspage() for page in tiff.pages]
        pages = [first, *(page for page in pages[1:] if page.shape == first.shape and not page.subfiletype & 0b101)]
        has_alpha = len(first.extrasamples) == 1 and first.extrasamples[0] != tifffile.EXTRASAMPLE.UNSPECIFIED
        is_rgba = has_alpha and first.photometric == tifffile.PHOTOMETRIC.RGB
        is_grey_alpha = has_alpha and first.samplesperpixel == 2
        is_8_bit = first.dtype in (np.uint8, np.bool_)
        is_turned = first.tags.valueof(ExifTags.Base.Orientation, 1) != 1 and first.samplesperpixel == 1
        if len(pages) == 1 and (is_turned or (is_8_bit and (is_rgba or is_grey_alpha or not first.extrasamples))):
            return None
        if first.dtype is None or first.dtype.kind not in "buif":
            raise ValueError(f"its values are {first.dtype}, not real numbers")
        if len(pages) * math.prod(first.shape) > MOST_VALUES:
            raise ValueError(f"it has more than {MOST_VALUES:,} values")
        planes = []
        for page in pages:
            separate, depth, height, width, interleaved = page.shaped
            values = page.asarray().reshape(separate * depth, height, width, interleaved)
            planes.append(values.transpose(1, 2, 0, 3).reshape(height, width, -1))
        bands = np.concatenate(planes, axis=2)
        # Writers call a fourth band alpha by default, so it is one only if it is opaque throughout.
        if is_rgba and bands.shape[2] == 4 and bands.dtype == np.uint16 and (bands[..., 3] == 65535).all():
            return bands[..., :3]
        return bands.astype(np.uint8) * 255 if bands.dtype == np.bool_ else bands
