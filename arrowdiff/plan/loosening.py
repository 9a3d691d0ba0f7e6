"""The loosening options, resolved for one column."""

from dataclasses import dataclass, fields
from decimal import Decimal

from arrowdiff.options import EVERY_COLUMN, Options
from arrowdiff.plan.kinds import NUMBERS, TIMES

#: Bands are not transitive, so they need a key to say which rows to measure between.
BANDS = ("tolerance", "rel_tolerance", "time_tolerance")

#: The families that each option can act on. Times in text files and SQLite are text.
REACH = {
    "tolerance": (NUMBERS - {"bool"}) | {"json"},
    "rel_tolerance": (NUMBERS - {"bool"}) | {"json"},
    "timestamp_precision": TIMES | {"text"},
    "time_tolerance": TIMES | {"text"},
    "null_equals_empty": {"text", "json"},
    "ignore_case": {"text", "json"},
    "trim": {"text", "json"},
}


@dataclass(frozen=True)
class Loosening:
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
    """`named` gives, for each option that names this column, the spelling that it used."""
    values = {}
    for option in REACH:
        by_column = getattr(options, option)
        name = named.get(option, EVERY_COLUMN)
        if name in by_column:
            values[option] = by_column[name]
    return Loosening(**values)
