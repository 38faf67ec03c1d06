"""The journal's file. It is only appended to, and each line is synced before anything depends on it."""

import os
from pathlib import Path

from nsganet.driver.record.events import Event
from nsganet.driver.record.history import History
from nsganet.driver.record.lines import as_line, replay
from nsganet.genome import InputError


def read_journal(path: Path) -> tuple[History | None, int]:
    """The run's history, if it has begun, and the length in bytes of the lines that hold it."""
    try:
        return replay(path.read_bytes(), path)
    except (FileNotFoundError, NotADirectoryError):
        return None, 0
    except OSError as error:
        raise InputError(f"can't read {path}: {error.strerror}") from error


class Journal:
    """Appends after the first `length` bytes, dropping a torn line."""

    def __init__(self, path: Path, length: int) -> None:
        self._file = path.open("ab", buffering=0)
        self._length = length
        if length:
            with path.open("rb") as existing:
                existing.seek(length)
                ends_in_newline = existing.read(1) == b"\n"
            self._length += ends_in_newline
        self._separator = b"\n" if length and not ends_in_newline else b""
        self._file.truncate(self._length)

    def append(self, event: Event) -> None:
        """On failure, the file is as it was."""
        line = self._separator + as_line(event)
        try:
            written = 0
            while written < len(line):
                written += self._file.write(line[written:])
            os.fsync(self._file.fileno())
        except OSError:
            self._file.truncate(self._length)
            raise
        self._length += len(line)
        self._separator = b""

    def close(self) -> None:
        self._file.close()
