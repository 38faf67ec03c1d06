"""A training step captured as a CUDA graph, which replaces thousands of launches with one."""

import contextlib
import functools
from collections.abc import Callable, Iterator

import torch
from torch import Tensor

_WARM_UP_STEPS = 3


class CaptureError(RuntimeError):
    """The step could not be captured."""


@contextlib.contextmanager
def rewinding(state: list[Tensor]) -> Iterator[None]:
    """Puts the tensors' values back afterwards, in place."""
    saved = [tensor.clone() for tensor in state]
    yield
    for tensor, original in zip(state, saved, strict=True):
        tensor.copy_(original)


class GraphedStep:
    """Wraps `step`, capturing it on the first call. `state` is every tensor that a step changes."""

    def __init__(self, step: Callable[[Tensor, Tensor], Tensor], state: list[Tensor]) -> None:
        self._step, self._state = step, state
        self._graph: torch.cuda.CUDAGraph | None = None

    def __call__(self, images: Tensor, labels: Tensor) -> Tensor:
        if self._graph is None:
            self._images, self._labels = images.clone(), labels.clone()
            self._graph = self._capture()
        self._images.copy_(images)
        self._labels.copy_(labels)
        self._graph.replay()
        return self._loss

    def _capture(self) -> torch.cuda.CUDAGraph:
        # Warming up lets cuDNN choose its algorithms, which a capture can't do.
        stream = _side_stream()
        with rewinding(self._state):
            stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(stream):
                for _ in range(_WARM_UP_STEPS):
                    self._step(self._images, self._labels)
            torch.cuda.current_stream().wait_stream(stream)
        graph = torch.cuda.CUDAGraph()
        try:
            with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
                self._loss = self._step(self._images, self._labels)
        except torch.OutOfMemoryError:
            raise
        except RuntimeError as error:
            raise CaptureError(str(error)) from error
        return graph


@functools.cache
def _side_stream() -> torch.cuda.Stream:
    """One for the process: cuBLAS keeps a workspace for every stream it has seen."""
    return torch.cuda.Stream()
