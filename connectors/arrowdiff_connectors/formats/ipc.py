"""Arrow IPC files and streams, and Feather files, which are the same."""

from collections.abc import Sequence

import pyarrow as pa

from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.formats.columnar import ColumnarSource, with_sound_names
from arrowdiff_connectors.metadata import unstored_index
from arrowdiff_connectors.source import Batches
from arrowdiff_connectors.support.caching import cached_property

_FILE_MAGIC = b"ARROW1"
_END_OF_STREAM = b"\xff\xff\xff\xff\0\0\0\0"


class IpcSource(ColumnarSource):
    format_name = "Arrow IPC"

    def schema(self) -> pa.Schema:
        return self._schema

    def batches(self, columns: Sequence[int], order_by: Sequence[int]) -> Batches:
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
    def _schema(self) -> pa.Schema:
        with self.open_file() as file:
            stream = _as_stream(file)
            reader = pa.ipc.open_file(file) if stream is None else pa.ipc.open_stream(stream)
            self.left_out += unstored_index(reader.schema)
            return with_sound_names(reader.schema)


def _as_stream(file: pa.NativeFile) -> pa.NativeFile | None:
    """None for the file format, which has a footer."""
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
