"""What an architecture is: its genes, its text, its layers and its cost."""

from .candidate import Candidate
from .canonical import canonical
from .errors import InputError, RunError
from .genotype import Cell, Genotype
from .operations import OPERATIONS
from .plan import NetworkPlan, Scaffold, plan_network
from .space import Genome, SearchSpace, decode, encode
from .text import Architecture, read_architecture

__all__ = [
    "OPERATIONS",
    "Architecture",
    "Candidate",
    "Cell",
    "Genome",
    "Genotype",
    "InputError",
    "NetworkPlan",
    "RunError",
    "Scaffold",
    "SearchSpace",
    "canonical",
    "decode",
    "encode",
    "plan_network",
    "read_architecture",
]
