"""Numbers became a * x + b, perhaps rounded afterwards; or times moved by a constant."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import ROUND_HALF_DOWN, ROUND_HALF_UP, Decimal
from fractions import Fraction
from itertools import chain, islice
from typing import Literal, Self

import numpy as np

from arrowdiff.engine.cells import EPSILON, LARGEST_SAFE, Cells, Doubles, Values
from arrowdiff.engine.columns import arrays
from arrowdiff.engine.columns.buffers import Mask, to_numpy
from arrowdiff.explain.causes.numbers.exact_numbers import calculate
from arrowdiff.explain.causes.numbers.lines import Line, line_through, roundings
from arrowdiff.explain.causes.numbers.rounding import (
    MOST_DECIMALS,
    check_decimals,
    grid,
    is_steps,
    likely_decimals,
)
from arrowdiff.explain.causes.times.zones import common_gap, is_zone_offset, shifted
from arrowdiff.explain.step import Step, is_beyond_noise
from arrowdiff.quantities import spell_duration

# More decimals than this are taken to be those of a float that was written out.
_MOST_EXACT_DECIMALS = 5
_MOST_OPENINGS = 2
_DAY = 86_400
# Rounded data cannot show all the digits of these: inch, foot, yard, mile, nautical mile, pound,
# ounce, US gallon, calorie.
_UNIT_FACTORS = (
    2.54,
    0.3048,
    0.9144,
    1.609344,
    1.852,
    0.45359237,
    28.349523125,
    3.785411784,
    4.184,
)


@dataclass(frozen=True)
class Linear(Step):
    """With `of` "seconds" the column holds times, and they moved by `b` seconds."""

    kind = "linear"
    is_expectation = True
    a: float = 1
    b: float = 0
    decimals: int | None = None
    of: Literal["seconds"] | None = None

    def __post_init__(self) -> None:
        check_decimals(self.decimals or 0)
        if self.of and (self.a != 1 or abs(self.b) > 9e9):
            raise ValueError("times can only be moved, by b seconds, and by less than 285 years")

    @classmethod
    def guess(cls, changed: Cells) -> Iterator[Self]:
        gap = common_gap(changed)
        if gap and abs(gap) < 9e9 and not is_zone_offset(gap):
            yield cls(b=gap, of="seconds")
        if not changed.are_numbers:
            return
        changed = changed.where(~np.isnan(changed.relative_gaps) & is_beyond_noise(changed))
        if (line := line_through(changed)) is None:
            return
        changed = Cells(changed.left.roughly(), changed.right.roughly())
        best, most = None, len(changed) // 2
        for decimals in (None, *likely_decimals(changed.right)):
            room = 1e-6 * line.size + (0 if decimals is None else 10.0**-decimals)
            if line.miss > room or most >= len(changed):
                continue
            factors = () if decimals is None else _factors_that_round_right(line, decimals)
            for a, b in chain(((factor, 0) for factor in factors), line.plain_forms()):
                step = cls(a, b, decimals)
                if (a, b) != (1, 0) and (held := np.count_nonzero(step.holds(changed))) > most:
                    # A later line has more to fit with, so it must do clearly better.
                    best, most = step, int(held) + len(changed) // 50
                if most >= len(changed):
                    break
        if best:
            yield best

    @classmethod
    def openings(cls, changed: Cells) -> Iterator[Self]:
        gaps = changed.right.seconds - changed.left.seconds
        if not np.isnan(gaps).all() and 0 < abs(days := np.ceil(np.nanmedian(gaps) / _DAY)) < 1e5:
            yield from (cls(b=int(n * _DAY), of="seconds") for n in (days, days - 1) if n)
        if not (line := line_through(changed)) or line.miss <= 1e-14 * line.size:
            return
        forms = list(islice(line.plain_forms(), _MOST_OPENINGS))
        for decimals in likely_decimals(changed.right)[:1]:
            forms[:0] = _lines_before_a_cut(changed, decimals)
        if forms[:1] != [(1, 0)]:
            yield from (cls(a, b) for a, b in forms)

    @property
    def ways(self) -> int:
        """A program may divide where the rule multiplies."""
        return 0 if self.decimals is not None else 1 if self.of or not self.a else 2

    def predict(self, left: Values, way: int) -> Values:
        if self.of:
            return left.like(shifted(left.instants, round(self.b * 1e9)))
        numbers = left.readings[-1]
        line = (numbers / (1 / self.a) if way else numbers * self.a) + self.b
        is_safe = np.maximum(np.abs(numbers), np.abs(line)) < LARGEST_SAFE
        return left.of_numbers(np.where(is_safe, line, np.nan))

    def exact(self, left: Values) -> tuple[Values, Mask]:
        if self.of:
            return super().exact(left)
        new = self._as_decimals(left, self.decimals)
        if self.decimals is None:
            return new, new.present
        return new, new.equals(self._as_decimals(left, self.decimals, ROUND_HALF_DOWN))

    def _as_decimals(
        self, left: Values, decimals: int | None, rounding: str = ROUND_HALF_UP
    ) -> Values:
        factor, offset = _as_meant(self.a), Decimal(repr(self.b))

        def line(x: Decimal) -> Decimal:
            y = x * factor.numerator / factor.denominator + offset
            return y if decimals is None else y.quantize(Decimal(1).scaleb(-decimals), rounding)

        return calculate(line, left)

    def is_evidence(self, changed: Cells) -> Mask:
        return is_beyond_noise(changed)

    @property
    def least_distinct(self) -> int:
        return 2 + (self.a != 1) + (self.b != 0) + (self.decimals is not None)

    def applies(self, left: Values) -> Mask:
        applies = ~np.isnan(left.seconds if self.of else left.numbers)
        return applies | (_infinite_signs(left) != 0) if self.a < 0 else applies

    def holds(self, cells: Cells) -> Mask:
        if self.of:
            return super().holds(cells)
        held = np.any([self._holds(x, cells.right) for x in cells.left.readings], axis=0)
        if cells.right.kind.bits == 32 and self.decimals is None:
            x = cells.left.numbers.astype("f4")
            a, divisor, b = np.array([self.a, 1 / (self.a or 1), self.b], "f4")
            held |= (cells.right.numbers == x * a + b) | (
                bool(a) & (cells.right.numbers == x / divisor + b)
            )
        if self.a < 0:
            held |= _infinite_signs(cells.left) * _infinite_signs(cells.right) < 0
        if (is_long := self._outruns_doubles(cells)).any():
            long = cells.where(is_long)
            decimals, scale = self.decimals, long.right.kind.scale
            if decimals is None and scale > _MOST_EXACT_DECIMALS:
                decimals = scale
            halves = (ROUND_HALF_UP,) if decimals is None else (ROUND_HALF_UP, ROUND_HALF_DOWN)
            allowed = (self._as_decimals(long.left, decimals, rounding) for rounding in halves)
            held[is_long] = np.any([long.right.equals(values) for values in allowed], axis=0)
        return held

    def _outruns_doubles(self, cells: Cells) -> Mask:
        """The cells whose right value is exact, and has or needs digits that a double lacks."""
        right, kind = cells.right, cells.right.kind
        if kind.family == "float":
            return np.zeros(len(cells), bool)
        size = np.abs(self.a * cells.left.numbers) + abs(self.b)
        scale = min(kind.scale, _MOST_EXACT_DECIMALS) if self.decimals is None else self.decimals
        is_long = size >= LARGEST_SAFE / 10.0 ** (scale + 1)
        left = cells.left.kind
        if left.family == "decimal" and not left.inferred and left.whole_digits + left.scale > 15:
            is_long |= cells.left.matches(r"[1-9](\.?\d){15}")
        if self.decimals is not None:
            return is_long
        if kind.family == "integer" or (kind.family == "decimal" and not kind.inferred):
            return is_long | (kind.scale > _MOST_EXACT_DECIMALS)
        # Text may hold a float that was written out, but that has at most 17 digits.
        return is_long | right.matches(r"[1-9](\.?\d){16,}\.?[1-9]")

    def _holds(self, x: Doubles, right: Values) -> Mask:
        line, size = self.a * x + self.b, np.abs(self.a * x) + abs(self.b)
        slack = 4 * EPSILON * size
        if self.decimals is None:
            return right.are_near(line, slack)
        steps = np.rint(right.numbers * 10.0**self.decimals)
        near = np.abs(steps / 10.0**self.decimals - line) <= 0.5 / 10.0**self.decimals + slack
        return near & is_steps(right, np.where(near, steps, np.nan), self.decimals)

    def phrase_without_values(self) -> str:
        """Hides `b`, which is a value: the right one wherever the left is 0."""
        if self.b and not self.of:
            return "changed by a linear rule with a constant"
        return self.phrase()

    def phrase(self) -> str:
        if self.of:
            gap = spell_duration(abs(round(self.b * 1e9)))
            return f"moved {gap} {'later' if self.b > 0 else 'earlier'}"
        a, b = f"{self.a:.12g}", f"{abs(self.b):.12g}"
        if self.a == 1:
            change = f"{'rose' if self.b > 0 else 'fell'} by {b}"
        elif self.b:
            change = f"became {a} * x {'+' if self.b > 0 else '-'} {b}"
        elif self.a == -1:
            change = "changed its sign"
        elif self.a and len(divisor := f"{1 / self.a:.12g}") <= len(a) and abs(self.a) < 1:
            change = f"was divided by {divisor}"
        else:
            change = f"was multiplied by {a}"
        rounded = "" if self.decimals is None else f", then rounded to {grid(self.decimals)}"
        return f"{change}{rounded}"


def _infinite_signs(values: Values) -> Doubles:
    """1 for infinity, -1 for its negative, and 0 for any other value."""
    if values.kind.family != "float":
        return np.zeros(len(values))
    floats = to_numpy(arrays.decoded(values.array))
    return np.where(np.isinf(floats) & values.present, np.sign(floats), 0.0)


def _as_meant(factor: float) -> Fraction:
    """The plainest ratio that a float stands for, such as 1 / 2.54 or 5 / 9."""
    written = Fraction(repr(factor))
    if not factor or float(f"{factor:.12g}") == factor:
        return written
    ratios = (1 / Fraction(f"{1 / factor:.12g}"), written.limit_denominator(1000))
    near = (ratio for ratio in ratios if abs(ratio - written) <= 2 * EPSILON * abs(written))
    return next(near, written)


def _lines_before_a_cut(changed: Cells, decimals: int) -> Iterator[tuple[float, float]]:
    """Lines that fit if the result was cut, which leaves it half a step off on average."""
    x, y, half = changed.left.numbers, changed.right.numbers, 0.5 / 10.0**decimals
    for middle in (y + half * np.sign(y), y + half, y - half):
        line = line_through(Cells(changed.left, changed.right.of_numbers(middle)))
        if line and line.miss <= half:
            forms: list[tuple[float, float]]
            forms = [(a, 0) for a in _factors_that_round_right(line, decimals)]
            for a in dict.fromkeys(a for a, _ in islice(line.plain_forms(), 40)):
                shifts = line.y - a * line.x
                forms += [
                    (a, b) for b in _fewest_digits(*_most_shared(shifts - half, shifts + half))
                ]
            held = {
                (a, b): np.mean(np.abs(a * x + b - middle) <= half * 1.000001) for a, b in forms
            }
            if max(held.values(), default=0) >= 0.8:
                yield max(held, key=lambda form: held[form])


def _factors_that_round_right(line: Line, decimals: int) -> list[float]:
    """Each row allows a range of factors. These lie where the most ranges overlap."""
    x, y = line.x[line.x != 0], line.y[line.x != 0]
    half = 0.5 / 10.0**decimals * (1 + 1e-9)
    low, high = _most_shared(*np.sort([(y - half) / x, (y + half) / x], axis=0))
    plain = _plainest(low, high)
    units = [a for unit in _UNIT_FACTORS for a in (unit, 1 / unit) if low <= a <= high]
    # Over a wide range, that a unit fits is chance.
    return units + plain if high - low < 1e-3 * abs(low) else plain


def _most_shared(lows: Doubles, highs: Doubles) -> tuple[float, float]:
    """Where the most of these ranges overlap."""
    lows, highs = np.sort(lows), np.sort(highs)
    overlaps = np.arange(1, len(lows) + 1) - np.searchsorted(highs, lows)
    low = float(lows[overlaps.argmax()])
    return low, float(highs[np.searchsorted(highs, low)])


def _fewest_digits(low: float, high: float) -> list[float]:
    middles = (round((low + high) / 2, decimals) for decimals in range(MOST_DECIMALS))
    return [middle for middle in middles if low <= middle <= high][:1]


def _plainest(low: float, high: float) -> list[float]:
    return [number for number in roundings((low + high) / 2) if low <= number <= high][:1]
