"""Values as the text that databases parse, and checks on what a declared type holds."""

import re
from collections.abc import Callable, Iterable
from datetime import date, timedelta
from decimal import MAX_PREC, Context, Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff_connectors.patching.values import Values
from arrowdiff_connectors.quoting import literal
from arrowdiff_connectors.support.buffers import (
    Mask,
    bytes_and_edges,
    from_numpy,
    to_mask,
    to_numpy,
)

_SECOND = 10**9
_DAY = 86_400 * _SECOND
_EVERY_DIGIT = Context(prec=MAX_PREC)
_EPOCH = date(1970, 1, 1)
_DAYS_IN_400_YEARS = 146_097
_ODD = r"[\p{C}\p{Zl}\p{Zp}\\]|[^\P{Zs} ]"
# The parsers limit how deep an expression is, and each || is one level.
_LONGEST_CHAIN = 50


def from_texts(texts: Iterable[str]) -> pa.Array:
    """Unlike `pa.array`, it does not import pandas."""
    encoded = [text.encode() for text in texts]
    edges = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    buffers = [None, pa.py_buffer(edges), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.large_string(), len(encoded), buffers)


def join(*parts: pa.Array | str, separator: str = "") -> pa.Array:
    """Put the parts of each row end to end. The result is NULL where any part is."""
    texts = (from_texts([part])[0] if isinstance(part, str) else part for part in parts)
    return pc.binary_join_element_wise(*texts, from_texts([separator])[0])


def or_else(texts: pa.Array, otherwise: str) -> pa.Array:
    return pc.coalesce(texts, from_texts([otherwise])[0]) if texts.null_count else texts


def only(texts: pa.Array, wanted: Mask) -> pa.Array:
    return texts if wanted.all() else pc.if_else(from_numpy(wanted), texts, no_texts(1)[0])


def no_texts(count: int) -> pa.Array:
    return pa.nulls(count, pa.large_string())


def matches(text: pa.Array, pattern: str) -> Mask:
    return to_mask(pc.match_substring_regex(text, pattern))


def respelt(
    texts: pa.Array, where: Mask, values: pa.Array, spell: Callable[[Any], str]
) -> pa.Array:
    """The texts, with those few that Arrow cannot spell made from their values in Python."""
    if not where.any():
        return texts
    mask = from_numpy(where)
    return pc.replace_with_mask(
        texts, mask, from_texts(map(spell, values.filter(mask).to_pylist()))
    )


def in_quotes(text: pa.Array, escaped: Callable[[str], str]) -> pa.Array:
    """Plain literals. Text with a backslash or an unprintable character goes to `escaped`."""
    text = text.cast(pa.large_string())
    letters = bytes_and_edges(text)[0]
    has_quotes = (letters == ord("'")).any()
    literals = join("'", pc.replace_substring(text, "'", "''") if has_quotes else text, "'")
    if not ((letters < ord(" ")) | (letters > ord("~")) | (letters == ord("\\"))).any():
        return literals
    return respelt(literals, matches(text, _ODD), text, escaped)


def is_odd(character: str) -> bool:
    return character == "\\" or not character.isprintable()


def concatenation(text: str, function: str) -> str:
    """The text as plain literals and calls of the function that gives a character by its number."""
    marked = "".join(
        f"\0{function}({ord(letter)})\0" if is_odd(letter) else letter for letter in text
    )
    parts = [part if n % 2 else literal(part) for n, part in enumerate(marked.split("\0")) if part]
    while True:
        starts = range(0, len(parts), _LONGEST_CHAIN)
        parts = [f"({' || '.join(parts[n : n + _LONGEST_CHAIN])})" for n in starts]
        if len(parts) == 1:
            return parts[0]


def hex_digits(array: pa.Array) -> pa.Array:
    array = array.cast(pa.large_binary())
    data, edges = bytes_and_edges(array)
    parts = [array.is_valid().buffers()[1], pa.py_buffer(2 * edges.astype(np.int64))]
    digits = pa.py_buffer(data.tobytes().hex().encode())
    return pa.Array.from_buffers(pa.large_string(), len(array), [*parts, digits])


def plain_text(values: Values, zone: str = "+00", eras: bool = False) -> pa.Array:
    """A flat value as text. With `eras` the year 0 is 1 BC."""
    array = values.array
    if values.family == "interval":
        return respelt(no_texts(len(array)), to_mask(array.is_valid()), array, _interval)
    if values.family == "instant":
        return _instants(values, zone if getattr(array.type, "tz", None) else "", eras)
    if pa.types.is_decimal(array.type):
        text = array.cast(pa.large_string())
        return respelt(text, matches(text, "E"), array, "{:f}".format)
    return values.text()


def _interval(value: pa.MonthDayNano) -> str:
    seconds, microseconds = divmod(abs(value.nanoseconds) // 1000, 10**6)
    clock = f"{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}.{microseconds:06}"
    sign = "-" if value.nanoseconds < 0 else ""
    return f"{value.months} months {value.days} days {sign}{clock}"


def _instants(values: Values, zone: str, eras: bool) -> pa.Array:
    array = values.array

    def far(ticks: int) -> str:
        days, rest = divmod(ticks * values.tick, _DAY)
        cycles, days = divmod(days, _DAYS_IN_400_YEARS)
        day = _EPOCH + timedelta(days)
        year, era = day.year + 400 * cycles, ""
        if eras and year < 1:
            year, era = 1 - year, " BC"
        clock = f" {timedelta(microseconds=rest // 1000)}{zone}" if values.tick < _DAY else ""
        sign = "-" if year < 0 else ""
        return f"{sign}{abs(year):04}-{day:%m-%d}{clock}{era}"

    ticks = to_numpy(array)
    valid = to_mask(array.is_valid())
    is_far = valid & outside_days(values, date.min, date.max)
    near = from_numpy(ticks, valid & ~is_far)
    is_date = pa.types.is_date(array.type)
    text = near.view(array.type if is_date else pa.timestamp(array.type.unit)).cast(
        pa.large_string()
    )
    if not is_date and values.tick < _SECOND:
        text = pc.utf8_rtrim(pc.utf8_rtrim(text, "0"), ".")
    return respelt(join(text, zone) if zone else text, is_far, from_numpy(ticks), far)


def outside_days(values: Values, first: date | int, last: date | int) -> Mask:
    """Which instants lie outside these days, given as dates or as days since 1970."""
    low, high = ((day - _EPOCH).days if isinstance(day, date) else day for day in (first, last))
    days = to_numpy(values.array) // (_DAY // values.tick)
    return (days < low) | (days > high)


def finer_than(values: Values, digits: int) -> Mask:
    """Which times or intervals have more digits after the second's point."""
    array, step = values.array, 10 ** (9 - digits)
    if values.family == "interval":
        nanoseconds = np.frombuffer(array.buffers()[1], np.int64)[1::2]
        return nanoseconds[array.offset : array.offset + len(array)] % step != 0
    return to_numpy(array) % max(1, step // values.tick) != 0


def not_among(text: pa.Array, labels: Iterable[str]) -> Mask:
    return ~to_mask(pc.is_in(text.cast(pa.large_string()), from_texts(labels)))


def failing(array: pa.Array, test: Callable[[Any], bool]) -> Mask:
    return np.array([value is not None and not test(value) for value in array.to_pylist()], bool)


def has_room(number: Decimal, precision: int, scale: int) -> bool:
    """Whether SQL's DECIMAL of this size holds the number."""
    exponent = number.normalize(_EVERY_DIGIT).as_tuple().exponent
    if not isinstance(exponent, int):
        return False
    return not number or (-exponent <= scale and number.adjusted() < precision - scale)


def sizes_in(declared: str) -> list[int]:
    """The numbers in a type's brackets, such as 10 and 2 in numeric(10,2)."""
    found = re.search(r"\((\d+(?:, ?-?\d+)?)\)", declared)
    return [int(size) for size in found[1].split(",")] if found else []
