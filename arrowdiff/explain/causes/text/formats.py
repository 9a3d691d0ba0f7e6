"""The ways in which text spells numbers and dates."""

import re
from itertools import product

import pyarrow.compute as pc

from arrowdiff.engine.cells import Values, only_where
from arrowdiff.engine.columns.buffers import to_mask
from arrowdiff.engine.equality import literal
from arrowdiff.plan.kinds import NUMBER, NUMBERS

#: How one number looks in each format: the mark that groups its digits, and its decimal mark.
NUMBER_FORMATS = {
    "1234.5": ("", "."),
    "1234,5": ("", ","),
    "1,234.5": (",", "."),
    "1.234,5": (".", ","),
    "1 234,5": (" ", ","),
    "1'234.5": ("'", "."),
}
ISO = "ISO 8601"
_DAYS = (
    *(f"%d{mark}%m{mark}%{year}" for year in "Yy" for mark in "/.-"),
    *(f"%m{mark}%d{mark}%{year}" for year in "Yy" for mark in "/-"),
    *(
        "%Y/%m/%d",
        "%Y%m%d",
        "%d %b %Y",
        "%d-%b-%Y",
        "%d-%b-%y",
        "%b %d, %Y",
        "%B %d, %Y",
        "%d %B %Y",
    ),
)
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
DATE_FORMATS = (ISO, *(day + clock for day, clock in product(_DAYS, _CLOCKS)))
PLAIN_NUMBER = "1234.5"
_LIKE_A_DATE = r"^(\d{1,4}[-/. ]\w{1,9}[-/. ]\d{1,4}|[12]\d{7}|\pL+ \d\d?, \d{4})( \d|$)"


def as_numbers(values: Values, number_format: str | None) -> Values:
    if not values.is_text:
        return values
    group, point = NUMBER_FORMATS[number_format or ""]
    groups = "[ \xa0\u202f]" if group == " " else re.escape(group)
    whole = f"0|[1-9][0-9]{{0,2}}({groups}[0-9]{{3}})*" if group else "0|[1-9][0-9]*"
    pattern = f"^[+-]?({whole})({re.escape(point)}[0-9]+)?([eE][+-]?[0-9]{{1,4}})?$"
    text = only_where(values.text, to_mask(pc.match_substring_regex(values.text, pattern)))
    text = pc.replace_substring_regex(text, f"^\\+|{groups}" if group else "^\\+", "")
    return values.like(pc.replace_substring(text, point, "."), NUMBER)


def number_formats(values: Values) -> list[str]:
    """The number formats that most of the values fit."""
    if not values.is_text:
        return [PLAIN_NUMBER] if values.kind.family in NUMBERS else []
    if values.matches(r"^[-+]?\d[-+\d.,' \xa0\x{202f}eE]*$").mean() < 0.5:
        return []
    return [form for form in NUMBER_FORMATS if as_numbers(values, form).present.mean() >= 0.5]


def as_dates(values: Values, date_format: str | None) -> Values:
    if date_format == ISO:
        return values.like(values.instants)
    return values.like(values.evaluate(f"try_strptime(c0, {literal(date_format or '')})"))


def date_formats(values: Values) -> list[str]:
    if values.instants.null_count <= len(values) / 2:
        return [ISO]
    if not (values.is_text or values.kind.family == "integer"):
        return []
    if values.matches(_LIKE_A_DATE).mean() < 0.5:
        return []
    parsed = (
        (form, pc.strptime(values.text, form, "s", error_is_null=True)) for form in DATE_FORMATS[1:]
    )
    return [form for form, times in parsed if times.null_count <= len(values) / 2]
