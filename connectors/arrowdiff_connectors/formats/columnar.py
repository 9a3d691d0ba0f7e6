"""What Parquet, Arrow and ORC files share: pyarrow reads them in pieces, wherever they lie."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar

import pyarrow as pa

from arrowdiff_connectors.errors import SourceError, library_faults
from arrowdiff_connectors.source import Batches, FileSource


class ColumnarSource(FileSource):
    format_name: ClassVar[str]
    #: The `pyarrow.fs.FileSystem` that holds a file which is not local.
    filesystem: Any = None

    def files(self) -> list[Path]:
        return [] if self.filesystem else super().files()

    @contextmanager
    def open_file(self) -> Iterator[pa.NativeFile]:
        """The file, which is still the one first opened. Faults inside become a `SourceError`."""
        opener = self.filesystem.open_input_file if self.filesystem else pa.OSFile
        with self._at_rest(), library_faults(self.format_name), opener(str(self.location)) as file:
            yield file


def with_sound_names(schema: pa.Schema) -> pa.Schema:
    """pyarrow decodes a name only when asked for it, so a damaged one would fail much later."""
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
