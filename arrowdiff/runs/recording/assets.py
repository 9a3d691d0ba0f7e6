"""Fingerprints of inputs and outputs, and kept copies of outputs."""

import glob
import math
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pyarrow as pa

from arrowdiff.errors import ArrowDiffError
from arrowdiff.files import whole_file
from arrowdiff.plan import kinds
from arrowdiff.runs.files import keep_out_of_git
from arrowdiff.runs.recording.environment import hash_file, hash_listing, hash_text, short_path
from arrowdiff_connectors import ReadOptions, Source, SourceError, open_source
from arrowdiff_connectors.interface import local_root

_URI = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://")
# The mean of a few values, or of one value repeated, gives cells away.
_FEWEST_DISTINCT_FOR_MEAN = 10


def uri_of(location: Any) -> str | None:
    """Where a source is, or None for data in memory."""
    location = location.location if isinstance(location, Source) else location
    if not isinstance(location, str | os.PathLike):
        return None
    text = os.fsdecode(location)
    return text if _URI.match(text) else short_path(text)


def local_path(location: Any) -> Path | None:
    uri = uri_of(location)
    return Path(uri) if uri and not _URI.match(uri) else None


def stamps(location: Any) -> list[tuple[Path, int, int]] | None:
    """What changes when a local file or folder is written."""
    uri = uri_of(location)
    try:
        root = local_root(uri) if uri else None
        stats = [(file, file.stat()) for file in _files(root)] if root else None
    except (OSError, SourceError):
        return None
    return [
        (file, stat.st_size, max(stat.st_mtime_ns, stat.st_ctime_ns)) for file, stat in stats or ()
    ] or None


def outside(files: dict[str, str], uris: Iterable[str]) -> dict[str, str]:
    """The entries of the files that are no part of these sources."""
    roots = set()
    for uri in uris:
        with suppress(OSError, SourceError):
            if "*" in uri and not _URI.match(uri):
                roots |= set(map(os.path.realpath, glob.glob(uri, recursive=True)))  # noqa: PTH207
            elif root := local_root(uri):
                roots.add(os.path.realpath(root))
    return {
        name: state
        for name, state in files.items()
        if not any(map(Path(os.path.realpath(name)).is_relative_to, roots))
    }


def stored_form(location: Any) -> dict[str, Any]:
    """A hash of a local table's bytes, which tells row order and encoding apart."""
    with suppress(OSError):
        if path := local_path(location):
            return {"bytes_hash": _byte_facts(path)["bytes_hash"]}
    return {}


def fingerprint(
    location: Any, reading: ReadOptions | None = None, keep_in: Path | None = None
) -> tuple[dict[str, Any], str | None]:
    """An asset's facts, and what is missing from them. Nothing that reads only once is read."""
    facts: dict[str, Any] = {"uri": uri_of(location)}
    path = local_path(location)
    one_shot = "it can be read only once"
    trouble = None
    try:
        if facts["uri"] and _is_pipe(facts["uri"]):
            return facts, one_shot
        with _opened(location, reading) as source:
            if not source.rereadable:
                return facts, one_shot
            trouble = "it cannot be read as a table, so its bytes were hashed"
            facts |= _table_facts(source)
            if keep_in is None:
                return facts, None
            return facts, _keep(source, kept_copy(keep_in, facts["content_hash"]))
    except Exception as error:  # noqa: BLE001 (a source that cannot be hashed must not stop the run)
        if path is None:
            # The message may quote a row.
            return facts, f"reading it raised {type(error).__name__}"
    try:
        return facts | _byte_facts(path), trouble
    except FileNotFoundError:
        return facts | {"exists": False}, "there is no such file"
    except OSError as error:
        return facts, error.strerror


def _is_pipe(uri: str) -> bool:
    root = local_root(uri)
    return uri == "-" or bool(root and root.exists() and not (root.is_file() or root.is_dir()))


def kept_copy(folder: Path, content_hash: str) -> Path:
    return folder / f"{hash_text(content_hash)[:32]}.arrows"


@contextmanager
def _opened(location: Any, reading: ReadOptions | None) -> Iterator[Source]:
    source = open_source(location, reading)
    try:
        yield source
    finally:
        if source is not location:
            source.close()


def _table_facts(source: Source) -> dict[str, Any]:
    from arrowdiff.engine.answers.digest import digest_source

    digest = digest_source(source)
    columns: dict[str, Any] = {}
    described = zip(digest.columns, source.schema(), strict=True)
    for position, (column, field) in enumerate(described, start=1):
        mean, telling = column.mean, column.distinct < _FEWEST_DISTINCT_FOR_MEAN
        columns[f"{column.name} ({position})" if column.name in columns else column.name] = {
            "type": _type_name(kinds.kind_of(field)),
            "nulls": column.nulls,
            "distinct_estimate" if column.distinct_is_estimate else "distinct": column.distinct,
            "mean": None if mean is None or telling or not math.isfinite(mean) else mean,
        }
    facts = {"content_hash": digest.content_hash, "rows": digest.rows, "columns": columns}
    return facts | {"exists": True}


def _type_name(kind: kinds.Kind) -> str | None:
    """A text file declares no types, so one more digit in a value is no change of schema."""
    if not kind.inferred:
        return kind.name
    if kind.family in kinds.NUMBERS - {"bool"}:
        return "number"
    return None if kind.family == "null" else kind.family


def _byte_facts(path: Path) -> dict[str, Any]:
    files = _files(path)
    if path.is_dir():
        hashed = hash_listing(
            {file.relative_to(path).as_posix(): hash_file(file) for file in files}
        )
    else:
        hashed = hash_file(path)
    return {"exists": True, "bytes_hash": hashed, "bytes": sum(f.stat().st_size for f in files)}


def _files(path: Path) -> list[Path]:
    """`rglob` would pass over a folder that cannot be read, and the hash would seem whole."""
    if not path.is_dir():
        return [path]
    found = []
    for inner in sorted(path.iterdir()):
        if inner.is_file() or (inner.is_dir() and not inner.is_symlink()):
            found += _files(inner)
    return found


def _keep(source: Source, copy: Path) -> str | None:
    """Copies are named by their content, so runs with the same output share one."""
    try:
        keep_out_of_git(copy.parent)
        if not copy.exists():
            options = pa.ipc.IpcWriteOptions(compression="zstd")
            with (
                whole_file(copy) as file,
                source.read() as reader,
                pa.ipc.new_stream(file, reader.schema, options=options) as writer,
            ):
                for batch in reader:
                    writer.write_batch(batch)
    except ArrowDiffError as error:
        return f"no copy was kept ({str(error).removesuffix('.')})"
    except (OSError, SourceError, pa.ArrowException) as error:
        return f"no copy was kept ({getattr(error, 'strerror', None) or type(error).__name__})"
    return None
