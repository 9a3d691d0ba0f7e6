"""The parsed text of a file, kept in a scratch file until its types are settled."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import NamedTuple

import pyarrow as pa

#: Names a column while the file is read: its position, or in JSON its key.
ColumnId = int | str
ColumnTexts = Mapping[ColumnId, pa.Array]

_SMALL_BYTES = 1 << 20
_TEXT = pa.schema([("text", pa.string())])


class RowRange(NamedTuple):
    """The rows of a block in the spool at `path`. A column without an offset is NULL."""

    path: str
    offsets: Mapping[ColumnId, int]
    size: int
    rows: int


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
        return RowRange(self._path, offsets, self._file.tell() - start, rows)

    def close(self) -> None:
        self._file.close()


def joined(row_ranges: Sequence[RowRange], columns: int) -> Iterator[list[RowRange]]:
    """Put small blocks together, since each read of a column has a fixed cost."""
    run: list[RowRange] = []
    size = 0
    for row_range in row_ranges:
        if not row_range.rows:
            continue
        more = row_range.size + 4 * columns * row_range.rows
        if run and size + more > _SMALL_BYTES:
            yield run
            run, size = [], 0
        run.append(row_range)
        size += more
    if run:
        yield run


@contextmanager
def reading() -> Iterator[Callable[[Sequence[RowRange], ColumnId], pa.Array | None]]:
    """Yield a function that reads a column of some blocks, or gives None if it is all NULL."""
    with ExitStack() as files:
        opened = cache(lambda path: files.enter_context(pa.OSFile(path)))

        def read(row_range: RowRange, column_id: ColumnId) -> pa.Array:
            if column_id not in row_range.offsets:
                return pa.nulls(row_range.rows, pa.string())
            file = opened(row_range.path)
            file.seek(row_range.offsets[column_id])
            return pa.ipc.read_record_batch(pa.ipc.read_message(file), _TEXT).column(0)

        def text(row_ranges: Sequence[RowRange], column_id: ColumnId) -> pa.Array | None:
            if not any(column_id in row_range.offsets for row_range in row_ranges):
                return None
            parts = [read(row_range, column_id) for row_range in row_ranges]
            return pa.concat_arrays(parts) if len(parts) > 1 else parts[0]

        yield text
