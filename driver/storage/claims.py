"""The lock that admits one driver to a folder."""

import contextlib
import os
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from nsganet.genome import InputError

_LOCK = ".lock"

warnings.filterwarnings("ignore", "flock not supported")  # a lock file then serves as well


def is_live(folder: Path) -> bool:
    if not (folder / _LOCK).exists():
        return False
    try:
        with FileLock(folder / _LOCK, timeout=0):
            return False
    except Timeout:
        return True
    except OSError:  # a copy that we can't write to
        return False


@contextlib.contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Make the folder, and keep other drivers out of it. The lock ends with the process.

    If the command adds nothing to the folder, all that this made is removed again.
    """
    made = [path for path in (folder, *folder.parents) if not os.path.lexists(path)]
    try:
        _attempt(f"can't write to {folder}", lambda: folder.mkdir(parents=True, exist_ok=True))
        before = set(folder.iterdir())
        lock = FileLock(folder / _LOCK, timeout=0.5)  # `status` holds it for an instant
        is_taken = False
        try:
            _attempt(f"can't take the lock in {folder}", lock.acquire)
            yield
        except Timeout:
            is_taken = True
            raise InputError(f"{folder} is in use by another nsganet command that is still running") from None
        finally:
            with contextlib.suppress(OSError):
                if not is_taken and set(folder.iterdir()) - before == {folder / _LOCK}:
                    (folder / _LOCK).unlink()
            lock.release()
    finally:
        for path in made:
            with contextlib.suppress(OSError):  # it isn't empty
                path.rmdir()


def _attempt(complaint: str, action: Callable[[], object]) -> None:
    try:
        action()
    except Timeout:
        raise
    except OSError as error:
        raise InputError(f"{complaint}: {error.strerror}") from error
