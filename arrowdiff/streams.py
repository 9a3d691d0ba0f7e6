"""Giving up on a stream. This imports nothing heavy, so that it is at hand in a signal."""

import io
import os
from contextlib import suppress
from typing import IO, Any


def discard_rest(stream: IO[Any]) -> None:
    """What is written or flushed from now on goes nowhere, and so neither fails nor waits."""
    with open(os.devnull, "wb") as nowhere, suppress(io.UnsupportedOperation):  # noqa: PTH123
        os.dup2(nowhere.fileno(), stream.fileno())
