"""Text that looks like numbers or dates. It stays text, and a warning names the option to set."""

import re
from itertools import product
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff_connectors.formats.text.arrays import all_match, matches
from arrowdiff_connectors.formats.text.spellings import (
    APOSTROPHES,
    IMPLIED_TIMES,
    MINUS,
    SPACES,
    DateSpelling,
    number_pattern,
    parse_date,
)
from arrowdiff_connectors.messages import Message, Option
from arrowdiff_connectors.metadata import NUMBER_PATTERN
from arrowdiff_connectors.support.buffers import from_numpy


class _Lookalike(NamedTuple):
    """Text that was probably meant as something else: all values match `every`, one `some`."""

    every: str
    some: tuple[str, ...]
    looks_like: str
    advice: str


_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]*\.?"
_DATES = (
    r"\d\d?[-/]\d\d?[-/](?:\d\d){1,2}",
    r"\d\d?\. ?\d\d?\. ?\d{4}|\d\d\.\d\d\.\d\d",
    r"\d{4}[/.]\d\d?[/.]\d\d?",
    rf"\d\d?\.?[- /]?{_MONTH}[- /,]*(?:\d\d){{1,2}}",
    rf"{_MONTH} \d\d?,? \d{{4}}",
)
DATE_PATTERN = rf"(?:{'|'.join(_DATES)})(?:,?[ T]\d\d?:\d\d.*)?"
_MISSING = r"(?i:n/?a|#n/a|null|none|\\N)"
_PLAIN = NUMBER_PATTERN.strip("^$")
_GROUPED = "numbers with grouped thousands"
_FORMAT, _DECIMAL_COMMA = Option("date_format"), Option("decimal", ",")
_DATE_LIKE = _Lookalike(
    DATE_PATTERN,
    (),
    "dates that are not written year-month-day",
    Message("No usual format fits them all. If one of yours does, give it with ", _FORMAT, "."),
)
_PLAIN_LIKE = _Lookalike(_PLAIN, (), "numbers", "")
_CURRENCY = r"\p{Sc}"
_AMOUNT = (
    f"[{SPACES}(\\-{MINUS}{_CURRENCY}]*"
    rf"(?:\d(?:[\d.,{SPACES}{APOSTROPHES}]*\d)?|-)"
    f"[{SPACES})\\-{_CURRENCY}]*"
)
_GLANCE = 16

# Of those that fit a column, the first is reported.
_LOOKALIKES = (
    _Lookalike(
        r"-?(?:0|[1-9]\d{0,2}(?:,\d{3})?)",
        (".*,.*",),
        "numbers with either decimal commas or grouped thousands",
        Message("Say which with ", _DECIMAL_COMMA, " or ", Option("thousands", ","), "."),
    ),
    _Lookalike(
        number_pattern(","),
        (".*,.*",),
        "numbers with decimal commas",
        Message("Set ", _DECIMAL_COMMA, "."),
    ),
    _Lookalike(
        number_pattern(".", ","),
        (".*,.*",),
        _GROUPED,
        Message("Set ", Option("thousands", ","), "."),
    ),
    _Lookalike(
        number_pattern(",", "."),
        (r".*\..*[.,].*",),
        _GROUPED,
        Message("Set ", Option("thousands", "."), " and ", _DECIMAL_COMMA, "."),
    ),
    _Lookalike(
        number_pattern(".,", SPACES + APOSTROPHES),
        (f".*[{SPACES}{APOSTROPHES}].*",),
        _GROUPED,
        Message("Name the marks with ", Option("thousands"), " and ", Option("decimal"), "."),
    ),
    _DATE_LIKE,
    _PLAIN_LIKE,
    _Lookalike(
        rf"[ \t]*{_PLAIN}[ \t]*",
        (r"[ \t].*|.*[ \t]",),
        "numbers with spaces around them",
        Message("Disregard the spaces with ", Option("trim", True), "."),
    ),
    _Lookalike(
        _AMOUNT,
        (f".*{_CURRENCY}.*",),
        "amounts of money",
        Message("Name the sign with ", Option("currency"), "."),
    ),
    _Lookalike(
        _AMOUNT,
        (rf" *(?:\(.*\)|.*\d-|{MINUS}.*) *",),
        "numbers whose negatives are written as accountants do",
        Message("Set ", Option("accounting", True), "."),
    ),
)

_CLOCKS = ("%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%I:%M", "%I:%M:%S", "%I:%M:%S.%f")
_TIMES = [
    clock + end
    for clock in _CLOCKS
    for end in ((" %p", "%p") if "I" in clock else ("", "%z", " %z"))
]
_PART = "(?:[0-9]+|[A-Za-z]+)"
_SHAPE = re.compile(rf"{_PART}([-/., ]*){_PART}([-/., ]*)[0-9]+(?:(,?[ T])(.+))?")
_LONGEST_DATE = 60
_TRIED = 400


class Lookalikes:
    """Tracks what all the values of a column look like. It is false once nothing fits."""

    def __init__(self) -> None:
        # Each lookalike that fits, with the patterns that no value has matched yet.
        self._fitting = {like: like.some for like in _LOOKALIKES}
        self._date_formats: list[str] | None = None
        self._has_missing = self._has_others = False

    def __bool__(self) -> bool:
        return bool(self._fitting)

    def add(self, values: pa.Array) -> None:
        """Add some values that are not NULL."""
        # The first few values nearly always rule everything out.
        for part in (values[:_GLANCE], values[_GLANCE:]):
            if self._fitting and len(part):
                missing = matches(part, _MISSING)
                self._has_missing |= bool(missing.true_count)
                if missing.false_count:
                    self._add_others(part.filter(pc.invert(missing)))

    def _add_others(self, values: pa.Array) -> None:
        self._has_others = True
        self._fitting = {
            like: tuple(some for some in unseen if not matches(values, some).true_count)
            for like, unseen in self._fitting.items()
            if (self._add_dates(values) if like == _DATE_LIKE else all_match(values, like.every))
        }

    def doubt(self) -> Message | None:
        """What the values look like, and how to read them so."""
        like = next((like for like, unseen in self._fitting.items() if not unseen), None)
        if not (like and self._has_others):
            return None
        looks_like, advice = like.looks_like, like.advice
        if like == _DATE_LIKE and self._date_formats:
            choices: list[str | Option] = []
            for date_format in self._date_formats:
                choices += [" or ", Option("date_format", date_format)]
            advice = Message("Day and month are never guessed: set ", *choices[1:], ".")
        if self._has_missing:
            looks_like += " and a word for a missing value"
            advice = Message(
                advice, advice and " ", "Name that word with ", Option("null_values"), "."
            )
        return Message(f"{looks_like}, and were read as text. ", advice) if advice else None

    def _add_dates(self, values: pa.Array) -> bool:
        if self._date_formats is None and all_match(values, DATE_PATTERN):
            self._date_formats = _formats_like(values[0].as_py()[:_LONGEST_DATE])
        if self._date_formats:
            # Python parses dates slowly, so of many distinct ones an even spread is tried.
            distinct = pc.unique(values)
            tried = distinct.take(
                from_numpy(np.arange(0, len(distinct), len(distinct) // _TRIED + 1))
            )
            self._date_formats = [f for f in self._date_formats if DateSpelling(f).add(tried)]
        return bool(self._date_formats) or all_match(values, DATE_PATTERN)


def _formats_like(text: str) -> list[str]:
    """List the formats that may fit a date. They quote only its punctuation, never its value."""
    if not (shape := _SHAPE.fullmatch(text)):
        return []
    first, second, gap, time = shape.groups()
    ends = [gap + f for f in _TIMES if parse_date(time, f)] if time else [""]
    return [
        f"{parts[0]}{first}{parts[1]}{second}{parts[2]}{'' if end in IMPLIED_TIMES else end}"
        for month, year, end in product(("%m", "%b", "%B"), ("%Y", "%y"), ends)
        for parts in (("%d", month, year), (month, "%d", year), (year, month, "%d"))
    ]
