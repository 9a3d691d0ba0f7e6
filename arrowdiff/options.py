"""The one set of options behind the API, the flags, the config file, the Action and MCP."""

import enum
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any, Literal, NamedTuple

from arrowdiff import quantities
from arrowdiff.doors import AGENTS, OF_COLUMNS, OF_PATCHES, OF_RESOURCES, OF_ROWS, Door, Doors
from arrowdiff.errors import ArrowDiffError, near_misses
from arrowdiff.parsers import (
    Parser,
    at_least,
    one_of,
    parse_folder,
    parse_memory,
    parse_names,
    parse_renames,
    parse_rules,
    parse_some_names,
    parse_switch,
    parse_text,
)
from arrowdiff_connectors import ReadOptions, SourceError
from arrowdiff_connectors.interface import Option, redact

#: In a per-column option, the name that stands for every column not named. In `context`, all.
EVERY_COLUMN = "*"
SIDES = ("left", "right")


class Auto(enum.Enum):
    AUTO = "auto"
    POSITION = "position"

    def __repr__(self) -> str:
        return f"arrowdiff.{self.name}"


#: As `key`: take the declared primary key, or else find one.
AUTO = Auto.AUTO
#: As `key`: pair the rows by their number.
POSITION = Auto.POSITION

Shape = Literal[
    "names",
    "pairs",
    "per_column",
    "per_column_switch",
    "switch",
    "value",
    "integer",
    "path",
    "source",
    "data",
]


def _key(value: object) -> tuple[str, ...] | Auto:
    return value if isinstance(value, Auto) else parse_names(value)


def _per_column(parse: Parser) -> Parser:
    def parse_each(value: object) -> dict[str, Any]:
        if parse is parse_switch and isinstance(value, list | tuple | set):
            value = dict.fromkeys(value, True)
        by_column = value if isinstance(value, Mapping) else {EVERY_COLUMN: value}
        return {name: parse(by_column[name]) for name in parse_names(list(by_column))}

    return parse_each


class Declaration(NamedTuple):
    """All that the adapters know of an option.

    `shape` tells how a user spells it, and `section` where the help lists it. `annotation` is its
    type in Python, where the shape does not tell. An option that is `whole` applies to one of many
    tables only if all that it names is there. Any other list applies name by name.
    """

    shape: Shape
    parse: Parser
    help: str
    doors: Doors
    section: str = "Comparing"
    annotation: str = ""
    whole: bool = False


def _option(
    default: object, shape: Shape, parse: Parser, about: str, doors: Doors, **more: Any
) -> Any:
    if shape.startswith("per_column"):
        parse = _per_column(parse)
    metadata = {"declaration": Declaration(shape, parse, about, doors, **more)}
    if default == {}:
        return field(default_factory=dict, metadata=metadata)
    return field(default=default, metadata=metadata)


def _loosening(parse: Parser, about: str, doors: Doors = OF_ROWS) -> Any:
    shape: Shape = "per_column_switch" if parse is parse_switch else "per_column"
    return _option({}, shape, parse, about, doors, section="Loosening")


def _resource(
    default: object, shape: Shape, parse: Parser, about: str, doors: Doors, annotation: str = ""
) -> Any:
    return _option(default, shape, parse, about, doors, section="Resources", annotation=annotation)


_NO_SECOND_READ = "Spark reads each side once, by itself."
_OF_ONE_SIDE = OF_ROWS.without(Door.SPARK, because="Choose the DataFrame's rows first.").without(
    Door.MCP_HIDING, because="Its counts would tell the values."
)


def _own_where(side: str) -> Any:
    about = f"Keep only the {side} rows that meet this DuckDB SQL condition."
    return _option(None, "value", parse_text, about, _OF_ONE_SIDE, whole=True)


def _latest(side: str) -> Any:
    about = f"Of each key's {side} rows, keep the one with the greatest value in these columns."
    return _option((), "names", parse_names, about, _OF_ONE_SIDE, whole=True)


@dataclass(frozen=True)
class Options:
    """Checked options. Make them with `parse`."""

    key: tuple[str, ...] | Auto = _option(
        (),
        "names",
        _key,
        "The columns that identify a row. Without them, rows are counted.",
        OF_ROWS.plus(Door.SQL, Door.RUNS),
        annotation="Names | Auto",
        whole=True,
    )
    columns: tuple[str, ...] | None = _option(
        None,
        "names",
        parse_some_names,
        "Compare only these columns or patterns.",
        OF_COLUMNS.plus(Door.SQL),
    )
    ignore: tuple[str, ...] = _option(
        (),
        "names",
        parse_names,
        "Leave out these columns, patterns or fields (m.seen).",
        OF_COLUMNS.plus(Door.SQL, Door.RUNS),
    )
    rename: Mapping[str, str] = _option(
        {},
        "pairs",
        parse_renames,
        "Pair a left column with a right column of another name.",
        OF_COLUMNS,
    )
    loose_names: bool = _option(
        False,
        "switch",
        parse_switch,
        "Pair names across case, underscores, spaces and hyphens.",
        OF_COLUMNS,
    )
    where: str | None = _option(
        None,
        "value",
        parse_text,
        "Compare only the rows that meet this DuckDB SQL condition.",
        OF_ROWS.without(Door.MCP_HIDING, because="Its counts would tell the values."),
        whole=True,
    )
    left_where: str | None = _own_where("left")
    right_where: str | None = _own_where("right")
    left_latest: tuple[str, ...] = _latest("left")
    right_latest: tuple[str, ...] = _latest("right")
    duplicates: Literal["error", "pair"] = _option(
        "error",
        "value",
        one_of("error", "pair"),
        "What to do with a repeated key: error, or pair its rows.",
        OF_ROWS,
        annotation='Literal["error", "pair"]',
    )
    recheck: int | None = _option(
        None,
        "value",
        quantities.parse_duration,
        "Read the mismatching keys again for up to this long, such as 30s.",
        OF_ROWS.without(Door.SPARK, because=_NO_SECOND_READ)
        .without(Door.DBT, because="A build is no live copy.")
        .without(*AGENTS, because="The server would answer nobody while it waits."),
        annotation="Amount",
        whole=True,
    )
    #: None where the user has not said, and a report on two databases then offers it.
    constraints: bool | None = _option(
        None,
        "switch",
        parse_switch,
        "Compare constraints, defaults, indexes and sequences too.",
        OF_COLUMNS.without(Door.SPARK, because="A DataFrame declares none."),
    )
    tolerance: Mapping[str, Decimal] = _loosening(
        quantities.parse_tolerance,
        "Numbers this close are equal.",
        OF_ROWS.plus(Door.SQL, Door.RUNS),
    )
    rel_tolerance: Mapping[str, Decimal] = _loosening(
        quantities.parse_tolerance, "Numbers within this share of the larger one are equal."
    )
    timestamp_precision: Mapping[str, str] = _loosening(
        quantities.parse_time_unit,
        "Cut timestamps to this unit in UTC, such as second or day.",
        OF_ROWS.plus(Door.SQL),
    )
    time_tolerance: Mapping[str, int] = _loosening(
        quantities.parse_duration, "Times this close are equal, such as 500ms."
    )
    null_equals_empty: Mapping[str, bool] = _loosening(
        parse_switch, "NULL equals the empty string.", OF_ROWS.plus(Door.SQL)
    )
    ignore_case: Mapping[str, bool] = _loosening(parse_switch, "Text is equal after case folding.")
    trim: Mapping[str, bool] = _loosening(
        parse_switch, "Text is equal without its surrounding white space."
    )
    rules: tuple[Mapping[str, Any], ...] = _option(
        (), "data", parse_rules, "Accepted causes, whose differences no longer count.", OF_COLUMNS
    )
    context: tuple[str, ...] = _option(
        (),
        "names",
        parse_names,
        "Uncompared columns to show beside mismatches; * for all.",
        OF_ROWS.plus(Door.SQL),
        section="Report",
    )
    by: str | None = _option(
        None,
        "value",
        parse_text,
        "Give the rate of mismatches for each value of this column.",
        OF_ROWS.without(Door.SPARK, because="Group the DataFrame that rows() gives."),
        section="Report",
        whole=True,
    )
    prefix: str = _option(
        "diff_",
        "value",
        parse_text,
        "The prefix of the status and data columns.",
        OF_ROWS.plus(Door.SQL).without(Door.GIT, *AGENTS, because="It exports no rows."),
        section="Export",
    )
    triggers: Literal["skip", "run"] | None = _option(
        None,
        "value",
        one_of("skip", "run"),
        "What a SQL patch does about triggers: skip them, or run them. Default: refuse.",
        OF_PATCHES,
        section="Export",
        annotation='Literal["skip", "run"]',
    )
    limit: int = _option(
        20,
        "value",
        at_least(0),
        "The most sample rows in a report.",
        OF_ROWS.plus(Door.RUNS).without(*AGENTS, because="Give the tool's sample_limit."),
        section="Report",
        annotation="int",
    )
    hide_values: bool = _option(
        False,
        "switch",
        parse_switch,
        "Keep cell values out of reports.",
        OF_RESOURCES.plus(Door.RUNS),
        section="Report",
    )
    cache: bool = _resource(
        False,
        "switch",
        parse_switch,
        "Keep a one-shot stream on disk, so it can be read again.",
        OF_RESOURCES.without(Door.SPARK, because=_NO_SECOND_READ),
    )
    memory_limit: int = _resource(
        10**9,
        "value",
        parse_memory,
        "Memory for rows; more go to disk. Default 1GB.",
        OF_RESOURCES,
        "str | int",
    )
    temp_dir: Path | None = _resource(
        None,
        "path",
        parse_folder,
        "The folder for temporary files.",
        OF_RESOURCES.plus(Door.SCHEMA).without(
            Door.SPARK, because="Temporary files go where spark.local.dir says."
        ),
    )
    threads: int | None = _resource(
        None, "value", at_least(1), "How many cores to use. Default: all.", OF_RESOURCES, "int"
    )
    checksums: bool = _resource(
        False,
        "switch",
        parse_switch,
        "Fetch from a database only the rows whose checksums differ.",
        OF_RESOURCES.without(Door.SPARK, because=_NO_SECOND_READ),
    )
    sieve: bool = _resource(
        True,
        "switch",
        parse_switch,
        "Drop identical rows before the join. Off only costs time.",
        OF_RESOURCES,
    )
    #: Reader options for both sides (`delimiter`) and for one (`left_delimiter`).
    read_both: ReadOptions = field(default_factory=ReadOptions)
    read_left: ReadOptions = field(default_factory=ReadOptions)
    read_right: ReadOptions = field(default_factory=ReadOptions)
    #: What accepted rules set aside in key columns, as the names of switches in a `Loosening`.
    key_formats: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    #: For a column, the left and the right type whose difference a rule accepts.
    accepted_types: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    #: Key columns that are paired under another name. That is still schema drift.
    renamed_keys: Mapping[str, str] = field(default_factory=dict)
    #: For each side, the positions of the columns that its own options choose its rows by.
    choosing_columns: tuple[frozenset[int], ...] = (frozenset(), frozenset())
    #: Among many tables: the right side's name for each left one, and for its renamed columns.
    partners: Mapping[str, tuple[str, Mapping[str, str]]] = field(default_factory=dict)
    #: How many comparisons run at once, and share `memory_limit` and `threads`.
    shared_among: int = 1
    #: False where only counts and mismatching rows are shown, so a type need only fit those rows.
    shows_types: bool = True
    #: What `now()` means in `where`, for every read and on every machine.
    now: datetime = field(default_factory=lambda: datetime.now(UTC), compare=False)

    @classmethod
    def parse(cls, **given: Any) -> "Options":
        """Check options as users give them. None means that an option is not set."""
        values: dict[str, Any] = {}
        reading: dict[str, dict[str, Any]] = {}
        for name, value in given.items():
            if name not in OPTION_NAMES:
                raise ArrowDiffError(
                    f"there is no option {name!r}. {near_misses(name, OPTION_NAMES)}"
                )
            if value is None:
                continue
            if name in DECLARATIONS:
                values[name] = parsed(name, value, DECLARATIONS[name].parse)
            else:
                side, _, rest = name.partition("_")
                side, name = (side, rest) if side in SIDES else ("both", name)
                reading.setdefault(f"read_{side}", {})[name] = value
        try:
            values |= {side: ReadOptions(**options) for side, options in reading.items()}
        except SourceError as error:
            raise ArrowDiffError(error) from None
        return cls(**values)

    def reading(self, side: str) -> ReadOptions:
        """The reader options in force on one side."""
        own = getattr(self, f"read_{side}").given()
        return replace(self.read_both, **own) if own else self.read_both

    def own_where(self, side: str) -> str | None:
        return self.left_where if side == "left" else self.right_where

    def latest(self, side: str) -> tuple[str, ...]:
        return self.left_latest if side == "left" else self.right_latest

    @property
    def has_condition(self) -> bool:
        return bool(self.where or self.left_where or self.right_where)

    @property
    def needs_types(self) -> bool:
        """Whether an answer or an option depends on what all of a column's values are."""
        return self.shows_types or any(
            name in DECLARATIONS and name not in _HEED_NO_TYPE for name in self.as_json()
        )

    def as_json(self) -> dict[str, Any]:
        """The options that are set, in a form that `parse` takes back."""
        defaults = Options()
        settings = {
            name: _as_json(name, getattr(self, name))
            for name in DECLARATIONS
            if getattr(self, name) != getattr(defaults, name)
        }
        for side, prefix in (("both", ""), ("left", "left_"), ("right", "right_")):
            for name, value in getattr(self, f"read_{side}").given().items():
                settings[prefix + name] = _as_json(name, value)
        return settings


DECLARATIONS: Mapping[str, Declaration] = {
    option.name: option.metadata["declaration"] for option in fields(Options) if option.metadata
}
_HEED_NO_TYPE = ("key", "limit", "hide_values", "memory_limit", "temp_dir", "threads")
#: Every name that `Options.parse` takes.
OPTION_NAMES = (
    *DECLARATIONS,
    *(prefix + option.name for option in fields(ReadOptions) for prefix in ("", "left_", "right_")),
)


def parsed(name: str, value: object, parse: Parser) -> Any:
    """The value in its checked form, or an error that names the option."""
    try:
        return parse(value)
    except (ValueError, TypeError) as error:
        if isinstance(value, Mapping) and list(value) == [EVERY_COLUMN]:
            value = value[EVERY_COLUMN]
        raise ArrowDiffError(Option(name), f" {error}, but is {value!r}.") from None


def parse_limit(limit: object) -> int:
    return parsed("limit", limit, DECLARATIONS["limit"].parse)


def _as_json(name: str, value: Any) -> Any:
    if isinstance(value, Mapping):
        if list(value) == [EVERY_COLUMN]:
            return _as_json(name, value[EVERY_COLUMN])
        return {key: _as_json(name, item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [_as_json(name, item) for item in value]
    if name in ("time_tolerance", "recheck"):
        return quantities.spell_duration(value)
    if isinstance(value, Decimal):
        return float(value) if Decimal(repr(float(value))) == value else str(value)
    return value if isinstance(value, bool | int | float) else redact(str(value))
