"""A GPU's gradients against float32 on CPU. Kernels have had faults that silently spoil a training."""

import copy
import math
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor, nn

from .mode import Mode
from .parts import Part

# Rounding to bf16 flips some ReLUs, which moves a gradient by about a tenth. A shift of one pixel moves it by about 1.
TOLERANCE = 0.25
_SMALL_GRADIENT = 0.25  # of a part's largest: a smaller one may be the remainder of sums that cancel
_LEAST_IMAGES = 4
_LEAST_VALUES = 1 << 16  # enough that a few flipped ReLUs count for little


class GradientCheck:
    """Keeps to the first of `modes` that has not failed. `fault` is why that isn't the very first."""

    def __init__(self, device: torch.device, batch_size: int, modes: Sequence[Mode]) -> None:
        self._device, self._batch_size, self._modes = device, batch_size, list(modes)
        self._passed: set[Part] = set()
        self.fault: str | None = None

    @property
    def mode(self) -> Mode:
        return self._modes[0]

    def require(self, parts: Sequence[Part]) -> None:
        """Afterwards, `mode` is right for all of `parts`."""
        while fault := self._first_fault(parts):
            if len(self._modes) == 1:
                raise RuntimeError(
                    f"this GPU trains wrongly in every precision and layout ({fault}): "
                    "install another version of PyTorch or of the NVIDIA driver, or pass --device cpu"
                )
            self.fault = self.fault or fault
            self._modes.pop(0)
            self._passed.clear()

    def _first_fault(self, parts: Sequence[Part]) -> str | None:
        for part in parts:
            if part in self._passed:
                continue
            for what, difference in differences(part, self.mode, self._device, self._batch_size):
                if not difference <= TOLERANCE:
                    return f"in {self.mode}, {what} of {part} is {difference:.0%} off the CPU's"
            self._passed.add(part)
        return None


def differences(part: Part, mode: Mode, device: torch.device, batch_size: int) -> list[tuple[str, float]]:
    """How far the output and each gradient are from the CPU's, relative to their size.

    The device gets a whole batch, since that chooses its kernels. The batch repeats a few images, which leaves BN's
    statistics as they are, so the CPU needs only those few.
    """
    distinct = _distinct_images(part, batch_size)
    copies = batch_size // distinct
    with torch.random.fork_rng([], device_type="cuda"):
        torch.default_generator.manual_seed(0)
        reference = part.build()
        on_device = copy.deepcopy(reference).to(device)
        images = _noise((distinct, *part.shape)).requires_grad_()
        output = reference(images)
        upstream = _noise(output.shape)
    expected_input, *expected_weights = _gradients(reference, images, output, upstream)
    least_norm = _SMALL_GRADIENT * max((float(gradient.norm()) for gradient in expected_weights), default=0)

    def as_batch(few: Tensor) -> Tensor:
        batch = torch.cat([few.to(device, torch.bfloat16 if mode.bf16 else torch.float32)] * copies)
        return mode.arrange(batch.clone(memory_format=torch.channels_last)) if batch.dim() == 4 else batch

    batch = as_batch(images.detach()).requires_grad_()
    with mode.precision(device):
        actual_output = on_device(batch)
    found = [("the output", _distance(actual_output.detach().unflatten(0, (copies, -1)), output.detach()))]
    for gradient in _dense_and_sliced(as_batch(upstream).to(actual_output.dtype)):
        actual_input, *actual_weights = _gradients(on_device, batch, actual_output, gradient)
        found.append(("the input gradient", _distance(actual_input.unflatten(0, (copies, -1)), expected_input)))
        for actual, expected in zip(actual_weights, expected_weights, strict=True):
            found.append(("a weight gradient", _distance(actual[None] / copies, expected, least_norm)))
    return found


def _distinct_images(part: Part, batch_size: int) -> int:
    wanted = max(_LEAST_IMAGES, _LEAST_VALUES // math.prod(part.shape))
    return next((count for count in range(wanted, batch_size) if batch_size % count == 0), batch_size)


def _noise(shape: Sequence[int]) -> Tensor:
    """Values that bf16 holds exactly, so that both sides start from the same numbers."""
    return torch.randn(shape).bfloat16().float()


def _dense_and_sliced(gradient: Tensor) -> Iterator[Tensor]:
    """A cell's concatenation hands back slices of its gradient, and those get other kernels."""
    yield gradient
    yield torch.cat([gradient, gradient], dim=1)[:, : gradient.shape[1]]


def _gradients(module: nn.Module, images: Tensor, output: Tensor, upstream: Tensor) -> tuple[Tensor, ...]:
    return torch.autograd.grad(output, [images, *module.parameters()], upstream, retain_graph=True)


def _distance(copies: Tensor, expected: Tensor, least_norm: float = 0) -> float:
    """Of the worst among `copies`, each of which should equal `expected`."""
    errors = (copies.float() - expected.to(copies.device)).flatten(1).norm(dim=1)
    return float(errors.max()) / max(float(expected.norm()), least_norm, 1e-12)
