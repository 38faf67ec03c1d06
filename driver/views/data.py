"""What was read from the data, in words and as JSON."""

from itertools import chain
from typing import Any

import numpy as np

from nsganet.workers.data.dataset import Dataset, Split
from nsganet.workers.data.inspection import Inspection
from nsganet.workers.data.names import listed
from nsganet.workers.data.notes import by_reason
from nsganet.workers.data.scaling import BYTES, UNIT, show_range

_NAMED_CLASSES = 30
_NAMED_PATHS = 8
_INSPECTED_PATHS = 100


def opening_lines(source: str, dataset: Dataset) -> list[str]:
    count, height, width, channels = dataset.train.images.shape
    scored = "test" if dataset.validation_is_test else "validation"
    lines = [
        f"{source}: {count:,} training and {len(dataset.validation.labels):,} {scored} images "
        f"of {height}x{width}x{channels}, in {len(dataset.class_names)} classes",
        f"classes: {listed(dataset.class_names, _NAMED_CLASSES)}",
    ]
    if dataset.value_range not in (BYTES, UNIT):
        lines.append(f"values from {show_range(dataset.value_range)} are black to white")
    return [*lines, *by_reason(dataset.passed_over, _NAMED_PATHS), *dataset.remarks, *_leak(dataset.leaked, scored)]


def inspection_json(found: Inspection) -> dict[str, Any]:
    dataset = found.dataset
    _, height, width, channels = dataset.train.images.shape
    return {
        "classes": sorted(dataset.class_names),
        **_counts(found),
        "image_size": [height, width],
        "channels": channels,
        "value_range": list(dataset.value_range),
        "duplicates": found.duplicates,
        "leaked": {"validation": dataset.leaked, "test": found.leaked_into_test},
        "ignored": [each.path for each in found.passed_over],
    }


def inspection_lines(found: Inspection) -> list[str]:
    dataset = found.dataset
    _, height, width, channels = dataset.train.images.shape
    counts = {split: by_class for split, by_class in _counts(found).items() if by_class}
    rows = [["class", *counts]]
    rows += [[name, *(f"{each.get(name, 0):,}" for each in counts.values())] for name in dataset.class_names]
    rows.append(["all", *(f"{sum(each.values()):,}" for each in counts.values())])
    widest = max(len(row[0]) for row in rows)
    return list(
        chain(
            (row[0].ljust(widest) + "".join(cell.rjust(12) for cell in row[1:]) for row in rows),
            [
                "",
                f"validation:   {'as the data has it' if dataset.is_own_split else 'held out from training'}",
                f"images:       {height}x{width}, with {channels} channel{'s' * (channels > 1)}",
                f"value range:  {show_range(dataset.value_range)}",
                f"extra copies: {found.duplicates:,}",
            ],
            _leak(dataset.leaked, "validation"),
            _leak(found.leaked_into_test, "test"),
            dataset.remarks,
            by_reason(found.passed_over, _INSPECTED_PATHS),
        )
    )


def _counts(found: Inspection) -> dict[str, dict[str, int]]:
    def by_class(split: Split | None) -> dict[str, int]:
        counts = np.bincount(split.labels).tolist() if split else []
        return {name: count for name, count in zip(found.dataset.class_names, counts, strict=False) if count}

    dataset = found.dataset
    return {"train": by_class(dataset.train), "validation": by_class(dataset.validation), "test": by_class(found.test)}


def _leak(count: int, split: str) -> list[str]:
    return [f"{count:,} {split} images are copies of images trained on, so the error will look too low"] * (count > 0)
