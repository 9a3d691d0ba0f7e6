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
        self.check_unchanged()
        opener = self.filesystem.open_input_file if self.filesystem else pa.OSFile
        try:
            with library_faults(self.format_name), opener(str(self.location)) as file:
                yield file
        except SourceError:
            self.check_unchanged()  # a file that is being rewritten looks damaged
            raise


def all_rows(batches: Iterator[pa.RecordBatch], expected: int) -> Batches:
    """Pass batches on, and raise if they do not add up to what the file's footer says."""
    rows = 0
    for batch in batches:
        rows += batch.num_rows
        yield batch
    if rows != expected:
        raise SourceError(f"it is damaged: it declares {expected:,} rows, but holds {rows:,}.")
