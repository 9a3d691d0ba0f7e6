"""Numbers were rounded or cut to some decimals."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal, Self, get_args

import numpy as np

from arrowdiff.engine.cells import EPSILON, LARGEST_SAFE, Cells, Doubles, Values
from arrowdiff.engine.columns.buffers import Mask, from_numpy
from arrowdiff.explain.rule import NumberRule, counted

Mode = Literal["half_up", "half_even", "nearest", "cut", "floor", "ceiling"]

MOST_DECIMALS = 15
_VERBS = {"cut": "cut", "floor": "rounded down", "ceiling": "rounded up"}


@dataclass(frozen=True)
class Rounding(NumberRule):
    """`half_up` takes a half away from zero, and `nearest` lets it go either way."""

    kind = "rounding"
    decimals: int
    mode: Mode = "half_up"

    def __post_init__(self) -> None:
        check_decimals(self.decimals)

    @classmethod
    def guess(cls, column: str, changed: Cells) -> Iterator[Self]:
        for decimals in likely_decimals(changed.right):
            yield from (cls(column, decimals, mode) for mode in get_args(Mode))

    @property
    def least_distinct(self) -> int:
        return 2

    def holds(self, cells: Cells) -> Mask:
        scaled = [numbers * 10.0**self.decimals for numbers in cells.left.readings]
        if cells.left.kind.bits == cells.right.kind.bits == 32:
            scaled.append(scaled[0].astype(np.float32).astype(np.float64))
        return np.any([self._holds(cells, it) for it in scaled], axis=0)

    def _holds(self, cells: Cells, scaled: Doubles) -> Mask:
        left, slack = cells.left, 2 * EPSILON * np.abs(scaled)
        # A float such as 2.675 lies just beside a tie or a step, and programs differ on its side.
        unsure = (left.kind.family == "float") & (left.numbers * 1024 % 1 != 0)
        sign, size = np.sign(scaled), np.abs(scaled)
        if self.mode in _VERBS:
            cut = {"cut": np.trunc, "floor": np.floor, "ceiling": np.ceil}[self.mode]
            steps = np.where(
                np.abs(scaled - np.rint(scaled)) <= slack, np.rint(scaled), cut(scaled)
            )
            other = np.where(unsure, cut(scaled), steps)
        else:
            down = np.floor(size)
            tie = np.abs(size - down - 0.5) <= slack
            up = np.where(
                tie, down % 2 == 1 if self.mode == "half_even" else True, size - down > 0.5
            )
            steps = sign * (down + up)
            other = sign * (down + (up ^ (tie & (unsure | (self.mode == "nearest")))))
        held = is_steps(cells.right, steps, self.decimals)
        return (
            held
            if np.array_equal(steps, other)
            else held | is_steps(cells.right, other, self.decimals)
        )

    def sentence(self) -> str:
        halves = ", halves to even" if self.mode == "half_even" else ""
        return (
            f"{self.column} was {_VERBS.get(self.mode, 'rounded')} to {grid(self.decimals)}{halves}"
        )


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
    digits = 7 if values.kind.bits == 32 else 15
    places = [
        -int(Decimal(f"{number:.{digits}g}").normalize().as_tuple().exponent)
        for number in numbers.tolist()
        if number
    ]
    if not len(numbers):
        return []
    quantiles = np.quantile(places or [0], [0.6, 0.9, 1], method="higher")
    return sorted({int(n) for n in quantiles if abs(n) <= MOST_DECIMALS})


def is_steps(values: Values, steps: Doubles, decimals: int) -> Mask:
    """Where each value is that many steps of the last decimal."""
    expected = steps / 10.0**decimals if decimals > 0 else steps * 10.0**-decimals
    close = values.are_near(expected, 2 * EPSILON * np.abs(expected))
    close &= np.abs(steps) < LARGEST_SAFE / 10
    kind = values.kind
    if kind.family in ("float", "integer") or 0 < kind.whole_digits + kind.scale <= 15:
        return close
    # These can hold digits that a double does not show.
    close[close] = values.where(close).are(from_numpy(expected[close]))
    return close
