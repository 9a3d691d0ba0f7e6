"""A text file as blocks of valid UTF-8, whatever its compression and encoding."""

import codecs
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa

from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.messages import Message, Option

BLOCK_BYTES = 4 << 20
MOST_ROW_BYTES = 64 << 20
HOLDS_NUL = Message("holds NUL bytes. If it is UTF-16, set ", Option("encoding", "utf-16-le"), ".")
# pzstd starts with a frame that is to be skipped.
_COMPRESSIONS = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd", b"\x50\x2a\x4d\x18": "zstd"}


class TextStream:
    """The reader takes `pending`, puts back the row that is not whole yet, and calls `fill`."""

    def __init__(self, path: Path, encoding: str | None) -> None:
        self.pending = b""
        self.ended = False
        self._encoding = encoding or "UTF-8"
        try:
            "".encode(self._encoding)
        except (LookupError, ValueError):
            raise SourceError(f"{encoding} names no known text encoding.") from None
        self._decoder = codecs.getincrementaldecoder(self._encoding)()
        self._line = 1
        self._at_start = True
        with path.open("rb") as file:
            magic = file.read(4)
        if len(magic) < 4 and path.suffix.lower() in (".gz", ".zst"):
            raise SourceError("it is cut off: even an empty file takes more bytes to compress.")
        # A spooled pipe has no name to tell its compression by.
        self._compression = _COMPRESSIONS.get(magic) or _COMPRESSIONS.get(magic[:2])
        self._file = pa.input_stream(pa.OSFile(str(path)), compression=self._compression)

    def fill(self, line: int) -> None:
        """Add a block to the pending text, which starts on this line."""
        room = MOST_ROW_BYTES - len(self.pending)
        if room <= 0:
            raise SourceError(
                f"the row that starts on line {line} is longer than the limit of "
                f"{MOST_ROW_BYTES >> 20} MiB. Look there for a quote or bracket that never closes."
            )
        # Doubling keeps the cost of a long row in line with its length.
        size = min(max(BLOCK_BYTES, len(self.pending)), room)
        try:
            raw = self._file.read(size)
        except OSError as error:
            if not self._compression:
                raise
            raise SourceError(f"its {self._compression} data is cut off or damaged.") from error
        self.ended = len(raw) < size
        self.pending += self._recode(raw)

    def _recode(self, raw: bytes) -> bytes:
        try:
            text = self._decoder.decode(raw, self.ended)
            if self._at_start and text:
                text, self._at_start = text.removeprefix("\ufeff"), False
            block = text.encode()
        except UnicodeError as error:
            before = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
            line = self._line + before.count(b"\n")
            raise SourceError(
                f"line {line} is not {self._encoding} text. Name the file's encoding with ",
                Option("encoding"),
                ", such as cp1252 or utf-16-le.",
            ) from None
        self._line += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
        return block

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()
