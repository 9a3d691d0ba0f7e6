"""Stopping a run: its signals, and its output. This imports nothing heavy, to be at hand early."""

import io
import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from types import FrameType
from typing import IO, Any

Handler = Callable[[int, FrameType | None], object]

STOPPING = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]


def install(handler: Handler, numbers: list[int], restoring: ExitStack) -> None:
    """A signal that is ignored, as under nohup, stays so. Only the main thread has handlers."""
    if threading.current_thread() is threading.main_thread():
        for number in numbers:
            # None stands for a handler that was not set from Python, and cannot be put back.
            if signal.getsignal(number) not in (signal.SIG_IGN, None):
                restoring.callback(signal.signal, number, signal.signal(number, handler))


@contextmanager
def handled(handler: Handler, numbers: list[int] = STOPPING) -> Iterator[None]:
    with ExitStack() as restoring:
        install(handler, numbers, restoring)
        yield


@contextmanager
def postponed() -> Iterator[None]:
    """A signal that comes during the block takes effect after it."""
    received: list[int] = []
    try:
        with handled(lambda number, _: received.append(number)):
            yield
    finally:
        if received:
            signal.raise_signal(received[0])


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


def discard_rest(stream: IO[Any]) -> None:
    """What is written or flushed from now on goes nowhere, and so neither fails nor waits."""
    with open(os.devnull, "wb") as nowhere, suppress(io.UnsupportedOperation):  # noqa: PTH123
        os.dup2(nowhere.fileno(), stream.fileno())
