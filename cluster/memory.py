"""Fitting a local Ray into this machine's memory. Ray itself sees only the outermost cgroup's limit."""

import os
import shutil
from pathlib import Path
from typing import NamedTuple

import psutil

from nsganet.genome import RunError
from nsganet.workers.host import memory_limit

_RAYS_PROCESSES = 200 << 20
_SMALLEST_STORE = 80 << 20  # Ray refuses less than 75 MiB
_SMALLEST_WORKER = 100 << 20
_STORE_SHARE = 0.3
_MODEST_STORE = 2 << 30  # data that the store can't hold is mapped from a file in Ray's folder
_SHARED_MEMORY = Path("/dev/shm")


class MemoryPlan(NamedTuple):
    """In bytes."""

    workers: int
    store: int
    store_folder: Path | None  # None for Ray's own folder


def plan_memory() -> MemoryPlan:
    limit = memory_limit()
    room = min(limit - psutil.Process().memory_info().rss, psutil.virtual_memory().available)
    needed = _RAYS_PROCESSES + _SMALLEST_STORE + _SMALLEST_WORKER
    if room < needed:
        raise RunError(
            f"too little memory to start workers: they need at least {needed >> 20} MiB, and {max(room, 0) >> 20} MiB "
            f"are free of the {limit >> 20} MiB that this process may use"
        )
    room -= _RAYS_PROCESSES
    store = max(int(room * _STORE_SHARE), _SMALLEST_STORE)
    shared = shutil.disk_usage(_SHARED_MEMORY).free if os.access(_SHARED_MEMORY, os.W_OK) else 0
    if shared >= min(store, _MODEST_STORE):
        return MemoryPlan(room - store, min(store, shared), _SHARED_MEMORY)
    return MemoryPlan(room - store, min(store, _MODEST_STORE), None)  # Docker's /dev/shm has 64 MiB
