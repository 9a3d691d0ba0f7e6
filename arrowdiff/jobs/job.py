"""Settings, parsed once and sorted into what to compare, what to write and when to fail."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from arrowdiff.errors import ArrowDiffError
from arrowdiff.jobs.config import Config, with_rules_by_table
from arrowdiff.jobs.formats import REPORT_FORMATS, Export, exports_of, report_format, script_of
from arrowdiff.jobs.policy import Policy, sets_policy
from arrowdiff.jobs.settings import (
    SETTINGS,
    STREAM,
    as_setting,
    automatic_key,
    options_among,
    override,
    setting_for,
)
from arrowdiff.options import SIDES, Options, parsed
from arrowdiff.parsers import LEAST_MEMORY
from arrowdiff.tables.fitting import Clause, split
from arrowdiff.tables.pairing import ChosenTables
from arrowdiff_connectors import ReadOptions, Source
from arrowdiff_connectors.interface import Message, Option, Spelling

_FOR_ONE_TABLE = ("query", "left_query", "right_query")
#: A table's own options of these names add to the general ones. All others replace them.
_ADDED = ("ignore", "rules")


@dataclass(frozen=True, eq=False, repr=False)
class TableSettings:
    """How a table is compared and judged.

    Among many tables, `options` holds those that fit any table, and `clauses` all the others.
    """

    options: Options
    clauses: tuple[Clause, ...]
    policy: Policy
    stats: bool
    explain: bool
    #: How errors and the report spell the options that they advise.
    spelling: Spelling
    #: The names of all the settings that were given for it.
    given: frozenset[str]
    #: The options under its `[tables.NAME]`, and none of the general ones.
    own: Options = field(default_factory=Options)


@dataclass(frozen=True, eq=False, repr=False)
class Job:
    """One run. It has no repr, since a source's URI can hold a password."""

    left: Any
    right: Any
    #: The general options, before any is split off into a clause.
    options: Options
    #: For every table that has no settings of its own.
    general: TableSettings
    #: By the NAME of each `[tables.NAME]`.
    tables: Mapping[str, TableSettings]
    all_tables: bool
    include_tables: tuple[str, ...] | None
    exclude_tables: tuple[str, ...] | None
    #: How many tables are compared at once.
    jobs: int
    resume: str | None
    counts: bool
    format: str
    #: The formats that this kind of job can report in.
    report_formats: Collection[str]
    output: str | None
    exports: tuple[Export, ...]
    #: The file for a patch in SQL.
    script: str | None
    save_rules: str | None
    record: bool
    store: Path | None
    #: The settings as they were given, for saving them. Its path is the config file's, if any.
    config: Config
    warnings: tuple[str, ...]
    selection: ChosenTables | None = None
    #: Given a side and one of its tables, this raises if the table must not be read.
    check_table: Callable[[str, Source], None] = lambda side, source: None

    @classmethod
    def parse(
        cls,
        given: Mapping[str, Any],
        config: Config | None = None,
        spelling: Spelling = str,
        report_formats: Collection[str] = REPORT_FORMATS,
    ) -> "Job":
        """Check the settings and make the job. Those given override the config's."""
        config = config or Config()
        settings = override(config.settings, given)
        settings, own_settings = with_rules_by_table(settings, config.tables)
        config = replace(config, tables=own_settings)
        of_config = {name for name in settings if given.get(name) is None}
        spelling = partial(_spelt_in, f"{config.path}", of_config, spelling)
        warnings: list[str] = []
        if config.discovered:
            warnings.append(f"Settings were taken from {config.path}.")
        sections = config.tables if settings.get("all_tables") else {}
        if config.tables and not sections:
            idle = "The settings under [tables] were not used: they need "
            warnings.append(Message(idle, Option("all_tables", True), "."))
        if any(map(sets_policy, sections.values())):
            settings.setdefault("fail_on_drift", True)

        with spelling_errors(spelling):
            settings = _checked(settings)
            format = report_format(settings, report_formats)
            _refuse_conflicts(settings, format)
            options = Options.parse(**options_among(settings))
            if _reads_twice(settings, format):
                options = replace(options, cache=settings.get("cache", True))
            common, clauses = split(options) if settings.get("all_tables") else (options, ())
            general = _table_settings(settings, format, common, clauses, spelling)
            exports = exports_of(settings)
        tables = {
            name: _with_own(name, own, settings, format, general) for name, own in sections.items()
        }
        output = settings.get("output")
        return cls(
            left=settings["left"],
            right=settings["right"],
            options=options,
            general=general,
            tables=tables,
            all_tables=settings.get("all_tables", False),
            include_tables=settings.get("include_tables"),
            exclude_tables=settings.get("exclude_tables"),
            jobs=min(settings.get("jobs", 1), options.memory_limit // LEAST_MEMORY),
            resume=settings.get("resume"),
            counts=settings.get("counts", False),
            format=format,
            report_formats=report_formats,
            output=None if output == STREAM else output,
            exports=exports,
            script=script_of(settings),
            save_rules=settings.get("save_rules"),
            record=settings.get("record", False),
            store=Path(settings["store"]) if "store" in settings else None,
            config=replace(config, settings=settings, tables=sections),
            warnings=tuple(warnings),
        )

    def only_reported(self) -> "Job":
        """The job for a caller that takes nothing from its result but the report and the gate."""
        general = self.general
        keeps_more = self.exports or self.script or self.save_rules or self.record
        reads_more = self.all_tables or general.stats or general.explain
        if keeps_more or reads_more or self.format not in ("table", "markdown"):
            return self
        options = replace(general.options, shows_types=False)
        return replace(self, general=replace(general, options=options))

    @property
    def spelling(self) -> Spelling:
        return self.general.spelling

    @property
    def outputs(self) -> list[str]:
        """The files to write. Those of many tables' exports are known only with the tables."""
        exports = () if self.all_tables else self.exports
        names = (self.output, *(export.path for export in exports), self.script, self.save_rules)
        return [name for name in names if name and name != STREAM]

    @property
    def patches(self) -> bool:
        """Whether it writes a patch, in SQL or as data."""
        return bool(self.script) or any(export.stream == "patch" for export in self.exports)

    @property
    def exports_to_stdout(self) -> bool:
        return any(export.path == STREAM for export in self.exports)

    def spelt(self, *messages: str) -> tuple[str, ...]:
        return tuple(Message(message).spelt(self.spelling) for message in messages)


@contextmanager
def spelling_errors(spelling: Spelling) -> Iterator[None]:
    try:
        yield
    except ArrowDiffError as error:
        raise ArrowDiffError(error.message.spelt(spelling)) from error.__cause__


def _spelt_in(place: str, names: Collection[str], spelling: Spelling, option: Option) -> str:
    """Spell advice on these settings so that it points to the place where they are set."""
    if setting_for(option)[0] in names:
        return f"{as_setting(option)} in {place}"
    return spelling(option)


def _table_settings(
    settings: Mapping[str, Any],
    format: str,
    options: Options,
    clauses: tuple[Clause, ...],
    spelling: Spelling,
) -> TableSettings:
    return TableSettings(
        options=options,
        clauses=clauses,
        policy=Policy.parse(settings),
        stats=settings.get("stats", format == "html"),
        explain=settings.get("explain", format == "xlsx") or "save_rules" in settings,
        spelling=spelling,
        given=frozenset(settings),
    )


def _with_own(
    name: str,
    section: Mapping[str, Any],
    settings: Mapping[str, Any],
    format: str,
    general: TableSettings,
) -> TableSettings:
    """Merge the settings of `[tables.NAME]` over the general ones."""
    spelling = partial(_spelt_in, f"[tables.{name}]", {*section, "key", "rename"}, general.spelling)
    with spelling_errors(spelling):
        section = _checked(section)
        merged = override(settings, section)
        # One table's settings neither enforce what is switched off nor show what is hidden.
        if not general.policy.enforced:
            merged["fail_on_drift"] = False
        own = Options.parse(**options_among(section))
        own_common, own_clauses = split(own, required=True)
        replaced = {name: getattr(own_common, name) for name in section if hasattr(own, name)}
        options = replace(general.options, **replaced)
        options = replace(
            options,
            key=automatic_key(merged) or (),
            hide_values=options.hide_values or general.options.hide_values,
            cache=merged.get("cache", _reads_twice(merged, format)),
            read_both=replace(options.read_both, **own.read_both.given()),
            read_left=_reading_over(options.read_left, own.read_both, own.read_left),
            read_right=_reading_over(options.read_right, own.read_both, own.read_right),
        )
        kept = tuple(
            clause
            for clause in general.clauses
            if clause.option in _ADDED or (clause.option in merged and clause.option not in section)
        )
        table = _table_settings(merged, format, options, own_clauses + kept, spelling)
        return replace(table, own=own)


def _reading_over(general: ReadOptions, own_both: ReadOptions, own: ReadOptions) -> ReadOptions:
    """Merge reader options. A table's option for both sides replaces a general one-sided one."""
    kept = {name: value for name, value in general.given().items() if name not in own_both.given()}
    return ReadOptions(**kept | own.given())


def _reads_twice(settings: Mapping[str, Any], format: str) -> bool:
    asked = ("stats", "explain", "save_rules", "guess_key", "by", "patch")
    return any(map(settings.get, asked)) or format in ("html", "xlsx")


def _checked(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Check the job's own settings. `Options` and `Policy` check theirs later."""
    return {name: parsed(name, value, SETTINGS[name].parse) for name, value in settings.items()}


def _refuse_conflicts(settings: Mapping[str, Any], format: str) -> None:
    if "left" not in settings or "right" not in settings:
        raise ArrowDiffError(
            "name two sources, as in: arrowdiff LEFT RIGHT, or set left and right in a config file."
        )
    for name in ("save_rules", "patch", "resume"):
        if settings.get(name) == STREAM:
            raise ArrowDiffError(Option(name), " needs a file.")
    if "patch" in settings and settings.get("hide_values"):
        raise ArrowDiffError(
            Option("patch"), " writes values, so it cannot go with ", Option("hide_values"), "."
        )
    for name in ("jobs", "resume"):
        if name in settings and not all(isinstance(settings[side], str | Path) for side in SIDES):
            raise ArrowDiffError(Option(name), " needs sources that are paths or URIs.")
    if "resume" in settings and script_of(settings):
        raise ArrowDiffError(
            Option("patch"),
            " must be made from the tables as they are now, so it cannot go with ",
            Option("resume"),
            ".",
        )
    if format == "xlsx":
        if settings.get("output", STREAM) == STREAM:
            raise ArrowDiffError("a workbook needs a file. Name one with ", Option("output"), ".")
        if "resume" in settings:
            raise ArrowDiffError(
                "a workbook holds every table's rows, which ",
                Option("resume"),
                " does not keep. Choose another format, such as html.",
            )
    if {"resume", "save_rules"} <= set(settings) and settings.get("hide_values"):
        raise ArrowDiffError(
            Option("save_rules"),
            " needs values, and the folder of ",
            Option("resume"),
            " keeps none that are hidden. Save the rules in a run of their own.",
        )
    if sum(settings.get(name) == STREAM for name in ("output", "rows", "cells")) > 1:
        raise ArrowDiffError("only one of output, rows and cells can go to standard output.")
    for name in settings:
        if settings.get("all_tables") and name in _FOR_ONE_TABLE:
            place = "Set it under [tables.NAME] in a config file."
            raise ArrowDiffError(Option(name), f" is for one pair of tables, not for all. {place}")
        is_for_many = SETTINGS[name].section == "Many tables" and name != "all_tables"
        if is_for_many and not settings.get("all_tables"):
            raise ArrowDiffError(Option(name), " needs ", Option("all_tables", True), ".")
