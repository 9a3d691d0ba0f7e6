"""Settings, checked and sorted into what to compare, what to write and when to fail."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from arrowdiff.errors import ArrowDiffError, near_misses
from arrowdiff.jobs.config import Config
from arrowdiff.jobs.policy import Policy, sets_policy
from arrowdiff.jobs.settings import (
    AUTOMATIC_KEYS,
    KEY_SETTINGS,
    SETTINGS,
    STREAM,
    as_setting,
    options_among,
    override,
    setting_for,
)
from arrowdiff.options import Options
from arrowdiff.reports import FORMATS
from arrowdiff_connectors import Source
from arrowdiff_connectors.interface import Message, Option, Spelling

if TYPE_CHECKING:
    from arrowdiff.tables.pairing import ChosenTables

_USE_ROWS = Message(
    "To write the mismatching rows as data, name their file with ", Option("rows"), "."
)
_REPORT_SUFFIXES = {".md": "markdown", ".htm": "html"} | {f".{name}": name for name in FORMATS}
_EXPORT_FORMATS = ("parquet", "csv", "jsonl", "arrow")
_EXPORT_SUFFIXES = {
    **{f".{name}": name for name in _EXPORT_FORMATS},
    **{".pq": "parquet", ".ndjson": "jsonl", ".feather": "arrow", ".ipc": "arrow"},
}
#: For each setting, the method of a comparison that gives its data.
_STREAMS = {"rows": "rows", "cells": "cells", "patch": "changes"}
_FOR_ONE_TABLE = ("record", "query", "left_query", "right_query")
_FOR_MANY_TABLES = ("include_tables", "exclude_tables")


@dataclass(frozen=True)
class Export:
    """`stream` is the method of the comparison that gives the data.

    For many tables, `path` is a folder.
    """

    stream: str
    path: str
    format: str


@dataclass(frozen=True)
class Job:
    """`settings` are all that were given, and `options` those that are arguments of `diff()`."""

    left: Any
    right: Any
    settings: Mapping[str, Any]
    options: Mapping[str, Any]
    policy: Policy
    all_tables: bool
    constraints: bool
    stats: bool
    explain: bool
    format: str
    output: str | None
    exports: tuple[Export, ...]
    #: The file for a patch in SQL.
    script: str | None
    save_rules: str | None
    record: bool
    store: Path | None
    config: Path | None
    warnings: tuple[str, ...]
    #: How errors and the report spell the options that they advise.
    spelling: Spelling
    #: The settings under each `[tables.NAME]`.
    tables: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    selection: "ChosenTables | None" = None
    #: Given a side and one of its many tables, this raises if the table must not be read.
    check_table: Callable[[str, Source], None] = lambda side, source: None

    @classmethod
    def parse(
        cls, given: Mapping[str, Any], config: Config | None = None, spelling: Spelling = str
    ) -> "Job":
        """The settings given override the config's."""
        config = config or Config()
        settings = override(config.settings, given)
        of_config = {name for name in settings if given.get(name) is None}
        spelling = partial(spelt_in, f"{config.path}", of_config, spelling)
        warnings: list[str] = [f"Settings were taken from {config.path}."] * config.discovered
        if not settings.get("all_tables"):
            if config.tables:
                idle = "The settings under [tables] were not used: they need "
                warnings.append(Message(idle, Option("all_tables", True), "."))
        elif any(map(sets_policy, config.tables.values())):
            settings.setdefault("fail_on_drift", True)
        with spelling_errors(spelling):
            job = cls._of(settings, spelling, config.path, tuple(warnings))
        if not job.all_tables:
            return job
        job = replace(job, tables=config.tables)
        for name in job.tables:
            job.for_table(name)
        return job

    @classmethod
    def _of(
        cls,
        settings: Mapping[str, Any],
        spelling: Spelling,
        config: Path | None,
        warnings: tuple[str, ...],
    ) -> "Job":
        _check(settings)
        output = settings.get("output")
        suffix = Path(output or "").suffix.lower()
        report_format = settings.get("format", _REPORT_SUFFIXES.get(suffix, "table"))
        if str(report_format) in _EXPORT_FORMATS:
            raise ArrowDiffError(f"a report's formats are {', '.join(FORMATS)}. ", _USE_ROWS)
        stats = settings.get("stats", report_format == "html")
        explain = settings.get("explain", False) or "save_rules" in settings
        options = options_among(settings)
        for name in filter(settings.get, AUTOMATIC_KEYS):
            options["key"] = AUTOMATIC_KEYS[name]
        reads_again = any(settings.get(name) for name in ("guess_key", "by", "patch"))
        if stats or explain or report_format == "html" or reads_again:
            options.setdefault("cache", True)
        Options.parse(**options)
        patch = settings.get("patch", "")
        script = patch if Path(patch).suffix.lower() == ".sql" else None
        exported = [name for name in _STREAMS if name in settings and settings[name] != script]
        return cls(
            left=settings["left"],
            right=settings["right"],
            settings=settings,
            options=options,
            policy=Policy.parse(settings),
            all_tables=settings.get("all_tables", False),
            constraints=settings.get("constraints", False),
            stats=stats,
            explain=explain,
            format=_one_of(FORMATS, "format", report_format),
            output=None if output == STREAM else output,
            exports=tuple(_export(name, settings) for name in exported),
            script=script,
            save_rules=settings.get("save_rules"),
            record=settings.get("record", False),
            store=Path(settings["store"]) if "store" in settings else None,
            config=config,
            warnings=warnings,
            spelling=spelling,
        )

    def for_table(self, name: str) -> "Job":
        """The job of one pair, with the settings under `[tables.NAME]` over the general ones."""
        own = self.tables[name]
        settings = override(self.settings, own)
        for setting in ("all_tables", *_FOR_MANY_TABLES, *_STREAMS):
            settings.pop(setting, None)
        # One table's settings neither show what is hidden nor enforce what is switched off.
        if self.settings.get("hide_values"):
            settings["hide_values"] = True
        if not self.policy.enforced:
            settings["fail_on_drift"] = False
        spelling = partial(spelt_in, f"[tables.{name}]", {*own, "key", "rename"}, self.spelling)
        with spelling_errors(spelling):
            return self._of(settings, spelling, self.config, ())

    @property
    def outputs(self) -> list[str]:
        """The files to write. Those of many tables' exports are known only with the tables."""
        exports = () if self.all_tables else self.exports
        names = (self.output, *(export.path for export in exports), self.script, self.save_rules)
        return [name for name in names if name and name != STREAM]

    @property
    def caution(self) -> str | None:
        if Path(self.output or "").suffix.lower() in _EXPORT_SUFFIXES:
            advice = _USE_ROWS.spelt(self.spelling)
            return f"{self.output} holds the report, whatever its name. {advice}"
        return None

    @property
    def exports_to_stdout(self) -> bool:
        return any(export.path == STREAM for export in self.exports)

    def spelt(self, *messages: str) -> tuple[str, ...]:
        return tuple(Message(message).spelt(self.spelling) for message in messages)


def spelt_in(place: str, names: Collection[str], spelling: Spelling, option: Option) -> str:
    """The settings of these names are to be changed in that place, where they are set."""
    return (
        f"{as_setting(option)} in {place}" if setting_for(option)[0] in names else spelling(option)
    )


@contextmanager
def spelling_errors(spelling: Spelling) -> Iterator[None]:
    try:
        yield
    except ArrowDiffError as error:
        raise ArrowDiffError(error.message.spelt(spelling)) from error.__cause__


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
    if len(keys := [it for it in KEY_SETTINGS if settings.get(it, False) is not False]) > 1:
        raise ArrowDiffError("give only one of ", Option(keys[0]), " and ", Option(keys[1]), ".")
    for name in ("save_rules", "patch"):
        if settings.get(name) == STREAM:
            raise ArrowDiffError(Option(name), " needs a file.")
    if "patch" in settings and settings.get("hide_values"):
        raise ArrowDiffError(
            Option("patch"), " writes values, so it cannot go with ", Option("hide_values"), "."
        )
    if sum(settings.get(name) == STREAM for name in ("output", "rows", "cells")) > 1:
        raise ArrowDiffError("only one of output, rows and cells can go to standard output.")
    for name in settings:
        if settings.get("all_tables") and name in _FOR_ONE_TABLE and settings[name]:
            place = "" if name == "record" else " Set it under [tables.NAME] in a config file."
            raise ArrowDiffError(Option(name), f" is for one pair of tables, not for all.{place}")
        if not settings.get("all_tables") and name in _FOR_MANY_TABLES:
            raise ArrowDiffError(Option(name), " needs ", Option("all_tables", True), ".")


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
    return Export(_STREAMS[stream], path, _one_of(_EXPORT_FORMATS, "export_format", chosen))


def _one_of(known: Collection[str], name: str, value: object) -> str:
    if not isinstance(value, str) or value not in known:
        raise ArrowDiffError(f"there is no {name} {value!r}. {near_misses(str(value), known)}")
    return value
