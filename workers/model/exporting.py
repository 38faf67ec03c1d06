"""A model as one file that runs without this package."""

import io
import warnings
from collections.abc import Callable
from typing import Literal, NamedTuple

import torch
from torch import Tensor

from nsganet.genome import RunError

from .classifier import Model
from .latency import onnx_latency, onnx_session, seconds_per_call
from .metadata import export_metadata
from .onnx_graph import onnx_model

ExportFormat = Literal["onnx", "pt2"]
_Runner = Callable[[Tensor], Tensor]

_TOLERANCE = 1e-3  # relative to the largest logit
_FREE_BATCH = ({0: torch.export.Dim.DYNAMIC},)


class Export(NamedTuple):
    content: bytes
    largest_difference: float  # from the model's logits
    latency: float  # seconds for one image on one thread


def export_model(model: Model, kind: ExportFormat) -> Export:
    """The exported bytes are loaded back and compared with the model, at batch sizes other than the traced one."""
    scaffold = model.card.scaffold
    images = torch.rand(7, scaffold.in_channels, *scaffold.image_size, generator=torch.Generator().manual_seed(0))
    with warnings.catch_warnings(action="ignore"):
        content, run = _as_onnx(model) if kind == "onnx" else _as_program(model, images[:2].clone())
    with torch.no_grad():
        expected = model(images)
        difference = max(float((run(images[:count]) - expected[:count]).abs().max()) for count in (1, len(images)))
        if not difference <= _TOLERANCE * max(float(expected.abs().max()), 1):
            raise RunError(f"the exported model's logits differ from the model's by {difference:.3g}")
        torch.set_num_threads(1)
        latency = onnx_latency(content) if kind == "onnx" else seconds_per_call(lambda: run(images[:1]))
    return Export(content, difference, latency)


def _as_onnx(model: Model) -> tuple[bytes, _Runner]:
    weights = {name: tensor.numpy() for name, tensor in model.network.state_dict().items()}
    metadata = export_metadata(model.class_names, model.card.value_range)
    content = onnx_model(model.network.plan, weights, model.card.mean, model.card.deviation, metadata)
    session = onnx_session(content)
    return content, lambda images: torch.from_numpy(session.run(None, {"images": images.numpy()})[0])


def _as_program(model: Model, example: Tensor) -> tuple[bytes, _Runner]:
    program = torch.export.export(model, (example,), dynamic_shapes=_FREE_BATCH)
    for node in program.graph.nodes:
        node.meta.pop("stack_trace", None)
    file = io.BytesIO()
    metadata = export_metadata(model.class_names, model.card.value_range)
    torch.export.save(program, file, extra_files={f"{name}.json": text for name, text in metadata.items()})
    return file.getvalue(), torch.export.load(io.BytesIO(file.getvalue())).module()
