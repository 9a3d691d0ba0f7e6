"""Streaming mismatches to Parquet, CSV, JSON Lines or Arrow."""

import sys
from typing import Any, BinaryIO, cast

import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff.engine.columns.buffers import from_texts
from arrowdiff.engine.columns.formatting import as_json, as_text
from arrowdiff.errors import ArrowDiffError
from arrowdiff.files import abandoned_on_error, writing
from arrowdiff.jobs.job import Export
from arrowdiff.plan.kinds import kind_of
from arrowdiff_connectors.interface import metadata

_UNQUOTED = ("bool", "integer", "decimal", "float")
# Text that has the guard in front already gets another, so the change can be undone.
_FORMULA = r"^('*(?:[\t\r\n]|\s*[=+\-@]))"


class _Interruptible:
    """Signals are handled only in Python code, and Arrow would go from write to write without any.

    It could then wait on a full pipe with Ctrl-C still unanswered.
    """

    def __init__(self, file: BinaryIO) -> None:
        self._file = file

    def write(self, data: bytes) -> int:
        return self._file.write(data)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)


def write_export(reader: pa.RecordBatchReader, export: Export, file: BinaryIO | None) -> None:
    """With no file, write to standard output."""
    sink = cast(BinaryIO, _Interruptible(file or sys.stdout.buffer))
    name = export.path if file else "to standard output"
    with reader, writing(name), abandoned_on_error(sink):
        if export.format == "jsonl":
            _write_json_lines(reader, sink)
        elif export.format == "csv":
            _write_csv(reader, sink)
        else:
            writer = _typed_writer(export.format, reader.schema, sink, is_stream=not file)
            # The writer adds its footer as it closes, after an error too.
            with writer, abandoned_on_error(sink):
                for batch in reader:
                    writer.write_batch(batch)
        sink.flush()


def _typed_writer(
    name: str, schema: pa.Schema, sink: BinaryIO, is_stream: bool
) -> pa.ipc.RecordBatchFileWriter:
    if name == "arrow":
        return (pa.ipc.new_stream if is_stream else pa.ipc.new_file)(sink, schema)
    import pyarrow.parquet as pq

    try:
        return pq.ParquetWriter(sink, schema)
    except pa.ArrowNotImplementedError as error:
        raise ArrowDiffError(
            f"Parquet cannot hold one of the columns ({error}). Export to .arrow or .jsonl."
        ) from error


def _write_json_lines(reader: pa.RecordBatchReader, sink: BinaryIO) -> None:
    kind = kind_of(pa.field("row", pa.struct(reader.schema)), depth=-1)  # a column is at 0
    for batch in reader:
        # A value of the JSON type may have line breaks between its parts.
        lines = pc.replace_substring_regex(as_json(batch.to_struct_array(), kind), r"[\r\n]", " ")
        sink.writelines(line + b"\n" for line in lines.cast(pa.large_binary()).to_pylist())


def _write_csv(reader: pa.RecordBatchReader, sink: BinaryIO) -> None:
    import pyarrow.csv

    kinds = [kind_of(field) for field in reader.schema]
    names = _as_spreadsheet_text(from_texts(reader.schema.names)).to_pylist()
    types = [
        field.type if kind.family in _UNQUOTED else pa.large_string()
        for field, kind in zip(reader.schema, kinds, strict=True)
    ]
    schema = pa.schema(zip(names, types, strict=True))
    with pyarrow.csv.CSVWriter(sink, schema) as writer:
        for batch in reader:
            columns = [
                column if kind.family in _UNQUOTED else _as_spreadsheet_text(as_text(column, kind))
                for column, kind in zip(batch.columns, kinds, strict=True)
            ]
            writer.write_batch(pa.RecordBatch.from_arrays(columns, schema=schema))


def _as_spreadsheet_text(text: pa.Array) -> pa.Array:
    """Put an apostrophe before what a spreadsheet would run. A negative number is harmless."""
    guarded = pc.replace_substring_regex(text, _FORMULA, r"'\1")
    return pc.if_else(pc.match_substring_regex(text, metadata.NUMBER_PATTERN), text, guarded)
