"""Arrow IPC files and streams, and Feather files, which are the same."""

from collections.abc import Sequence
from functools import cached_property

import pyarrow as pa

from arrowdiff_connectors.columnar import ColumnarSource
from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.source import Batches

_FILE_MAGIC = b"ARROW1"
_END_OF_STREAM = b"\xff\xff\xff\xff\0\0\0\0"


class IpcSource(ColumnarSource):
    format_name = "Arrow IPC"

    def schema(self) -> pa.Schema:
        return self._schema

    def batches(self, columns: Sequence[int], order_by: Sequence[int]) -> Batches:
        with self.open_file() as file:
            reader = _open_reader(file, pa.ipc.IpcReadOptions(included_fields=list(columns)))
            is_stream = isinstance(reader, pa.ipc.RecordBatchStreamReader)
            if not is_stream:
                reader = map(reader.get_batch, range(reader.num_record_batches))
            for batch in reader:
                # The format is mapped, not decoded, so damaged offsets would otherwise be followed.
                batch.validate(full=True)
                yield batch
            if is_stream and file.tell() != file.size():
                raise SourceError("more follows the end of its stream. Give each stream a file.")

    @cached_property
    def _schema(self) -> pa.Schema:
        with self.open_file() as file:
            return _open_reader(file, None).schema


def _open_reader(
    file: pa.NativeFile, options: pa.ipc.IpcReadOptions | None
) -> pa.ipc.RecordBatchFileReader | pa.ipc.RecordBatchStreamReader:
    if file.read_at(len(_FILE_MAGIC), 0) == _FILE_MAGIC:
        return pa.ipc.open_file(file, options=options)
    # A stream that was cut between two batches reads without an error.
    end = max(file.size() - len(_END_OF_STREAM), 0)
    if file.read_at(len(_END_OF_STREAM), end) != _END_OF_STREAM:
        raise SourceError("it is not an Arrow IPC or Feather 2 file, or its end is missing.")
    file.seek(0)
    return pa.ipc.open_stream(file, options=options)
