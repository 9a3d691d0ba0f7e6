"""Turning Ctrl-C, SIGTERM and SIGHUP into one KeyboardInterrupt."""

import _thread
import signal
import sys
import threading
import time
from contextlib import ExitStack
from typing import Self

from arrowdiff.signals import STOPPING, install

_SECONDS_TO_CLEAN_UP = 5
_SECONDS_TO_RETRY = 0.02


class Interrupts:
    """Handles signals in a `with` block. `received` is the first that came."""

    def __init__(self) -> None:
        self.received: signal.Signals | None = None
        self._deaf_until = 0.0
        self._undo, self._handlers = ExitStack(), ExitStack()

    def __enter__(self) -> Self:
        self._usual_hook, sys.unraisablehook = sys.unraisablehook, self._raise_again
        self._undo.callback(setattr, sys, "unraisablehook", self._usual_hook)
        install(self._stop, STOPPING, self._handlers)
        return self

    def __exit__(self, *_: object) -> None:
        self._deaf_until = time.monotonic() + _SECONDS_TO_CLEAN_UP
        self._undo.close()
        # A process that was stopped goes on cleaning up as it exits, so it stays deaf.
        if not self.received:
            self._handlers.close()

    def _stop(self, number: int, _frame: object) -> None:
        self.received = self.received or signal.Signals(number)
        # An impatient user, or a wrapper that passes signals on, must not cut the clean-up short.
        if time.monotonic() >= self._deaf_until:
            self._deaf_until = time.monotonic() + _SECONDS_TO_CLEAN_UP
            raise KeyboardInterrupt

    def _raise_again(self, lost: "sys.UnraisableHookArgs") -> None:
        """Repeat an interrupt that was raised inside a finalizer, since Python drops it there."""
        if not (self.received and isinstance(lost.exc_value, KeyboardInterrupt)):
            self._usual_hook(lost)
            return
        retry = threading.Timer(_SECONDS_TO_RETRY, _thread.interrupt_main, [self.received])
        self._undo.callback(retry.cancel)
        retry.start()
        self._deaf_until = 0.0
