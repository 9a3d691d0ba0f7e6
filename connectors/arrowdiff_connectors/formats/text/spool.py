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


class Extent(NamedTuple):
    """Rows of a block in the spool at `path`. A slot that has no offset there is NULL."""

    path: str
    offsets: Mapping[Slot, int]
    #: The bytes of the whole block.
    size: int
    start: int
    rows: int

    def cut(self, start: int, rows: int) -> "Extent":
        return self._replace(start=self.start + start, rows=rows)


class Selection(NamedTuple):
    """The rows of some extents, or those of them whose numbers are stored at `picks`."""

    rows: int
    extents: Sequence[Extent]
    picks: tuple[str, int] | None = None

    @classmethod
    def of(cls, extent: Extent) -> "Selection":
        return cls(extent.rows, [extent])


class SpoolWriter:
    """Each slot of a block is stored apart: slots can then appear late, and be read alone."""

    def __init__(self, path: str) -> None:
        self._path, self._file = path, pa.OSFile(path, "wb")
        self._text = pa.ipc.new_stream(self._file, _TEXT)
        # The first batch brings the schema with it.
        self._text.write_batch(pa.RecordBatch.from_arrays([pa.nulls(0, pa.string())], schema=_TEXT))

    def add(self, rows: int, slots: Slots) -> Extent:
        start, offsets = self._file.tell(), {}
        for slot, values in slots.items():
            offsets[slot] = self._file.tell()
            self._text.write_batch(pa.RecordBatch.from_arrays([values], schema=_TEXT))
        return Extent(self._path, offsets, self._file.tell() - start, 0, rows)

    def pick(self, extents: Sequence[Extent], numbers: Vector) -> Selection:
        offset, picks = self._file.tell(), from_numpy(numbers.astype(np.int32))
        self._file.write(pa.RecordBatch.from_arrays([picks], schema=_PICKS).serialize())
        return Selection(len(numbers), extents, (self._path, offset))

    def close(self) -> None:
        self._file.close()


def joined(selections: Sequence[Selection], columns: int) -> Iterator[Selection]:
    """Small selections are read as one, since each column of each has its cost."""
    extents: list[Extent] = []
    rows = size = 0
    for selection in (selection for selection in selections if selection.rows):
        more = sum(extent.size for extent in selection.extents) + 4 * columns * selection.rows
        if extents and (selection.picks or size + more > _SMALL_BYTES):
            yield Selection(rows, extents)
            extents, rows, size = [], 0, 0
        if selection.picks:
            yield selection
        else:
            extents, rows, size = [*extents, *selection.extents], rows + selection.rows, size + more
    if extents:
        yield Selection(rows, extents)


@contextmanager
def reading(slots: Sequence[Slot]) -> Iterator[Callable[[Selection], list[pa.Array | None]]]:
    """A function that gives these slots of a selection, with None for one that is all NULL."""
    with ExitStack() as files:
        opened = cache(lambda path: files.enter_context(pa.OSFile(path)))

        def read(path: str, offset: int, schema: pa.Schema = _TEXT) -> pa.Array:
            (file := opened(path)).seek(offset)
            return pa.ipc.read_record_batch(pa.ipc.read_message(file), schema).column(0)

        # The next selection often starts in the block where this one ends.
        recent = lru_cache(3 * len(slots))(read)

        def text(selection: Selection, slot: Slot, picks: pa.Array | None) -> pa.Array | None:
            if not any(slot in extent.offsets for extent in selection.extents):
                return None
            parts = [
                (recent if picks else read)(path, offsets[slot]).slice(start, rows)
                if slot in offsets
                else pa.nulls(rows, pa.string())
                for path, offsets, _, start, rows in selection.extents
            ]
            whole = pa.concat_arrays(parts) if len(parts) > 1 else parts[0]
            return whole if picks is None else whole.take(picks)

        def texts(selection: Selection) -> list[pa.Array | None]:
            picks = selection.picks and read(*selection.picks, _PICKS)
            return [text(selection, slot, picks) for slot in slots]

        yield texts
