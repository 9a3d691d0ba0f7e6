"""The parsed text of a file, kept in a scratch file until its types are settled."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from arrowdiff_connectors.support.buffers import Vector, from_numpy

#: Names a column while the file is read: its position, or in JSON its key.
Slot = int | str
Slots = Mapping[Slot, pa.Array]

_SMALL_BYTES = 1 << 20
_TEXT, _PICKS = pa.schema([("text", pa.string())]), pa.schema([("picks", pa.int32())])


class Span(NamedTuple):
    """Rows of a block in the spool at `path`. A slot that has no offset there is NULL."""

    path: str
    offsets: Mapping[Slot, int]
    #: The bytes of the whole block.
    size: int
    start: int
    rows: int

    def cut(self, start: int, rows: int) -> "Span":
        return self._replace(start=self.start + start, rows=rows)


class Piece(NamedTuple):
    """The rows of some spans, or those of them whose numbers are stored at `picks`."""

    rows: int
    spans: Sequence[Span]
    picks: tuple[str, int] | None = None

    @classmethod
    def of(cls, span: Span) -> "Piece":
        return cls(span.rows, [span])


class SpoolWriter:
    """Each slot of a block is stored apart: slots can then appear late, and be read alone."""

    def __init__(self, path: str) -> None:
        self._path, self._file = path, pa.OSFile(path, "wb")
        self._text = pa.ipc.new_stream(self._file, _TEXT)
        # The first batch brings the schema with it.
        self._text.write_batch(pa.RecordBatch.from_arrays([pa.nulls(0, pa.string())], schema=_TEXT))

    def add(self, rows: int, slots: Slots) -> Span:
        start, offsets = self._file.tell(), {}
        for slot, values in slots.items():
            offsets[slot] = self._file.tell()
            self._text.write_batch(pa.RecordBatch.from_arrays([values], schema=_TEXT))
        return Span(self._path, offsets, self._file.tell() - start, 0, rows)

    def pick(self, spans: Sequence[Span], numbers: Vector) -> Piece:
        offset, picks = self._file.tell(), from_numpy(numbers.astype(np.int32))
        self._file.write(pa.RecordBatch.from_arrays([picks], schema=_PICKS).serialize())
        return Piece(len(numbers), spans, (self._path, offset))

    def close(self) -> None:
        self._file.close()


def joined(pieces: Sequence[Piece], columns: int) -> Iterator[Piece]:
    """Small pieces are read as one, since each column of each has its cost."""
    spans: list[Span] = []
    rows = size = 0
    for piece in (piece for piece in pieces if piece.rows):
        more = sum(span.size for span in piece.spans) + 4 * columns * piece.rows
        if spans and (piece.picks or size + more > _SMALL_BYTES):
            yield Piece(rows, spans)
            spans, rows, size = [], 0, 0
        if piece.picks:
            yield piece
        else:
            spans, rows, size = [*spans, *piece.spans], rows + piece.rows, size + more
    if spans:
        yield Piece(rows, spans)


@contextmanager
def reading(slots: Sequence[Slot]) -> Iterator[Callable[[Piece], list[pa.Array | None]]]:
    """A function that gives these slots of a piece, with None for one that is all NULL."""
    with ExitStack() as files:
        opened = cache(lambda path: files.enter_context(pa.OSFile(path)))

        def read(path: str, offset: int, schema: pa.Schema = _TEXT) -> pa.Array:
            (file := opened(path)).seek(offset)
            return pa.ipc.read_record_batch(pa.ipc.read_message(file), schema).column(0)

        # The next piece often starts in the block where this one ends.
        recent = lru_cache(3 * len(slots))(read)

        def text(piece: Piece, slot: Slot, picks: pa.Array | None) -> pa.Array | None:
            if not any(slot in span.offsets for span in piece.spans):
                return None
            parts = [
                (recent if picks else read)(path, offsets[slot]).slice(start, rows)
                if slot in offsets
                else pa.nulls(rows, pa.string())
                for path, offsets, _, start, rows in piece.spans
            ]
            whole = pa.concat_arrays(parts) if len(parts) > 1 else parts[0]
            return whole if picks is None else whole.take(picks)

        def texts(piece: Piece) -> list[pa.Array | None]:
            picks = piece.picks and read(*piece.picks, _PICKS)
            return [text(piece, slot, picks) for slot in slots]

        yield texts
