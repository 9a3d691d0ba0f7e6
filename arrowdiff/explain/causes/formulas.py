"""A value is worked out from other columns of its row."""

import operator
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff.engine.cells import Cells, PairedRows, Values
from arrowdiff.engine.columns import arrays
from arrowdiff.engine.columns.buffers import Mask
from arrowdiff.explain.causes.numbers.exact_numbers import calculate
from arrowdiff.explain.rule import CellRule
from arrowdiff.explain.step import Step
from arrowdiff.plan.kinds import MOST_DECIMAL_DIGITS, Kind
from arrowdiff.plan.plan import LEFT, RIGHT

Operation = Literal["copy", "fallback", "sum", "difference", "product", "ratio"]

ARITHMETIC: dict[Operation, Callable[[Any, Any], Any]] = {
    "sum": operator.add,
    "difference": operator.sub,
    "product": operator.mul,
    "ratio": operator.truediv,
}
_SIGNS = {"sum": " + ", "difference": " - ", "product": " * ", "ratio": " / "}
_IN_ARROW = {"sum": pc.add, "difference": pc.subtract, "product": pc.multiply}


@dataclass(frozen=True)
class Formula(Step):
    """A chain that opens with it starts from the formula's result, and not from the left value.

    `copy` and `fallback` have one operand. A `fallback` applies where the left value is NULL.
    One column's cells cannot suggest a formula, so `FormulaSearch` guesses it.
    """

    kind = "formula"
    is_expectation = True
    operation: Operation
    operands: list[str]

    def __post_init__(self) -> None:
        if len(self.operands) != (count := 2 if self.operation in ARITHMETIC else 1):
            raise ValueError(f"a {self.operation} needs the names of {count} columns as operands")

    def __hash__(self) -> int:
        return hash((self.operation, *self.operands))

    def applies_to(self, rows: PairedRows, column: str) -> Mask:
        if self.operation == "fallback":
            return ~rows.values(column, LEFT).present
        applies = np.ones(rows.judged.count, bool)
        for name in self.operands if self.operation in ARITHMETIC else ():
            values = rows.values(name, LEFT)
            applies &= ~(values.present & np.isnan(values.numbers))
        return applies

    def inputs(self, column: str) -> Sequence[str]:
        return self.operands

    def starts(self, inputs: Sequence[Values], result: Kind) -> Sequence[Callable[..., Values]]:
        """A result in an exact column must be exact, unless a program could have used floats."""
        if self.operation not in ARITHMETIC:
            return super().starts(inputs, result)

        def in_floats(one: Values, other: Values) -> Values:
            numbers = ARITHMETIC[self.operation](_as_doubles(one), _as_doubles(other))
            return one.of_numbers(numbers.astype(np.float32) if result.bits == 32 else numbers)

        if any(kind.family == "float" for kind in (result, *(values.kind for values in inputs))):
            return in_floats, self._exactly
        may_be_written_float = result.inferred or result.family in ("number", "text", "mixed")
        if may_be_written_float and result.family != "integer":
            return self._exactly, in_floats
        return (self._exactly,)

    def _exactly(self, one: Values, other: Values) -> Values:
        are_decimals = {one.kind.family, other.kind.family} <= {"integer", "decimal"}
        if are_decimals and self.operation in _IN_ARROW:
            with suppress(pa.ArrowInvalid):  # the result has too many digits for Arrow
                result = _IN_ARROW[self.operation](_as_decimals(one), _as_decimals(other))
                if result.type.scale <= MOST_DECIMAL_DIGITS:
                    narrow = pa.decimal128(MOST_DECIMAL_DIGITS, result.type.scale)
                    return one.like(result.cast(narrow))
        return calculate(ARITHMETIC[self.operation], one, other)

    @property
    def is_about_named_values(self) -> bool:
        return self.operation == "fallback"

    def predict(self, left: Values, way: int) -> Values:
        return left

    def exact(self, left: Values) -> tuple[Values, Mask]:
        return left, np.ones(len(left), bool)

    def holds(self, cells: Cells) -> Mask:
        return cells.left.agrees_with(cells.right)

    @property
    def expression(self) -> str:
        return _SIGNS.get(self.operation, "").join(self.operands)

    def phrase(self) -> str:
        if self.operation == "fallback":
            return f"took {self.expression} in place of NULL"
        return f"became {self.expression}"


@dataclass(frozen=True)
class Derived(CellRule):
    """A formula holds within the left row and within the right one: only its operands changed."""

    kind = "derived"
    is_expectation = True
    operation: Literal["copy", "sum", "difference", "product", "ratio"]
    operands: list[str]

    def __post_init__(self) -> None:
        if self.column in self._formula.operands:
            raise ValueError("a column cannot be derived from itself")

    def __hash__(self) -> int:
        return hash((self.column, self._formula))

    @property
    def _formula(self) -> Formula:
        return Formula(self.operation, self.operands)

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.column, *self.operands

    def applies_to(self, rows: PairedRows) -> Mask:
        return self._holds_on(LEFT, rows, self._formula.applies_to(rows, self.column))

    def check(self, rows: PairedRows) -> tuple[Mask, Mask]:
        applies = self.applies_to(rows)
        return applies, self._holds_on(RIGHT, rows, applies)

    def _holds_on(self, side: int, rows: PairedRows, among: Mask) -> Mask:
        formula, result = self._formula, rows.values(self.column, side)
        inputs = [rows.values(name, side) for name in self.operands]
        return formula.holds_from_any_start(inputs, result, among, formula.holds)

    def would_change(self, rows: PairedRows) -> Mask:
        return np.ones(rows.judged.count, bool)

    def predict(self, rows: PairedRows, column: str) -> tuple[Values, Mask]:
        """No value: it depends on the right row's operands."""
        return rows.values(column, LEFT), np.zeros(rows.judged.count, bool)

    def sentence(self) -> str:
        return f"{self.column} still equals {self._formula.expression}"


def _as_decimals(values: Values) -> pa.Array:
    kind = values.kind
    return arrays.decoded(values.array).cast(
        pa.decimal256(kind.whole_digits + kind.scale, kind.scale)
    )


def _as_doubles(values: Values) -> np.typing.NDArray[np.float64]:
    """The nearest doubles, which Arrow's cast of a decimal can miss."""
    return values.like(values.text).numbers if values.kind.scale else values.numbers
