"""A source that is parsed once, into a scratch file, while its types are settled."""

from abc import abstractmethod
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from arrowdiff_connectors.errors import SourceError, scratch_faults
from arrowdiff_connectors.source import CANCELLED, Batches, FileSource
from arrowdiff_connectors.support.scratch import ScratchFolder

MOST_COLUMNS = 10_000
_SPOOL_SCHEMA = pa.schema([("text", pa.string())])


class Block(NamedTuple):
    """Some rows as text, by slot. A slot that is left out is NULL."""

    rows: int
    slots: Mapping[int, pa.Array]


class SpooledColumn(NamedTuple):
    """A settled column, and how to make it from the text in its slot."""

    field: pa.Field
    slot: int
    convert: Callable[[pa.Array], pa.Array]


Parsing = Generator[Block, None, list[SpooledColumn]]


def check_width(columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise SourceError(f"it has more columns than the limit of {MOST_COLUMNS:,}.")


class ScannedSource(FileSource):
    """The last row can change a column's type, so `schema` reads the whole file."""

    accepts = frozenset({"null_values", "decimal", "thousands", "date_format"})
    _columns: list[SpooledColumn] | None = None
    _scratch: ScratchFolder | None = None

    @abstractmethod
    def scan(self) -> Parsing:
        """Yield every row as text, note the warnings, and return the columns."""

    def note(self, warnings: Sequence[str]) -> None:
        """Add warnings. A read after `close` scans again, and must not repeat them."""
        self.warnings += [warning for warning in warnings if warning not in self.warnings]

    def schema(self) -> pa.Schema:
        if self._columns is None:
            self._spool()
        return self._schema

    def estimated_rows(self) -> int | None:
        return None if self._columns is None else sum(rows for rows, _ in self._index)

    def batches(self, columns: Sequence[int], order_by: Sequence[int]) -> Batches:
        if self._scratch is None:
            self._spool()
        assert self._columns is not None
        wanted = [self._columns[position] for position in columns]
        schema = pa.schema([column.field for column in wanted])
        kinds = set(schema.types)
        with pa.OSFile(self._spool_path) as file:
            spool = pa.ipc.open_file(file, options=pa.ipc.IpcReadOptions(use_threads=False))
            for rows, stored in self._index:
                nulls = {kind: pa.nulls(rows, kind) for kind in kinds}
                arrays = [
                    convert(spool.get_batch(stored[slot]).column(0))
                    if slot in stored and field.type != pa.null()
                    else nulls[field.type]
                    for field, slot, convert in wanted
                ]
                yield pa.RecordBatch.from_arrays(arrays, schema=schema)

    def close(self) -> None:
        scratch, self._scratch = self._scratch, None
        if scratch:
            scratch.cleanup()

    def _spool(self) -> None:
        with self._at_rest(), scratch_faults(), ExitStack() as on_failure:
            # `close` may come from another thread, when this one is slow to answer `cancel`.
            on_failure.callback(self.close)
            scratch = ScratchFolder(self.temp_dir)
            self._scratch, self._spool_path = scratch, str(Path(scratch.name, "text.arrow"))
            with (
                pa.OSFile(self._spool_path, "wb") as file,
                pa.ipc.new_file(file, _SPOOL_SCHEMA) as writer,
                closing(self.scan()) as scan,
            ):
                columns = self._write(scan, writer)
            self.check_unchanged()
            on_failure.pop_all()
        self._schema = pa.schema([column.field for column in columns])
        self._columns = columns

    def _write(self, scan: Parsing, writer: pa.ipc.RecordBatchFileWriter) -> list[SpooledColumn]:
        # Each slot of a block is a batch of its own: slots can then appear late, and be read alone.
        self._index: list[tuple[int, dict[int, int]]] = []
        written = 0
        while self._scratch:
            self.check_cancelled()
            try:
                rows, slots = next(scan)
            except StopIteration as end:
                return end.value
            except OSError as error:
                raise SourceError(f"it cannot be read: {error.strerror or error}.") from error
            for values in slots.values():
                writer.write_batch(pa.RecordBatch.from_arrays([values], schema=_SPOOL_SCHEMA))
            if rows:
                self._index.append((rows, {slot: n for n, slot in enumerate(slots, written)}))
            written += len(slots)
        raise SourceError(CANCELLED)
