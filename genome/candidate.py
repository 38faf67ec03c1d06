"""An architecture as a user's function and ask/tell see it."""

from dataclasses import dataclass

from .genotype import Genome, Genotype


@dataclass(frozen=True)
class Candidate:
    """One training. `repeat` counts the earlier trainings of the same architecture, each with its own seed."""

    id: int
    genome: Genome
    genotype: Genotype
    flops: int
    params: int
    repeat: int = 0
