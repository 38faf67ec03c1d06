"""From all that the user gave to a search's settings."""

from collections.abc import Callable, Mapping
from typing import Any

from nsganet.driver.settings.costs import COUNTED, EXPORTED
from nsganet.driver.settings.model import Settings
from nsganet.driver.settings.presets import Chosen, resolve_settings
from nsganet.genome import Candidate, InputError
from nsganet.genome.sizes import NetworkSizes

from .starting import genotypes_in

CostFunctions = Mapping[str, Callable[[Candidate], float]]


def split_cost_functions(given: dict[str, Any]) -> tuple[dict[str, Any], CostFunctions]:
    """A function among the costs goes by its name in the settings."""
    cost = given.get("cost")
    listed = list(cost) if isinstance(cost, list | tuple) else [cost]
    names = [_name_of(each) if callable(each) else each for each in listed]
    functions = {str(name): each for name, each in zip(names, listed, strict=True) if callable(each)}
    if len(functions) < sum(map(callable, listed)) or set(functions) & set(COUNTED):
        raise InputError("cost: each function needs a name of its own, and not flops or params")
    return given | {"cost": names} if functions else given, functions


def _name_of(function: object) -> str:
    name = getattr(function, "__name__", "").lower()
    return name if name.isidentifier() else "cost"


def search_settings(chosen: Chosen, trains: bool, functions: CostFunctions) -> Settings:
    """Architectures to start from bring their space along, unless another was chosen."""
    sources = Settings.checked({"start_from": chosen.values.get("start_from", ())}).start_from
    first = next((genotype for source in sources[:1] for genotype in genotypes_in(source)), None)
    space = None if first is None else "network" if isinstance(first.sizes, NetworkSizes) else "cell"
    settings = resolve_settings(chosen, trains, space)
    if trains and (unknown := [name for name in settings.cost if name not in (*COUNTED, *EXPORTED, *functions)]):
        raise InputError(f"cost should be among {', '.join((*COUNTED, *EXPORTED))} (got {unknown[0]!r})")
    return settings


def settings_to_resume_with(chosen: Chosen, space: str) -> dict[str, Any]:
    """For a search command that finds its run already there. What its preset left to be resolved is in the journal."""
    values = chosen.over_preset_of(space)
    resolved = {"flip", "schedule", "evaluations", "budget"} - set(chosen.values)
    if "budget" in chosen.values:
        resolved.add("epochs")  # the run's own follow from its budget
    return {name: value for name, value in values.items() if name not in resolved}
