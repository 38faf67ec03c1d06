"""The append-only record of a run: one checksummed JSON line for each event, synced before anything depends on it."""

import json
import os
import re
import zlib
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from nsganet.driver.record.events import FORMAT, Event, Header
from nsganet.driver.record.history import History
from nsganet.genome import InputError

_EVENT: TypeAdapter[Event] = TypeAdapter(Event)
_CHECKSUM_BYTES = len(b',"crc":"00000000"}')


def _sealed(body: bytes) -> bytes:
    return b'%s,"crc":"%08x"}' % (body, zlib.crc32(body))


def _parse(line: bytes) -> Event:
    body = line[:-_CHECKSUM_BYTES]
    if _sealed(body) != line:
        raise ValueError("its checksum is wrong")
    try:
        return _EVENT.validate_json(body + b"}")
    except ValidationError as error:
        raise ValueError(error.errors()[0]["msg"]) from error


def _is_json(line: bytes) -> bool:
    try:
        json.loads(line)
    except ValueError:
        return False
    return True


def replay(path: Path) -> tuple[History | None, int]:
    """The run's history, if its first line is whole, and the length in bytes of the lines that hold it."""
    try:
        lines = path.read_bytes().rstrip().split(b"\n")
    except (FileNotFoundError, NotADirectoryError):
        return None, 0
    except OSError as error:
        raise InputError(f"can't read {path}: {error.strerror}") from error
    if (version := re.search(rb'"format": ?(\d+)', lines[0])) and int(version[1]) > FORMAT:
        raise InputError(f"{path} has format {int(version[1])}, but this release reads up to {FORMAT}: upgrade nsganet")
    # Only the last write can be torn. Two events on one line are damage to a line that was already safe.
    if not _is_json(lines[-1]) and not re.search(rb'"crc":"\w{8}"}.*"event"', lines[-1]):
        lines.pop()
    history = None
    for number, line in enumerate(lines, 1):
        try:
            event = _parse(line.rstrip())
            if history is not None:
                history.apply(event)
            elif isinstance(event, Header):
                history = History(event)
            else:
                raise ValueError("a journal starts with its run's settings")
        except ValueError as error:
            raise InputError(f"{path} is damaged at line {number}: {error}") from error
    return history, len(b"\n".join(lines))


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
        line = self._separator + _sealed(event.model_dump_json(exclude_none=True).encode()[:-1]) + b"\n"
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
