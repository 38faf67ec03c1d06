"""What to try next, and the record of it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .evaluation import evaluate
    from .final import train
    from .folder import read_history
    from .optimizer import Optimizer
    from .runs import SearchResult, resume, search

__all__ = ["Optimizer", "SearchResult", "evaluate", "read_history", "resume", "search", "train"]

_MODULES = {"Optimizer": "optimizer", "evaluate": "evaluation", "read_history": "folder", "train": "final"}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that commands that only read a run answer at once.
    if name in __all__:
        return getattr(import_module(f".{_MODULES.get(name, 'runs')}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
