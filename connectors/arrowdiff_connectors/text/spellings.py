"""Numbers and dates as a locale spells them: read by an option, else only pointed out."""

import re
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.marks import NUMBER_PATTERN
from arrowdiff_connectors.options import ReadOptions
from arrowdiff_connectors.text.arrays import all_match, from_numpy

_SPACES = " \u00a0\u202f"
_APOSTROPHES = "'\u2019"
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_DAY_MICROSECONDS = 86_400_000_000


def _number_pattern(decimal: str, groupers: str = "") -> str:
    whole = r"0|[1-9]\d*"
    if groupers:
        # Groups of two before the last one are the Indian way.
        whole += rf"|[1-9]\d{{0,2}}(?:[{groupers}]\d{{3}})+"
        whole += rf"|[1-9]\d?(?:[{groupers}]\d\d)+[{groupers}]\d{{3}}"
    return rf"-?(?:(?:{whole})(?:[{decimal}]\d+)?|[{decimal}]\d+)(?:[eE][+-]?\d{{1,4}})?"


class NumberSpelling:
    """The `decimal` and `thousands` options."""

    def __init__(self, options: ReadOptions) -> None:
        thousands = options.thousands or ""
        self._decimal = options.decimal or ("," if thousands == "." else ".")
        if self._decimal not in (".", ","):
            raise SourceError("--decimal must be '.' or ','.")
        kinds = (".", ",", "_", _SPACES, _APOSTROPHES)
        self._groupers = next((kind for kind in kinds if thousands in list(kind)), "")
        if thousands and self._groupers in ("", self._decimal):
            raise SourceError(
                "--thousands must be a comma, point, space, apostrophe or underscore, "
                "and not the decimal mark."
            )
        self.is_plain = self._decimal == "." and not thousands

    def fits(self, values: pa.Array) -> bool:
        return self.is_plain or all_match(values, _number_pattern(self._decimal, self._groupers))

    def to_plain(self, values: pa.Array) -> pa.Array:
        for grouper in self._groupers:
            values = pc.replace_substring(values, grouper, "")
        return values if self._decimal == "." else pc.replace_substring(values, ",", ".")


class DateSpelling:
    """The `date_format` option, for one column.

    Python parses each distinct value: Arrow's strptime turns 31 February into March.
    """

    def __init__(self, date_format: str) -> None:
        directives = set(re.findall("%(.)", date_format))
        try:
            datetime.strptime(_EPOCH.strftime(date_format), date_format)
        except (ValueError, re.error):
            directives = set()
        if not directives & set("YyG"):
            raise SourceError("--date-format must be a strptime format with a year, like %d/%m/%Y.")
        self._zone = "UTC" if "z" in directives else None
        self._has_time = bool(directives & set("HIMSfXz"))
        # One file often spells its dates and its timestamps alike.
        times = () if self._has_time else (" %H:%M:%S", " %H:%M", " %H:%M:%S.%f")
        self._formats = [date_format + time for time in ("", *times)]

    @property
    def type(self) -> pa.DataType:
        return pa.timestamp("us", self._zone) if self._has_time else pa.date32()

    def add(self, values: pa.Array) -> bool:
        """Count in values that are not NULL. False if one of them does not parse."""
        try:
            for text in pc.unique(values).to_pylist():
                self._has_time |= bool(self._microseconds(text) % _DAY_MICROSECONDS)
        except ValueError:
            return False
        return True

    def convert(self, values: pa.Array) -> pa.Array:
        encoded = values.dictionary_encode()
        instants = np.fromiter(map(self._microseconds, encoded.dictionary.to_pylist()), np.int64)
        timestamps = from_numpy(instants).view(pa.timestamp("us", self._zone))
        return timestamps.cast(self.type).take(encoded.indices)

    def _microseconds(self, text: str) -> int:
        for date_format in self._formats:
            try:
                moment = datetime.strptime(text, date_format)
            except ValueError:
                continue
            # With no separators and no padding, 2024111 is two different days.
            if text.isdigit() and moment.strftime(date_format) != text:
                continue
            moment = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
            return (moment - _EPOCH) // timedelta(microseconds=1)
        raise ValueError("not a date in this format")


class Lookalike(NamedTuple):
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

# Of those that fit a column, the first is reported.
LOOKALIKES = (
    Lookalike(
        r"-?(?:0|[1-9]\d{0,2}(?:,\d{3})?)",
        (".*,.*",),
        "numbers with either decimal commas or grouped thousands",
        "Say which with --decimal ',' or --thousands ','.",
    ),
    Lookalike(
        _number_pattern(","), (".*,.*",), "numbers with decimal commas", "Set --decimal ','."
    ),
    Lookalike(_number_pattern(".", ","), (".*,.*",), _GROUPED, "Set --thousands ','."),
    Lookalike(
        _number_pattern(",", "."), (r".*\..*[.,].*",), _GROUPED, "Set --thousands . --decimal ','."
    ),
    Lookalike(
        _number_pattern(".,", _SPACES + _APOSTROPHES),
        (f".*[{_SPACES}{_APOSTROPHES}].*",),
        _GROUPED,
        "Name the marks with --thousands and --decimal.",
    ),
    Lookalike(
        DATE_PATTERN,
        (),
        "dates that are not written year-month-day",
        "Day and month are never guessed: give a --date-format that fits every value, "
        "such as %d/%m/%Y or %m/%d/%Y.",
    ),
    Lookalike(
        f"{_PLAIN}|{_MISSING}",
        (_PLAIN, _MISSING),
        "numbers and a word for a missing value",
        "Name that word with --null-values.",
    ),
    Lookalike(
        rf"[ \t]*{_PLAIN}[ \t]*",
        (r"[ \t].*|.*[ \t]",),
        "numbers with spaces around them",
        "Disregard the spaces with --trim.",
    ),
)
