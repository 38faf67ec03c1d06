"""Ctrl-C, SIGTERM and SIGHUP."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator
from typing import NoReturn


class Interrupted(KeyboardInterrupt):
    def __init__(self, number: int) -> None:
        super().__init__(f"stopped by {signal.Signals(number).name}")
        self.number = number


def interrupt(number: int) -> NoReturn:
    raise Interrupted(number)


@contextlib.contextmanager
def handling_signals(handle: Callable[[int], None]) -> Iterator[None]:
    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # nohup must keep working
        numbers.append(signal.SIGHUP)
    if threading.current_thread() is not threading.main_thread():
        numbers = []
    previous = {number: signal.signal(number, lambda number, _: handle(number)) for number in numbers}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


@contextlib.contextmanager
def deferring_signals() -> Iterator[list[int]]:
    """A signal only joins the list, so that no write or clean-up is cut short. It is raised on the way out."""
    received: list[int] = []
    try:
        with handling_signals(received.append):
            yield received
    except Exception:
        if not received:  # else the signal reached Ray's processes too, and this is its echo
            raise
    if received:
        interrupt(received[0])
