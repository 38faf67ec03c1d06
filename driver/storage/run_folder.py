"""A run's folder: its settings, its journal, and the lock that admits one driver."""

import contextlib
import errno
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tomli_w
from filelock import FileLock, Timeout

from nsganet.driver.record.events import Event, Header
from nsganet.driver.record.history import History
from nsganet.driver.settings.model import Settings
from nsganet.driver.settings.presets import read_settings_file
from nsganet.genome import InputError, RunError

from .files import write_whole
from .journal import Journal, replay
from .places import locate

JOURNAL = "journal.jsonl"
SETTINGS = "settings.toml"
REPORT = "report.html"
_LOCK = ".lock"
_RESERVE = ".reserve"
_RESERVE_BYTES = 1 << 18
_SETTINGS_TITLE = "# The settings of an nsganet run. `nsganet search --config` takes this file too.\n"


def is_run(folder: str | Path) -> bool:
    return os.path.isfile(Path(folder).expanduser() / JOURNAL)  # noqa: PTH113 (Path raises on a name that is too long)


def read_history(folder: str | Path) -> History:
    history, _ = replay(locate(folder) / JOURNAL)
    if history is None:
        raise InputError(f"{folder} holds no run: it has no {JOURNAL}, or that is still empty")
    return history


def is_live(folder: Path) -> bool:
    try:
        with FileLock(folder / _LOCK, timeout=0):
            return False
    except Timeout:
        return True
    except OSError:  # a copy that we can't write to
        return False


class RunFolder:
    """The one driver's access to a run. Get it from `locked`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.history, self._length = replay(path / JOURNAL)
        self.disk_full = False
        self._journal: Journal | None = None

    def saved_settings(self) -> dict[str, Any] | None:
        return read_settings_file(self.path / SETTINGS) if (self.path / SETTINGS).exists() else None

    def check_unused(self) -> None:
        if self.history:
            raise InputError(f"{self.path} already holds a run: `nsganet resume {self.path}`, or choose another --out")
        for name, ours in ((SETTINGS, _SETTINGS_TITLE.encode()), (JOURNAL, b'{"event":"run"')):
            if (self.path / name).exists() and not ours.startswith((self.path / name).read_bytes()[: len(ours)]):
                raise InputError(f"a run would overwrite {self.path / name}: choose another --out")

    def save_settings(self, settings: Settings) -> None:
        values = settings.model_dump(mode="json", exclude_none=True, exclude={"address"})
        write_whole(self.path / SETTINGS, _SETTINGS_TITLE + tomli_w.dumps(values))

    def open_journal(self, header: Header) -> History:
        """From here on, what the history records is on disk first. `header` starts a new run."""
        with self._writing():
            (self.path / _RESERVE).write_bytes(os.urandom(_RESERVE_BYTES))  # random, so that it can't be compressed
            self._journal = Journal(self.path / JOURNAL, self._length)
        if self.history is None:
            self._append(header)
            self.history = History(header)
            descriptor = os.open(self.path, os.O_RDONLY)
            with contextlib.suppress(OSError):  # some network file systems can't sync a folder
                os.fsync(descriptor)
            os.close(descriptor)
        self.history.sink = self._append
        return self.history

    def discard(self, remove_folder: bool) -> None:
        """Undo a start that was refused."""
        for name in (JOURNAL, SETTINGS, _RESERVE, _LOCK):
            (self.path / name).unlink(missing_ok=True)
        if remove_folder:
            with contextlib.suppress(OSError):
                self.path.rmdir()

    def close(self) -> None:
        if self._journal:
            self._journal.close()
        (self.path / _RESERVE).unlink(missing_ok=True)

    def _append(self, event: Event) -> None:
        assert self._journal
        with self._writing():
            try:
                self._journal.append(event)
            except OSError as error:
                if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                    raise
                # The reserve makes room for the results in hand, and the search then stops.
                self.disk_full = True
                (self.path / _RESERVE).unlink(missing_ok=True)
                self._journal.append(event)

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise RunError(f"can't write to {self.path}: {error.strerror}") from error


@contextlib.contextmanager
def exclusive(path: Path) -> Iterator[None]:
    """Make the folder, and keep other drivers out of it. The lock ends with the process."""
    lock = FileLock(path / _LOCK, timeout=0.5)  # `status` holds it for an instant
    try:
        path.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise InputError(f"{path} is in use by another nsganet command that is still running") from None
    except OSError as error:
        raise InputError(f"can't write to {path}: {error.strerror}") from error
    try:
        yield
    finally:
        lock.release()


@contextlib.contextmanager
def locked(path: Path) -> Iterator[RunFolder]:
    with exclusive(path), contextlib.closing(RunFolder(path)) as folder:
        yield folder
