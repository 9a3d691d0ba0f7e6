"""Every setting that a flag, an argument or a config file can give, and how layers combine."""

import inspect
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import fields
from typing import Any, NamedTuple, TypeVar

from arrowdiff import doors
from arrowdiff.doors import AGENTS, Door, Doors
from arrowdiff.errors import ArrowDiffError, near_misses
from arrowdiff.options import AUTO, DECLARATIONS, POSITION, SIDES, Auto, Shape
from arrowdiff.parsers import Parser, at_least, parse_switch
from arrowdiff_connectors import ReadOptions
from arrowdiff_connectors.interface import Option

#: As a source, standard input. As a file to write, standard output.
STREAM = "-"
#: The switches that stand for a value of `key`.
AUTOMATIC_KEYS = {"guess_key": AUTO, "by_position": POSITION}
KEY_SETTINGS = ("key", *AUTOMATIC_KEYS)
SECTIONS = (
    "Comparing",
    "Many tables",
    "Loosening",
    "Report",
    "Export",
    "Policy",
    "Reading",
    "Resources",
)

_Function = TypeVar("_Function", bound=Callable[..., Any])

# `format` is the report's, so the reader's goes by another name.
_SETTING_FOR_OPTION = {"format": "input_format"}
_READER_SHAPES: dict[type, Shape] = {str: "value", int: "integer", bool: "switch", tuple: "names"}


def _unchecked(value: object) -> object:
    return value


class Setting(NamedTuple):
    """One setting. `option` is its name in `Options.parse`, or None if it is the job's own.

    `parse` checks the value of one of the job's own. An action says what a run does or writes, so
    another command does not take it from a shared config file.
    """

    name: str
    shape: Shape
    section: str
    help: str
    doors: Doors
    option: str | None = None
    side: str | None = None
    annotation: str = ""
    parse: Parser = _unchecked
    is_action: bool = False

    @property
    def argument(self) -> str:
        """Its name in Python."""
        return self.option or self.name


def _of_the_comparison() -> Iterator[Setting]:
    for name, option in DECLARATIONS.items():
        yield Setting(
            name,
            option.shape,
            option.section,
            option.help,
            option.doors,
            option=name,
            annotation=option.annotation,
        )


def _of_the_readers() -> Iterator[Setting]:
    for reader in fields(ReadOptions):
        shape, about = _READER_SHAPES[reader.metadata["kind"]], reader.metadata["help"]
        annotation = "str | int" if reader.name == "table_version" else ""
        for side in (None, *SIDES):
            option = f"{side}_{reader.name}" if side else reader.name
            allowed = doors.OF_READERS[reader.metadata["role"]]
            if option in ("table", "left_table"):
                allowed = allowed.without(Door.TABLE, because="Its NAME is the left table's.")
            name = setting_name(option)
            yield Setting(name, shape, "Reading", about, allowed, option, side, annotation)


def setting_name(option: str) -> str:
    return _SETTING_FOR_OPTION.get(option, option)


def _path(value: object) -> str:
    if not (isinstance(value, str) and value and "\0" not in value):
        raise ValueError("must be a path")
    return value


def _patterns(value: object) -> tuple[str, ...]:
    patterns = tuple(value) if isinstance(value, list | tuple) else (value,)
    if not all(isinstance(pattern, str) for pattern in patterns):
        raise ValueError("must be names or patterns")
    return patterns


_PARSERS: dict[Shape, Parser] = {"switch": parse_switch, "path": _path, "names": _patterns}


def _action(name: str, shape: Shape, section: str, about: str, allowed: Doors) -> Setting:
    parse = _PARSERS.get(shape, _unchecked)
    return Setting(name, shape, section, about, allowed, parse=parse, is_action=True)


def _limit(name: str, about: str, allowed: Doors = doors.OF_THE_POLICY) -> Setting:
    """Declare a limit of the policy. `Policy` checks its value."""
    return Setting(name, "value", "Policy", about, allowed, annotation="str | int")


_IN_PYTHON = (Door.DIFF, Door.DIFF_TABLES, Door.ASSERT)
_OF_SOURCES = Doors().without(
    *(door for door in Door if door is not Door.COMMAND),
    because="The sources are its first arguments.",
)
_OF_AUTOMATIC_KEYS = doors.OF_ROWS.without(
    Door.DIFF, Door.ASSERT, because="Pass key=arrowdiff.AUTO or key=arrowdiff.POSITION."
).without(Door.SPARK, because="Name the key's columns.")
_OF_RECEIPTS = doors.OF_OUTPUTS.without(
    Door.DIFF_TABLES, because="Record the script with arrowdiff.runs."
).without(Door.DBT, because="Import dbt's own results with arrowdiff runs import.")

_OF_THE_JOB = (
    *(Setting(side, "source", "Comparing", f"The {side} source.", _OF_SOURCES) for side in SIDES),
    Setting(
        "guess_key",
        "switch",
        "Comparing",
        "Take the primary key, or else find a key.",
        _OF_AUTOMATIC_KEYS,
        parse=parse_switch,
    ),
    Setting(
        "by_position",
        "switch",
        "Comparing",
        "Pair rows by their number, not by a key.",
        _OF_AUTOMATIC_KEYS.without(Door.DBT, because="A model's rows have no order."),
        parse=parse_switch,
    ),
    _action(
        "all_tables",
        "switch",
        "Many tables",
        "Compare every table of two databases or folders.",
        doors.OF_MANY_TABLES.plus(Door.SCHEMA)
        .without(Door.DBT, Door.DIFF_TABLES, because="It always compares many.")
        .without(*AGENTS, because="Call the tool diff_tables."),
    ),
    _action(
        "include_tables",
        "names",
        "Many tables",
        "Compare only these tables, such as 'dim_*'.",
        doors.OF_MANY_TABLES.plus(Door.SCHEMA),
    ),
    _action(
        "exclude_tables",
        "names",
        "Many tables",
        "Leave these tables out, such as '_dlt_*'.",
        doors.OF_MANY_TABLES.plus(Door.SCHEMA),
    ),
    Setting(
        "jobs",
        "integer",
        "Many tables",
        "Compare this many tables at once. They share memory_limit. Default: 1.",
        doors.OF_MANY_TABLES.without(*AGENTS, because="The server compares one at a time."),
        parse=at_least(1),
        is_action=True,
    ),
    _action(
        "resume",
        "path",
        "Many tables",
        "Keep each finished table in this folder, and after a kill compare only the rest.",
        doors.OF_MANY_TABLES.without(*AGENTS, because="The tools write nothing.").without(
            Door.DBT, because="It could not tell a new build from the last."
        ),
    ),
    _action(
        "counts",
        "switch",
        "Many tables",
        "Count each table's rows too, at the source.",
        Doors().without(*(set(Door) - {Door.SCHEMA}), because="It is for arrowdiff schema."),
    ),
    _action(
        "explain",
        "switch",
        "Report",
        "Find the causes of the differences.",
        doors.OF_THE_REPORT.plus(Door.RUNS),
    ),
    _action(
        "save_rules",
        "path",
        "Report",
        "Explain, and add the causes to this config file.",
        doors.OF_OUTPUTS,
    ),
    _action("stats", "switch", "Report", "Add statistics of each column.", doors.OF_THE_REPORT),
    _action(
        "format",
        "value",
        "Report",
        "table, markdown, json, html or xlsx. Default: by file name.",
        doors.OF_OUTPUTS.plus(Door.SCHEMA).without(
            *_IN_PYTHON, because="Give the format to render()."
        ),
    ),
    _action(
        "output",
        "path",
        "Report",
        "Write the report to this file.",
        doors.OF_OUTPUTS.plus(Door.SCHEMA),
    ),
    _action(
        "record", "switch", "Report", "Leave a receipt of this run in the store.", _OF_RECEIPTS
    ),
    Setting(
        "store", "path", "Report", "The folder that holds the receipts.", _OF_RECEIPTS, parse=_path
    ),
    _action(
        "rows",
        "path",
        "Export",
        "Write every mismatching row here: a file, - for stdout, or a folder for many tables.",
        doors.OF_OUTPUTS,
    ),
    _action("cells", "path", "Export", "The same for every differing cell.", doors.OF_OUTPUTS),
    _action(
        "patch",
        "path",
        "Export",
        "Write what would repair the right side: .sql, .parquet or .arrow. It is never run.",
        doors.OF_PATCHES,
    ),
    Setting(
        "export_format",
        "value",
        "Export",
        "parquet, csv, jsonl or arrow. Default: by name.",
        doors.OF_OUTPUTS,
    ),
    Setting(
        "fail_on_drift",
        "switch",
        "Policy",
        "Exit 1 on any drift that no limit allows.",
        doors.OF_THE_POLICY.plus(Door.SCHEMA).without(Door.ASSERT, because="It always does."),
        parse=parse_switch,
    ),
    _limit("max_different", "Allow this many different rows: 10, or 0.5%."),
    _limit("max_left_only", "Allow this many left-only rows."),
    _limit("max_right_only", "Allow this many right-only rows."),
    _limit(
        "max_unverified",
        "Allow this many rows that are still in flight.",
        doors.OF_THE_POLICY.without(Door.DBT, *AGENTS, because="It re-checks no rows."),
    ),
    Setting(
        "fail_on_schema",
        "names",
        "Policy",
        "The schema changes that fail: type_differs, left_only, right_only, constraints, "
        "or none. Default: all.",
        doors.OF_THE_POLICY.plus(Door.SCHEMA),
    ),
    Setting(
        "min_rows",
        "integer",
        "Policy",
        "Fail if a side has fewer rows than this.",
        doors.OF_THE_POLICY,
    ),
)

SETTINGS = {
    setting.name: setting for setting in (*_of_the_comparison(), *_of_the_readers(), *_OF_THE_JOB)
}


def settings_at(door: Door) -> list[Setting]:
    return [setting for setting in SETTINGS.values() if door in setting.doors]


def require_allowed(names: Iterable[str], door: Door) -> None:
    """Refuse a name that is no setting, or one that this door does not take."""
    for name in names:
        if name not in SETTINGS:
            known = [setting.name for setting in settings_at(door)]
            raise ArrowDiffError(f"there is no option {name!r}. {near_misses(name, known)}")
        if reason := SETTINGS[name].doors.closed.get(door):
            raise ArrowDiffError(f"{name} is not available {door.value}. {reason}")


def from_arguments(arguments: Mapping[str, Any], door: Door) -> dict[str, Any]:
    """The settings that the arguments of a Python function stand for."""
    settings = {}
    for argument, value in arguments.items():
        name = setting_name(argument)
        if value is None and name in SETTINGS:
            continue
        require_allowed([name], door)
        if name == "key" and isinstance(value, Auto):
            name, value = setting_for(Option(name, value))
        settings[name] = os.fspath(value) if isinstance(value, os.PathLike) else value
    return settings


def taking_options_of(door: Door) -> Callable[[_Function], _Function]:
    """Show in a function's help and signature each option that its `**options` stands for."""

    def decorate(function: _Function) -> _Function:
        signature = inspect.signature(function)
        *named, _ = signature.parameters.values()
        settings = [
            setting for setting in settings_at(door) if setting.argument not in signature.parameters
        ]
        keywords = [
            inspect.Parameter(setting.argument, inspect.Parameter.KEYWORD_ONLY, default=None)
            for setting in settings
        ]
        lines = [inspect.getdoc(function) or ""]
        for section in SECTIONS:
            among = [
                setting for setting in settings if setting.section == section and not setting.side
            ]
            if among:
                note = " (each also as left_NAME and right_NAME)" if section == "Reading" else ""
                lines.append(f"\n{section}{note}:")
                lines += [f"    {setting.argument}: {setting.help}" for setting in among]
        function.__doc__ = "\n".join(lines)
        function.__signature__ = signature.replace(parameters=[*named, *keywords])  # type: ignore[attr-defined]
        return function

    return decorate


def override(config: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Merge the given settings over the config's. None means that a setting is not given."""
    given = {name: value for name, value in given.items() if value is not None}
    # A reader option for both sides replaces the config's for either side.
    readers = [SETTINGS[name].option for name in given if SETTINGS[name].section == "Reading"]
    replaced = {f"{side}_{option}" for option in readers for side in SIDES}
    if any(given.get(name, False) is not False for name in KEY_SETTINGS):
        replaced |= set(KEY_SETTINGS)
    return {name: value for name, value in config.items() if name not in replaced} | given


def options_among(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that `Options.parse` takes, under the names that it knows."""
    options = {
        option: value for name, value in settings.items() if (option := SETTINGS[name].option)
    }
    if key := automatic_key(settings):
        options["key"] = key
    return options


def automatic_key(settings: Mapping[str, Any]) -> Auto | None:
    keys = [name for name in KEY_SETTINGS if settings.get(name, False) is not False]
    if len(keys) > 1:
        raise ArrowDiffError("give only one of ", Option(keys[0]), " and ", Option(keys[1]), ".")
    return AUTOMATIC_KEYS.get(keys[0]) if keys else None


def setting_for(option: Option) -> tuple[str, object]:
    """The setting that gives an advised option, and its value or None."""
    for name, key in AUTOMATIC_KEYS.items():
        if option.value is key:
            return name, True
    return setting_name(option.full_name), option.value


def as_setting(option: Option) -> str:
    """Spell an advised option as a line of a config file."""
    name, value = setting_for(option)
    return name if value is None else f"{name} = {as_toml(value).as_string()}"


def as_toml(value: Any) -> Any:
    """Write the value inline, since a table's header would claim the settings below it."""
    import tomlkit

    # Inside an array, tomlkit makes every table an inline one.
    line = tomlkit.array()
    line.append(value)
    return line.item(0)
