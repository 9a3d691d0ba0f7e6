"""Streaming mismatches to Parquet, CSV, JSON Lines or Arrow."""

import sys
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff.errors import ArrowDiffError
from arrowdiff.jobs import spelling
from arrowdiff.jobs.files import writing
from arrowdiff.jobs.job import Export
from arrowdiff_connectors.marks import NUMBER_PATTERN

# Text that has the guard in front already gets another, so the change can be undone.
_FORMULA = r"^('*(?:[\t\r\n]|\s*[=+\-@]))"


def write_export(reader: pa.RecordBatchReader, export: Export, file: BinaryIO | None) -> None:
    """With no file, write to standard output."""
    sink = file or sys.stdout.buffer
    with reader, writing(export.path if file else "to standard output"):
        if export.format == "jsonl":
            _write_json_lines(reader, sink)
        elif export.format == "csv":
            _write_csv(reader, sink)
        else:
            with _typed_writer(export.format, reader.schema, sink, is_stream=not file) as writer:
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
    for batch in reader:
        lines = spelling.json_objects(reader.schema, batch.columns).cast(pa.large_binary())
        sink.writelines(line + b"\n" for line in lines.to_pylist())


def _write_csv(reader: pa.RecordBatchReader, sink: BinaryIO) -> None:
    import pyarrow.csv

    fields = list(reader.schema)
    names = _as_spreadsheet_text(pa.array(reader.schema.names)).to_pylist()
    types = [f.type if spelling.is_bare(f.type) else pa.large_string() for f in fields]
    schema = pa.schema(zip(names, types, strict=True))
    with pyarrow.csv.CSVWriter(sink, schema) as writer:
        for batch in reader:
            columns = [
                column
                if spelling.is_bare(field.type)
                else _as_spreadsheet_text(spelling.as_text(field, column))
                for field, column in zip(fields, batch.columns, strict=True)
            ]
            writer.write_batch(pa.RecordBatch.from_arrays(columns, schema=schema))


def _as_spreadsheet_text(text: pa.Array) -> pa.Array:
    """Put an apostrophe before what a spreadsheet would run. A negative number is harmless."""
    guarded = pc.replace_substring_regex(text, _FORMULA, r"'\1")
    return pc.if_else(pc.match_substring_regex(text, NUMBER_PATTERN), text, guarded)
