"""A text file as blocks of valid UTF-8, whatever its compression and encoding."""

import codecs
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa

from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.formats.text.notes import advice
from arrowdiff_connectors.messages import Option
from arrowdiff_connectors.registry import without_compression

BLOCK_BYTES = 4 << 20
MOST_ROW_BYTES = 64 << 20
_USUAL_ENCODINGS = ("utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_COMPRESSIONS = {
    "gzip": rb"\x1f\x8b",
    "zstd": rb"\x28\xb5\x2f\xfd|\x50\x2a\x4d\x18",  # pzstd starts with a frame to skip
    "bz2": rb"BZh[1-9](?:1AY&SY|\x17rE8P\x90)",
    "lz4": rb"\x04\x22\x4d\x18",
}


#: Rewrites each block, which is the last if told so. It may hold some text back for the next.
Stage = Callable[[bytes, bool], bytes]


class TextStream:
    """A buffer of text. The reader takes whole rows off `pending`, and calls `fill` for more."""

    def __init__(self, path: Path, encoding: str | None, stages: Sequence[Stage] = ()) -> None:
        self._stages = stages
        self.pending = b""
        #: The line on which the pending text starts.
        self.line = 1
        self.ended = False
        self._encoding = encoding or "UTF-8"
        try:
            "".encode(self._encoding)
        except (LookupError, ValueError):
            raise SourceError(f"{encoding} names no known text encoding.") from None
        self._decoder = codecs.getincrementaldecoder(self._encoding)()
        self._at_start = True
        self._compression = _compression_of(path)
        self._file = pa.input_stream(pa.OSFile(str(path)), compression=self._compression)

    @classmethod
    def of_text(cls, text: bytes) -> Self:
        """A stream that has ended, and holds this text of another one."""
        stream = cls.__new__(cls)
        stream.pending, stream.line, stream.ended = text, 1, True
        return stream

    def fill(self, blocks: int = 1) -> None:
        """Add some blocks to the pending text."""
        room = MOST_ROW_BYTES - len(self.pending)
        if room <= 0:
            raise SourceError(
                f"the row that starts on line {self.line} is longer than the limit of "
                f"{MOST_ROW_BYTES >> 20} MiB. Look there for a quote or bracket that never closes."
            )
        # Doubling keeps the cost of a long row in line with its length.
        size = min(max(blocks * BLOCK_BYTES, len(self.pending)), room)
        try:
            again = self._step_back()
            raw = self._file.read(again + size)
        except OSError as error:
            if not self._compression:
                raise
            raise SourceError(f"its {self._compression} data is cut off or damaged.") from error
        self.ended = len(raw) < again + size
        text = self._recode(raw)
        for stage in self._stages:
            text = stage(text, self.ended)
        self.pending += text

    def advance(self, size: int, line: int | None = None) -> None:
        """Drop pending bytes. `line` is where the rest starts, if the reader has counted."""
        self.line, self.pending = line or self.line_at(size), self.pending[size:]

    def line_at(self, position: int) -> int:
        before = np.frombuffer(self.pending, np.uint8, position)
        return self.line + int(np.count_nonzero(before == ord("\n")))

    def close(self) -> None:
        self._file.close()

    def _step_back(self) -> int:
        """Put the pending text back into a plain file. Reading it again spares copying a block."""
        is_verbatim = self._encoding == "UTF-8" and not (self._compression or self._stages)
        if not is_verbatim or self.ended or self._decoder.getstate()[0]:
            return 0
        size, self.pending = len(self.pending), b""
        self._file.seek(self._file.tell() - size)
        return size

    def _recode(self, raw: bytes) -> bytes:
        is_plain = self._encoding == "UTF-8" and not self._at_start
        if is_plain and raw.isascii() and not self._decoder.getstate()[0]:
            return raw
        try:
            text = self._decoder.decode(raw, self.ended)
            if self._at_start and text:
                # UTF-16 without a byte order mark is valid UTF-8, of which every other byte is NUL.
                if "\0" in text[:2] and _fitting_encoding(raw):
                    raise UnicodeError
                text, self._at_start = text.removeprefix("\ufeff"), False
            return text.encode()
        except UnicodeError as error:
            before = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
            line = self.line_at(len(self.pending)) + before.count(b"\n")
            fitting = _fitting_encoding(raw)
            way = advice(
                f"it is {fitting or 'text in another encoding'}", Option("encoding", fitting)
            )
            raise SourceError(f"line {line} is not {self._encoding} text.", way) from None


def _compression_of(path: Path) -> str | None:
    """Detect the compression by the first bytes. Brotli has no mark, so it needs its suffix."""
    with path.open("rb") as file:
        start = file.read(10)
    for name, magic in _COMPRESSIONS.items():
        if re.match(magic, start):
            return name
    if start and path.suffix.lower() == ".br":
        return "brotli"
    if without_compression(path.name) != path.name and (len(start) < 4 or start[:3] == b"BZh"):
        raise SourceError("it is cut off: even an empty file takes more bytes to compress.")
    return None


def _fitting_encoding(raw: bytes) -> str | None:
    """The first of the usual encodings in which these bytes are text with some punctuation."""
    for encoding in _USUAL_ENCODINGS:
        with suppress(UnicodeError):
            text = codecs.getincrementaldecoder(encoding)().decode(raw)
            if re.search(r'[\r\n,"]', text) and "\0" not in text:
                return encoding
    return None
