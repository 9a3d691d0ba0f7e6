"""One column of a comparison, and the options that loosen its equality."""

from dataclasses import dataclass, field, fields
from decimal import Decimal
from functools import cached_property

import pyarrow as pa

from arrowdiff.errors import ArrowDiffError
from arrowdiff.options import EVERY_COLUMN, Options
from arrowdiff.plan.kinds import MEASURES, TIMES, Kind, kind_of
from arrowdiff_connectors.interface import Option

#: Bands are not transitive, so they need a key to say which rows to measure between.
BANDS = ("tolerance", "rel_tolerance", "time_tolerance")

#: The families that each option can act on. Times in text files and SQLite are text.
REACH = {
    "tolerance": MEASURES | {"json"},
    "rel_tolerance": MEASURES | {"json"},
    "timestamp_precision": TIMES | {"text"},
    "time_tolerance": TIMES | {"text"},
    "null_equals_empty": {"text", "json"},
    "ignore_case": {"text", "json"},
    "trim": {"text", "json"},
}


@dataclass(frozen=True)
class Loosening:
    """The options that make more values equal, resolved for one column."""

    tolerance: Decimal = Decimal(0)
    rel_tolerance: Decimal = Decimal(0)
    timestamp_precision: str = ""
    #: In nanoseconds.
    time_tolerance: int = 0
    null_equals_empty: bool = False
    ignore_case: bool = False
    trim: bool = False
    #: Only for keys, and only through an accepted `key_format` rule.
    strip_zeros: bool = False
    any_uuid: bool = False

    def __bool__(self) -> bool:
        return any(getattr(self, option.name) for option in fields(self))


EXACT = Loosening()


def loosening_for(options: Options, named: dict[str, str]) -> Loosening:
    """Resolve the options for one column. `named` holds the name that each option gave it."""
    values = {}
    for option in REACH:
        by_column = getattr(options, option)
        name = named.get(option, EVERY_COLUMN)
        if name in by_column:
            values[option] = by_column[name]
    return Loosening(**values)


@dataclass(frozen=True)
class Column:
    """A column on both sides. Each tuple is (left, right); a side that lacks it has no position."""

    name: str
    positions: tuple[int | None, ...]
    fields: tuple[pa.Field, ...] = field(compare=False)
    loosening: Loosening = EXACT

    @property
    def on_both_sides(self) -> bool:
        return None not in self.positions

    @cached_property
    def kinds(self) -> tuple[Kind, ...]:
        try:
            return tuple(kind_of(side) for side in self.fields)
        except ValueError as error:
            raise ArrowDiffError(
                f"column {self.name!r} cannot be compared: {error}. Leave it out with ",
                Option("ignore"),
                ".",
            ) from None
