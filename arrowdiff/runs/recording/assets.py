"""Fingerprints of inputs and outputs, and kept copies of outputs."""

import glob
import math
import os
from collections.abc import Iterable, Mapping
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

import pyarrow as pa

from arrowdiff.errors import ArrowDiffError
from arrowdiff.files import whole_file
from arrowdiff.plan import kinds
from arrowdiff.runs.files import files_in, keep_out_of_git
from arrowdiff.runs.recording.environment import hash_file, hash_listing, hash_text, short_path
from arrowdiff_connectors import ReadOptions, Source, SourceError, open_source
from arrowdiff_connectors.interface import local_root, locations

# The mean of a few values, or of one value repeated, gives cells away.
_FEWEST_DISTINCT_FOR_MEAN = 10


def uri_of(location: Any) -> str | None:
    """Where a source is, or None for data in memory."""
    location = location.location if isinstance(location, Source) else location
    if not isinstance(location, str | os.PathLike):
        return None
    text = os.fsdecode(location)
    return text if locations.scheme_of(text) else short_path(text)


def local_path(location: Any) -> Path | None:
    uri = uri_of(location)
    return Path(uri) if uri and not locations.scheme_of(uri) else None


def stamps(location: Any) -> list[tuple[Path, int, int]]:
    """What changes when a local file or folder is written."""
    uri = uri_of(location)
    with suppress(OSError, SourceError):
        if uri and (root := local_root(uri)):
            stats = [(file, file.stat()) for file in files_in(root)]
            return [
                (file, stat.st_size, max(stat.st_mtime_ns, stat.st_ctime_ns))
                for file, stat in stats
            ]
    return []


def outside(files: dict[str, str], uris: Iterable[str]) -> dict[str, str]:
    """The entries of the files that are no part of these sources."""
    roots = set()
    for uri in uris:
        with suppress(OSError, SourceError):
            if "*" in uri and local_path(uri):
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
        source = open_source(location, reading)
        with nullcontext() if source is location else source:
            if not source.rereadable:
                return facts, one_shot
            trouble = "it cannot be read as a table, so its bytes were hashed"
            facts |= _table_facts(source)
            return facts, _keep(source, kept_copy(keep_in, facts)) if keep_in else None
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


def kept_copy(folder: Path, asset: Mapping[str, Any]) -> Path:
    """Find an asset's kept copy. In an older store, its content hash names it."""
    return folder / f"{hash_text(asset.get('exact_hash') or asset['content_hash'])[:32]}.arrows"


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
    hashes = {"content_hash": digest.content_hash, "exact_hash": digest.exact_hash}
    return hashes | {"rows": digest.rows, "columns": columns, "exists": True}


def _type_name(kind: kinds.Kind) -> str | None:
    """Name a type. A text file's is broad, so that one more digit is no change of schema."""
    if not kind.inferred:
        return kind.name
    if kind.family in kinds.NUMBERS - {"bool"}:
        return "number"
    return None if kind.family == "null" else kind.family


def _byte_facts(path: Path) -> dict[str, Any]:
    files = list(files_in(path))
    hashes = {file.relative_to(path).as_posix(): hash_file(file) for file in files}
    hashed = hash_listing(hashes) if path.is_dir() else hashes["."]
    return {"exists": True, "bytes_hash": hashed, "bytes": sum(f.stat().st_size for f in files)}


def _keep(source: Source, copy: Path) -> str | None:
    """Store a copy under its exact hash, so that runs with the same output share one."""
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
