"""The architectures that a search starts from."""

from collections.abc import Callable

import numpy as np

from nsganet.driver.evolution.nursery import Limits, Nursery
from nsganet.driver.settings.model import Settings
from nsganet.driver.storage.run_folder import is_run, read_history
from nsganet.genome import Genome, Genotype, InputError, Scaffold, decode
from nsganet.genome.nearest import nearest_genome
from nsganet.genome.text import read_architectures

from .naming import find_in_run, resolve_architecture


def starting_genomes(settings: Settings, scaffold: Scaffold, say: Callable[[str], None]) -> tuple[Genome, ...]:
    """Refuses limits that no network meets, and operations that the search lacks."""
    limits = Limits(settings, scaffold)
    genomes = []
    for source in settings.start_from:
        try:
            genotypes = _genotypes_in(source)
            costed = [limits.costed(nearest_genome(genotype, settings.space)) for genotype in genotypes]
            # Of a whole front or log, the part within the limits is what the user wants.
            within = [child.genome for child in costed if not limits.breach(child)]
            if not within:
                raise InputError(f"it {limits.breach(costed[0])}" if costed else "it has no results yet")
        except InputError as error:
            raise InputError(f"start-from {source:.60}: {error}") from error
        if changed := [genome for genome in within if decode(genome) not in genotypes]:
            taken = decode(changed[0]) if len(genotypes) == 1 else f"for {len(changed)} of its {len(genotypes)}"
            say(f"start-from {source:.60} is outside the search's space, so the nearest genome is taken: {taken}")
        genomes += within
    return tuple(genomes)


def typical_genotype(settings: Settings, scaffold: Scaffold) -> Genotype:
    """Of middling size among those that the search may draw."""
    drawn = Nursery(settings, Limits(settings, scaffold), (), np.random.default_rng(0)).draw(5, patience=1)
    return decode(sorted(drawn, key=lambda child: child.costs["flops"])[len(drawn) // 2].genome)


def _genotypes_in(source: str) -> list[Genotype]:
    if is_run(source):
        return [member.genotype for member in read_history(source).front()]
    return [resolve_architecture(source)] if find_in_run(source) else read_architectures(source)
