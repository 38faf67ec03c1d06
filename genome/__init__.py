"""What an architecture is: its genes, its text, its layers and its cost."""

from .candidate import Candidate
from .canonical import canonical
from .errors import InputError, RunError
from .genotype import Cell, Genome, Genotype
from .network_space import NetworkSpace
from .operations import OPERATIONS
from .plan import NetworkPlan, Scaffold, plan_network
from .space import SearchSpace, decode, encode
from .text import Architecture, read_architecture

Space = SearchSpace | NetworkSpace

__all__ = [
    "OPERATIONS",
    "Architecture",
    "Candidate",
    "Cell",
    "Genome",
    "Genotype",
    "InputError",
    "NetworkPlan",
    "NetworkSpace",
    "RunError",
    "Scaffold",
    "SearchSpace",
    "Space",
    "canonical",
    "decode",
    "encode",
    "plan_network",
    "read_architecture",
]
