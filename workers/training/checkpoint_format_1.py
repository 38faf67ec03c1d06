"""Reads checkpoints of format 1, whose tensors are flat and numbered. It spells out their order, which is fixed."""

from collections.abc import Mapping

from torch import Tensor

from .optimizers import matrix_shape
from .trainer import Trainer
from .updates import views_by_name


def name_tensors(numbered: Mapping[str, Tensor], trainer: Trainer) -> dict[str, Tensor]:
    """Format 2's tensors, or none if the checkpoint doesn't fit `trainer`."""
    layout = _layout(trainer)
    if set(numbered) != set(map(str, range(len(layout)))):
        return {}
    named: dict[str, Tensor] = {}
    for number, parts in enumerate(layout):
        flat = numbered[str(number)].flatten()
        if len(flat) != sum(part.numel() for part in parts.values()):
            return {}
        named |= views_by_name(flat, parts)
    return named


def _layout(trainer: Trainer) -> list[dict[str, Tensor]]:
    """For each numbered tensor, what lies in it: today's names, with tensors of the right shapes."""
    optimizer, parameters = trainer.recipe.optimizer, trainer.parameters
    matrices = [name for name in parameters if optimizer == "muon" and parameters[name].dim() == 4]
    matrices.sort(key=lambda name: matrix_shape(parameters[name]))
    in_muon = set(matrices)
    others = [name for name in parameters if name not in in_muon]

    def joined(prefix: str, names: list[str]) -> dict[str, Tensor]:
        return {prefix + name: parameters[name] for name in names}

    layout = [joined("", matrices + others)]
    if optimizer == "sgd":
        layout.append(joined("optimizer.momentum.", others))
    else:
        layout.append(joined("optimizer.mean.", others))
        layout.append(joined("optimizer.mean_square.", others))
        layout.append({"optimizer.steps": trainer.updater.rate.new_empty(())})
    if matrices:
        layout.append(joined("optimizer.momentum.", matrices))
    return layout + [{name: buffer} for name, buffer in trainer.buffers.items()]
