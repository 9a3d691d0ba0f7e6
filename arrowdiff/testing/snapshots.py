"""Stored tables: an Arrow IPC stream, with the version of this format in its schema's metadata."""

import re
import shutil
from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path
from typing import Any

import pyarrow as pa

from arrowdiff.errors import ArrowDiffError, blaming
from arrowdiff.files import whole_file, writing
from arrowdiff.jobs.settings import SETTINGS, setting_name
from arrowdiff.result import Result
from arrowdiff.testing import LABEL, OTHER_LABELS, TablesDiffer, assert_equal, with_label_column
from arrowdiff_connectors import open_source
from arrowdiff_connectors.interface import ScratchFolder, is_labelled_alike

_VERSION_KEY, _VERSION = b"arrowdiff.snapshot", b"1"
#: Says that the stored table has the labels of an unnamed pandas index, as the column `LABEL`.
_LABELLED_KEY = b"arrowdiff.labelled"
_UPDATE = "pytest --arrowdiff-update"
_LONGEST_STEM = 80


def path_for(test_file: Path, test: str, call: int) -> Path:
    """Name the snapshot of a test's nth call. No two share a name, even where case is ignored."""
    stem = re.sub(r"[^a-z0-9_]+", "_", test.lower())[:_LONGEST_STEM]
    if stem != test:
        stem += "-" + sha256(test.encode(errors="surrogatepass")).hexdigest()[:8]
    if call > 1:
        stem += f".{call}"
    return test_file.parent / "__snapshots__" / test_file.stem / f"{stem}.arrows"


def check(path: Path, table: Any, key: Any, options: Mapping[str, Any]) -> Result:
    __tracebackhide__ = True
    _refuse_reader_options(options)
    if not path.exists():
        raise TablesDiffer(f"There is no snapshot {path}. To write it, run {_UPDATE}.")
    with blaming("", str(path)), pa.OSFile(str(path)) as file:
        stored = pa.ipc.open_stream(file)
        metadata = stored.schema.metadata or {}
        bare = stored.read_all().drop_columns(LABEL) if _LABELLED_KEY in metadata else None
    if metadata.get(_VERSION_KEY) != _VERSION:
        raise ArrowDiffError(
            f"{path} is no snapshot that this release reads. Upgrade arrowdiff, or run {_UPDATE}."
        )
    try:
        result = assert_equal(path if bare is None else bare, table, key, **options)
        if bare is not None and _is_labelled(table):
            _check_labels(path, table, key, options)
        return result
    except TablesDiffer as failure:
        failure.add_note(f"The left side is the snapshot. To accept the right, run {_UPDATE}.")
        raise


def _is_labelled(table: Any) -> bool:
    return is_labelled_alike(table, table)


def _check_labels(path: Path, table: Any, key: Any, options: Mapping[str, Any]) -> None:
    """Compare again with the labels, as `assert_equal` does with two frames."""
    __tracebackhide__ = True
    try:
        assert_equal(path, table.rename_axis(LABEL), key, **with_label_column(options))
    except TablesDiffer as failure:
        raise TablesDiffer(f"{OTHER_LABELS}{failure}", failure.result) from None


def update(path: Path, table: Any, key: Any, options: Mapping[str, Any]) -> Result:
    """Store the table, unless it cannot be compared by these options, as with a repeated key."""
    __tracebackhide__ = True
    _refuse_reader_options(options)
    metadata = {_VERSION_KEY: _VERSION}
    if _is_labelled(table):
        table, metadata[_LABELLED_KEY] = table.rename_axis(LABEL), b""
    with ScratchFolder() as folder:
        draft = Path(folder, path.name)
        with blaming("right", type(table).__name__), open_source(table) as source:
            _write(source.read(), draft, metadata)
        result = assert_equal(draft, draft, key, **options)
        with writing(str(path)):
            path.parent.mkdir(parents=True, exist_ok=True)
        with whole_file(path) as stored, draft.open("rb") as written:
            shutil.copyfileobj(written, stored)
    return result


def _write(rows: pa.RecordBatchReader, path: Path, metadata: dict[bytes, bytes]) -> None:
    schema = rows.schema.with_metadata(metadata)
    with rows, pa.OSFile(str(path), "wb") as file, pa.ipc.new_stream(file, schema) as writer:
        for batch in rows:
            writer.write_batch(batch)


def _refuse_reader_options(options: Mapping[str, Any]) -> None:
    """A snapshot would be written without them, and then compared with them."""
    for name in options:
        if (setting := SETTINGS.get(setting_name(name))) and setting.section == "Reading":
            raise ArrowDiffError(f"table_snapshot takes no {name}. Give it the table as read.")
