"""The sizes that an architecture may carry beside its cells."""

from typing import Literal, NamedTuple

from .layers import Pair

Readout = Literal["mean", "flat"]


class CellSizes(NamedTuple):
    """Of a network of the cell space. `in_channels` gives way to the data's."""

    channels: int
    layers: int
    image_size: Pair
    in_channels: int


class NetworkSizes(NamedTuple):
    """Of a network of the network space.

    The first stage is the stem and its normal cells. Each later one is a reduction cell and its normal cells.
    """

    image_size: Pair
    in_channels: int
    stem_stride: int
    widths: tuple[int, ...]  # of each stage
    depths: tuple[int, ...]  # each stage's normal cells
    head: int  # the width of a last 1x1 convolution, or 0 for none
    readout: Readout  # whether the classifier reads each channel's mean, or every position

    @property
    def layers(self) -> int:
        return len(self.widths) - 1 + sum(self.depths)

    def with_channels(self, channels: int) -> "NetworkSizes":
        """With every width scaled as the first is."""
        factor = channels / self.widths[0]
        widths = tuple(max(round(width * factor), 1) for width in self.widths)
        return self._replace(widths=widths, head=round(self.head * factor))

    def with_layers(self, layers: int) -> "NetworkSizes":
        """Normal cells leave the deepest stage first, or join the shallowest that follows a reduction."""
        widths, depths = self.widths[: layers + 1], list(self.depths[: layers + 1])
        late_first = range(len(depths) - 1, -1, -1)
        while (spare := layers - (len(widths) - 1) - sum(depths)) != 0:
            if spare < 0:
                depths[max(range(len(depths)), key=depths.__getitem__)] -= 1
            else:
                depths[min(late_first[:-1] or late_first, key=depths.__getitem__)] += 1
        return self._replace(widths=widths, depths=tuple(depths))
