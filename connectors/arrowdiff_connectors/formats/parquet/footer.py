"""A Parquet file's footer, and a guard for asking it about column chunks."""

import io
from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from arrowdiff_connectors.errors import SourceError


class Footer:
    def __init__(self, metadata: pq.FileMetaData, file_size: int) -> None:
        self.metadata = metadata
        self.file_size = file_size
        groups = list(map(metadata.row_group, range(metadata.num_row_groups)))
        #: Of each row group: its rows, and its bytes once they are decompressed.
        self.rows: list[int] = [group.num_rows for group in groups]
        self.sizes: list[int] = [group.total_byte_size for group in groups]
        self._sound_leaves: set[int] = set()
        if sum(self.rows) != metadata.num_rows or min(self.rows, default=0) < 0:
            raise SourceError("it is damaged: its row groups do not add up to its rows.")

    def reader(
        self, file: pa.NativeFile, buffer_size: int = 1 << 16, **options: Any
    ) -> pq.ParquetReader:
        """Open a reader that does not buffer ahead, which would double the memory."""
        reader = pq.ParquetReader()
        options = {"pre_buffer": False, "arrow_extensions_enabled": True} | options
        reader.open(file, metadata=self.metadata, buffer_size=buffer_size, **options)
        return reader

    def chunks(self, group: int, leaves: Sequence[int]) -> list[pq.ColumnChunkMetaData]:
        if not self._sound_leaves.issuperset(leaves):
            self._check(sorted(set(leaves) - self._sound_leaves))
        return list(map(self.metadata.row_group(group).column, leaves))

    def _check(self, leaves: list[int]) -> None:
        """Raise if these leaves' metadata is damaged. Asking for it would abort the process.

        A reader that buffers ahead validates every chunk before its first read. That read fails
        here, since the file is closed.
        """
        with pa.PythonFile(_Blank(self.file_size), "r") as file:
            reader = self.reader(file, pre_buffer=True)
        try:
            next(reader.iter_batches(1, range(len(self.rows)), leaves, use_threads=False), None)
        except pa.ArrowInvalid as error:
            if "closed" not in str(error):
                raise
        self._sound_leaves.update(leaves)


def byte_range(chunk: pq.ColumnChunkMetaData) -> tuple[int, int]:
    """A column chunk's offset and length, as the reader works them out."""
    start = chunk.data_page_offset
    if chunk.has_dictionary_page and 0 < chunk.dictionary_page_offset < start:
        start = chunk.dictionary_page_offset
    return start, chunk.total_compressed_size


class _Blank(io.BytesIO):
    """A file that has a size, and no bytes."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self._size = size

    def tell(self) -> int:
        return self._size
