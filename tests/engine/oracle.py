"""The rules of equality in plain Python, written apart from the engine's SQL."""

import math
import re
from collections import Counter, defaultdict
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from fractions import Fraction

_NUMBER = re.compile(r"-?((0|[1-9]\d*)(\.\d+)?|\.\d+)([eE][+-]?\d{1,4})?", re.ASCII)
_INSTANT = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)?)?")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Float32(float):
    """A float that knows its width."""

    def shortest(self):
        import numpy

        return Fraction(Decimal(str(numpy.float32(self))))


class Map(list):
    """A map's entries."""


def _is_number(value):
    return isinstance(value, int | float | Decimal)


def _microseconds(value):
    if not isinstance(value, datetime):
        value = datetime(value.year, value.month, value.day)
    return (value.replace(tzinfo=value.tzinfo or UTC) - _EPOCH) // timedelta(microseconds=1)


def _parsed(text, like):
    """The text as a value of the other side's sort, or the text itself."""
    if isinstance(like, bool) and text.lower() in ("true", "false", "t", "f"):
        return text[0] in "tT"
    if _is_number(like) and (_NUMBER.fullmatch(text) or text.lower() in ("nan", "inf", "-inf")):
        return Decimal(text)
    if isinstance(like, date) and _INSTANT.fullmatch(text):
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            return text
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


def equal(left, right, tolerance=0):
    if left is None or right is None:
        return left is right
    if isinstance(left, str) != isinstance(right, str):
        text, typed = (left, right) if isinstance(left, str) else (right, left)
        parsed = _parsed(text, typed)
        return not isinstance(parsed, str) and equal(parsed, typed, tolerance)
    if _is_number(left):
        if not (math.isfinite(left) and math.isfinite(right)):
            return str(float(left)) == str(float(right))
        if _readings(left, right) & _readings(right, left):
            return True
        if not tolerance or isinstance(left, bool) or isinstance(right, bool):
            return False
        if isinstance(left, float) and isinstance(right, float):
            return abs(left - right) <= tolerance
        exact = [_shortest(it) if isinstance(it, float) else Fraction(it) for it in (left, right)]
        return abs(exact[0] - exact[1]) <= Fraction(str(tolerance))
    if isinstance(left, date):
        return _microseconds(left) == _microseconds(right)
    if isinstance(left, Map):
        left, right = dict(left), dict(right)
    if isinstance(left, dict):
        return left.keys() == right.keys() and all(
            equal(left[k], right[k], tolerance) for k in left
        )
    if isinstance(left, list):
        pairs = zip(left, right, strict=False)
        return len(left) == len(right) and all(equal(*pair, tolerance) for pair in pairs)
    return left == right


def canonical(value, like):
    """What a key is matched by. `like` is any value of the other side's type."""
    if isinstance(value, str) and not isinstance(like, str):
        value = _parsed(value, like)
    if _is_number(value):
        if not math.isfinite(value):
            return ("special", str(float(value)))
        shortest = isinstance(value, float) and isinstance(like, Decimal | str)
        return ("number", _shortest(value) if shortest else Fraction(value))
    if isinstance(value, date):
        return ("instant", _microseconds(value))
    if isinstance(value, Map):
        return ("map", frozenset((k, canonical(v, like[0][1])) for k, v in value))
    if isinstance(value, dict):
        return ("struct", frozenset((k, canonical(v, like[k])) for k, v in value.items()))
    if isinstance(value, list):
        return ("list", tuple(canonical(item, like[0]) for item in value))
    return value


def compare(sides, likes, keys, tolerance=0, pair=False):
    """Count rows by status and changes by column, or return None for a repeated key.

    Each side is a list of tuples whose first `keys` values are the key. With `pair`, there must be
    one other column, of integers, so that value order is plain.
    """
    width = len(likes[0])
    groups = defaultdict(lambda: ([], []))
    for side, rows in enumerate(sides):
        for row in rows:
            key = tuple(map(canonical, row[: keys or width], likes[1 - side]))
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
            changed = [
                n for n in range(keys or width, width) if not equal(one[n], other[n], tolerance)
            ]
            counts["different" if changed else "identical"] += 1
            changes.update(changed)
        counts["left_only"] += max(0, len(left) - len(right))
        counts["right_only"] += max(0, len(right) - len(left))
    return counts, changes
