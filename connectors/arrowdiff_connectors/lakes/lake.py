"""Reading the data files that a table's log lists, with the rows that it has deleted left out."""

from abc import abstractmethod
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from hashlib import sha256
from itertools import pairwise
from pathlib import Path
from typing import cast

import numpy as np
import pyarrow as pa

from arrowdiff_connectors import registry
from arrowdiff_connectors.bounds import Bounds, Wanted, order_of
from arrowdiff_connectors.errors import SourceError, library_faults
from arrowdiff_connectors.formats.columnar import ColumnarSource, RemoteFile, local_identity
from arrowdiff_connectors.lakes.projection import StoredFields, TableField
from arrowdiff_connectors.source import Batches
from arrowdiff_connectors.stores.many_files import ManyFilesSource
from arrowdiff_connectors.stores.open_files import OpenFiles
from arrowdiff_connectors.support.buffers import Vector, from_numpy
from arrowdiff_connectors.support.caching import cached_property


@dataclass(frozen=True, eq=False)
class DataFile:
    name: str
    place: Path | RemoteFile
    format: str
    #: As the log says, deleted ones included.
    rows: int | None
    #: The one value of each partition column, by its position. The file need not store it.
    partition: Mapping[int, pa.Array]
    #: The bounds that the log gives for a column.
    logged_bounds: Callable[[int], Bounds]
    #: The numbers of its deleted rows, in rising order.
    deleted: Callable[[], Vector] | None = None


class LakeSource(ManyFilesSource[DataFile]):
    """A table that a log describes. Its version is fixed on first use, despite later commits."""

    accepts = frozenset({"table_version"})
    has_order = False

    @abstractmethod
    def table_fields(self) -> Sequence[TableField]:
        """The columns. It is called often, as `table_files` is."""

    def schema(self) -> pa.Schema:
        return self._schema

    def estimated_rows(self) -> int | None:
        counts = [file.rows for file in self.table_files()]
        return None if None in counts else sum(filter(None, counts))

    def files(self) -> list[Path]:
        return [file.place for file in self.table_files() if isinstance(file.place, Path)]

    def read_file(self, file: DataFile, columns: Sequence[int], wanted: Wanted) -> Batches:
        fields = self.table_fields()
        with self._opened(file) as source:
            positions = self._positions(file, source, columns)
            # A file with none of the columns still has rows to count.
            read = sorted({at for at in positions if at is not None}) or [0]
            place_of = {position: place for place, position in enumerate(read)}
            wanted = wanted.in_file(
                self._positions(file, source, wanted.positions), source.schema()
            )
            if not file.deleted:
                batches = source.wanted_batches(read, wanted)
            elif wanted.may_be_in(map(source.bounds, wanted.positions)):
                batches = _without(file.deleted(), source.batches(read, ()))
            else:
                return
            with closing(batches), library_faults("a data file"):
                for batch in batches:
                    arrays = [
                        self._constant(file, column, batch.num_rows)
                        if at is None
                        else fields[column].conformed(batch.column(place_of[at]))
                        for column, at in zip(columns, positions, strict=True)
                    ]
                    yield pa.RecordBatch.from_arrays(arrays, names=[""] * len(arrays))

    def in_order(self, files: list[DataFile], column: int) -> list[DataFile]:
        """Sort the files by a column's bounds unless those overlap. Writers keep no order."""
        ends = [self.known_bounds(file, column) for file in files]
        known = sorted(
            ((end.low, end.high), n)
            for n, end in enumerate(ends)
            if None not in (end.low, end.high)
        )
        overlap = any(one[1] > other[0] for (one, _), (other, _) in pairwise(known))
        return files if overlap or len(known) < len(files) else [files[n] for _, n in known]

    def rows_and_identity(self, file: DataFile) -> tuple[int | None, Hashable]:
        place = file.place
        stored = local_identity(place) if isinstance(place, Path) else place.identity
        deleted = file.deleted() if file.deleted else np.empty(0, np.int64)
        partition = tuple((n, repr(value[0].as_py())) for n, value in file.partition.items())
        identity = stored, sha256(deleted.tobytes()).digest(), partition, self._fields_digest
        return None if file.rows is None else file.rows - len(deleted), identity

    def known_bounds(self, file: DataFile, column: int) -> Bounds:
        if column in file.partition:
            return Bounds.of_constant(file.partition[column])
        return file.logged_bounds(column)

    def bounds(self, file: DataFile, column: int) -> Bounds:
        with self._opened(file) as source:
            (at,) = self._positions(file, source, [column])
            if at is None:
                return Bounds.of_constant(self._constant(file, column, 1))
            is_alike = order_of(source.schema()[at]) == order_of(self._schema[column])
            return source.bounds(at) if is_alike else Bounds()

    def close(self) -> None:
        self._open.close()

    def is_stored(self, file: DataFile, column: int) -> bool:
        """Whether to look for the column in the file."""
        return True

    def _positions(
        self, file: DataFile, source: ColumnarSource, columns: Sequence[int]
    ) -> list[int | None]:
        fields, stored = self.table_fields(), StoredFields(source.schema())
        return [stored.position_of(fields[n]) if self.is_stored(file, n) else None for n in columns]

    def _constant(self, file: DataFile, column: int, rows: int) -> pa.Array:
        if column in file.partition:
            return file.partition[column].take(from_numpy(np.zeros(rows, np.int32)))
        return self.table_fields()[column].filled(rows)

    @contextmanager
    def _opened(self, file: DataFile) -> Iterator[ColumnarSource]:
        def make() -> ColumnarSource:
            return open_data(file.name, file.place, file.format, self.temp_dir)

        with self._open.using(file, f"its file {file.name}", make) as opened:
            self._adopt(source := cast(ColumnarSource, opened))
            if file.rows not in (None, rows := source.estimated_rows()):
                raise SourceError(f"it has {rows:,} rows, but the log lists {file.rows:,}.")
            if (
                not any(field.names for field in self.table_fields())
                and not StoredFields(source.schema()).ids
            ):
                raise SourceError("it has no field ids, and the table maps no names to them.")
            yield source

    @cached_property
    def _open(self) -> OpenFiles:
        return OpenFiles()

    @cached_property
    def _schema(self) -> pa.Schema:
        return pa.schema([column.field for column in self.table_fields()])

    @cached_property
    def _fields_digest(self) -> bytes:
        return sha256(repr(tuple(self.table_fields())).encode()).digest()


def open_data(
    name: str, place: Path | RemoteFile, form: str, temp_dir: Path | None
) -> ColumnarSource:
    if form not in ("parquet", "orc"):
        raise SourceError(f"its format, {form}, is not read.")
    source = registry.BUILT_IN[form].load()(
        place if isinstance(place, Path) else name, None, temp_dir
    )
    assert isinstance(source, ColumnarSource)
    source.remote = place if isinstance(place, RemoteFile) else None
    source.is_in_lake = True
    return source


def _without(deleted: Vector, batches: Batches) -> Batches:
    start = 0
    with closing(batches):
        for batch in batches:
            first, last = np.searchsorted(deleted, [start, start + batch.num_rows])
            kept = np.ones(batch.num_rows, bool)
            kept[deleted[first:last] - start] = False
            start += batch.num_rows
            yield batch.filter(from_numpy(kept)) if first < last else batch
    if len(deleted) and not 0 <= deleted[0] <= deleted[-1] < start:
        raise SourceError("it is damaged: the log deletes a row that the file lacks.")
