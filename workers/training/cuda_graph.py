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
    """Puts the tensors' values back afterwards, in place, and the random generators' too."""
    saved = [tensor.clone() for tensor in state]
    cards = {tensor.device for tensor in state if tensor.is_cuda}
    with torch.random.fork_rng(list(cards), device_type="cuda"):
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
            self._warm_up()
            self._graph = self._capture()
        self._images.copy_(images)
        self._labels.copy_(labels)
        self._graph.replay()
        return self._loss

    def close(self) -> None:
        """Destroys the graph now. Left to the garbage collector, it could die at a time when that does harm.

        A graph's end spoils a capture under way, and frees the cuBLAS workspace that other graphs of its stream use.
        """
        if self._graph is not None:
            self._graph.reset()
            self._graph = None

    def _warm_up(self) -> None:
        """Lets cuDNN choose its algorithms, which a capture can't do."""
        with rewinding(self._state), _on_side_stream():
            for _ in range(_WARM_UP_STEPS):
                self._step(self._images, self._labels)

    def _capture(self) -> torch.cuda.CUDAGraph:
        graph = torch.cuda.CUDAGraph()
        generator = torch.cuda.default_generators[torch.cuda.current_device()]
        before_capture = generator.clone_state()
        try:
            # When a capture fails, `torch.cuda.graph` doesn't leave its stream. The outer context does.
            with _on_side_stream() as stream, torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
                self._loss = self._step(self._images, self._labels)
        except BaseException as error:
            graph.reset()
            generator.graphsafe_set_state(before_capture)  # one that is left capturing refuses eager draws
            if isinstance(error, RuntimeError) and not isinstance(error, torch.OutOfMemoryError):
                raise CaptureError(str(error).partition("\n")[0]) from error
            raise
        return graph


@contextlib.contextmanager
def _on_side_stream() -> Iterator[torch.cuda.Stream]:
    stream = _side_stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        yield stream
    torch.cuda.current_stream().wait_stream(stream)


@functools.cache
def _side_stream() -> torch.cuda.Stream:
    """One for the process: cuBLAS keeps a workspace for every stream it has seen."""
    return torch.cuda.Stream()
