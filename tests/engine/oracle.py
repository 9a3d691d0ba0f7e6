"""The rules of equality in plain Python, written apart from the engine's SQL."""

import json
import math
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from uuid import UUID

_NUMBER = re.compile(r"-?((0|[1-9]\d*)(\.\d+)?|\.\d+)([eE][+-]?\d{1,4})?", re.ASCII)
_CLOCK = r"\d\d:\d\d(:\d\d(\.\d+)?)?"
_INSTANT = re.compile(rf"\d{{4}}-\d\d-\d\d([T ]{_CLOCK}(Z|[+-]\d\d:\d\d)?)?")
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_STEPS = {"millisecond": 10**3, "second": 10**6, "minute": 60 * 10**6, "day": 86_400 * 10**6}


@dataclass(frozen=True)
class Loose:
    """The loosening options, as `diff` takes them."""

    tolerance: float = 0
    rel_tolerance: float = 0
    timestamp_precision: str = ""
    time_tolerance: timedelta = timedelta(0)
    null_equals_empty: bool = False
    ignore_case: bool = False
    trim: bool = False

    @classmethod
    def among(cls, options):
        return cls(**{name: options[name] for name in vars(cls()) if name in options})


EXACT = Loose()


class Float32(float):
    """A float that knows its width."""

    def shortest(self):
        import numpy

        return Fraction(Decimal(str(numpy.float32(self))))


class Map(list):
    """A map's entries."""


@dataclass(frozen=True)
class Json:
    text: str


@dataclass(frozen=True)
class Mixed:
    """A value of a column in which each states its own type."""

    value: object


def _is_number(value):
    return isinstance(value, int | float | Decimal)


def _is_time(value):
    return isinstance(value, date | time | timedelta)


def _microseconds(value, unit=""):
    """The sort of time and its count, cut to the unit."""
    if isinstance(value, timedelta):
        return "duration", value // _MICROSECOND
    sort = "clock" if isinstance(value, time) else "instant"
    if sort == "clock":
        value = datetime.combine(_EPOCH, value)
    elif not isinstance(value, datetime):
        value = datetime(value.year, value.month, value.day)
    value = value.replace(tzinfo=value.tzinfo or UTC).astimezone(UTC)
    if unit == "month" and sort == "instant":
        value = datetime(value.year, value.month, 1, tzinfo=UTC)
    count = (value - _EPOCH) // _MICROSECOND
    return sort, count - count % _STEPS.get(unit, 1)


def _loosened(text, loose):
    text = text.strip() if loose.trim else text
    return text.casefold() if loose.ignore_case else text


def _is_missing(value, loose):
    value = value.value if isinstance(value, Mixed) else value
    if loose.null_equals_empty and isinstance(value, str):
        return not _loosened(value, loose)
    return value is None or (loose.null_equals_empty and value == Json('""'))


def _parsed(text, like, loose=EXACT):
    """The text as a value of the other side's sort, or the text itself."""
    if isinstance(like, bytes):
        return text.encode()
    bare = text.strip() if loose.trim else text
    if isinstance(like, bool) and bare.lower() in ("true", "false", "t", "f"):
        return bare[0] in "tT"
    if _is_number(like) and (_NUMBER.fullmatch(bare) or bare.lower() in ("nan", "inf", "-inf")):
        return Decimal(bare)
    if isinstance(like, UUID) and _UUID.fullmatch(bare):
        return UUID(bare)
    try:
        if isinstance(like, date) and _INSTANT.fullmatch(bare):
            return datetime.fromisoformat(bare)
        if isinstance(like, time) and re.fullmatch(_CLOCK, bare):
            return time.fromisoformat(bare)
    except ValueError:
        pass
    return text


def _shortest(number):
    return number.shortest() if isinstance(number, Float32) else Fraction(Decimal(repr(number)))


def _readings(number, other):
    """Every exact number that this one stands for."""
    readings = {Fraction(number)}
    if isinstance(number, Float32) and type(other) is float:
        readings.add(Fraction(float(number.shortest())))
    elif isinstance(number, float) and not isinstance(other, float):
        readings.add(_shortest(number))
        if not isinstance(number, Float32):
            readings.add(Fraction(Decimal(f"{number:.17g}")))
    return readings


def _equal_numbers(left, right, loose):
    if not (math.isfinite(left) and math.isfinite(right)):
        return str(float(left)) == str(float(right))
    if _readings(left, right) & _readings(right, left):
        return True
    bands = loose.tolerance, loose.rel_tolerance
    if not any(bands) or isinstance(left, bool) or isinstance(right, bool):
        return False
    if not (isinstance(left, float) and isinstance(right, float)):
        left, right = (_shortest(n) if isinstance(n, float) else Fraction(n) for n in (left, right))
        bands = [Fraction(str(band)) for band in bands]
    return abs(left - right) <= max(bands[0], bands[1] * max(abs(left), abs(right)))


def _equal_times(left, right, loose):
    (sort, one), (other_sort, other) = _microseconds(left), _microseconds(right)
    if sort == other_sort and abs(one - other) <= loose.time_tolerance // _MICROSECOND:
        return True
    unit = loose.timestamp_precision
    return _microseconds(left, unit) == _microseconds(right, unit)


def _equal_texts(left, right, loose):
    if _loosened(left, loose) == _loosened(right, loose):
        return True
    if not loose.timestamp_precision and not loose.time_tolerance:
        return False
    readings = (
        [_parsed(value, like, loose) for value in (left, right)] for like in (_EPOCH, time())
    )
    return any(all(map(_is_time, pair)) and _equal_times(*pair, loose) for pair in readings)


def _document(text):
    """It raises ValueError for text that is no JSON."""
    return json.loads(text, parse_int=Decimal, parse_float=Decimal)


def _stated(value):
    """Every part of a document states its type."""
    if isinstance(value, list):
        return list(map(_stated, value))
    if isinstance(value, dict):
        return Map((name, _stated(item)) for name, item in value.items())
    return None if value is None else Mixed(value)


def _stated_type(value):
    return "number" if _is_number(value) and not isinstance(value, bool) else type(value)


def _equal_json(document, other, loose):
    value = _stated(_document(document.text))
    if isinstance(other, Json):
        return equal(value, _stated(_document(other.text)), loose)
    if value is not None and equal(value, other, loose):
        return True
    try:
        return isinstance(other, str) and equal(value, _stated(_document(other)), loose)
    except ValueError:
        return False


def equal(left, right, loose=EXACT):
    missing = _is_missing(left, loose), _is_missing(right, loose)
    if any(missing):
        return all(missing)
    if isinstance(left, Json) or isinstance(right, Json):
        return _equal_json(*((left, right) if isinstance(left, Json) else (right, left)), loose)
    both_stated = isinstance(left, Mixed) and isinstance(right, Mixed)
    left, right = (value.value if isinstance(value, Mixed) else value for value in (left, right))
    if both_stated and _stated_type(left) != _stated_type(right):
        return False
    if isinstance(left, str) and isinstance(right, str):
        return _equal_texts(left, right, loose)
    if isinstance(left, str) or isinstance(right, str):
        text, typed = (left, right) if isinstance(left, str) else (right, left)
        parsed = _parsed(text, typed, loose)
        return not isinstance(parsed, str) and equal(parsed, typed, loose)
    if _is_number(left) and _is_number(right):
        return _equal_numbers(left, right, loose)
    if _is_time(left) and _is_time(right):
        return _equal_times(left, right, loose)
    if isinstance(left, Map) and isinstance(right, Map):
        return dict(left).keys() == dict(right).keys() and equal(dict(left), dict(right), loose)
    left, right = (dict(value) if isinstance(value, Map) else value for value in (left, right))
    if isinstance(left, dict) and isinstance(right, dict):
        return all(equal(left.get(name), right.get(name), loose) for name in left | right)
    if isinstance(left, list) and isinstance(right, list):
        pairs = zip(left, right, strict=False)
        return len(left) == len(right) and all(equal(*pair, loose) for pair in pairs)
    left, right = (value.bytes if isinstance(value, UUID) else value for value in (left, right))
    return left == right


def canonical(value, like, loose=EXACT):
    """What a key is matched by. `like` is any value of the other side's type.

    JSON and mixed values have one only against their own sort.
    """
    if _is_missing(value, loose):
        return None
    if isinstance(value, Json):
        return ("document", _canonical_part(_document(value.text), loose))
    if isinstance(value, Mixed):
        return (_stated_type(value.value), canonical(value.value, value.value, loose))
    if isinstance(value, str) and not isinstance(like, str):
        value = _parsed(value, like, loose)
    for sort in (_EPOCH, time()):
        if isinstance(value, str) and loose.timestamp_precision:
            value = _parsed(value, sort, loose)
    if _is_number(value):
        if not math.isfinite(value):
            return ("special", str(float(value)))
        shortest = isinstance(value, float) and isinstance(like, Decimal | str)
        return ("number", _shortest(value) if shortest else Fraction(value))
    if _is_time(value):
        return _microseconds(value, loose.timestamp_precision)
    if isinstance(value, Map):
        return ("map", frozenset((k, canonical(v, like[0][1], loose)) for k, v in value))
    if isinstance(value, dict):
        return ("struct", frozenset((k, canonical(v, like[k], loose)) for k, v in value.items()))
    if isinstance(value, list):
        return ("list", tuple(canonical(item, like[0], loose) for item in value))
    if isinstance(value, UUID):
        return value.bytes
    return _loosened(value, loose) if isinstance(value, str) else value


def _canonical_part(value, loose):
    if isinstance(value, list):
        return ("list", tuple(_canonical_part(item, loose) for item in value))
    if isinstance(value, dict):
        return ("map", frozenset((k, _canonical_part(v, loose)) for k, v in value.items()))
    return canonical(Mixed(value), None, loose)


def compare(sides, likes, keys, loose=EXACT, pair=False, where=None):
    """Count rows by status and changes by column, or return None for a repeated key.

    Each side is a list of tuples whose first `keys` values are the key. With `pair`, there must be
    one other column, of integers, so that value order is plain. `where` is a test of a row.
    """
    width = len(likes[0])
    groups = defaultdict(lambda: ([], []))
    for side, rows in enumerate(sides):
        for row in filter(where, rows):
            matching = zip(row[: keys or width], likes[1 - side], strict=False)
            key = tuple(canonical(*value, EXACT if keys else loose) for value in matching)
            groups[key][side].append(row)
    counts, changes = Counter(), Counter()
    for left, right in groups.values():
        if keys and not pair and max(len(left), len(right)) > 1:
            return None
        if pair:
            values = Counter(row[-1] for row in left), Counter(row[-1] for row in right)
            counts["identical"] += (values[0] & values[1]).total()
            left, right = (
                [(v,) * width for v in sorted(rest.elements(), key=lambda v: (v is None, v or 0))]
                for rest in (values[0] - values[1], values[1] - values[0])
            )
        for one, other in zip(left, right, strict=False):
            changed = [n for n in range(keys or width, width) if not equal(one[n], other[n], loose)]
            counts["different" if changed else "identical"] += 1
            changes.update(changed)
        counts["left_only"] += max(0, len(left) - len(right))
        counts["right_only"] += max(0, len(right) - len(left))
    return counts, changes
