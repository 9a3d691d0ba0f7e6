"""Batches that are kept for later: in memory at first, then as Arrow IPC in a temporary file."""

import os
import tempfile
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import TypeAlias

import pyarrow as pa


@dataclass(frozen=True, slots=True)
class _OnDisk:
    offset: int
    size: int


Piece: TypeAlias = pa.RecordBatch | _OnDisk


class Spool:
    """Stores batches. One thread at a time may add, while any number read."""

    def __init__(self, folder: Callable[[], Path], keep_bytes: int) -> None:
        self._folder = folder
        self._room = keep_bytes
        self._path: Path | None = None
        self._writer: pa.NativeFile | None = None
        self._reader: pa.NativeFile | None = None
        self._lock = threading.Lock()

    def has_room(self, size: int) -> bool:
        """Claim memory for batches that the caller then keeps itself."""
        self._room -= size
        return self._room >= 0

    def add(self, batch: pa.RecordBatch) -> Piece:
        # A slice holds on to all of its parent's buffers, so those are what it costs.
        return batch if self.has_room(batch.get_total_buffer_size()) else self._write(batch)

    def _write(self, batch: pa.RecordBatch) -> Piece:
        # Each piece is a whole stream, since dictionaries and encodings vary between batches.
        sink = pa.BufferOutputStream() if batch.num_rows < 1 << 14 else None
        with self._lock:
            file = self._writer or self._open()
            offset = file.tell()
            with pa.ipc.new_stream(sink or file, batch.schema) as writer:
                writer.write_batch(batch)
            if sink is not None:
                file.write(sink.getvalue())
            return _OnDisk(offset, file.tell() - offset)

    def append(self, blocks: Iterable[pa.Buffer | bytes]) -> list[int]:
        """Write bytes, and return where the first block starts and where each ends."""
        with self._lock:
            file = self._writer or self._open()
            return list(accumulate(map(file.write, blocks), initial=file.tell()))

    def read_bytes(self, offset: int, size: int) -> pa.Buffer:
        assert self._reader is not None
        return self._reader.get_stream(offset, size).read_buffer(size)

    def read(self, piece: Piece) -> pa.RecordBatch:
        if not isinstance(piece, _OnDisk):
            return piece
        batch = pa.ipc.open_stream(self.read_bytes(piece.offset, piece.size)).read_next_batch()
        if not any(map(pa.types.is_dictionary, batch.schema.types)):
            return batch
        return pa.RecordBatch.from_arrays(list(map(_detached, batch.columns)), schema=batch.schema)

    def _open(self) -> pa.NativeFile:
        handle, name = tempfile.mkstemp(".arrows", dir=self._folder())
        os.close(handle)
        self._path = Path(name)
        self._writer, self._reader = pa.OSFile(name, "wb"), pa.OSFile(name)
        # Without a name, not even a kill leaves it behind. Windows keeps an open file's name.
        with suppress(PermissionError):
            self._path.unlink()
            self._path = None
        return self._writer

    def close(self) -> None:
        with self._lock:
            for file in (self._writer, self._reader):
                if file is not None:
                    with suppress(OSError):
                        file.close()
            if self._path is not None:
                self._path.unlink(missing_ok=True)
                self._path = None


def _detached(array: pa.Array) -> pa.Array:
    """Copy an array's dictionary, which would otherwise keep its whole piece in memory."""
    if not isinstance(array, pa.DictionaryArray):
        return array
    words = pa.concat_arrays([array.dictionary])
    return pa.DictionaryArray.from_arrays(array.indices, words, safe=False)
