"""The precision and layout that a training computes in. Together they choose PyTorch's kernels."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True)
class Mode:
    bf16: bool = False
    channels_last: bool = True

    def __str__(self) -> str:
        return f"{'bf16' if self.bf16 else 'float32'} {'channels-last' if self.channels_last else 'NCHW'}"

    def precision(self, device: torch.device) -> AbstractContextManager[object]:
        # Graph capture doesn't support autocast's cache of weights.
        return torch.autocast(device.type, torch.bfloat16, cache_enabled=False) if self.bf16 else nullcontext()

    def arrange(self, images: Tensor) -> Tensor:
        """`images` are channels-last, and every layer follows the layout of its input."""
        # With one channel, `contiguous` would leave the strides as they are.
        return images if self.channels_last else images.clone(memory_format=torch.contiguous_format)


DEFAULT_MODE = Mode()


def modes(bf16: bool) -> list[Mode]:
    """In order of preference, for a device with or without bf16."""
    precisions = (True, False) if bf16 else (False,)
    return [Mode(precision, channels_last) for precision in precisions for channels_last in (True, False)]
