"""A model as one file that runs without this package."""

import io
import json
import logging
import statistics
import timeit
import warnings
from collections.abc import Callable
from typing import Literal, NamedTuple

import torch
from torch import Tensor

from nsganet.genome import RunError

from .classifier import Model

ExportFormat = Literal["onnx", "pt2"]
_Runner = Callable[[Tensor], Tensor]

_TOLERANCE = 1e-3  # relative to the largest logit
_FREE_BATCH = ({0: torch.export.Dim.DYNAMIC},)


class Export(NamedTuple):
    content: bytes
    largest_difference: float  # from the model's logits
    latency: float  # seconds for one image on CPU


def export_model(model: Model, kind: ExportFormat) -> Export:
    """The exported bytes are loaded back and compared with the model, at batch sizes other than the traced one."""
    scaffold = model.card.scaffold
    images = torch.rand(7, scaffold.in_channels, *scaffold.image_size, generator=torch.Generator().manual_seed(0))
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        content, run = (_as_onnx if kind == "onnx" else _as_program)(model, images[:2].clone())
    with torch.no_grad():
        expected = model(images)
        difference = max(float((run(images[:count]) - expected[:count]).abs().max()) for count in (1, len(images)))
        if not difference <= _TOLERANCE * max(float(expected.abs().max()), 1):
            raise RunError(f"the exported model's logits differ from the model's by {difference:.3g}")
        return Export(
            content, difference, statistics.median(timeit.repeat(lambda: run(images[:1]), number=1, repeat=30))
        )


def _metadata(model: Model) -> dict[str, str]:
    return {"class_names": json.dumps(model.class_names), "value_range": json.dumps(model.card.value_range)}


def _as_onnx(model: Model, example: Tensor) -> tuple[bytes, _Runner]:
    import onnxruntime

    program = torch.onnx.export(
        model,
        (example,),
        input_names=["images"],
        output_names=["logits"],
        dynamic_shapes=({0: "batch"},),
        verbose=False,
    )
    assert program is not None
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, with the paths of this machine
    program.model.metadata_props.update(_metadata(model))
    content = program.model_proto.SerializeToString()
    session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
    return content, lambda images: torch.from_numpy(session.run(None, {"images": images.numpy()})[0])


def _as_program(model: Model, example: Tensor) -> tuple[bytes, _Runner]:
    program = torch.export.export(model, (example,), dynamic_shapes=_FREE_BATCH)
    for node in program.graph.nodes:
        node.meta.pop("stack_trace", None)
    file = io.BytesIO()
    torch.export.save(program, file, extra_files={f"{name}.json": text for name, text in _metadata(model).items()})
    return file.getvalue(), torch.export.load(io.BytesIO(file.getvalue())).module()
