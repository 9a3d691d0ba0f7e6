"""Arithmetic on numbers as they are written, for where a double would blur a digit."""

from collections.abc import Callable
from decimal import Context, Decimal, localcontext

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff.engine.cells import Values, only_where
from arrowdiff.engine.columns.buffers import Mask, from_texts, to_numpy
from arrowdiff.plan.kinds import NUMBER, Kind

#: A result that takes this many digits is a fraction that never ends.
_DIGITS = 200


def calculate(formula: Callable[..., Decimal | None], *operands: Values) -> Values:
    """The formula of each row's operands. It is NULL where one is no number, or it has no value."""
    results = []
    with localcontext(Context(prec=_DIGITS)):
        for texts in zip(*(number_text(values).to_pylist() for values in operands), strict=True):
            try:
                result = None if None in texts else formula(*map(Decimal, texts))
            except ArithmeticError:
                result = None
            # Adding 0 takes the sign off a zero.
            results.append("" if result is None else f"{result.normalize() + 0:f}")
    return operands[0].like(
        only_where(from_texts(results), np.array(list(map(bool, results)), bool)), NUMBER
    )


def number_text(values: Values) -> pa.Array:
    """Each number with all its digits, and NULL for what is no number."""
    return only_where(values.text, ~np.isnan(values.numbers))


def held_as(numbers: Values, kind: Kind) -> tuple[Values, Mask]:
    """Results for a column of this kind, and where it can hold them. A float takes the nearest."""
    if kind.family == "float":
        floats = numbers.like(numbers.array.cast(pa.float32() if kind.bits == 32 else pa.float64()))
        return floats, ~np.isnan(floats.numbers) | ~numbers.present
    return numbers, (to_numpy(pc.binary_length(numbers.array)) < _DIGITS) | ~numbers.present
