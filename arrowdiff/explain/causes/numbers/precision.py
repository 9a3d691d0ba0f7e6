"""Numbers passed through a type with fewer digits or bits."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import ROUND_DOWN, ROUND_HALF_DOWN, ROUND_HALF_UP, Context
from typing import Literal, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff.engine.cells import EPSILON, Cells, Values, only_where
from arrowdiff.engine.columns.buffers import Mask, from_numpy, to_mask, to_numpy
from arrowdiff.engine.columns.formatting import each
from arrowdiff.explain.causes.numbers.exact_numbers import number_text
from arrowdiff.explain.causes.numbers.lines import line_through
from arrowdiff.explain.step import NumberStep
from arrowdiff.plan.kinds import NUMBER
from arrowdiff.reports.text.wording import counted

_SINGLE = 2.0**-22
_MOST_DIGITS = 38
_WIDTHS = (8, 16, 32, 64)


@dataclass(frozen=True)
class _FewerDigits(NumberStep):
    def is_evidence(self, changed: Cells) -> Mask:
        """The cells in which more than the spelling changed."""
        if not (changed.left.is_text or changed.right.is_text):
            return np.ones(len(changed), bool)
        return ~changed.right.equals(changed.left.like(number_text(changed.left), NUMBER))


@dataclass(frozen=True)
class Float32(_FewerDigits):
    kind = "float32"
    is_expectation = False
    #: Widened again, it may be stored exactly or written out with its own digits.
    ways = 2

    @classmethod
    def guess(cls, changed: Cells) -> Iterator[Self]:
        if (changed.relative_gaps <= _SINGLE).any():
            yield cls()

    @classmethod
    def openings(cls, changed: Cells) -> Iterator[Self]:
        if (line := line_through(changed)) and 1e-12 < line.miss / line.size < _SINGLE:
            yield cls()

    def predict(self, left: Values, way: int) -> Values:
        narrow = left.numbers.astype(np.float32)
        return left.of_numbers(narrow if way else narrow.astype(np.float64))

    def exact(self, left: Values) -> tuple[Values, Mask]:
        narrow = self.predict(left, 1)
        return narrow, narrow.present

    def phrase(self) -> str:
        return "passed through single precision (float32)"


@dataclass(frozen=True)
class Float64(_FewerDigits):
    kind = "float64"
    is_expectation = False
    #: The double itself, and each of the two ways to write it out.
    ways = 3

    @classmethod
    def guess(cls, changed: Cells) -> Iterator[Self]:
        if changed.left.kind.family != "float" and (changed.relative_gaps <= EPSILON).any():
            yield cls()

    def predict(self, left: Values, way: int) -> Values:
        # Arrow's cast of a decimal can miss the nearest double.
        doubles = number_text(left).cast(pa.float64())
        if not way:
            return left.like(doubles)
        if way == 1:
            return left.like(each(doubles, repr), NUMBER)
        is_whole = np.abs(left.numbers) >= 2**53
        return left.like(each(only_where(doubles, is_whole), "{:.0f}".format), NUMBER)

    def exact(self, left: Values) -> tuple[Values, Mask]:
        doubles = self.predict(left, 0)
        return doubles, doubles.present

    def phrase(self) -> str:
        return "passed through double precision (float64)"


@dataclass(frozen=True)
class SignificantDigits(_FewerDigits):
    """`nearest` lets a half go either way."""

    kind = "significant_digits"
    is_expectation = False
    least_distinct = 3
    digits: int
    mode: Literal["nearest", "cut"] = "nearest"

    def __post_init__(self) -> None:
        if not 0 < self.digits <= _MOST_DIGITS:
            raise ValueError(f"its digits must lie between 1 and {_MOST_DIGITS}")

    @classmethod
    def guess(cls, changed: Cells) -> Iterator[Self]:
        if not changed.are_numbers:
            return
        few = changed.few
        counts = [_count_digits(side) for side in (few.left, few.right)]
        for digits in sorted({int(n) for n in np.sort(counts[1])[[len(few) * 4 // 5, -1]]}):
            is_near = (few.relative_gaps <= 10.0 ** (1 - digits) + EPSILON) & (counts[0] > digits)
            if 0 < digits <= _MOST_DIGITS and is_near.mean() >= 0.5:
                yield from (cls(digits), cls(digits, "cut"))

    @property
    def ways(self) -> int:
        return 1 if self.mode == "cut" else 2

    def holds(self, cells: Cells) -> Mask:
        """A double keeps up to 15 digits apart, and comparing two doubles is far quicker."""
        if self.digits > 15 or cells.right.array.type != pa.float64():
            return super().holds(cells)
        ways = (self.predict(cells.left, way).array.cast(pa.float64()) for way in range(self.ways))
        return np.any(list(map(cells.right.are, ways)), axis=0)

    def predict(self, left: Values, way: int) -> Values:
        rounding = ROUND_DOWN if self.mode == "cut" else (ROUND_HALF_UP, ROUND_HALF_DOWN)[way]
        shorten = Context(self.digits, rounding).create_decimal
        return left.like(each(number_text(left), lambda text: str(shorten(text))), NUMBER)

    def phrase(self) -> str:
        verb = "cut" if self.mode == "cut" else "rounded"
        return f"was {verb} to {counted(self.digits, 'significant digit')}"


@dataclass(frozen=True)
class Wrap(NumberStep):
    kind = "wrap"
    is_expectation = False
    least_distinct = 2
    bits: int
    signed: bool = True

    def __post_init__(self) -> None:
        if self.bits not in _WIDTHS:
            raise ValueError("its bits are 8, 16, 32 or 64")

    @classmethod
    def guess(cls, changed: Cells) -> Iterator[Self]:
        gaps = np.abs(changed.left.numbers - changed.right.numbers)
        if np.mean((gaps >= 256) & (gaps % 256 == 0) | (gaps >= 2**53)) >= 0.25:
            yield from (cls(bits, signed) for bits in _WIDTHS for signed in (True, False))

    def predict(self, left: Values, way: int) -> Values:
        narrow = to_numpy(left.integers).astype(f"{'i' if self.signed else 'u'}{self.bits // 8}")
        return left.like(from_numpy(narrow, to_mask(left.integers.is_valid())))

    def phrase(self) -> str:
        sign = "a signed" if self.signed else "an unsigned"
        return f"wrapped around in {sign} {self.bits}-bit integer"


def _count_digits(values: Values) -> np.typing.NDArray[np.int64]:
    digits = pc.replace_substring_regex(number_text(values), r"[eE].*|\D", "")
    return to_numpy(pc.binary_length(pc.utf8_trim(digits, "0"))) * ~np.isnan(values.numbers)
