"""The lines of format 1, as format 2 would have written them."""

from typing import Any


def upgraded(line: dict[str, Any]) -> dict[str, Any]:
    match line.get("event"):
        case "run":
            _name_the_schedule(line)
        case "session":
            line.setdefault("format", 1)
        case "generation":
            for candidate in line["candidates"]:
                candidate["costs"] = {name: candidate.pop(name) for name in ("flops", "params")}
        case "result" if "error" in line:
            line["metrics"] = {"error": line.pop("error")}
    return line


def _name_the_schedule(header: dict[str, Any]) -> None:
    """SGD implied the cosine schedule. The flips that it implied are in the recipe already."""
    if header["settings"]["optimizer"] == "sgd":
        header["settings"]["schedule"] = "cosine"
        if recipe := header.get("recipe"):
            recipe["schedule"] = "cosine"
