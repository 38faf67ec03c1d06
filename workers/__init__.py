"""One architecture in, a network or its score out."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .network import build_network

__all__ = ["build_network"]


def __getattr__(name: str) -> Any:
    # Loaded on first use: the driver reads data through this package, and needn't wait for torch.
    if name == "build_network":
        from .network import build_network

        return build_network
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
