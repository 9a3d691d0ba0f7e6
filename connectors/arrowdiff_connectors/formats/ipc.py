"""Arrow IPC files and streams, and Feather files, which are the same."""

from collections.abc import Sequence
from contextlib import closing

import pyarrow as pa

from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.formats.columnar import ColumnarSource, with_sound_names
from arrowdiff_connectors.source import Batches
from arrowdiff_connectors.support.caching import cached_property
from arrowdiff_connectors.support.geometry import with_geoparquet_types
from arrowdiff_connectors.support.range_index import RangeIndex, saved_index

_FILE_MAGIC = b"ARROW1"
_END_OF_STREAM = b"\xff\xff\xff\xff\0\0\0\0"


class IpcSource(ColumnarSource):
    format_name = "Arrow IPC"

    def schema(self) -> pa.Schema:
        return self._stored_schema.append(self._index.field) if self._index else self._stored_schema

    def batches(self, columns: Sequence[int], order_by: Sequence[int]) -> Batches:
        if self._index and columns[-1] == len(self._stored_schema):
            with closing(self._stored_batches(columns[:-1] or [0])) as batches:
                yield from self._index.appended(batches, len(columns) - 1)
        else:
            yield from self._stored_batches(columns)

    def _stored_batches(self, columns: Sequence[int]) -> Batches:
        options = pa.ipc.IpcReadOptions(
            included_fields=list(columns), use_threads=self.most_threads > 1
        )
        with self.open_file() as file:
            if (stream := _as_stream(file)) is None:
                reader = pa.ipc.open_file(file, options=options)
                batches = map(reader.get_batch, range(reader.num_record_batches))
            else:
                batches = pa.ipc.open_stream(stream, options=options)
            for batch in batches:
                # The format is mapped, not decoded, so damaged offsets would otherwise be followed.
                batch.validate(full=True)
                yield batch
            if stream is not None and stream.read(1):
                raise SourceError("more follows the end of its stream. Give each stream a file.")

    @cached_property
    def _stored_schema(self) -> pa.Schema:
        with self.open_file() as file:
            stream = _as_stream(file)
            reader = pa.ipc.open_file(file) if stream is None else pa.ipc.open_stream(stream)
            return with_geoparquet_types(with_sound_names(reader.schema))

    @cached_property
    def _index(self) -> RangeIndex | None:
        def count_rows() -> int | None:
            return sum(map(len, self._stored_batches([0]))) if len(self._stored_schema) else None

        return saved_index(self._stored_schema, count_rows, self.left_out)


def _as_stream(file: pa.NativeFile) -> pa.NativeFile | None:
    """Return the file as a stream, or None if it is in the file format. Refuse one that is cut."""
    if file.read_at(len(_FILE_MAGIC), 0) == _FILE_MAGIC:
        if file.read_at(len(_FILE_MAGIC), file.size() - len(_FILE_MAGIC)) != _FILE_MAGIC:
            raise SourceError("it starts as an Arrow file, but its end is missing.")
        return None
    # A stream that was cut between two batches reads without an error.
    end = max(file.size() - len(_END_OF_STREAM), 0)
    if file.read_at(len(_END_OF_STREAM), end) != _END_OF_STREAM:
        raise SourceError("it is not an Arrow IPC or Feather 2 file, or its end is missing.")
    # Unlike the file, this never allocates what a damaged length asks for.
    return file.get_stream(0, file.size())
