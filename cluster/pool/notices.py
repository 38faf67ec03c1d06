"""Telling the user what no result shows, without repeating it."""

import time
from collections.abc import Callable

_PATIENCE_SECONDS = 3  # before saying what we are waiting for


class Notices:
    def __init__(self, notify: Callable[[str], None]) -> None:
        self.say = notify
        self._said: set[str] = set()
        self._awaited: set[str] = set()
        self._waiting_since = time.monotonic()

    def say_once(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            self.say(message)

    def waiting(self, message: str) -> None:
        """Said once in each spell without workers, if that lasts."""
        if time.monotonic() - self._waiting_since > _PATIENCE_SECONDS and message not in self._awaited:
            self._awaited.add(message)
            self.say(message)

    def not_waiting(self) -> None:
        self._waiting_since = time.monotonic()
        self._awaited.clear()
