"""What this machine lets a process use."""

import psutil


def memory_limit() -> int:
    """In bytes."""
    return psutil.virtual_memory().total
