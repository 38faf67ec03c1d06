"""Stored trainings, one to a line. Reading them needs neither the data nor the trainer."""

import json
from collections import defaultdict
from pathlib import Path

RESULTS = Path(__file__).parents[1] / "results"
RANDOM = "cifar10_table.jsonl"
SEARCHED = "searched.jsonl"


def read_rows(path):
    rows = map(json.loads, path.read_text().splitlines()) if path.exists() else []
    return [row | {"genome": tuple(row["genome"])} if "genome" in row else row for row in rows]


def as_line(row):
    return json.dumps(row, separators=(",", ":")) + "\n"


def rows_of_one_key(path):
    """Rows of different keys can't be compared. These are of the key that has the most, or the latest of those."""
    by_key = defaultdict(list)
    for row in read_rows(path):
        by_key[row["key"]].append(row)
    return max(reversed(by_key.values()), key=len)


def random_table():
    """600 random genomes of the cell space on the CIFAR-10 proxy. 100 of them have a second row, with `repeat` 1."""
    return rows_of_one_key(RESULTS / RANDOM)


def searched_table():
    """What plain searches of the same proxy tried, each genome once. They reach far cheaper networks."""
    return list({row["genome"]: row for row in rows_of_one_key(RESULTS / SEARCHED)}.values())
