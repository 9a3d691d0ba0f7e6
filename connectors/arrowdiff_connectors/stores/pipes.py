"""Standard input and pipes, copied to a scratch file so that they can be read more than once."""

import io
import os
import select
import sys
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from itertools import chain
from pathlib import Path
from typing import Any

from arrowdiff_connectors import registry
from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.locations import STANDARD_INPUT
from arrowdiff_connectors.source import Source
from arrowdiff_connectors.stores.delegate import DelegatingSource

_CHUNK_BYTES = 1 << 20
_POLL_SECONDS = 0.1

# Two readers of one pipe would each get a part of it, or wait for ever.
_readers: dict[object, Source] = {}


class PipeSource(DelegatingSource):
    _was_opened = False

    def _default_name(self) -> str:
        return "standard input" if self.location == STANDARD_INPUT else self.location

    def open_delegate(self) -> Source:
        if self._was_opened:
            raise SourceError("its first read failed, and a pipe can be read only once.")
        self._was_opened = True
        with ExitStack() as stack:
            chunks = self._chunks(self._open_pipe(stack))
            start = b""
            while len(start) < registry.MAGIC_LENGTH and (chunk := next(chunks, b"")):
                start += chunk
            connector, suffix = self._recognise(start)
            path = self.copy_to_scratch(f"piped{suffix}", chain([start], chunks))
        return connector.load()(str(path), self.options, self.temp_dir)

    def _open_pipe(self, stack: ExitStack) -> Any:
        if self.location == STANDARD_INPUT:
            if sys.stdin is None or sys.stdin.isatty():
                raise SourceError("nothing is piped into it.")
            try:
                self._claim(_identity(os.fstat(sys.stdin.fileno())))  # it is /dev/stdin too
            except io.UnsupportedOperation:
                self._claim(STANDARD_INPUT)
            return sys.stdin.buffer
        path = Path(self.location)
        if not path.is_fifo():
            raise SourceError("it is no file, folder or pipe.")
        self._claim(_identity(path.stat()))
        return stack.enter_context(open(path, "rb", opener=_open_at_once))

    def _claim(self, pipe: object) -> None:
        if _readers.setdefault(pipe, self) is not self:
            raise SourceError("a pipe can be read only once, so it cannot be both sides.")
        self.resources.callback(_readers.pop, pipe)

    def _chunks(self, pipe: io.BufferedReader) -> Iterator[bytes]:
        while True:
            while not _is_ready(pipe):
                self.check_cancelled()
            if not (chunk := pipe.read1(_CHUNK_BYTES)):
                return
            yield chunk

    def _recognise(self, start: bytes) -> tuple[registry.Connector, str]:
        """The connector, and the extension that tells it the dialect."""
        if not start:
            raise SourceError("nothing came through it. Did the command that feeds it fail?")
        connector = registry.for_file(self.location, self.options, lambda: io.BytesIO(start))
        suffix = Path(registry.without_compression(self.location)).suffix
        suffix = f".{self.options.format.lower()}" if self.options.format else suffix
        return connector, suffix if suffix in connector.suffixes else ""


def _identity(stat: os.stat_result) -> tuple[int, int]:
    return stat.st_dev, stat.st_ino


def _open_at_once(path: str, flags: int) -> int:
    """Open a named pipe without waiting for a writer, since that wait could not be cancelled."""
    if sys.platform != "linux":
        return os.open(path, flags)
    descriptor = os.open(path, flags | os.O_NONBLOCK)
    os.set_blocking(descriptor, True)
    return descriptor


def _is_ready(pipe: io.BufferedReader) -> bool:
    """Wait a moment for bytes. Windows cannot, nor can a stand-in for standard input."""
    if os.name == "posix":
        with suppress(ValueError):
            return bool(select.select([pipe], [], [], _POLL_SECONDS)[0])
    return True
