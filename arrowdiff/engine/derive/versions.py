"""The order of the values that say which of a key's rows is the latest."""

from collections.abc import Iterable
from typing import NamedTuple

import pyarrow as pa

from arrowdiff.engine.columns.formatting import as_text
from arrowdiff.engine.equality import literal, numbers, times
from arrowdiff.engine.equality.terms import first_of
from arrowdiff.engine.queries import Operands
from arrowdiff.plan.kinds import TEXT, Kind

_MOST_DIGITS = 100
_DIGITS = f"[0-9]{{1,{_MOST_DIGITS}}}"
_UNKNOWN = "unknown"
#: These stand for "before all else", as NULL does.
_EARLIEST = "|-infinity|0000-00-00[ 0:.]*"
#: A name and a count, as in v12, or a binary log's file and position.
_COUNTER = rf"([A-Za-z_][A-Za-z_. -]*)({_DIGITS})"
_LOG_POSITION = rf"([A-Za-z][\w.-]*\.)([0-9]{{6,20}})[:/]({_DIGITS})"
_MIXABLE_FORMS = ({"whole", "decimal"}, {"whole", "hexadecimal"})


class VersionOrder(NamedTuple):
    #: SQL terms that sort the versions from NULL up.
    terms: list[str]
    #: SQL that names how a text is written, such as a time. Only texts of one form have an order.
    form: str = "NULL::VARCHAR"


def version_order(array: pa.Array, kind: Kind, operands: Operands) -> VersionOrder:
    """Sort typed values as they are, and text as the time or the number that it spells."""
    if kind.family not in ("text", "number", "mixed", "json"):
        term = operands.term(array, kind)
        return VersionOrder([f"{term} IS NOT NULL", term.sql])
    text = operands.term(as_text(array, kind), TEXT)

    def matches(pattern: str) -> str:
        return f"regexp_full_match({text}, {literal(pattern)})"

    def group(pattern: str, number: int) -> str:
        return f"regexp_extract({text}, {literal(pattern)}, {number})"

    def piece(separator: str, number: int) -> str:
        return f"split_part({text}, '{separator}', {number})"

    is_earliest = f"coalesce({matches(_EARLIEST)}, true)"
    instant = times.parse_time(text, "instant").sql
    number = "NULL::DOUBLE"
    # Among text, 12E3 is more likely a hexadecimal number than 12000.
    if kind.family != "text":
        number = numbers.as_double(numbers.parse_number(text, TEXT))
    decimal = f"{_padded(piece('.', 1))} || rtrim({piece('.', 2)}, '0')"
    # Each form's test, its name, and the text that sorts it.
    forms = [
        (is_earliest, "NULL", "''"),
        (f"{instant} IS NOT NULL", "'time'", "''"),
        (f"{number} IS NOT NULL", "'number'", decimal),
        (matches(_DIGITS), "'whole'", decimal),
        (matches(rf"{_DIGITS}\.[0-9]+"), "'decimal'", decimal),
        (matches(f"[0-9A-Fa-f]{{1,{_MOST_DIGITS}}}"), "'hexadecimal'", _padded(text.sql)),
        (matches(f"0x[0-9A-Fa-f]{{1,{_MOST_DIGITS}}}"), "'0x'", _padded(piece("x", 2))),
        (
            matches("[0-9A-F]{1,8}/[0-9A-F]{1,8}"),
            "'PostgreSQL LSN'",
            _padded(piece("/", 1), piece("/", 2)),
        ),
        (matches("(?i)[0-9A-F]{8}:[0-9A-F]{8}:[0-9A-F]{4}"), "'SQL Server LSN'", f"upper({text})"),
        (matches("[0-7][0-9A-HJKMNP-TV-Z]{25}"), "'ULID'", text.sql),
        (matches(_COUNTER), f"'counter ' || {group(_COUNTER, 1)}", _padded(group(_COUNTER, 2))),
        (
            matches(_LOG_POSITION),
            f"'log ' || {group(_LOG_POSITION, 1)}",
            _padded(group(_LOG_POSITION, 2), group(_LOG_POSITION, 3)),
        ),
    ]
    sorted_text = first_of([(test, sorting) for test, _, sorting in forms], "''")
    form = first_of([(test, name) for test, name, _ in forms], literal(_UNKNOWN))
    return VersionOrder([f"NOT {is_earliest}", instant, number, sorted_text], form)


def have_an_order(forms: Iterable[str | None]) -> bool:
    """Whether a column whose texts have these forms can be sorted without a guess."""
    found = {form for form in forms if form is not None}
    return _UNKNOWN not in found and (len(found) < 2 or found in _MIXABLE_FORMS)


def _padded(*counts: str) -> str:
    return " || ".join(f"lpad(upper({count}), {_MOST_DIGITS}, '0')" for count in counts)
