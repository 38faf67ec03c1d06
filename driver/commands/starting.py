"""The architectures that a search starts from."""

import contextlib
from collections.abc import Callable, Iterator

from nsganet.driver.evolution.costing import Costing
from nsganet.driver.record.events import Header
from nsganet.driver.storage.run_folder import is_run, read_history
from nsganet.genome import Genome, Genotype, InputError
from nsganet.genome.text import read_architectures

from .naming import find_in_run, resolve_architecture


def genotypes_in(source: str) -> list[Genotype]:
    with _naming(source):
        if not is_run(source):
            return [resolve_architecture(source)] if find_in_run(source) else read_architectures(source)
        if not (front := read_history(source).front()):
            raise InputError("it has no results yet")
        return [member.genotype for member in front]


def starting_genomes(header: Header, say: Callable[[str], None]) -> tuple[Genome, ...]:
    """Refuses limits that no network meets, and operations that the search lacks."""
    costing, space = Costing(header), header.space
    genomes = []
    for source in header.settings.start_from:
        genotypes = [genotype.bare for genotype in genotypes_in(source)]
        with _naming(source):
            costed = [costing.costed(space.nearest(genotype)) for genotype in genotypes]
            # Of a whole front or log, the part within the limits is what the user wants.
            within = [child.genome for child in costed if not costing.breach(child.costs)]
            if not within:
                raise InputError(f"it {costing.breach(costed[0].costs)}")
        if changed := [genome for genome in within if space.decode(genome) not in genotypes]:
            taken = space.decode(changed[0]) if len(genotypes) == 1 else f"for {len(changed)} of its {len(genotypes)}"
            say(f"start-from {source:.60} is outside the search's space, so the nearest genome is taken: {taken}")
        genomes += within
    return tuple(genomes)


@contextlib.contextmanager
def _naming(source: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"start-from {source:.60}: {error}") from error
