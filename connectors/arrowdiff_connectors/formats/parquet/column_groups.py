"""Reading a wide table a few columns at a time.

A Parquet reader holds a page of each column that it reads, which for hundreds of columns is a
gigabyte. So groups of columns are decoded one after the other into a scratch file, and read back
side by side.
"""

import tempfile
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO

import pyarrow as pa

from arrowdiff_connectors.errors import SourceError, scratch_faults
from arrowdiff_connectors.source import Batches

_UNEVEN = "it is damaged: its columns differ in length."


def rejoined(groups: Iterable[Iterable[pa.RecordBatch]], temp_dir: Path | None) -> Batches:
    """Join groups of columns side by side. All hold the same rows, and at least one."""
    with ExitStack() as stack:
        with scratch_faults():
            # The system removes this file, so even a read that nobody closes leaves none.
            file = tempfile.TemporaryFile(dir=temp_dir)  # noqa: SIM115
            stack.callback(_discard, file)
        scratch = pa.PythonFile(file, "w")
        spans = [_store(group, scratch) for group in groups]
        with scratch_faults():
            file.flush()
        reader = pa.PythonFile(file, "r")
        options = pa.ipc.IpcReadOptions(use_threads=False)
        yield from _zipped(
            [pa.ipc.open_stream(reader.get_stream(*span), options=options) for span in spans]
        )


def _discard(file: IO[bytes]) -> None:
    """Close the file, ignoring the error that a full disk would raise once more."""
    with suppress(OSError):
        file.close()


def _store(group: Iterable[pa.RecordBatch], file: pa.NativeFile) -> tuple[int, int]:
    """Write a group, and return its offset and size."""
    start, stream = file.tell(), None
    for batch in group:
        with scratch_faults():
            stream = stream or pa.ipc.new_stream(file, batch.schema)
            stream.write_batch(batch)
    if stream is None:
        raise SourceError(_UNEVEN)
    return start, file.tell() - start


def _zipped(streams: Sequence[pa.RecordBatchReader]) -> Batches:
    """Join the streams' batches side by side, cutting each to the shortest."""
    schema = pa.schema([field for stream in streams for field in stream.schema])
    parts = [next(stream, None) for stream in streams]
    while present := [part for part in parts if part is not None]:
        if len(present) < len(parts):
            raise SourceError(_UNEVEN)
        rows = min(map(len, present))
        columns = [column for part in present for column in part[:rows].columns]
        yield pa.RecordBatch.from_arrays(columns, schema=schema)
        parts = [
            part[rows:] if len(part) > rows else next(stream, None)
            for part, stream in zip(present, streams, strict=True)
        ]
