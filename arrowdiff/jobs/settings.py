"""Every setting that a flag or a config file can give, and how two layers of them combine."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Any

from arrowdiff.options import AUTO, POSITION, SIDES, Options
from arrowdiff_connectors import ReadOptions
from arrowdiff_connectors.interface import Option

#: As a source, standard input. As a file to write, standard output.
STREAM = "-"
#: The switches that stand for a value of `key`.
AUTOMATIC_KEYS = {"guess_key": AUTO, "by_position": POSITION}
KEY_SETTINGS = ("key", *AUTOMATIC_KEYS)

# `format` is the report's, so the reader's goes by another name.
_SETTING_FOR_OPTION = {"format": "input_format"}
_READER_SHAPES = {str: "value", int: "integer", bool: "switch", tuple: "names"}
_SECTIONS = {
    "Loosening": (
        *("tolerance", "rel_tolerance", "timestamp_precision", "time_tolerance"),
        *("null_equals_empty", "ignore_case", "trim"),
    ),
    "Report": ("limit", "hide_values", "context", "by"),
    "Export": ("prefix",),
    "Resources": ("cache", "memory_limit", "temp_dir", "threads", "checksums", "sieve"),
}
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


@dataclass(frozen=True)
class Setting:
    """`shape` is one of `Options`, or `integer` or `path`.

    `option` is the argument of `diff()` that the setting becomes, and None for one of the job's.
    """

    name: str
    shape: str
    section: str
    help: str
    option: str | None = None
    side: str | None = None


def _options() -> Iterator[Setting]:
    for option in fields(Options):
        if option.metadata:
            name, about = option.name, option.metadata["help"]
            section = next((s for s, names in _SECTIONS.items() if name in names), "Comparing")
            shape = "path" if name == "temp_dir" else option.metadata["shape"]
            yield Setting(name, shape, section, about, name)
    for option in fields(ReadOptions):
        name, about = option.name, option.metadata["help"]
        shape = _READER_SHAPES[option.metadata["kind"]]
        yield Setting(_SETTING_FOR_OPTION.get(name, name), shape, "Reading", about, name)
        for side in SIDES:
            yield Setting(f"{side}_{name}", shape, "Reading", about, f"{side}_{name}", side)


_OF_THE_JOB = (
    *(Setting(side, "source", "Comparing", f"The {side} source.") for side in SIDES),
    Setting("guess_key", "switch", "Comparing", "Take the primary key, or else find a key."),
    Setting("by_position", "switch", "Comparing", "Pair rows by their number, not by a key."),
    Setting("constraints", "switch", "Comparing", "Compare NOT NULL and the declared keys too."),
    Setting(
        "all_tables", "switch", "Many tables", "Compare every table of two databases or folders."
    ),
    Setting(
        "include_tables", "names", "Many tables", "Compare only these tables, such as 'dim_*'."
    ),
    Setting("exclude_tables", "names", "Many tables", "Leave these tables out, such as '_dlt_*'."),
    Setting("explain", "switch", "Report", "Find the causes of the differences."),
    Setting("save_rules", "path", "Report", "Explain, and add the causes to this config file."),
    Setting("stats", "switch", "Report", "Add statistics of each column."),
    Setting("format", "value", "Report", "table, markdown, json or html. Default: by file name."),
    Setting("output", "path", "Report", "Write the report to this file."),
    Setting("record", "switch", "Report", "Leave a receipt of this run in the store."),
    Setting("store", "path", "Report", "The folder that holds the receipts."),
    Setting(
        "rows",
        "path",
        "Export",
        "Write every mismatching row here: a file, - for stdout, or a folder for many tables.",
    ),
    Setting("cells", "path", "Export", "The same for every differing cell."),
    Setting(
        "patch",
        "path",
        "Export",
        "Write what would repair the right side: .sql, .parquet or .arrow. It is never run.",
    ),
    Setting("export_format", "value", "Export", "parquet, csv, jsonl or arrow. Default: by name."),
    Setting("fail_on_drift", "switch", "Policy", "Exit 1 on any drift that no limit allows."),
    Setting("max_different", "value", "Policy", "Allow this many different rows: 10, or 0.5%."),
    Setting("max_left_only", "value", "Policy", "Allow this many left-only rows."),
    Setting("max_right_only", "value", "Policy", "Allow this many right-only rows."),
    Setting("max_unverified", "value", "Policy", "Allow this many rows that kept changing."),
    Setting(
        "fail_on_schema",
        "names",
        "Policy",
        "The schema changes that fail: type_differs, left_only, right_only, constraints, "
        "or none. Default: all.",
    ),
    Setting("min_rows", "integer", "Policy", "Fail if a side has fewer rows than this."),
)

SETTINGS = {setting.name: setting for setting in (*_options(), *_OF_THE_JOB)}


#: What `[tables.NAME]` can hold. The rest belongs to the whole job.
TABLE_SETTINGS = frozenset(
    name for name, setting in SETTINGS.items() if setting.option or setting.section == "Policy"
) - {"table", "left_table"} | {*KEY_SETTINGS, "constraints", "explain", "stats"}


def override(config: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """The config's settings under those given. None means that a setting is not given."""
    given = {name: value for name, value in given.items() if value is not None}
    # A reader option for both sides replaces the config's for either side.
    replaced = {f"{side}_{SETTINGS[name].option}" for name in given for side in SIDES}
    if any(given.get(name, False) is not False for name in KEY_SETTINGS):
        replaced |= set(KEY_SETTINGS)
    return {name: value for name, value in config.items() if name not in replaced} | given


def options_among(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that `diff()` takes, under the names that it knows."""
    return {option: value for name, value in settings.items() if (option := SETTINGS[name].option)}


def setting_name(option: str) -> str:
    return _SETTING_FOR_OPTION.get(option, option)


def setting_for(option: Option) -> tuple[str, object]:
    """The setting that gives an advised option, and its value or None."""
    for name, key in AUTOMATIC_KEYS.items():
        if option.value is key:
            return name, True
    return setting_name(option.full_name), option.value


def as_setting(option: Option) -> str:
    """An advised option as a line of a config file."""
    name, value = setting_for(option)
    return name if value is None else f"{name} = {as_toml(value).as_string()}"


def as_toml(value: Any) -> Any:
    """The value on one line, since a table's header would claim the settings below it."""
    import tomlkit

    # Inside an array, tomlkit makes every table an inline one.
    line = tomlkit.array()
    line.append(value)
    return line.item(0)
