"""What to try next, and the record of it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .commands.ask_tell import Optimizer
    from .commands.evaluating import evaluate
    from .commands.searching import SearchResult, resume, search
    from .commands.training import train
    from .storage.run_folder import read_history

__all__ = ["Optimizer", "SearchResult", "evaluate", "read_history", "resume", "search", "train"]

_MODULES = {
    "Optimizer": "commands.ask_tell",
    "SearchResult": "commands.searching",
    "evaluate": "commands.evaluating",
    "read_history": "storage.run_folder",
    "resume": "commands.searching",
    "search": "commands.searching",
    "train": "commands.training",
}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that commands that only read a run answer at once.
    if name in __all__:
        return getattr(import_module(f".{_MODULES[name]}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
