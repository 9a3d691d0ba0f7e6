"""Numbers and dates as a locale spells them, read by an option."""

import re
from datetime import UTC, datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.formats.text.arrays import all_match
from arrowdiff_connectors.messages import Option
from arrowdiff_connectors.options import ReadOptions
from arrowdiff_connectors.support.buffers import from_numpy

SPACES = " \u00a0\u202f"
APOSTROPHES = "'\u2019"
MINUS = "\u2212"
_NEGATIVES = [(r"\((.+)\)", r"-\1"), ("(.+)-", r"-\1"), (f"{MINUS}(.+)", r"-\1")]
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_DAY_MICROSECONDS = 86_400_000_000
#: What may follow a format that has no time: one file often spells its dates and timestamps alike.
IMPLIED_TIMES = (" %H:%M:%S", " %H:%M", " %H:%M:%S.%f")


def number_pattern(decimal: str, groupers: str = "") -> str:
    whole = r"0|[1-9]\d*"
    if groupers:
        # Groups of two before the last one are the Indian way.
        whole += rf"|[1-9]\d{{0,2}}(?:[{groupers}]\d{{3}})+"
        whole += rf"|[1-9]\d?(?:[{groupers}]\d\d)+[{groupers}]\d{{3}}"
    return rf"-?(?:(?:{whole})(?:[{decimal}]\d+)?|[{decimal}]\d+)(?:[eE][+-]?\d{{1,4}})?"


class NumberSpelling:
    """The `decimal`, `thousands`, `accounting` and `currency` options."""

    def __init__(self, options: ReadOptions) -> None:
        thousands = options.thousands or ""
        self._decimal = options.decimal or ("," if thousands == "." else ".")
        if self._decimal not in (".", ","):
            raise SourceError("decimal must be '.' or ','.")
        kinds = (".", ",", "_", SPACES, APOSTROPHES)
        self._groupers = next((kind for kind in kinds if thousands in list(kind)), "")
        if thousands and self._groupers in ("", self._decimal):
            raise SourceError(
                "thousands must be a comma, point, space, apostrophe or underscore, "
                "and not the decimal mark."
            )
        self._rewrites = _currency_rewrites(options.currency)
        if options.accounting or (options.currency and options.accounting is None):
            self._rewrites += _NEGATIVES
        self.is_plain = self._decimal == "." and not thousands and not self._rewrites
        self.is_given = bool(options.decimal) or not self.is_plain

    def with_plain_signs(self, values: pa.Array) -> pa.Array:
        """Drop the currency, and write an accountant's negative with a minus in front."""
        if self._rewrites:
            values = pc.utf8_trim(values, SPACES)
        for pattern, replacement in self._rewrites:
            values = pc.replace_substring_regex(values, f"^{pattern}$", replacement)
        return values

    def fits(self, values: pa.Array) -> bool:
        pattern = number_pattern(self._decimal, self._groupers)
        return self.is_plain or all_match(self.with_plain_signs(values), pattern)

    def to_plain(self, values: pa.Array) -> pa.Array:
        values = self.with_plain_signs(values)
        for grouper in self._groupers:
            values = pc.replace_substring(values, grouper, "")
        return values if self._decimal == "." else pc.replace_substring(values, ",", ".")


def _currency_rewrites(currency: str | None) -> list[tuple[str, str]]:
    """Drop one named currency, and no other: $5 is not 5 euros."""
    if currency is None:
        return []
    if not re.fullmatch(r"[^\d\s(),.+-][^\d(),+-]*", currency):
        raise SourceError(Option("currency"), " must be one sign or code, such as $ or EUR.")
    sign = f"[{SPACES}]*{re.escape(currency)}[{SPACES}]*"
    return [
        (f"(?:{sign}-|-{sign})", "0"),  # as Excel's accounting format writes zero
        (f"([(\\-{MINUS}]?){sign}(.+)", r"\1\2"),
        (f"(.+?){sign}([)-]?)", r"\1\2"),
    ]


class DateSpelling:
    """The `date_format` option, for one column.

    Python parses each distinct value: Arrow's strptime turns 31 February into March.
    """

    def __init__(self, date_format: str) -> None:
        directives = set(re.findall("%(.)", date_format))
        if not directives & set("YyG") or not _reads_back(date_format):
            raise SourceError(
                "date_format must be a strptime format with a year, like %d/%m/%Y, "
                "and with no part that strptime ignores, such as a week without its day."
            )
        self._zone = "UTC" if "z" in directives else None
        self._has_time = bool(directives & set("HIMSfXz"))
        self._ignores_half_day = "p" in directives and "I" not in directives
        times = () if self._has_time else IMPLIED_TIMES
        self._formats = [date_format + time for time in ("", *times)]
        if "Z" in directives and not self._zone:
            # strptime takes the name of the machine's zone too, and ignores it.
            self._formats = [f.replace("%Z", utc) for f in self._formats for utc in ("UTC", "GMT")]

    @property
    def type(self) -> pa.DataType:
        return pa.timestamp("us", self._zone) if self._has_time else pa.date32()

    def add(self, values: pa.Array) -> bool:
        """Add values that are not NULL. Return False if one of them does not parse."""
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
            if not (moment := parse_date(text, date_format)):
                continue
            # With no separators and no padding, 2024111 is two different days.
            if text.isdigit() and moment.strftime(date_format) != text:
                continue
            if self._ignores_half_day and moment.strftime("%p").lower() not in text.lower():
                continue
            moment = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
            return (moment - _EPOCH) // timedelta(microseconds=1)
        raise ValueError("not a date in this format")


def parse_date(text: str, date_format: str) -> datetime | None:
    try:
        return datetime.strptime(text, date_format)
    except ValueError:
        return None


def _reads_back(date_format: str) -> bool:
    """Whether strptime heeds all that the format writes."""
    try:
        text = datetime(2001, 11, 23, 22, 33, 44, tzinfo=UTC).strftime(date_format)
        parsed = datetime.strptime(text, date_format).replace(tzinfo=UTC)
    except (ValueError, re.error):
        return False
    return parsed.strftime(date_format) == text
