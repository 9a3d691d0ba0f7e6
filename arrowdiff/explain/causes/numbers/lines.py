"""Fitting right = a * left + b to pairs of numbers, of which a few may be wrong."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from arrowdiff.engine.cells import Cells, Doubles

_LEAST_POINTS = 3


@dataclass(frozen=True)
class Line:
    x: Doubles
    y: Doubles
    slope: float
    #: How far from the line a usual point lies, and how large it is.
    miss: float
    size: float

    def plain_forms(self) -> Iterator[tuple[float, float]]:
        """The a and b of lines close to this one, those with the fewest digits first."""
        slopes = roundings(self.slope)
        near = 8 * self.miss + 1e-9 * self.size
        yield from ((a, 0) for a in slopes if _middle(np.abs(self.y - a * self.x)) <= near)
        for a in slopes:
            shifts = self.y - a * self.x
            middle = _middle(shifts)
            if _middle(np.abs(shifts - middle)) <= near:
                yield from ((a, b) for b in roundings(middle) if abs(b - middle) <= near)


def line_through(cells: Cells) -> Line | None:
    """The line through the pairs of numbers, or None if they lie close to none."""
    if not cells.are_numbers:
        return None
    known = ~np.isnan(cells.left.numbers + cells.right.numbers)
    x, y = cells.left.numbers[known], cells.right.numbers[known]
    order = np.argsort(x, kind="stable")
    low, high = order[: len(x) // 2], order[len(x) - len(x) // 2 :]
    if not (apart := x[high] != x[low]).any():
        return None
    slope = _middle((y[high] - y[low])[apart] / (x[high] - x[low])[apart])
    errors = np.abs(y - slope * x - _middle(y - slope * x))
    miss = _middle(errors)
    if not miss <= np.mean(np.abs(y - _middle(y))) / 3:
        return None
    inliers = errors <= 4 * miss
    spread = x[inliers] - x[inliers].mean()
    if spread.any():
        slope = float((spread * (y[inliers] - y[inliers].mean())).sum() / (spread**2).sum())
    if (
        not slope
        or not np.isfinite(slope)
        or min(len(np.unique(axis)) for axis in (x, y)) < _LEAST_POINTS
    ):
        return None
    return Line(x, y, slope, miss, _middle(np.abs(y)) or float(np.abs(y).max()))


def _middle(numbers: Doubles) -> float:
    """The median, in a tenth of the time of `np.median`."""
    return float(np.partition(numbers, len(numbers) // 2)[len(numbers) // 2])


def roundings(number: float) -> list[float]:
    """The number to ever more digits, as itself, as a divisor such as 2.54, and as a fraction."""
    forms: list[float] = []
    if not np.isfinite(number):
        return forms
    for digits in range(1, 18):
        forms.append(float(f"{number:.{digits}g}"))
        if digits < 8 and abs(number) > 1e-300:
            forms.append(1 / float(f"{1 / number:.{digits}g}"))
        if digits == 3:
            forms.append(float(Fraction(number).limit_denominator(12)))
    return [
        int(form) if form.is_integer() and abs(form) < 1e15 else form
        for form in dict.fromkeys(forms)
        if form
    ]
