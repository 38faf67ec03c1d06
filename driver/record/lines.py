"""A journal's text: one checksummed JSON line for each event."""

import json
import re
import zlib

from pydantic import TypeAdapter, ValidationError

from nsganet.genome import InputError

from . import format1
from .events import FORMAT, Event, Header
from .history import History, OutOfOrderError

_EVENT: TypeAdapter[Event] = TypeAdapter(Event)
_CHECKSUM_BYTES = len(b',"crc":"00000000"}')


def as_line(event: Event) -> bytes:
    return _sealed(event.model_dump_json(exclude_none=True).encode()[:-1]) + b"\n"


def replay(text: bytes, name: object) -> tuple[History | None, int]:
    """The run's history, if its first line is whole, and the length in bytes of the lines that hold it."""
    lines = text.rstrip().split(b"\n")
    if _is_torn(lines[-1]):
        lines.pop()
    history, version = None, FORMAT
    for number, line in enumerate(map(bytes.rstrip, lines), 1):
        body = line[:-_CHECKSUM_BYTES]
        if line.startswith((b'{"event":"run"', b'{"event":"session"')):
            version = _version_in(line, otherwise=version)
        if version > FORMAT:
            raise InputError(f"{name} has format {version}, but this release reads up to {FORMAT}: upgrade nsganet")
        if _sealed(body) != line:
            raise InputError(f"{name} is damaged at line {number}: its checksum is wrong")
        try:
            history = _applied(_parsed(body + b"}", version), history)
        except OutOfOrderError as error:
            raise InputError(f"{name} is damaged at line {number}: {error}") from error
        except (ValueError, KeyError) as error:
            # The checksum holds, so the line is just as a release wrote it.
            raise InputError(
                f"{name} was written by a newer release: upgrade nsganet, and leave the file as it is. "
                f"Line {number} has what this one doesn't know ({_what_is_unknown(error)})"
            ) from error
    return history, len(b"\n".join(lines))


def _sealed(body: bytes) -> bytes:
    return b'%s,"crc":"%08x"}' % (body, zlib.crc32(body))


def _version_in(line: bytes, otherwise: int) -> int:
    match = re.match(rb'\{"event":"\w+","format":(\d+)', line)
    return int(match[1]) if match else otherwise


def _is_torn(last_line: bytes) -> bool:
    """Only the last write can be torn. Two events on one line are damage to a line that was already safe."""
    try:
        json.loads(last_line)
    except ValueError:
        return not re.search(rb'"crc":"\w{8}"}.*"event"', last_line)
    return False


def _parsed(text: bytes, version: int) -> Event:
    return _EVENT.validate_python(format1.upgraded(json.loads(text))) if version == 1 else _EVENT.validate_json(text)


def _applied(event: Event, history: History | None) -> History:
    if history is not None:
        history.apply(event)
        return history
    if not isinstance(event, Header):
        raise OutOfOrderError("a journal starts with its run's settings")
    return History(event)


def _what_is_unknown(error: Exception) -> str:
    if not isinstance(error, ValidationError):
        return f"{error!s:.200}"
    problem = error.errors()[0]
    return f"{'.'.join(map(str, problem['loc']))}: {problem['msg']:.200}"
