"""The narrowest type that holds every number of a column exactly."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff_connectors.formats.text.arrays import all_match, any_match
from arrowdiff_connectors.metadata import NUMBER_PATTERN, SHORTEST, number_field
from arrowdiff_connectors.support.buffers import Vector, bytes_and_edges, from_numpy, to_numpy

_INT64_DIGITS = 18
_DECIMAL128_DIGITS = 38


class Digits(NamedTuple):
    """How many digits each number has before its point, and after it."""

    whole: Vector
    scale: Vector


class NumberInference:
    """Infers a number type from how many digits the values need on each side of the point."""

    def __init__(self) -> None:
        self.scale = 0
        self._whole_digits = 1
        self._fits_int64 = True
        self.all_finite = True
        #: The notations that all the numbers follow, or None before the first.
        self.notations: frozenset[str] | None = None

    def add(self, values: pa.Array) -> bool:
        """Add values that are not NULL. Return False if one of them is no plain number."""
        if not len(values):
            return True
        if digits := digits_without_exponents(values):
            whole, scale = int(digits.whole.max()), int(digits.scale.max())
            if self.notations is None:
                self.notations = _notations(values, digits)
            elif self.notations:
                self.notations &= _notations(values, digits)
        elif all_match(values, NUMBER_PATTERN):
            whole, scale = _digits(values)
            self.notations = frozenset()
            self._fits_int64 = False
        else:
            return False
        self._whole_digits, self.scale = max(self._whole_digits, whole), max(self.scale, scale)
        self._fits_int64 &= not scale
        if self._fits_int64 and whole > _INT64_DIGITS:
            try:
                values.cast(pa.int64())
            except pa.ArrowInvalid:
                self._fits_int64 = False
        return True

    def add_non_finite(self) -> None:
        self._fits_int64 = self.all_finite = False

    def known_pattern(self) -> str | None:
        """A pattern for numbers that would change nothing here. None before the first number."""
        if self.notations is None or self._whole_digits + self.scale > _DECIMAL128_DIGITS:
            return None
        whole = rf"[1-9]\d{{0,{self._whole_digits - 1}}}"
        if self._fits_int64 and self._whole_digits > _INT64_DIGITS:
            whole = rf"(?:[1-9]\d{{0,{_INT64_DIGITS - 1}}}|[1-8]\d{{{_INT64_DIGITS}}})"
        if not self.scale:
            return f"(?:0|-?{whole})"
        is_fixed = f"{self.scale} decimals" in self.notations
        digits = f"{self.scale - 1}" if is_fixed else f"0,{self.scale - 1}"
        unpadded = rf"\.\d{{{digits}}}[1-9]"
        if not self.notations:
            fraction = rf"(?:\.\d{{1,{self.scale}}})?"
        elif self.notations == {f"{self.scale} decimals"}:
            fraction = rf"\.\d{{{self.scale}}}"
        elif self.notations == {SHORTEST}:
            fraction = f"(?:{unpadded})?"
        elif SHORTEST not in self.notations and (self.scale == 1 or not is_fixed):
            fraction = rf"(?:\.0|{unpadded})"
        else:
            fraction = unpadded
        # Minus zero is a second way to write a number.
        return f"(?:(?:0|-?{whole}){fraction}|-0{unpadded})"

    def field(self, name: str) -> pa.Field:
        """Return the narrowest field to which the text casts exactly."""
        precision = self._whole_digits + self.scale
        if self._fits_int64:
            return pa.field(name, pa.int64())
        if self.all_finite and precision <= _DECIMAL128_DIGITS:
            # A common precision spares a cast where the two sides differ in their largest value.
            return pa.field(name, pa.decimal128(max(precision, _INT64_DIGITS), self.scale))
        return number_field(name)


def digits_without_exponents(values: pa.Array) -> Digits | None:
    """Count the digits of numbers like -12.5. None if any value is something else.

    This is `NUMBER_PATTERN` less the exponent, at several times the speed of a regex.
    """
    data, edges = bytes_and_edges(values)
    starts, lengths = edges[:-1], np.diff(edges)
    if not lengths.min():
        return None
    not_digits = np.count_nonzero(data - ord("0") > 9)
    whole, scale = lengths, np.zeros(1, np.int32)
    if not_digits:
        signed = data.take(starts) == ord("-")
        point = to_numpy(pc.find_substring(values, "."))
        pointed = point >= 0
        if not_digits != np.count_nonzero(signed) + np.count_nonzero(pointed):
            return None
        if (data.take(edges[1:] - 1) < ord("0")).any():
            return None
        whole = np.where(pointed, point, lengths) - signed
        scale = (lengths - point - 1) * pointed
        starts = starts + signed
    if ((data.take(starts) == ord("0")) & (whole > 1)).any():
        return None
    return Digits(whole, scale)


def _notations(values: pa.Array, digits: Digits) -> frozenset[str]:
    """The usual notations that all these numbers follow. Each writes a number in only one way."""
    data, edges = bytes_and_edges(values)
    ends_in_zero = data.take(edges[1:] - 1) == ord("0")
    near_minus_zero = ends_in_zero & (digits.whole == 1) & (data.take(edges[:-1]) == ord("-"))
    if not digits.whole.min() or (
        near_minus_zero.any() and any_match(values.filter(from_numpy(near_minus_zero)), r"-[0.]+")
    ):
        return frozenset()
    fewest, most = digits.scale.min(), digits.scale.max()
    padded = (digits.scale * ends_in_zero).max()
    follows = {
        f"{most} decimals": fewest == most,
        SHORTEST: not padded,
        "no trailing zero but in .0": fewest > 0 and padded <= 1,
    }
    return frozenset(notation for notation in follows if follows[notation])


def _digits(values: pa.Array) -> tuple[int, int]:
    """The most digits before and after the point, as written or with the exponent applied."""

    def length_without(pattern: str) -> Vector:
        return to_numpy(pc.binary_length(pc.replace_substring_regex(values, pattern, "")))

    exponents = pc.replace_substring_regex(values, r"^[^eE]*(?:[eE]\+?(-?))?", r"\10")
    exponent = to_numpy(exponents.cast(pa.int32()))
    whole = length_without(r"^-|[.eE].*") + exponent.clip(min=0)
    scale = length_without(r"^[^.]*\.?|[eE].*") - exponent.clip(max=0)
    return int(whole.max()), int(scale.max())
