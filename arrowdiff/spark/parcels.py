"""What travels between tasks. Rows go as Arrow IPC, so Spark never casts or compares a value."""

import enum
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import pyarrow as pa

from arrowdiff.engine.columns.buffers import batch_of, from_numpy, to_mask
from arrowdiff.engine.judged import Judged, one_sided
from arrowdiff.errors import ArrowDiffError
from arrowdiff.options import SIDES
from arrowdiff.plan.plan import LEFT, RIGHT

SPARK_SCHEMA = "bucket int, label int, content binary"

_MOST_BYTES = 1 << 20


class Label(enum.IntEnum):
    LEFT_ROWS = LEFT
    RIGHT_ROWS = RIGHT
    MISMATCHES = 2
    TALLY = 3
    #: Raised in a task, an error would be retried and then buried in a Java stack trace.
    ERROR = 4


class Parcel(NamedTuple):
    bucket: int
    label: int
    content: bytes


def to_spark(parcels: Iterable[Parcel], binary: pa.DataType) -> Iterator[pa.RecordBatch]:
    schema = pa.schema(zip(Parcel._fields, (pa.int32(), pa.int32(), binary), strict=True))
    for parcel in parcels:
        yield pa.record_batch([[value] for value in parcel], schema=schema)


def from_spark(batches: Iterable[pa.RecordBatch]) -> Iterator[Parcel]:
    for batch in batches:
        for values in zip(*batch.columns, strict=True):
            yield opened(Parcel(*(value.as_py() for value in values)))


def opened(parcel: Parcel) -> Parcel:
    """The parcel itself, unless it holds an error, which is raised."""
    if parcel.label == Label.ERROR:
        raise ArrowDiffError(parcel.content.decode())
    return parcel


def guarded(parcels: Iterator[Parcel], bucket: int) -> Iterator[Parcel]:
    """The same parcels, and in place of an error, one that holds it."""
    try:
        yield from parcels
    except ArrowDiffError as error:
        yield Parcel(bucket, Label.ERROR, str(error).encode())


def pack_rows(bucket: int, label: int, rows: pa.RecordBatch) -> Iterator[Parcel]:
    if rows.num_rows > 1 and rows.nbytes > _MOST_BYTES:
        yield from pack_rows(bucket, label, rows.slice(0, rows.num_rows // 2))
        yield from pack_rows(bucket, label, rows.slice(rows.num_rows // 2))
        return
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, rows.schema) as writer:
        writer.write_batch(rows)
    yield Parcel(bucket, label, sink.getvalue().to_pybytes())


def unpack_rows(parcel: Parcel) -> pa.RecordBatch:
    return pa.ipc.open_stream(parcel.content).read_next_batch()


def pack_mismatches(bucket: int, judged: Judged) -> Iterator[Parcel]:
    """A struct column for each side that has the rows, and a mask for each changed column."""
    columns = {
        side: rows.to_struct_array()
        for side, rows in zip(SIDES, judged.sides, strict=True)
        if rows is not None
    }
    columns |= {str(n): from_numpy(mask) for n, mask in judged.differs.items()}
    return pack_rows(bucket, Label.MISMATCHES, pa.record_batch(columns))


def unpack_mismatches(parcel: Parcel) -> Judged:
    batch = unpack_rows(parcel)
    columns = dict(zip(batch.schema.names, batch.columns, strict=True))
    left, right = (
        batch_of(columns.pop(side).flatten()) if side in columns else None for side in SIDES
    )
    if left is None or right is None:
        return one_sided(RIGHT, right) if left is None else one_sided(LEFT, left)
    differs = {int(n): to_mask(mask) for n, mask in columns.items() if mask.true_count}
    return Judged("different", batch.num_rows, left, right, differs)
