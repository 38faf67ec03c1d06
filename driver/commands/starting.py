"""Architectures that the user names: on their own, in a file, or in an earlier run."""

import re
from pathlib import Path

from nsganet.driver.record.history import History, Trial
from nsganet.driver.settings.model import Settings
from nsganet.driver.storage.run_folder import is_run, read_history
from nsganet.genome import Architecture, Genome, Genotype, InputError, Scaffold, encode, read_architecture
from nsganet.genome.text import is_file, read_architectures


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
    return found[1].candidate.genotype if found else read_architecture(source)


def starting_genomes(settings: Settings, scaffold: Scaffold) -> tuple[Genome, ...]:
    """For `start_from`. Refuses limits that no network meets, and architectures that the search could not breed."""
    from nsganet.driver.evolution.nursery import Limits  # pymoo takes long to load, and `describe` doesn't need it

    limits = Limits(settings, scaffold)
    genomes = []
    for source in settings.start_from:
        try:
            if is_run(source):
                genotypes = [member.genotype for member in read_history(source).front()]
            else:
                genotypes = [resolve_architecture(source)] if find_in_run(source) else read_architectures(source)
            costed = [limits.costed(_genome_in_space(genotype, settings)) for genotype in genotypes]
            # Of a whole front or log, the part within the limits is what the user wants.
            within = [child.genome for child in costed if not limits.breach(child)]
            if not within:
                raise InputError(f"it {limits.breach(costed[0])}" if costed else "it has no results yet")
        except InputError as error:
            raise InputError(f"start-from {source:.60}: {error}") from error
        genomes += within
    return tuple(genomes)


def _genome_in_space(genotype: Genotype, settings: Settings) -> Genome:
    for name, cell in genotype._asdict().items():
        if len(cell.branches) != 2 * settings.blocks:
            raise InputError(f"its {name} cell has {len(cell.branches) // 2} blocks, and the search {settings.blocks}")
        for number, (operation, _) in enumerate(cell.branches, 1):
            if operation not in settings.ops:
                raise InputError(f"{name} branch {number} is {operation}, which is not among the search's ops")
    if (genome := encode(genotype)) is None:
        raise InputError("its concat lists are not exactly the blocks that nothing reads, so it has no genome")
    return genome
