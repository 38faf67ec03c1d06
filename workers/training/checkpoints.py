"""A trainer's state and a network's weights as safetensors, which hold no code.

A checkpoint's tensors are `Trainer.named_state()`. Its metadata are `format`, `epochs` and the tensors' `crc32`.
"""

import json
import zlib
from collections.abc import Mapping

from safetensors import SafetensorError
from safetensors import torch as safetensors
from torch import Tensor

from nsganet.workers.network.modules import Network
from nsganet.workers.task import TaskError

from .checkpoint_format_1 import name_tensors
from .trainer import Trainer

FORMAT = 2
_REMEDY = "delete it to train from the start"


def save_weights(network: Network) -> bytes:
    return safetensors.save(_copies(network.state_dict()))


def save_checkpoint(trainer: Trainer, epochs_done: int) -> bytes:
    tensors = _copies(trainer.named_state())
    return safetensors.save(tensors, {"format": str(FORMAT), "epochs": str(epochs_done), "crc32": _checksum(tensors)})


def load_checkpoint(trainer: Trainer, checkpoint: bytes) -> None:
    saved, state = _read(checkpoint, trainer), trainer.named_state()
    if _shapes(saved) != _shapes(state):
        raise TaskError(f"the checkpoint belongs to another network or recipe: {_REMEDY}")
    for name, tensor in state.items():
        tensor.copy_(saved[name])


def _read(checkpoint: bytes, trainer: Trainer) -> dict[str, Tensor]:
    try:
        tensors = safetensors.load(checkpoint)
        metadata = _metadata(checkpoint)
        number = int(metadata.get("format", 1))
    except (SafetensorError, ValueError) as error:
        raise TaskError(f"the checkpoint is damaged ({error}): {_REMEDY}") from None
    if number > FORMAT:
        raise TaskError(f"the checkpoint has format {number}, and this nsganet reads up to {FORMAT}: upgrade nsganet")
    if number == 1:
        return name_tensors(tensors, trainer)
    if metadata.get("crc32") != _checksum(tensors):
        raise TaskError(f"the checkpoint is damaged (its checksum is wrong): {_REMEDY}")
    return tensors


def _metadata(content: bytes) -> dict[str, str]:
    # The library gives metadata only for files. Eight bytes hold the length of the JSON header that follows them.
    length = int.from_bytes(content[:8], "little")
    return json.loads(content[8 : 8 + length]).get("__metadata__") or {}


def _checksum(tensors: Mapping[str, Tensor]) -> str:
    checksum = 0
    for name in sorted(tensors):
        checksum = zlib.crc32(tensors[name].numpy().tobytes(), checksum)
    return str(checksum)


def _copies(tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    # Parameters are views of one flat tensor, and safetensors refuses shared memory.
    return {name: tensor.to("cpu", copy=True) for name, tensor in tensors.items()}


def _shapes(tensors: Mapping[str, Tensor]) -> dict[str, tuple[int, ...]]:
    return {name: tuple(tensor.shape) for name, tensor in tensors.items()}
