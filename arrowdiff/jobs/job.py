"""Settings, checked and sorted into what to compare, what to write and when to fail."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from arrowdiff.errors import ArrowDiffError, near_misses
from arrowdiff.jobs.config import Config
from arrowdiff.jobs.policy import Policy
from arrowdiff.jobs.settings import (
    SETTINGS,
    STREAM,
    as_setting,
    options_among,
    override,
    setting_for,
)
from arrowdiff.options import AUTO, Options
from arrowdiff.reports import FORMATS
from arrowdiff_connectors.interface import Message, Option, Spelling

_USE_ROWS = Message(
    "To write the mismatching rows as data, name their file with ", Option("rows"), "."
)
_REPORT_SUFFIXES = {".md": "markdown", ".htm": "html"} | {f".{name}": name for name in FORMATS}
_EXPORT_FORMATS = ("parquet", "csv", "jsonl", "arrow")
_EXPORT_SUFFIXES = {
    **{f".{name}": name for name in _EXPORT_FORMATS},
    **{".pq": "parquet", ".ndjson": "jsonl", ".feather": "arrow", ".ipc": "arrow"},
}
_FOR_ONE_TABLE = (
    *("key", "rows", "cells", "save_rules", "record", "rules"),
    *("query", "left_query", "right_query"),
)


@dataclass(frozen=True)
class Export:
    """`stream` is the method of the comparison that gives the data: `rows` or `cells`."""

    stream: str
    path: str
    format: str


@dataclass(frozen=True)
class Job:
    """`options` are the arguments of `diff()`."""

    left: Any
    right: Any
    options: Mapping[str, Any]
    policy: Policy
    all_tables: bool
    stats: bool
    explain: bool
    format: str
    output: str | None
    exports: tuple[Export, ...]
    save_rules: str | None
    record: bool
    store: Path | None
    config: Path | None
    warnings: tuple[str, ...]
    #: How errors and the report spell the options that it advises.
    spelling: Spelling

    @classmethod
    def parse(
        cls, given: Mapping[str, Any], config: Config | None = None, spelling: Spelling = str
    ) -> "Job":
        """The settings given override the config's."""
        config = config or Config()
        settings = override(config.settings, given)
        of_config = {name for name in settings if given.get(name) is None}
        _check(settings)
        output = settings.get("output")
        suffix = Path(output or "").suffix.lower()
        report_format = settings.get("format", _REPORT_SUFFIXES.get(suffix, "table"))
        if str(report_format) in _EXPORT_FORMATS:
            raise ArrowDiffError(f"a report's formats are {', '.join(FORMATS)}. ", _USE_ROWS)
        stats = settings.get("stats", report_format == "html")
        explain = settings.get("explain", False) or "save_rules" in settings
        options = options_among(settings)
        if settings.get("guess_key"):
            options["key"] = AUTO
        if stats or explain or report_format == "html" or settings.get("guess_key"):
            options.setdefault("cache", True)
        Options.parse(**options)
        return cls(
            left=settings["left"],
            right=settings["right"],
            options=options,
            policy=Policy.parse(settings),
            all_tables=settings.get("all_tables", False),
            stats=stats,
            explain=explain,
            format=_one_of(FORMATS, "format", report_format),
            output=None if output == STREAM else output,
            exports=tuple(_export(s, settings) for s in ("rows", "cells") if s in settings),
            save_rules=settings.get("save_rules"),
            record=settings.get("record", False),
            store=Path(settings["store"]) if "store" in settings else None,
            config=config.path,
            warnings=(f"Settings were taken from {config.path}.",) if config.discovered else (),
            spelling=partial(_spelt, spelling, config.path, of_config),
        )

    @property
    def outputs(self) -> list[str]:
        """The files to write."""
        names = (self.output, *(export.path for export in self.exports), self.save_rules)
        return [name for name in names if name and name != STREAM]

    @property
    def caution(self) -> str | None:
        if Path(self.output or "").suffix.lower() in _EXPORT_SUFFIXES:
            advice = _USE_ROWS.spelt(self.spelling)
            return f"{self.output} holds the report, whatever its name. {advice}"
        return None

    @contextmanager
    def spelling_errors(self) -> Iterator[None]:
        try:
            yield
        except ArrowDiffError as error:
            raise ArrowDiffError(error.message.spelt(self.spelling)) from error.__cause__

    @property
    def exports_to_stdout(self) -> bool:
        return any(export.path == STREAM for export in self.exports)


def _spelt(spelling: Spelling, path: Path | None, of_config: set[str], option: Option) -> str:
    """What the config file sets is to be changed there."""
    name = setting_for(option)[0]
    return f"{as_setting(option)} in {path}" if name in of_config else spelling(option)


def _check(settings: Mapping[str, Any]) -> None:
    if "left" not in settings or "right" not in settings:
        raise ArrowDiffError(
            "name two sources, as in: arrowdiff LEFT RIGHT, or set left and right in a config file."
        )
    for name, value in settings.items():
        # `Options` checks its own.
        shape = None if SETTINGS[name].option else SETTINGS[name].shape
        if shape == "switch" and not isinstance(value, bool):
            raise ArrowDiffError(Option(name), f" must be true or false, but is {value!r}.")
        if shape == "path" and not (isinstance(value, str) and value and "\0" not in value):
            raise ArrowDiffError(Option(name), f" must be a path, but is {value!r}.")
    if settings.get("guess_key") and "key" in settings:
        raise ArrowDiffError("give only one of ", Option("key"), " and ", Option("guess_key"), ".")
    if settings.get("save_rules") == STREAM:
        raise ArrowDiffError(Option("save_rules"), " needs a file.")
    if sum(settings.get(name) == STREAM for name in ("output", "rows", "cells")) > 1:
        raise ArrowDiffError("only one of output, rows and cells can go to standard output.")
    for name in _FOR_ONE_TABLE:
        if settings.get("all_tables") and settings.get(name):
            raise ArrowDiffError(Option(name), " is for one pair of tables, not for all.")


def _export(stream: str, settings: Mapping[str, Any]) -> Export:
    path = settings[stream]
    by_name = "csv" if path == STREAM else _EXPORT_SUFFIXES.get(Path(path).suffix.lower())
    chosen = settings.get("export_format", by_name)
    if chosen is None:
        advice = f"End it in .{', .'.join(_EXPORT_FORMATS)}, or set ", Option("export_format")
        raise ArrowDiffError(f"the name {path} does not tell the format. ", *advice, ".")
    return Export(stream, path, _one_of(_EXPORT_FORMATS, "export_format", chosen))


def _one_of(known: Collection[str], name: str, value: object) -> str:
    if not isinstance(value, str) or value not in known:
        raise ArrowDiffError(f"there is no {name} {value!r}. {near_misses(str(value), known)}")
    return value
