"""Ctrl-C and SIGTERM during a run: they end it, but not before its receipt is written."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from arrowdiff.signals import STOPPING, handled


class Terminated(SystemExit):
    """SIGTERM, as an exception, so that the receipt is written on the way out."""


@contextmanager
def raising_on_sigterm() -> Iterator[None]:
    """Unless the program handles the signal itself."""

    def terminate(number: int, frame: FrameType | None) -> None:
        raise Terminated(128 + number)

    unhandled = signal.getsignal(signal.SIGTERM) is signal.SIG_DFL
    with handled(terminate, [signal.SIGTERM] if unhandled else []):
        yield


@contextmanager
def heeded() -> Iterator[None]:
    """What a handler raises ends the block, even if a library turns it into an error of its own."""
    handlers = {n: handler for n in STOPPING if callable(handler := signal.getsignal(n))}
    raised: list[BaseException] = []

    def remember(number: int, frame: FrameType | None) -> None:
        try:
            handlers[number](number, frame)
        except BaseException as stop:
            raised.append(stop)
            raise

    with handled(remember, list(handlers)):
        yield
    if raised:
        raise raised[0]
