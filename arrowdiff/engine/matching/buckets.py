"""One side's rows that await a partner, sorted into buckets by fingerprint."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from arrowdiff.engine.columns import arrays
from arrowdiff.engine.columns.buffers import take
from arrowdiff.engine.columns.packing import Packer
from arrowdiff.engine.matching.keys import fingerprints
from arrowdiff.engine.resources.workspace import Workspace

# Below this, the calls to write and read a piece cost more than its bytes.
_PIECE_BYTES = 256 << 10
_MANY_ROWS = 1 << 13
# Each level of splitting scrambles the fingerprints in its own way.
_SCRAMBLERS = (0xD6E8FEB86659FD93, 0xA0761D6478BD642F, 0xE7037ED1A0B428DB, 0x8EBC6AF09C88C6E3)
MOST_LEVELS = len(_SCRAMBLERS)


class _Run(NamedTuple):
    """Rows in bucket order: in memory with edges in rows, or on disk with edges in bytes."""

    held: pa.RecordBatch | pa.Schema
    edges: NDArray[Any]
    offset: int = 0


class Buckets:
    """Holds rows as `loose` until there are many, and then sorts them into buckets."""

    def __init__(self, workspace: Workspace, count: int, keep_bytes: int, level: int = 0) -> None:
        self.count, self.level = count, level
        self.sizes = np.zeros(count, np.int64)
        self.rows = 0
        self.loose: list[pa.RecordBatch] = []
        self._loose_bytes = 0
        self._run_bytes = min(count * _PIECE_BYTES, workspace.budget.memory // 24)
        self._runs: list[_Run] = []
        self._schema = pa.schema([])
        self.packer = Packer()
        self._spool = workspace.spool(keep_bytes)

    @property
    def is_sorted(self) -> bool:
        return bool(self._runs)

    def add(self, chunk: pa.RecordBatch) -> None:
        if chunk.num_rows:
            self.rows += chunk.num_rows
            self.loose.append(chunk)
            self._loose_bytes += chunk.get_total_buffer_size()
            if self._loose_bytes >= self._run_bytes:
                self.sort()

    def sort(self) -> None:
        """Move the loose rows into their buckets."""
        if not self.loose:
            return
        loose, self.loose, self._loose_bytes = self.loose, [], 0
        # Packing has a cost for each batch, and joining one for each byte.
        if sum(map(len, loose)) < _MANY_ROWS * len(loose):
            loose = [arrays.concatenate(loose)]
        size = sum(batch.nbytes for batch in loose)
        run = self.packer.join([self.packer.pack(batch) for batch in loose])
        del loose
        buckets = bucket_numbers(run, _SCRAMBLERS[self.level], self.count).astype(np.uint16)
        run = take(run, np.argsort(buckets, kind="stable"))
        counts = np.bincount(buckets, minlength=self.count)
        self.sizes += size * counts // run.num_rows + (counts > 0)
        edges = np.concatenate([[0], np.cumsum(counts)])
        if self._spool.has_room(run.get_total_buffer_size()):
            self._runs.append(_Run(run, _narrowed(edges)))
            return
        # Packed rows have no dictionaries, so a piece needs only its run's schema to be read.
        pieces = (
            run[start:end].serialize() if end > start else b""
            for start, end in pairwise(edges.tolist())
        )
        start, *ends = self._spool.append(pieces)
        self._schema = self._schema if run.schema.equals(self._schema) else run.schema
        self._runs.append(_Run(self._schema, _narrowed(np.array([start, *ends]) - start), start))

    def read(self, bucket: int) -> Iterator[pa.RecordBatch]:
        """Read one bucket piece by piece."""
        return map(self.packer.unpack, self._pieces(bucket))

    def read_in_batches(self, bucket: int, most_bytes: int) -> Iterator[pa.RecordBatch]:
        """Read one bucket with its pieces joined into batches of about this size."""
        pieces: list[pa.RecordBatch] = []
        size = 0
        for piece in self._pieces(bucket):
            pieces.append(piece)
            size += piece.nbytes
            if size >= most_bytes:
                yield self.packer.unpack(self.packer.join(pieces))
                pieces, size = [], 0
        if pieces:
            yield self.packer.unpack(self.packer.join(pieces))

    def read_packed(self, buckets: Iterable[int]) -> pa.RecordBatch | None:
        """Read some buckets as one batch that is still packed."""
        pieces = [piece for bucket in buckets for piece in self._pieces(bucket)]
        return self.packer.join(pieces) if pieces else None

    def _pieces(self, bucket: int) -> Iterator[pa.RecordBatch]:
        for held, edges, offset in self._runs:
            start, end = edges[bucket : bucket + 2].tolist()
            if start == end:
                continue
            if isinstance(held, pa.RecordBatch):
                yield held[start:end]
            else:
                message = self._spool.read_bytes(offset + start, end - start)
                yield pa.ipc.read_record_batch(message, held)

    def close(self) -> None:
        self._runs, self.loose = [], []
        self._spool.close()


def bucket_numbers(keyed: pa.RecordBatch, scrambler: int, count: int) -> NDArray[np.uint64]:
    scrambled = (fingerprints(keyed) * np.uint64(scrambler)) >> np.uint64(32)
    return (scrambled * np.uint64(count)) >> np.uint64(32)


def _narrowed(edges: NDArray[Any]) -> NDArray[Any]:
    """Cast to the smallest type, since the edges of every run stay in memory."""
    return edges.astype(np.min_scalar_type(edges[-1]))


def grouped(sizes: Iterable[int], most_bytes: int) -> list[range]:
    """Runs of neighbouring buckets that fit together. An oversized bucket stands alone."""
    groups: list[range] = []
    total = 0
    for bucket, size in enumerate(sizes):
        if groups and total + size <= most_bytes:
            groups[-1], total = range(groups[-1].start, bucket + 1), total + size
        else:
            groups.append(range(bucket, bucket + 1))
            total = size
    return groups
