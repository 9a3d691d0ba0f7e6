"""The parsed text of a file, kept in a scratch file until its types are settled."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from arrowdiff_connectors.support.buffers import Vector, from_numpy

#: Names a column while the file is read: its position, or in JSON its key.
ColumnId = int | str
ColumnTexts = Mapping[ColumnId, pa.Array]

_SMALL_BYTES = 1 << 20
_TEXT, _PICKS = pa.schema([("text", pa.string())]), pa.schema([("picks", pa.int32())])


class RowRange(NamedTuple):
    """Consecutive rows of a block in the spool at `path`. A column without an offset is NULL."""

    path: str
    offsets: Mapping[ColumnId, int]
    #: The bytes of the whole block.
    size: int
    start: int
    rows: int

    def cut(self, start: int, rows: int) -> "RowRange":
        return self._replace(start=self.start + start, rows=rows)


class Selection(NamedTuple):
    """The rows of some ranges, or only those whose numbers are stored at `picks`."""

    rows: int
    row_ranges: Sequence[RowRange]
    picks: tuple[str, int] | None = None

    @classmethod
    def of(cls, row_range: RowRange) -> "Selection":
        return cls(row_range.rows, [row_range])


class SpoolWriter:
    """Writes each column of a block apart, so that columns can appear late and be read alone."""

    def __init__(self, path: str) -> None:
        self._path, self._file = path, pa.OSFile(path, "wb")
        self._text = pa.ipc.new_stream(self._file, _TEXT)
        # The first batch brings the schema with it.
        self._text.write_batch(pa.RecordBatch.from_arrays([pa.nulls(0, pa.string())], schema=_TEXT))

    def add(self, rows: int, texts: ColumnTexts) -> RowRange:
        start, offsets = self._file.tell(), {}
        for column_id, values in texts.items():
            offsets[column_id] = self._file.tell()
            self._text.write_batch(pa.RecordBatch.from_arrays([values], schema=_TEXT))
        return RowRange(self._path, offsets, self._file.tell() - start, 0, rows)

    def pick(self, row_ranges: Sequence[RowRange], numbers: Vector) -> Selection:
        offset, picks = self._file.tell(), from_numpy(numbers.astype(np.int32))
        self._file.write(pa.RecordBatch.from_arrays([picks], schema=_PICKS).serialize())
        return Selection(len(numbers), row_ranges, (self._path, offset))

    def close(self) -> None:
        self._file.close()


def joined(selections: Sequence[Selection], columns: int) -> Iterator[Selection]:
    """Join small selections, since each read of a column has a fixed cost."""
    row_ranges: list[RowRange] = []
    rows = size = 0
    for selection in (selection for selection in selections if selection.rows):
        more = (
            sum(row_range.size for row_range in selection.row_ranges) + 4 * columns * selection.rows
        )
        if row_ranges and (selection.picks or size + more > _SMALL_BYTES):
            yield Selection(rows, row_ranges)
            row_ranges, rows, size = [], 0, 0
        if selection.picks:
            yield selection
        else:
            row_ranges, rows, size = (
                [*row_ranges, *selection.row_ranges],
                rows + selection.rows,
                size + more,
            )
    if row_ranges:
        yield Selection(rows, row_ranges)


@contextmanager
def reading(
    column_ids: Sequence[ColumnId],
) -> Iterator[Callable[[Selection], list[pa.Array | None]]]:
    """Yield a function that reads these columns of a selection, with None for one of all NULL."""
    with ExitStack() as files:
        opened = cache(lambda path: files.enter_context(pa.OSFile(path)))

        def read(path: str, offset: int, schema: pa.Schema = _TEXT) -> pa.Array:
            (file := opened(path)).seek(offset)
            return pa.ipc.read_record_batch(pa.ipc.read_message(file), schema).column(0)

        # The next selection often starts in the block where this one ends.
        recent = lru_cache(3 * len(column_ids))(read)

        def text(
            selection: Selection, column_id: ColumnId, picks: pa.Array | None
        ) -> pa.Array | None:
            if not any(column_id in row_range.offsets for row_range in selection.row_ranges):
                return None
            parts = [
                (recent if picks else read)(path, offsets[column_id]).slice(start, rows)
                if column_id in offsets
                else pa.nulls(rows, pa.string())
                for path, offsets, _, start, rows in selection.row_ranges
            ]
            whole = pa.concat_arrays(parts) if len(parts) > 1 else parts[0]
            return whole if picks is None else whole.take(picks)

        def texts(selection: Selection) -> list[pa.Array | None]:
            picks = selection.picks and read(*selection.picks, _PICKS)
            return [text(selection, column_id, picks) for column_id in column_ids]

        yield texts
