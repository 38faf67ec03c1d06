"""An image file as a trained model takes it."""

import numpy as np

from nsganet.workers.data.decoding import UnreadableImage, decode
from nsganet.workers.data.images import file_bytes, go_together, with_channels
from nsganet.workers.data.scaling import Pixels, Scaling, show_range
from nsganet.workers.data.strays import Range, Values, finite

from .card import ModelCard


def read_for_model(path: str, card: ModelCard) -> Pixels:
    size, channels, format_1 = card.scaffold.image_size, card.scaffold.in_channels, card.format == 1
    values = decode(path, size)
    if format_1 and channels in (1, 3) and values.shape[2] != channels:
        values = decode(path, size, first_page=True)  # as its training did
    if not go_together(values.shape[2], channels):
        raise UnreadableImage(path, f"it has {values.shape[2]} channels, and the model takes {channels}")
    value_range = Scaling(card.value_range, card.value_type, format_1).range_for(values)
    if values.dtype != np.uint8:
        _check_scale(path, finite(values), value_range)
    return np.asarray(with_channels(file_bytes(values, value_range, size)[None], channels)[0])


def _check_scale(path: str, values: Values, value_range: Range) -> None:
    low, high = value_range
    span = high - low
    if not values.size:
        raise UnreadableImage(path, "it holds only NaN")
    distinct = np.unique(values)  # so that no-data pixels count once
    if len(distinct) > 2 and not low - span <= np.median(distinct) <= high + span:
        own = show_range((distinct[0], distinct[-1]))
        raise UnreadableImage(path, f"its values, {own}, are far outside the model's {show_range(value_range)}")
