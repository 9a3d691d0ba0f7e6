"""The formats of a job's report and exports, from its settings and its files' names."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from arrowdiff.errors import ArrowDiffError, near_misses
from arrowdiff.files import format_by_name, refuse_misleading_name
from arrowdiff.jobs.settings import STREAM
from arrowdiff.reports import FORMATS
from arrowdiff_connectors.interface import Message, Option

#: Those of a comparison of rows. A report on schemas has no workbook.
REPORT_FORMATS = (*FORMATS, "xlsx")

_EXPORT_FORMATS = ("parquet", "csv", "jsonl", "arrow")
_EXPORT_SUFFIXES = {
    **{f".{name}": name for name in _EXPORT_FORMATS},
    **{".pq": "parquet", ".ndjson": "jsonl", ".feather": "arrow", ".ipc": "arrow"},
}
_USE_ROWS = Message(
    "To write the mismatching rows as data, name their file with ", Option("rows"), "."
)


class Export(NamedTuple):
    """A file of rows to write. For many tables, `path` is a folder.

    `stream` names both the setting that asks for it and the `TaskComparison` method that gives it.
    """

    stream: str
    path: str
    format: str


def report_format(settings: Mapping[str, Any], known: Collection[str]) -> str:
    chosen = settings.get("format", format_by_name(settings.get("output", "")))
    if str(chosen) in _EXPORT_FORMATS:
        raise ArrowDiffError(f"a report's formats are {', '.join(known)}. ", _USE_ROWS)
    return _one_of(known, "format", chosen)


def check_report_name(name: str, format: str, known: Collection[str]) -> None:
    if Path(name).suffix.lower() in _EXPORT_SUFFIXES:
        promise = f"the name {name} promises a format that no report is written in. "
        raise ArrowDiffError(promise, _USE_ROWS)
    refuse_misleading_name(name, format, known)


def script_of(settings: Mapping[str, Any]) -> str | None:
    """The patch's file, if the patch is in SQL."""
    patch = settings.get("patch", "")
    return patch if Path(patch).suffix.lower() == ".sql" else None


def exports_of(settings: Mapping[str, Any]) -> tuple[Export, ...]:
    streams = ("rows", "cells") if script_of(settings) else ("rows", "cells", "patch")
    return tuple(_export(stream, settings) for stream in streams if stream in settings)


def _export(stream: str, settings: Mapping[str, Any]) -> Export:
    path = settings[stream]
    by_name = "csv" if path == STREAM else _EXPORT_SUFFIXES.get(Path(path).suffix.lower())
    if settings.get("all_tables"):
        if by_name and not Path(path).is_dir():
            advice = "Choose the files' format with ", Option("export_format"), "."
            raise ArrowDiffError("for many tables, ", Option(stream), " takes a folder. ", *advice)
        by_name = "parquet"
    chosen = settings.get("export_format", by_name)
    if stream == "patch" and chosen not in ("parquet", "arrow"):
        raise ArrowDiffError(Option(stream), " writes .sql, .parquet or .arrow, which keep types.")
    if chosen is None:
        ways = f"End it in .{', .'.join(_EXPORT_FORMATS)}, or set ", Option("export_format")
        raise ArrowDiffError(f"the name {path} does not tell the format. ", *ways, ".")
    return Export(stream, path, _one_of(_EXPORT_FORMATS, "export_format", chosen))


def _one_of(known: Collection[str], name: str, value: object) -> str:
    if not isinstance(value, str) or value not in known:
        raise ArrowDiffError(f"there is no {name} {value!r}. {near_misses(str(value), known)}")
    return value
