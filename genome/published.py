"""Published cells, by name."""

from .genotype import Cell, Genotype
from .operations import OPERATIONS


def _cell(genes: str, concat: tuple[int, ...]) -> Cell:
    """From one pair of digits per branch: its operation and its input."""
    return Cell(tuple((OPERATIONS[int(branch[0])], int(branch[1])) for branch in genes.split()), concat)


PUBLISHED = {
    "nsganet": Genotype(
        _cell("20 00 60 00 61 33 01 43 31 30", (2, 4, 5, 6)),
        _cell("10 31 51 00 22 61 22 11 61 51", (3, 4, 5, 6)),
    ),
    "darts": Genotype(
        _cell("30 31 30 31 31 20 20 52", (2, 3, 4, 5)),
        _cell("00 01 22 01 00 22 22 01", (2, 3, 4, 5)),
    ),
    "nasnet": Genotype(
        _cell("41 30 40 30 11 20 10 10 31 21", (2, 3, 4, 5, 6)),
        _cell("41 70 01 70 11 40 23 12 32 01", (4, 5, 6)),
    ),
    "amoebanet": Genotype(
        _cell("10 01 30 42 30 13 31 21 20 11", (4, 5, 6)),
        _cell("10 31 00 72 70 11 00 01 80 35", (3, 4, 6)),
    ),
    "enas": Genotype(
        _cell("31 21 41 20 10 31 30 10 41 10", (2, 3, 4, 5, 6)),
        _cell("40 11 31 11 11 31 44 11 35 40", (2, 3, 6)),
    ),
}
