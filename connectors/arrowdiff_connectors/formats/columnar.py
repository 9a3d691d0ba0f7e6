"""What Parquet, Arrow and ORC files share: pyarrow reads them in pieces, wherever they lie."""

import os
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import ClassVar

import pyarrow as pa

from arrowdiff_connectors.bounds import Bounds, Wanted
from arrowdiff_connectors.errors import SourceError, library_faults
from arrowdiff_connectors.pushdown import StoredColumn
from arrowdiff_connectors.source import Batches, FileSource
from arrowdiff_connectors.support.caching import cached_property


class RemoteFile:
    """A file that is not local. No other file or version has the same `identity`."""

    def __init__(self, opener: Callable[[], pa.NativeFile], identity: Hashable) -> None:
        self._opener = opener
        self.identity = identity

    @cached_property
    def handle(self) -> pa.NativeFile:
        """The open file, kept since opening costs a request. Threads share it by `read_at`."""
        return self._opener()


class ColumnarSource(FileSource):
    format_name: ClassVar[str]
    remote: RemoteFile | None = None
    #: A lake's log declares the columns, so its files give no dictionaries and no pandas index.
    is_in_lake = False

    def files(self) -> list[Path]:
        return [] if self.remote else super().files()

    def wanted_batches(self, columns: Sequence[int], wanted: Wanted) -> Batches:
        """`batches`, perhaps without pieces of the file that hold no wanted row."""
        return self.batches(columns, ())

    def stored_in(
        self, groups: Sequence[int] | None, columns: Sequence[int]
    ) -> list[StoredColumn | None]:
        """`stored_columns` for some pieces of the file, or with None for all of it."""
        return [None] * len(columns)

    def bounds(self, column: int) -> Bounds:
        """The bounds of a column over the whole file."""
        return Bounds()

    @contextmanager
    def open_file(self) -> Iterator[pa.NativeFile]:
        """Open the file, unless it has changed. Faults in the block become a `SourceError`."""
        with self._at_rest(), library_faults(self.format_name):
            if self.remote:
                yield self.remote.handle
            else:
                with pa.OSFile(str(self.location)) as file:
                    yield file


def local_identity(path: str | Path) -> Hashable:
    """Identify a file by inode, size and time. Where a drive has no inodes, use the real path."""
    stat = Path(path).stat()
    return stat.st_dev, stat.st_ino or os.path.realpath(path), stat.st_size, stat.st_mtime_ns


def with_sound_names(schema: pa.Schema) -> pa.Schema:
    """Refuse a name that is not UTF-8. pyarrow decodes names lazily, and would fail much later."""
    fields = list(schema)
    while fields:
        field = fields.pop()
        kind = getattr(field.type, "storage_type", field.type)
        try:
            _ = field.name, getattr(kind, "tz", None)
        except UnicodeDecodeError:
            raise SourceError("it is damaged: a name in its schema is not UTF-8 text.") from None
        fields += map(kind.field, range(kind.num_fields))
    return schema


def all_rows(batches: Iterator[pa.RecordBatch], expected: int) -> Batches:
    """Pass batches on, and raise if they do not add up to what the file's footer says."""
    rows = 0
    for batch in batches:
        rows += batch.num_rows
        yield batch
    if rows != expected:
        raise SourceError(f"it is damaged: it declares {expected:,} rows, but holds {rows:,}.")
