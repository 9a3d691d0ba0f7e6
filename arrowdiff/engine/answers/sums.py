"""Exact sums of columns, which therefore do not depend on the order of the rows."""

from collections.abc import Iterable
from decimal import Decimal
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff.engine.columns import arrays
from arrowdiff.engine.columns.buffers import to_mask, to_numpy
from arrowdiff.engine.columns.formatting import as_text
from arrowdiff.plan.column import Column
from arrowdiff.plan.kinds import MEASURES, Kind
from arrowdiff.result.totals import EXACTLY
from arrowdiff_connectors.interface import metadata

_MAY_HOLD_NUMBERS = MEASURES | {"null", "text", "mixed"}
_WORD_BITS = 32
_MANTISSA_BITS = 53
_LOW_BITS = 26
_WIDE_DECIMAL = pa.decimal256(76, 30)
_FITS_WIDE_DECIMAL = r"^-?(0|[1-9][0-9]{0,29})(\.[0-9]{1,30})?$"


def is_numeric(column: Column) -> bool:
    """Whether a side holds numbers, and the other side numbers or text."""
    kinds = column.kinds
    return all(kind.family in _MAY_HOLD_NUMBERS for kind in kinds) and any(
        member.family in MEASURES for kind in kinds for member in (kind, *kind.children)
    )


def exact_sum(array: pa.Array, kind: Kind) -> Decimal:
    """Add up the finite numbers. NULL, NaN, infinities and other text count as 0."""
    array = arrays.decoded(array)
    array = array.drop_null() if array.null_count else array
    if not len(array):
        return Decimal(0)
    if kind.family == "float":
        return _sum_of_floats(to_numpy(array).astype(np.float64, copy=False))
    if pa.types.is_integer(array.type):
        is_signed = pa.types.is_signed_integer(array.type)
        whole = to_numpy(array).astype(np.int64 if is_signed else np.uint64, copy=False)
        high, low = int((whole >> _WORD_BITS).sum()), int((whole & 0xFFFFFFFF).sum())
        return Decimal((high << _WORD_BITS) + low)
    if pa.types.is_decimal(array.type):
        return _sum_of_decimals(array)
    return _sum_of_texts(as_text(array, kind))


def added(numbers: Iterable[Decimal]) -> Decimal:
    return reduce(EXACTLY.add, numbers, Decimal(0))


def _sum_of_decimals(array: pa.Array) -> Decimal:
    """Add each 32-bit word of the stored integers apart, since Arrow's sum wraps around."""
    n_words = array.type.byte_width // 4
    words = np.frombuffer(
        array.buffers()[1], np.uint32, n_words * len(array), array.type.byte_width * array.offset
    ).reshape(-1, n_words)
    sums = [int(words[:, at].sum(dtype=np.uint64)) for at in range(n_words - 1)]
    sums.append(int(words[:, -1].view(np.int32).sum(dtype=np.int64)))
    total = sum(word << (_WORD_BITS * at) for at, word in enumerate(sums))
    return EXACTLY.scaleb(total, -array.type.scale)


def _sum_of_floats(values: np.ndarray) -> Decimal:
    """Add the mantissas of each exponent, in halves so small that their sums stay exact."""
    is_finite = np.isfinite(values)
    fractions, exponents = np.frexp(values if is_finite.all() else values[is_finite])
    if not len(fractions):
        return Decimal(0)
    lowest = int(exponents.min())
    places = (exponents - lowest).astype(np.intp)
    scaled = fractions * 2.0 ** (_MANTISSA_BITS - _LOW_BITS)
    high = np.floor(scaled)
    highs, lows = np.bincount(places, high), np.bincount(places, scaled - high) * 2.0**_LOW_BITS
    total = sum(
        ((int(highs[place]) << _LOW_BITS) + int(lows[place])) << place
        for place in np.flatnonzero(np.abs(highs) + lows).tolist()
    )
    return EXACTLY.multiply(total, EXACTLY.power(2, lowest - _MANTISSA_BITS))


def _sum_of_texts(texts: pa.Array) -> Decimal:
    def matching(pattern: str) -> pa.Array:
        return pc.match_substring_regex(texts, pattern)

    texts = texts.drop_null()
    fits = matching(_FITS_WIDE_DECIMAL)
    plain = texts.filter(fits).cast(_WIDE_DECIMAL)
    total = _sum_of_decimals(plain) if len(plain) else Decimal(0)
    if to_mask(fits).all():
        return total
    is_unusual = pc.and_not(matching(metadata.NUMBER_PATTERN), fits)
    return added([total, *map(Decimal, texts.filter(is_unusual).to_pylist())])
