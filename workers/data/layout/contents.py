"""What a folder was found to hold."""

from dataclasses import dataclass, field

from nsganet.workers.data.names import Role
from nsganet.workers.data.notes import PassedOver


@dataclass
class Labelled:
    name: str  # for messages
    paths: list[str] = field(default_factory=list)
    labels: list[str] | list[int] = field(default_factory=list)


@dataclass
class Contents:
    splits: dict[Role, Labelled] = field(default_factory=dict)
    passed_over: list[PassedOver] = field(default_factory=list)
    tables: list[str] = field(default_factory=list)  # those that gave the labels
    has_split_folders: bool = False
