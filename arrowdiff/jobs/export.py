"""Streaming mismatches to Parquet, CSV, JSON Lines or Arrow."""

import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, cast

import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff.engine.columns.buffers import from_texts
from arrowdiff.engine.columns.formatting import as_json, as_text
from arrowdiff.errors import ArrowDiffError
from arrowdiff.files import abandoned_on_error, refuse_clashes, whole_files, writing
from arrowdiff.jobs.execute import TaskComparison
from arrowdiff.jobs.formats import Export
from arrowdiff.jobs.tasks import TableTask
from arrowdiff.plan.kinds import kind_of
from arrowdiff_connectors.interface import metadata

_UNQUOTED = ("bool", "integer", "decimal", "float")
# Text that has the guard in front already gets another, so the change can be undone.
_FORMULA = r"^('*(?:[\t\r\n]|\s*[=+\-@]))"
# Characters that some file system refuses in a name, or that make a folder or a hidden file.
_UNSAFE_IN_NAMES = re.compile(r'[\0-\x1f\x7f/\\:*?"<>|%]|^[.]')
_MOST_NAME_BYTES = 200


@dataclass(frozen=True)
class FileExport:
    export: Export
    file: BinaryIO | None

    def add(self, comparison: TaskComparison) -> None:
        write_export(getattr(comparison, self.export.stream)(), self.export, self.file)

    def finish(self, tables: object) -> None:
        pass


class FolderExport:
    """A file for each table, which appears when that table is done.

    An equal table gets an empty one, which replaces what an earlier run may have left.
    """

    def __init__(self, export: Export, tasks: Sequence[TableTask], inputs: Sequence[Path]) -> None:
        self._export, self._inputs = export, inputs
        self._stems = _file_stems(tasks)
        with writing(export.path):
            Path(export.path).mkdir(parents=True, exist_ok=True)

    def add(self, comparison: TaskComparison) -> None:
        name = f"{self._stems[comparison.task]}.{self._export.format}"
        export = self._export._replace(path=str(Path(self._export.path, name)))
        refuse_clashes([export.path], self._inputs)
        with whole_files([export.path]) as files:
            FileExport(export, files[export.path]).add(comparison)

    def finish(self, tables: object) -> None:
        pass


def _file_stems(tasks: Sequence[TableTask]) -> dict[TableTask, str]:
    stems, taken = {}, set()
    for task in tasks:
        if not task.pair.on_both_sides:
            continue
        stem = _UNSAFE_IN_NAMES.sub(lambda unsafe: f"%{ord(unsafe[0]):02X}", task.name)
        stem = stem.encode(errors="replace")[:_MOST_NAME_BYTES].decode(errors="ignore")
        # Some file systems ignore case in names.
        while not stem or stem.casefold() in taken:
            stem += "_"
        taken.add(stem.casefold())
        stems[task] = stem
    return stems


class _Interruptible:
    """A file whose writes pass through Python, since signals are handled only there.

    Arrow could otherwise wait on a full pipe with Ctrl-C still unanswered.
    """

    def __init__(self, file: BinaryIO) -> None:
        self._file = file

    def write(self, data: bytes) -> int:
        return self._file.write(data)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)


def write_export(reader: pa.RecordBatchReader, export: Export, file: BinaryIO | None) -> None:
    """Write the export to the file, or to standard output if there is none."""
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
