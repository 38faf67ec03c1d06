"""The stored trainings that are modelled without the data."""

import json
from pathlib import Path

RESULTS = Path(__file__).parents[1] / "results"
RANDOM = RESULTS / "cifar10_table.jsonl"


def random_table():
    """600 random genomes of the cell space on the CIFAR-10 proxy. 100 of them have a second row, with `repeat` 1."""
    rows = map(json.loads, RANDOM.read_text().splitlines())
    return [row | {"genome": tuple(row["genome"])} for row in rows]
