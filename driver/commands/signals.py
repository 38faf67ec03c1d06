"""Ctrl-C, SIGTERM and SIGHUP."""

import contextlib
import os
import signal
import socket
import threading
from collections.abc import Callable, Iterator
from typing import NoReturn

_STOPPING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_GRACE_SECONDS = 10


class Interrupted(KeyboardInterrupt):
    def __init__(self, number: int) -> None:
        super().__init__(f"stopped by {signal.Signals(number).name}")
        self.number = number


def interrupt(number: int) -> NoReturn:
    raise Interrupted(number)


@contextlib.contextmanager
def handling_signals(handle: Callable[[int], None]) -> Iterator[None]:
    numbers = list(_STOPPING)
    if signal.getsignal(signal.SIGHUP) is signal.SIG_IGN:  # nohup must keep working
        numbers.remove(signal.SIGHUP)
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


@contextlib.contextmanager
def exiting_if_stuck(last_words: Callable[[int], None]) -> Iterator[None]:
    """For the command line. A call to a Ray that has gone can block for minutes, and handlers can't run meanwhile."""
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    over = threading.Event()

    def watch() -> None:
        with reader:
            while (numbers := reader.recv(1)) and numbers[0] not in _STOPPING:
                pass
            if numbers and not over.wait(_GRACE_SECONDS):
                last_words(numbers[0])
                os._exit(128 + numbers[0])

    previous = signal.set_wakeup_fd(writer.fileno())
    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        signal.set_wakeup_fd(previous)
        over.set()
        writer.close()
