"""What this machine lets a process use."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import psutil

GPU_SHARE_VARIABLE = "NSGANET_GPU_SHARE"


def gpu_share() -> float:
    """The part of its card's memory that this worker may count on. The pool sets it before the job starts."""
    return float(os.environ.get(GPU_SHARE_VARIABLE, 1))


def memory_limit(process: Path = Path("/proc/self")) -> int:
    """In bytes: the machine's memory, or less where a container or a batch scheduler says so."""
    limits = [psutil.virtual_memory().total]
    for file in _limit_files(process):
        with contextlib.suppress(OSError, ValueError):  # no limit is "max", or no file
            limits.append(int(file.read_text()))
    return min(limits)


def _limit_files(process: Path) -> Iterator[Path]:
    """Of the process's cgroup and all above it: SLURM limits the job, and runs us in a step's task below that."""
    if not (process / "cgroup").exists():
        return
    groups: dict[str, PurePosixPath] = {}
    for line in (process / "cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        groups |= dict.fromkeys(controllers.split(","), PurePosixPath(path))
    for line in os.fsdecode((process / "mountinfo").read_bytes()).splitlines():
        _, _, _, root, mount_point, *_, kind, _, options = line.split(" ")
        if kind == "cgroup2":
            group, name = groups.get(""), "memory.max"
        elif kind == "cgroup" and "memory" in options.split(","):
            group, name = groups.get("memory"), "memory.limit_in_bytes"
        else:
            continue
        if group and group.is_relative_to(root):  # a container mounts only its own branch
            below = group.relative_to(root)
            yield from (Path(mount_point, folder, name) for folder in (below, *below.parents))
