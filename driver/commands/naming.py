"""An architecture that the user names: on its own, in a file, or in an earlier run."""

import re
from pathlib import Path

from nsganet.driver.record.history import History
from nsganet.driver.record.trials import Trial
from nsganet.driver.storage.run_folder import is_run, read_history
from nsganet.genome import Architecture, Genotype, InputError, read_architecture
from nsganet.genome.text import is_file


def find_in_run(source: Architecture) -> tuple[History, Trial] | None:
    """What DIR:ID refers to, if `source` has that form."""
    match = re.fullmatch(r"(.+):(\d{1,9})", str(source)) if isinstance(source, str | Path) else None
    if not match or is_file(match[0]):
        return None
    history = read_history(match[1])
    if int(match[2]) >= len(history.trials):
        raise InputError(f"{match[1]} has no candidate {match[2]}: see `nsganet front {match[1]} --all`")
    return history, history.trials[int(match[2])]


def resolve_architecture(source: Architecture) -> Genotype:
    if isinstance(source, str | Path) and is_run(source):
        raise InputError(f"{source} is a run: name one of its architectures as {source}:ID")
    found = find_in_run(source)
    return found[0].space.decode(found[1].bred.genome) if found else read_architecture(source)
