"""One planned training of a search, and its result once there is one."""

from dataclasses import dataclass, field

from .events import Bred, Trained


@dataclass
class Trial:
    bred: Bred
    generation: int
    repeat: int = 0  # the earlier trainings of its architecture at its stage
    result: Trained | None = None
    later: list["Trial"] = field(default_factory=list)  # an architecture's first trial lists its others

    @property
    def architecture_id(self) -> int:
        return self.bred.id if self.bred.repeat_of is None else self.bred.repeat_of

    @property
    def is_first(self) -> bool:
        return self.bred.repeat_of is None
