"""A trainer's state and a network's weights as safetensors, which hold no code."""

from collections.abc import Mapping

from safetensors import torch as safetensors
from torch import Tensor

from nsganet.workers.network.modules import Network
from nsganet.workers.task import TaskError

from .trainer import Trainer


def _serialised(tensors: Mapping[str, Tensor], metadata: dict[str, str] | None = None) -> bytes:
    # Copies, because parameters are views of one flat tensor, and safetensors refuses shared memory.
    return safetensors.save({name: tensor.to("cpu", copy=True) for name, tensor in tensors.items()}, metadata)


def save_weights(network: Network) -> bytes:
    return _serialised(network.state_dict())


def save_checkpoint(trainer: Trainer, epochs_done: int) -> bytes:
    return _serialised(
        {str(index): tensor for index, tensor in enumerate(trainer.state())}, {"epochs": str(epochs_done)}
    )


def load_checkpoint(trainer: Trainer, checkpoint: bytes) -> None:
    saved, state = safetensors.load(checkpoint), {str(index): tensor for index, tensor in enumerate(trainer.state())}
    if {name: tensor.shape for name, tensor in saved.items()} != {name: tensor.shape for name, tensor in state.items()}:
        raise TaskError("the checkpoint belongs to another network or recipe")
    for name, tensor in state.items():
        tensor.copy_(saved[name])
