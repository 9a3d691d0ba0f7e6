"""Values as the text that databases parse, and checks on what a declared type holds."""

import re
from collections.abc import Callable, Iterable
from datetime import date, timedelta
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff.engine.columns.buffers import (
    Mask,
    bytes_and_edges,
    from_numpy,
    from_texts,
    to_mask,
    to_numpy,
)
from arrowdiff.engine.columns.formatting import as_text, join
from arrowdiff.plan.kinds import Kind
from arrowdiff.quantities import NANOSECONDS

_DAY = NANOSECONDS["day"]
_EPOCH = date(1970, 1, 1)
_DAYS_IN_400_YEARS = 146_097
_ODD = r"[\p{C}\p{Zl}\p{Zp}\\]|[^\P{Zs} ]"
# The parsers limit how deep an expression is, and each || is one level.
_LONGEST_CHAIN = 50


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
        texts, mask, from_texts(list(map(spell, values.filter(mask).to_pylist())))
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
    marked = "".join(f"\0{function}({ord(it)})\0" if is_odd(it) else it for it in text)
    parts = [
        part if n % 2 else "'" + part.replace("'", "''") + "'"
        for n, part in enumerate(marked.split("\0"))
        if part
    ]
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


def plain_text(array: pa.Array, kind: Kind, zone: str = "+00", eras: bool = False) -> pa.Array:
    """A flat value as text. With `eras` the year 0 is 1 BC."""
    if kind.family == "interval":
        return respelt(no_texts(len(array)), to_mask(array.is_valid()), array, _interval)
    if kind.family == "instant":
        return _instants(array, kind, zone if getattr(array.type, "tz", None) else "", eras)
    if pa.types.is_decimal(array.type):
        text = array.cast(pa.large_string())
        return respelt(text, matches(text, "E"), array, "{:f}".format)
    return as_text(array, kind)


def _interval(value: pa.MonthDayNano) -> str:
    seconds, microseconds = divmod(abs(value.nanoseconds) // 1000, 10**6)
    clock = f"{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}.{microseconds:06}"
    return f"{value.months} months {value.days} days {'-' * (value.nanoseconds < 0)}{clock}"


def _instants(array: pa.Array, kind: Kind, zone: str, eras: bool) -> pa.Array:
    def far(ticks: int) -> str:
        days, rest = divmod(ticks * kind.tick, _DAY)
        cycles, days = divmod(days, _DAYS_IN_400_YEARS)
        day = _EPOCH + timedelta(days)
        year, era = day.year + 400 * cycles, ""
        if eras and year < 1:
            year, era = 1 - year, " BC"
        clock = f" {timedelta(microseconds=rest // 1000)}{zone}" if kind.tick < _DAY else ""
        return f"{'-' * (year < 0)}{abs(year):04}-{day:%m-%d}{clock}{era}"

    ticks = to_numpy(array)
    valid = to_mask(array.is_valid())
    is_far = valid & outside_days(array, kind, date.min, date.max)
    near = from_numpy(ticks, valid & ~is_far)
    is_date = pa.types.is_date(array.type)
    text = near.view(array.type if is_date else pa.timestamp(array.type.unit)).cast(
        pa.large_string()
    )
    if not is_date and kind.tick < NANOSECONDS["second"]:
        text = pc.utf8_rtrim(pc.utf8_rtrim(text, "0"), ".")
    return respelt(join(text, zone) if zone else text, is_far, from_numpy(ticks), far)


def outside_days(array: pa.Array, kind: Kind, first: date | int, last: date | int) -> Mask:
    """Which instants lie outside these days, given as dates or as days since 1970."""
    low, high = ((it - _EPOCH).days if isinstance(it, date) else it for it in (first, last))
    days = to_numpy(array) // (_DAY // kind.tick)
    return (days < low) | (days > high)


def finer_than(array: pa.Array, kind: Kind, digits: int) -> Mask:
    """Which times or intervals have more digits after the second's point."""
    step = 10 ** (9 - digits)
    if kind.family == "interval":
        nanoseconds = np.frombuffer(array.buffers()[1], np.int64)[1::2]
        return nanoseconds[array.offset : array.offset + len(array)] % step != 0
    return to_numpy(array) % max(1, step // kind.tick) != 0


def not_among(text: pa.Array, labels: Iterable[str]) -> Mask:
    return ~to_mask(pc.is_in(text.cast(pa.large_string()), from_texts(list(labels))))


def failing(array: pa.Array, test: Callable[[Any], bool]) -> Mask:
    return np.array([it is not None and not test(it) for it in array.to_pylist()], bool)


def sizes_in(declared: str) -> list[int]:
    """The numbers in a type's brackets, such as 10 and 2 in numeric(10,2)."""
    found = re.search(r"\((\d+(?:, ?-?\d+)?)\)", declared)
    return [int(size) for size in found[1].split(",")] if found else []


def labels_in(declared: str) -> list[str]:
    return [it.replace("''", "'") for it in re.findall(r"'((?:[^']|'')*)'", declared)]
