"""Reading the amounts that users type: sizes, durations and tolerances."""

import re
from datetime import timedelta
from decimal import Decimal, InvalidOperation

NANOSECONDS = {
    "nanosecond": 1,
    "microsecond": 10**3,
    "millisecond": 10**6,
    "second": 10**9,
    "minute": 60 * 10**9,
    "hour": 3_600 * 10**9,
    "day": 86_400 * 10**9,
}
CALENDAR_UNITS = ("week", "month", "quarter", "year")

_UNIT_SPELLINGS = {
    **dict(zip(("ns", "us", "ms", "s", "m", "h", "d"), NANOSECONDS, strict=True)),
    "µs": "microsecond",
    "sec": "second",
    "min": "minute",
    **{unit + plural: unit for unit in (*NANOSECONDS, *CALENDAR_UNITS) for plural in ("", "s")},
}
_BYTES = {"": 1, "b": 1} | {
    prefix + suffix: base ** (power + 1)
    for power, prefix in enumerate("kmgt")
    for suffix, base in (("", 1000), ("b", 1000), ("ib", 1024))
}
_AMOUNT = re.compile(r"\s*([0-9]{1,20}(?:\.[0-9]{1,20})?)\s*(\S*)\s*")
_WIDEST_EXPONENT = 300


def parse_size(value: object) -> int:
    """Bytes, from a number or from text such as `1GB` or `512 MiB`."""
    match = _AMOUNT.fullmatch(str(value))
    if not match or match[2].lower() not in _BYTES:
        raise ValueError("must be a size such as 500MB or 2GB")
    return int(Decimal(match[1]) * _BYTES[match[2].lower()])


def parse_time_unit(value: object) -> str:
    unit = _UNIT_SPELLINGS.get(str(value).strip().lower())
    if unit is None:
        raise ValueError(f"must be one of {', '.join((*NANOSECONDS, *CALENDAR_UNITS))}")
    return unit


def parse_duration(value: object) -> int:
    """Nanoseconds, from a timedelta, a number of seconds, or text such as `500ms` or `2 hours`."""
    if isinstance(value, timedelta):
        value = f"{value // timedelta(microseconds=1)}us"
    elif isinstance(value, float):
        value = f"{value:.9f}"
    match = _AMOUNT.fullmatch(str(value))
    unit = _UNIT_SPELLINGS.get(match[2].lower() or "s") if match else None
    if not match or unit not in NANOSECONDS:
        raise ValueError("must be a duration such as 500ms, 2s or 1h, and not negative")
    return int(Decimal(match[1]) * NANOSECONDS[unit])


def spell_duration(nanoseconds: int) -> str:
    """The duration in the largest unit that divides it."""
    unit = next(u for u in reversed(NANOSECONDS) if nanoseconds % NANOSECONDS[u] == 0)
    count = nanoseconds // NANOSECONDS[unit]
    return f"{count} {unit}{'' if abs(count) == 1 else 's'}"


def parse_tolerance(value: object) -> Decimal:
    """The number as it was typed, so that 0.01 is one cent and not the double nearest to it."""
    try:
        number = Decimal(str(value))
    except InvalidOperation:
        share = " (for 1%, set rel_tolerance to 0.01)" if "%" in str(value) else ""
        raise ValueError(f"must be a number{share}") from None
    if not number.is_finite() or abs(number.adjusted()) > _WIDEST_EXPONENT:
        raise ValueError("must be a finite number between 1e-300 and 1e300, or 0")
    if number < 0:
        raise ValueError("must not be negative")
    return number
