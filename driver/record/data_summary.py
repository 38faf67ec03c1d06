"""What a run remembers of its data. A new field needs a default, since stored runs lack it."""

from .base import Record


class DataSummary(Record):
    fingerprint: str
    class_names: tuple[str, ...]
    train_images: int
    validation_images: int
