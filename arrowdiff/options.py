"""The one set of options behind the API, the flags, the config file, the Action and MCP."""

import enum
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import MISSING, dataclass, field, fields, replace
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any, Literal

from arrowdiff import quantities
from arrowdiff.errors import ArrowDiffError, near_misses
from arrowdiff_connectors import ReadOptions, SourceError
from arrowdiff_connectors.interface import Option, redact

#: In a per-column option, the name that stands for every column not named. In `context`, all.
EVERY_COLUMN = "*"
SIDES = ("left", "right")

_LEAST_MEMORY = 32 * 10**6


class Auto(enum.Enum):
    AUTO = "auto"
    POSITION = "position"

    def __repr__(self) -> str:
        return f"arrowdiff.{self.name}"


#: As `key`: take the declared primary key, or else find one.
AUTO = Auto.AUTO
#: As `key`: pair the rows by their number.
POSITION = Auto.POSITION

Parser = Callable[[Any], Any]
Shape = Literal["names", "pairs", "per_column", "per_column_switch", "switch", "value", "data"]


def _names(value: object) -> tuple[str, ...]:
    listed = isinstance(value, Iterable) and not isinstance(value, str | Mapping)
    names = tuple(value) if listed else (value,)  # type: ignore[arg-type]
    if not all(isinstance(name, str) for name in names):
        raise ValueError("must be a column name or a list of them")
    return tuple(dict.fromkeys(map(str, names)))


def _some_names(value: object) -> tuple[str, ...]:
    if not (names := _names(value)):
        raise ValueError("must name a column; to compare the keys alone, name the key")
    return names


def _key(value: object) -> tuple[str, ...] | Auto:
    return value if isinstance(value, Auto) else _names(value)


def _renames(value: object) -> dict[str, str]:
    if not isinstance(value, Mapping) or not all(
        isinstance(name, str) for pair in value.items() for name in pair
    ):
        raise ValueError("must map left names to right names")
    return dict(value)


def _switch(value: object) -> bool:
    if not isinstance(value, bool):
        raise ValueError("must be true or false")
    return value


def _text(value: object) -> str:
    if not isinstance(value, str) or not value.strip():
        raise ValueError("must be text that is not empty")
    return value


_AS_GOOD_AS_ENDLESS = 2**31 - 1


def _at_least(least: int) -> Parser:
    def parse(value: object) -> int:
        if not (str(value).isascii() and str(value).isdigit()) or int(str(value)) < least:
            raise ValueError(f"must be a whole number, {least} or more")
        return min(int(str(value)), _AS_GOOD_AS_ENDLESS)

    return parse


def _duplicates(value: object) -> object:
    if value not in ("error", "pair"):
        raise ValueError("must be 'error' or 'pair'")
    return value


def _memory(value: object) -> int:
    size = quantities.parse_size(value)
    if size < _LEAST_MEMORY:
        raise ValueError(f"must be at least {_LEAST_MEMORY // 10**6}MB")
    return size


def _folder(value: object) -> Path:
    """`Path.is_dir` would raise on a name that is too long."""
    if not isinstance(value, str | os.PathLike) or not os.path.isdir(value):  # noqa: PTH112
        raise ValueError("must be a folder that exists")
    return Path(value)


def _rules(value: object) -> tuple[Mapping[str, Any], ...]:
    if isinstance(value, Iterable) and not isinstance(value, str | Mapping):
        rules = tuple(rule.as_rule() if hasattr(rule, "as_rule") else rule for rule in value)
        if all(isinstance(rule, Mapping) for rule in rules):
            return rules
    raise ValueError("must be a list of causes, or of tables with a kind and its parameters")


def _per_column(parse: Parser) -> Parser:
    def parse_each(value: object) -> dict[str, Any]:
        if parse is _switch and isinstance(value, list | tuple | set):
            value = dict.fromkeys(value, True)
        by_column = value if isinstance(value, Mapping) else {EVERY_COLUMN: value}
        return {name: parse(by_column[name]) for name in _names(list(by_column))}

    return parse_each


def _option(shape: Shape, parse: Parser, about: str, default: object = MISSING) -> Any:
    """`shape` tells an adapter how a user spells the option."""
    if shape.startswith("per_column"):
        parse = _per_column(parse)
    metadata = {"shape": shape, "parse": parse, "help": about}
    if default is MISSING:
        return field(default_factory=dict, metadata=metadata)
    return field(default=default, metadata=metadata)


@dataclass(frozen=True)
class Options:
    """Checked options. Make them with `parse`."""

    key: tuple[str, ...] | Auto = _option(
        "names", _key, "The columns that identify a row. Without them, rows are counted.", ()
    )
    columns: tuple[str, ...] | None = _option(
        "names", _some_names, "Compare only these columns or patterns.", None
    )
    ignore: tuple[str, ...] = _option(
        "names", _names, "Leave out these columns, patterns or fields (m.seen).", ()
    )
    rename: Mapping[str, str] = _option(
        "pairs", _renames, "Pair a left column with a right column of another name."
    )
    loose_names: bool = _option(
        "switch", _switch, "Pair names across case, underscores, spaces and hyphens.", False
    )
    where: str | None = _option(
        "value", _text, "Compare only the rows that meet this DuckDB SQL condition.", None
    )
    duplicates: Literal["error", "pair"] = _option(
        "value", _duplicates, "What to do with a repeated key: error, or pair its rows.", "error"
    )
    recheck: int | None = _option(
        "value",
        quantities.parse_duration,
        "Read the mismatching keys again for up to this long, such as 30s.",
        None,
    )
    tolerance: Mapping[str, Decimal] = _option(
        "per_column", quantities.parse_tolerance, "Numbers this close are equal."
    )
    rel_tolerance: Mapping[str, Decimal] = _option(
        "per_column",
        quantities.parse_tolerance,
        "Numbers within this share of the larger one are equal.",
    )
    timestamp_precision: Mapping[str, str] = _option(
        "per_column",
        quantities.parse_time_unit,
        "Cut timestamps to this unit in UTC, such as second or day.",
    )
    time_tolerance: Mapping[str, int] = _option(
        "per_column", quantities.parse_duration, "Times this close are equal, such as 500ms."
    )
    null_equals_empty: Mapping[str, bool] = _option(
        "per_column_switch", _switch, "NULL equals the empty string."
    )
    ignore_case: Mapping[str, bool] = _option(
        "per_column_switch", _switch, "Text is equal after case folding."
    )
    trim: Mapping[str, bool] = _option(
        "per_column_switch", _switch, "Text is equal without its surrounding white space."
    )
    rules: tuple[Mapping[str, Any], ...] = _option(
        "data", _rules, "Accepted causes, whose differences no longer count.", ()
    )
    context: tuple[str, ...] = _option(
        "names", _names, "Uncompared columns to show beside mismatches; * for all.", ()
    )
    by: str | None = _option(
        "value", _text, "Give the rate of mismatches for each value of this column.", None
    )
    prefix: str = _option("value", _text, "The prefix of the status and data columns.", "diff_")
    limit: int = _option("value", _at_least(0), "The most sample rows in a report.", 20)
    hide_values: bool = _option("switch", _switch, "Keep cell values out of reports.", False)
    cache: bool = _option(
        "switch", _switch, "Keep a one-shot stream on disk, so it can be read again.", False
    )
    memory_limit: int = _option(
        "value", _memory, "Memory for rows; more go to disk. Default 1GB.", 10**9
    )
    temp_dir: Path | None = _option("value", _folder, "The folder for temporary files.", None)
    threads: int | None = _option(
        "value", _at_least(1), "How many cores to use. Default: all.", None
    )
    checksums: bool = _option(
        "switch", _switch, "Fetch from a database only the rows whose checksums differ.", False
    )
    sieve: bool = _option(
        "switch", _switch, "Drop identical rows before the join. Off only costs time.", True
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
    #: What `now()` means in `where`, for every read and on every machine.
    now: datetime = field(default_factory=lambda: datetime.now(UTC), compare=False)

    @classmethod
    def parse(cls, **given: Any) -> "Options":
        """Check options as users give them. None means that an option is not set."""
        parsers = {option.name: option.metadata.get("parse") for option in fields(cls)}
        values: dict[str, Any] = {}
        reading: dict[str, dict[str, Any]] = {}
        for name, value in given.items():
            if name not in option_names():
                raise ArrowDiffError(
                    f"there is no option {name!r}. {near_misses(name, option_names())}"
                )
            if value is None:
                continue
            if parse := parsers.get(name):
                try:
                    values[name] = parse(value)
                except (ValueError, TypeError) as error:
                    for_all = isinstance(value, Mapping) and list(value) == [EVERY_COLUMN]
                    typed = value[EVERY_COLUMN] if for_all else value
                    raise ArrowDiffError(Option(name), f" {error}, but is {typed!r}.") from None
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
        return replace(self.read_both, **getattr(self, f"read_{side}").given())

    def as_json(self) -> dict[str, Any]:
        """The options that are set, in a form that `parse` takes back."""
        defaults = Options()
        settings = {
            option.name: _as_json(option.name, getattr(self, option.name))
            for option in fields(self)
            if option.metadata and getattr(self, option.name) != getattr(defaults, option.name)
        }
        for side, prefix in (("both", ""), ("left", "left_"), ("right", "right_")):
            for name, value in getattr(self, f"read_{side}").given().items():
                settings[prefix + name] = _as_json(name, value)
        return settings


def option_names() -> list[str]:
    """Every name that `Options.parse` takes."""
    return [option.name for option in fields(Options) if option.metadata] + [
        prefix + option.name for option in fields(ReadOptions) for prefix in ("", "left_", "right_")
    ]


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
