"""A run's folder: its settings and its journal."""

import contextlib
import errno
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tomli_w

from nsganet.driver.record.events import Event, Header
from nsganet.driver.record.history import History
from nsganet.driver.settings.model import Settings
from nsganet.driver.settings.presets import SETTINGS_TITLE, read_settings_file
from nsganet.genome import InputError, RunError

from .claims import claimed
from .files import write_whole
from .journal import Journal, read_journal
from .places import locate

JOURNAL = "journal.jsonl"
SETTINGS = "settings.toml"
REPORT = "report.html"
FRONT = "front.csv"
_JOURNAL_START = b'{"event":"run"'
_RESERVE = ".reserve"
_RESERVE_BYTES = 1 << 18


def is_run(folder: str | Path) -> bool:
    return os.path.isfile(Path(folder).expanduser() / JOURNAL)  # noqa: PTH113 (Path raises on a name that is too long)


def read_history(folder: str | Path) -> History:
    history, _ = read_journal(locate(folder) / JOURNAL)
    if history is None:
        raise InputError(f"{folder} holds no run: it has no {JOURNAL}, or that is still empty")
    return history


def check_unused(folder: Path, spare_settings: bool) -> None:
    """Refuse a folder in which a new run would replace a file."""
    journal = folder / JOURNAL
    if read_journal(journal)[0]:
        raise InputError(f"{folder} already holds a run: `nsganet resume {folder}`, or choose another --out")
    taken = [name for name in (SETTINGS, REPORT, FRONT, _RESERVE) if os.path.lexists(folder / name)]
    if is_run(folder) and not _JOURNAL_START.startswith(journal.read_bytes()[: len(_JOURNAL_START)]):
        taken.append(JOURNAL)
    for name in taken:
        is_ours = name == _RESERVE and is_run(folder)  # of a start that was cut short
        if not is_ours and not (name == SETTINGS and spare_settings):
            raise InputError(f"a run would overwrite {folder / name}: choose another --out")


def has_begun(folder: Path) -> bool:
    """Whether `resume` has something to go by: the journal's first line, or the settings of a start cut short."""
    for name, start in ((JOURNAL, b""), (SETTINGS, SETTINGS_TITLE.strip().encode())):
        with contextlib.suppress(OSError), (folder / name).open("rb") as file:
            line = file.readline()
            if line.startswith(start) and line.endswith(b"\n"):
                return True
    return False


class RunFolder:
    """The one driver's access to a run. Get it from `locked`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.history, self._length = read_journal(path / JOURNAL)
        self.disk_full = False
        self._journal: Journal | None = None

    @property
    def _owns_settings_file(self) -> bool:
        return not (self.history and self.history.header.foreign_settings_file)

    def saved_settings(self) -> dict[str, Any]:
        exists = self._owns_settings_file and (self.path / SETTINGS).exists()
        return read_settings_file(self.path / SETTINGS) if exists else {}

    def save_settings(self, settings: Settings) -> None:
        values = settings.model_dump(mode="json", exclude_none=True, exclude={"address"})
        if self._owns_settings_file and values != self.saved_settings():
            write_whole(self.path / SETTINGS, SETTINGS_TITLE + tomli_w.dumps(values))

    def open_journal(self, header: Header) -> History:
        """From here on, what the history records is on disk first. `header` starts a new run."""
        with self._writing():
            self._journal = Journal(self.path / JOURNAL, self._length)
            (self.path / _RESERVE).write_bytes(os.urandom(_RESERVE_BYTES))  # random, so that it can't be compressed
        if self.history is None:
            self._append(header)
            self.history = History(header)
            descriptor = os.open(self.path, os.O_RDONLY)
            with contextlib.suppress(OSError):  # some network file systems can't sync a folder
                os.fsync(descriptor)
            os.close(descriptor)
        self.history.sink = self._append
        return self.history

    def discard(self) -> None:
        """Undo a start that was refused."""
        for name in (JOURNAL, *([SETTINGS] if self._owns_settings_file else [])):
            (self.path / name).unlink(missing_ok=True)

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
def locked(path: Path) -> Iterator[RunFolder]:
    with claimed(path), contextlib.closing(RunFolder(path)) as folder:
        yield folder
