"""Numbers were rounded or cut to some decimals."""

import decimal
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from math import ceil
from typing import Literal, Self, get_args

import numpy as np

from arrowdiff.engine.cells import EPSILON, LARGEST_SAFE, Cells, Doubles, Values
from arrowdiff.engine.columns.buffers import Mask, from_numpy
from arrowdiff.explain.causes.numbers.exact_numbers import calculate
from arrowdiff.explain.causes.numbers.lines import line_through
from arrowdiff.explain.step import NumberStep, is_beyond_noise
from arrowdiff.reports.text.wording import counted

Mode = Literal["half_up", "half_even", "nearest", "cut", "floor", "ceiling"]

MOST_DECIMALS = 15
_NUMBERS_LOOKED_AT = 60
_DECIMAL_MODES = {
    "half_up": decimal.ROUND_HALF_UP,
    "half_even": decimal.ROUND_HALF_EVEN,
    "nearest": decimal.ROUND_HALF_UP,
    "cut": decimal.ROUND_DOWN,
    "floor": decimal.ROUND_FLOOR,
    "ceiling": decimal.ROUND_CEILING,
}
_VERBS = {"cut": "cut", "floor": "rounded down", "ceiling": "rounded up"}


@dataclass(frozen=True)
class Rounding(NumberStep):
    """`half_up` takes a half away from zero, and `nearest` lets it go either way."""

    kind = "rounding"
    is_expectation = False
    least_distinct = 2
    ways = 2
    decimals: int
    mode: Mode = "half_up"

    def __post_init__(self) -> None:
        check_decimals(self.decimals)

    @classmethod
    def guess(cls, changed: Cells) -> Iterator[Self]:
        if not changed.are_numbers:
            return
        gaps = np.abs(changed.left.numbers - changed.right.numbers)
        for decimals in likely_decimals(changed.right):
            is_near = gaps <= 1.001 * 10.0**-decimals
            if decimals < 0:
                # A long number that ends in zeros has lost significant digits.
                is_near &= np.abs(changed.left.numbers) < LARGEST_SAFE
            if np.mean(is_near) >= 0.2:
                yield from (cls(decimals, mode) for mode in get_args(Mode))

    @classmethod
    def openings(cls, changed: Cells) -> Iterator[Self]:
        """Guess the step from the scatter around a line: half lie within a quarter step."""
        if (line := line_through(changed)) and line.miss > 1e-12 * line.size:
            steps = -np.log10(4 * line.miss / abs(line.slope))
            if abs(steps - round(steps)) < 0.25 and abs(steps) < MOST_DECIMALS:
                yield from (cls(round(steps), mode) for mode in ("half_up", "half_even", "cut"))

    def is_evidence(self, changed: Cells) -> Mask:
        return is_beyond_noise(changed)

    def predict(self, left: Values, way: int) -> Values:
        steps = self._steps(left, left.readings[-1] * 10.0**self.decimals)[way]
        is_safe = np.abs(steps) < LARGEST_SAFE / 10
        numbers = _number_of(steps, self.decimals)
        if (blurred := self._blurred(left)).any():
            numbers[blurred] = self._as_decimals(left.where(blurred), way).numbers
        return left.of_numbers(np.where(is_safe, numbers, np.nan))

    def exact(self, left: Values) -> tuple[Values, Mask]:
        if left.kind.family == "float":
            return super().exact(left)
        rounded = self._as_decimals(left, 0)
        return rounded, rounded.equals(self._as_decimals(left, 1))

    def holds(self, cells: Cells) -> Mask:
        scaled = [numbers * 10.0**self.decimals for numbers in cells.left.readings]
        if cells.left.kind.bits == cells.right.kind.bits == 32:
            scaled.append(scaled[0].astype(np.float32).astype(np.float64))
        held = np.zeros(len(cells), bool)
        for steps, other in (self._steps(cells.left, reading) for reading in scaled):
            held |= is_steps(cells.right, steps, self.decimals)
            if not np.array_equal(steps, other, equal_nan=True):
                held |= is_steps(cells.right, other, self.decimals)
        if (blurred := self._blurred(cells.left)).any():
            rest = cells.where(blurred)
            ways = range(2 if self.mode == "nearest" else 1)
            allowed = [rest.right.equals(self._as_decimals(rest.left, way)) for way in ways]
            held[blurred] = np.any(allowed, axis=0)
        return held

    def _blurred(self, left: Values) -> Mask:
        """The exact numbers that a double might round wrongly: long ones, near a step or a half."""
        if left.kind.family == "float":
            return np.zeros(len(left), bool)
        halves = 2 * np.abs(left.numbers) * 10.0**self.decimals
        is_close = np.abs(halves - np.rint(halves)) <= 1e-14 * halves
        if left.kind.family not in ("integer", "decimal"):
            return is_close
        digits = np.abs(left.numbers) * 10.0 ** max(left.kind.scale, self.decimals)
        return is_close & (digits >= LARGEST_SAFE / 10)

    def _as_decimals(self, left: Values, way: int) -> Values:
        step, mode = Decimal(1).scaleb(-self.decimals), _DECIMAL_MODES[self.mode]
        if way and self.mode == "nearest":
            mode = decimal.ROUND_HALF_DOWN
        return calculate(lambda number: number.quantize(step, mode), left)

    def _steps(self, left: Values, scaled: Doubles) -> tuple[Doubles, Doubles]:
        """Both results that programs give for a float beside a tie or a step, such as 2.675."""
        slack = 2 * EPSILON * np.abs(scaled)
        unsure = (left.kind.family == "float") & (left.numbers * 1024 % 1 != 0)
        if self.mode in _VERBS:
            cut = {"cut": np.trunc, "floor": np.floor, "ceiling": np.ceil}[self.mode](scaled)
            steps = np.where(np.abs(scaled - np.rint(scaled)) <= slack, np.rint(scaled), cut)
            return steps, np.where(unsure, cut, steps)
        sign, size = np.sign(scaled), np.abs(scaled)
        down = np.floor(size)
        tie = np.abs(size - down - 0.5) <= slack
        up = np.where(tie, down % 2 == 1 if self.mode == "half_even" else True, size - down > 0.5)
        goes_either_way = tie & (unsure | (self.mode == "nearest"))
        return sign * (down + up), sign * (down + (up ^ goes_either_way))

    def phrase(self) -> str:
        halves = ", halves to even" if self.mode == "half_even" else ""
        return f"was {_VERBS.get(self.mode, 'rounded')} to {grid(self.decimals)}{halves}"


def check_decimals(decimals: int) -> None:
    if abs(decimals) > MOST_DECIMALS:
        raise ValueError(f"its decimals must lie between -{MOST_DECIMALS} and {MOST_DECIMALS}")


def grid(decimals: int) -> str:
    if decimals > 0:
        return counted(decimals, "decimal")
    return f"multiples of {10**-decimals:,}" if decimals else "whole numbers"


def likely_decimals(values: Values) -> list[int]:
    """How many decimals nearly all the numbers have at most, so that a few bugs do not count."""
    numbers = values.numbers[~np.isnan(values.numbers)]
    numbers = numbers[:: len(numbers) // _NUMBERS_LOOKED_AT + 1]
    digits = 7 if values.kind.bits == 32 else 15
    places = [
        -int(Decimal(f"{number:.{digits}g}").normalize().as_tuple().exponent)
        for number in numbers.tolist()
        if number
    ]
    if not len(numbers):
        return []
    places = sorted(places) or [0]
    quantiles = (places[ceil(share * (len(places) - 1))] for share in (0.6, 0.9, 1))
    return sorted({n for n in quantiles if abs(n) <= MOST_DECIMALS})


def _number_of(steps: Doubles, decimals: int) -> Doubles:
    return steps / 10.0**decimals if decimals > 0 else steps * 10.0**-decimals


def is_steps(values: Values, steps: Doubles, decimals: int) -> Mask:
    """Where each value is that many steps of the last decimal."""
    expected = _number_of(steps, decimals)
    close = values.are_near(expected, 2 * EPSILON * np.abs(expected))
    close &= np.abs(steps) < LARGEST_SAFE / 10
    kind = values.kind
    if kind.family in ("float", "integer") or 0 < kind.whole_digits + kind.scale <= 15:
        return close
    # These can hold digits that a double does not show.
    close[close] = values.where(close).are(from_numpy(expected[close]))
    return close
