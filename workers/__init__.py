"""One architecture in, a trained network or its score out."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .model.classifier import load_model
    from .network.modules import build_network

__all__ = ["build_network", "load_model"]

_MODULES = {"build_network": "network.modules", "load_model": "model.classifier"}


def __getattr__(name: str) -> Any:
    # Loaded on first use: the driver reads data through this package, and needn't wait for torch.
    if name in _MODULES:
        return getattr(import_module(f".{_MODULES[name]}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
