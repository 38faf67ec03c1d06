"""Command-line flags, made from the settings model."""

import inspect
from collections.abc import Callable, Collection
from typing import Annotated, Any, TypeVar

import typer
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from nsganet.driver.settings.data import DataSettings
from nsganet.driver.settings.model import (
    FinalOptions,
    PoolSettings,
    TrainingSettings,
    is_switch,
    spelled,
)
from nsganet.driver.settings.presets import SPACE_DEFAULTS, STAGED_DEFAULTS
from nsganet.driver.settings.search import Limits, SearchSettings

_Command = TypeVar("_Command", bound=Callable[..., None])
_PANELS: dict[str, type[BaseModel]] = {
    "Data": DataSettings,
    "Training": TrainingSettings,
    "Search": SearchSettings,
    "Limits": Limits,
    "Final training": FinalOptions,
    "Workers": PoolSettings,
}
_BY_SPACE = {"space", "epochs", *STAGED_DEFAULTS, *SPACE_DEFAULTS["network"]}  # docs/settings.md has their defaults
_REPEATABLE = ("start_from", "ops", "cost")


def with_settings(
    shown: Collection[str], hidden: Collection[str] = (), defaults: bool = True
) -> Callable[[_Command], _Command]:
    """Give a command's `**settings` a flag for each name. Values stay text, for the model to check."""

    def decorate(command: _Command) -> _Command:
        signature = inspect.signature(command)
        own = [parameter for parameter in signature.parameters.values() if parameter.kind != parameter.VAR_KEYWORD]
        flags = [
            _flag(name, field, panel, name not in shown, defaults)
            for panel, group in _PANELS.items()
            for name, field in group.model_fields.items()
            if (name in shown or name in hidden) and name != "operations"  # tables belong in the file
        ]
        command.__signature__ = signature.replace(parameters=own + flags)  # type: ignore[attr-defined]
        command.__annotations__ |= {flag.name: flag.annotation for flag in flags}
        return command

    return decorate


def _flag(name: str, field: FieldInfo, panel: str, hidden: bool, with_default: bool) -> inspect.Parameter:
    kind: Any = bool if is_switch(field) else list[str] if name in _REPEATABLE else str
    has_default = with_default and field.default is not None and kind is str and name not in _BY_SPACE
    option = typer.Option(
        f"--{spelled(name)}" + (f"/--no-{spelled(name)}" if kind is bool else ""),
        help=f"{field.description}." + (f" Default: {field.default}." if has_default else ""),
        metavar=None if kind is bool else "VALUE",
        show_default=False,
        rich_help_panel=panel,
        hidden=hidden,
    )
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, option]
    )
