"""Numbers became a * x + b, perhaps rounded afterwards; or times moved by a constant."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain
from typing import Literal, Self

import numpy as np

from arrowdiff.engine.cells import EPSILON, LARGEST_SAFE, Cells, Doubles, Values
from arrowdiff.engine.columns.buffers import Mask
from arrowdiff.explain.causes.rounding import check_decimals, grid, is_steps, likely_decimals
from arrowdiff.explain.causes.time_zone import common_gap, is_zone_offset, shifted
from arrowdiff.explain.rule import CellRule
from arrowdiff.quantities import spell_duration

# More decimals than this are taken to be those of a float that was written out.
_MOST_EXACT_DECIMALS = 5
_LEAST_POINTS = 3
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
class Linear(CellRule):
    """With `of` "seconds" the column holds times, and they moved by `b` seconds."""

    kind = "linear"
    a: float = 1
    b: float = 0
    decimals: int | None = None
    of: Literal["seconds"] | None = None

    def __post_init__(self) -> None:
        check_decimals(self.decimals or 0)
        if self.of and (self.a != 1 or abs(self.b) > 9e9):
            raise ValueError("times can only be moved, by b seconds, and by less than 285 years")

    @classmethod
    def guess(cls, column: str, changed: Cells) -> Iterator[Self]:
        gap = common_gap(changed)
        if gap and abs(gap) < 9e9 and not is_zone_offset(gap):
            yield cls(column, b=gap, of="seconds")
        changed = changed.where(~np.isnan(changed.left.numbers + changed.right.numbers))
        x, y = changed.left.numbers, changed.right.numbers
        if min(len(np.unique(x)), len(np.unique(y))) < _LEAST_POINTS:
            return
        changed = Cells(changed.left.roughly(), changed.right.roughly())
        best, most = None, len(x) // 2
        for decimals in (None, *likely_decimals(changed.right)):
            factors = () if decimals is None else _factors_that_round_right(x, y, decimals)
            for a, b in chain(((factor, 0) for factor in factors), _plain_lines(x, y)):
                rule = cls(column, a, b, decimals)
                if (a, b) != (1, 0) and (held := np.count_nonzero(rule.holds(changed))) > most:
                    # A later line has more to fit with, so it must do clearly better.
                    best, most = rule, int(held) + len(x) // 50
                if most >= len(x):
                    break
        if best:
            yield best

    @property
    def least_distinct(self) -> int:
        return 2 + (self.a != 1) + (self.b != 0) + (self.decimals is not None)

    def applies(self, cells: Cells) -> Mask:
        return ~np.isnan(cells.left.seconds if self.of else cells.left.numbers)

    def holds(self, cells: Cells) -> Mask:
        if self.of:
            return cells.right.are(shifted(cells.left.instants, round(self.b * 1e9)))
        held = np.any([self._holds(x, cells.right) for x in cells.left.readings], axis=0)
        if cells.right.kind.bits == 32 and self.decimals is None:
            x, (a, divisor, b) = (
                cells.left.numbers.astype("f4"),
                np.array([self.a, 1 / (self.a or 1), self.b], "f4"),
            )
            held |= (cells.right.numbers == x * a + b) | (
                bool(a) & (cells.right.numbers == x / divisor + b)
            )
        return held

    def _holds(self, x: Doubles, right: Values) -> Mask:
        line, size = self.a * x + self.b, np.abs(self.a * x) + abs(self.b)
        slack = 4 * EPSILON * size
        if self.decimals is None:
            # Past this size the slack would cover a change in an exact number's last digit.
            largest = LARGEST_SAFE / 10.0 ** (min(right.kind.scale, _MOST_EXACT_DECIMALS) + 1)
            safe = (right.kind.family == "float") | (size < largest)
            return right.are_near(line, slack) & safe
        steps = np.rint(right.numbers * 10.0**self.decimals)
        near = np.abs(steps / 10.0**self.decimals - line) <= 0.5 / 10.0**self.decimals + slack
        return near & is_steps(right, np.where(near, steps, np.nan), self.decimals)

    def sentence_without_values(self) -> str:
        """Where the left value is 0, `b` is the right one."""
        if self.b and not self.of:
            return f"{self.column} changed by a linear rule with a constant"
        return self.sentence()

    def sentence(self) -> str:
        if self.of:
            gap = spell_duration(abs(round(self.b * 1e9)))
            return f"{self.column} moved {gap} {'later' if self.b > 0 else 'earlier'}"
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
        return f"{self.column} {change}{rounded}"


def _factors_that_round_right(x: Doubles, y: Doubles, decimals: int) -> list[float]:
    """Each row allows a range of factors. These lie where the most ranges overlap."""
    x, y = x[x != 0], y[x != 0]
    half = 0.5 / 10.0**decimals * (1 + 1e-9)
    lows, highs = np.sort(np.sort([(y - half) / x, (y + half) / x], axis=0), axis=1)
    overlaps = np.arange(1, len(x) + 1) - np.searchsorted(highs, lows)
    low = float(lows[overlaps.argmax()])
    high = float(highs[np.searchsorted(highs, low)])
    if not np.isfinite(low + high):
        return []
    plain = [a for a in _roundings((low + high) / 2) if low <= a <= high][:1]
    units = [a for unit in _UNIT_FACTORS for a in (unit, 1 / unit) if low <= a <= high]
    # Over a wide range, that a unit fits is chance.
    return units + plain if high - low < 1e-3 * abs(low) else plain


def _plain_lines(x: Doubles, y: Doubles) -> Iterator[tuple[float, float]]:
    """Lines close to the best fit, those with the fewest digits first."""
    order = np.argsort(x, kind="stable")
    low, high = order[: len(x) // 2], order[-(len(x) // 2) :]
    apart = x[high] != x[low]
    if not apart.any():
        return
    slope = float(np.median((y[high] - y[low])[apart] / (x[high] - x[low])[apart]))
    errors = np.abs(y - slope * x - np.median(y - slope * x))
    inliers = errors <= 4 * np.median(errors)
    spread = x[inliers] - x[inliers].mean()
    if spread.any():
        slope = float((spread * (y[inliers] - y[inliers].mean())).sum() / (spread**2).sum())
    if not slope or not np.isfinite(slope):
        return
    slopes = _roundings(slope)
    yield from ((a, 0) for a in slopes)
    for a in slopes:
        shifts = y - a * x
        middle = float(np.median(shifts))
        if np.isfinite(middle) and np.median(np.abs(shifts - middle)) <= 8 * np.median(
            errors
        ) + 1e-9 * abs(middle):
            yield from ((a, b) for b in _roundings(middle) if b)


def _roundings(number: float) -> list[float]:
    """The number to ever more digits, as itself, as a divisor such as 2.54, and as a fraction."""
    forms = []
    for digits in range(1, 18):
        forms.append(float(f"{number:.{digits}g}"))
        if digits < 8 and abs(number) > 1e-300:
            forms.append(1 / float(f"{1 / number:.{digits}g}"))
        if digits == 3:
            forms.append(float(Fraction(number).limit_denominator(12)))
    return [
        int(it) if it.is_integer() and abs(it) < 1e15 else it for it in dict.fromkeys(forms) if it
    ]
