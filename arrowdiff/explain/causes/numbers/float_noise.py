"""Floats differ in their last digits, as sums do that were taken in another order."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil, log10
from typing import Self

import numpy as np

from arrowdiff.engine.cells import Cells, Values
from arrowdiff.engine.columns.buffers import Mask
from arrowdiff.explain.step import NOISE, NumberStep

_LEAST_BOUND, _BOUND_OF_FLOAT32 = 1e-14, 1e-6
_MOST_SHARE_UNDER_A_FLOOR, _NEARLY_ZERO = 1e-8, 1e-9
#: Room for next month's data.
_MARGIN = 10


@dataclass(frozen=True)
class FloatNoise(NumberStep):
    """`bound` is a share of the larger value. A sum that nearly cancels needs a `floor` too."""

    kind = "float_noise"
    is_expectation = False
    ways = 0
    bound: float
    floor: float | None = None

    def __post_init__(self) -> None:
        if not 0 < self.bound <= _BOUND_OF_FLOAT32 or (self.floor or 0) < 0:
            raise ValueError(f"its bound must lie between 0 and {_BOUND_OF_FLOAT32}")

    @classmethod
    def guess(cls, changed: Cells) -> Iterator[Self]:
        gaps, left = changed.relative_gaps, changed.left.numbers
        if 32 in (changed.left.kind.bits, changed.right.kind.bits):
            # Among so few digits, only the very last can be told from a real error.
            if np.mean(gaps <= _BOUND_OF_FLOAT32 / 4) >= 0.5:
                yield cls(_BOUND_OF_FLOAT32)
            return
        if not len(small := np.sort(gaps[(gaps > 0) & (gaps <= NOISE)])):
            return
        # A small error that lies far from the noise must not widen the bound.
        usual = small[small <= 30 * small[(len(small) - 1) * 9 // 10]]
        bound = max(_LEAST_BOUND, _round_up(_MARGIN * usual[-1]))
        floor = None
        if (left < 0).any() and (left > 0).any():
            # Noise in the values nearest zero shows how much of it does not shrink with them.
            is_noise = (gaps > 0) & (gaps <= usual[-1])
            sizes = np.abs(left - changed.right.numbers)[is_noise]
            sizes = sizes[np.argsort(np.abs(left[is_noise]))][: len(sizes) // 10 + 1]
            largest = min(_MARGIN * sizes.max(), bound * np.nanmedian(np.abs(left)))
            floor = _round_up(float(largest))
        yield cls(bound, floor)

    def holds(self, cells: Cells) -> Mask:
        left, right = cells.left.numbers, cells.right.numbers
        gaps, shares = np.abs(left - right), cells.relative_gaps
        # A floor that large values taught must not swallow an error in a small one.
        is_slight = (shares <= _MOST_SHARE_UNDER_A_FLOOR) | (gaps <= _NEARLY_ZERO)
        is_near = (shares <= self.bound) | (is_slight & (gaps <= (self.floor or 0)))
        # A unit or a cent is no noise, however large the amount.
        is_near &= ~(_is_short(cells.left) & _is_short(cells.right))
        if (is_same := (left == right) & ~is_near).any():
            same = cells.where(is_same)
            is_near[is_same] = same.left.equals(same.right)
        return is_near

    def is_evidence(self, changed: Cells) -> Mask:
        return np.asarray(changed.left.numbers != changed.right.numbers)

    def phrase(self) -> str:
        floor = f", or {self.floor:g} near zero" if self.floor else ""
        return f"differs by floating-point noise, within {self.bound:g} of its size{floor}"


def _round_up(amount: float) -> float:
    return float(f"1e{ceil(log10(max(amount, 1e-300)))}")


def _is_short(values: Values) -> Mask:
    """Whole, or in cents, with no more digits than its type holds exactly."""
    numbers, size = values.readings[-1], np.abs(values.numbers)
    most_whole, most_in_cents = (2**24, 1e5) if values.kind.bits == 32 else (2**53, 1e13)
    is_whole = (numbers % 1 == 0) & ((size <= most_whole) | (values.kind.family != "float"))
    return is_whole | (np.round(numbers, 2) == numbers) & (size < most_in_cents)
