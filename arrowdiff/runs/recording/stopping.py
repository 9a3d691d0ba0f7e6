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
    """Turn SIGTERM into `Terminated`, unless the program handles the signal itself."""

    def terminate(number: int, frame: FrameType | None) -> None:
        raise Terminated(128 + number)

    unhandled = signal.getsignal(signal.SIGTERM) is signal.SIG_DFL
    with handled(terminate, [signal.SIGTERM] if unhandled else []):
        yield


@contextmanager
def heeded() -> Iterator[None]:
    """Raise again what a signal's handler raised in the block, as a library may swallow it."""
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
