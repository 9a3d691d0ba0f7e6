"""Field metadata for what an Arrow type cannot say about a column."""

from collections.abc import Mapping, Sequence
from typing import Literal

import pyarrow as pa

_HOLDS = b"arrowdiff:holds"
_INFERRED = b"arrowdiff:inferred"
_BITS = b"arrowdiff:bits"
_QUOTED = b"arrowdiff:quoted"
_SPELT = b"arrowdiff:spelt"
#: The member of a mixed column that holds text with no form in Unicode, as its charset and bytes.
UNCONVERTED = "unconverted"

# What a plain number looks like, in a text file and wherever text meets a number. A plus sign or
# a leading zero makes a code, not a number.
# The groups: sign, whole part, its fraction, a fraction that stands alone, exponent.
NUMBER_PATTERN = r"^(-?)(?:(0|[1-9][0-9]*)(?:\.([0-9]+))?|\.([0-9]+))(?:[eE]([+-]?[0-9]{1,4}))?$"
#: The notation of numbers that have no needless zero or exponent.
SHORTEST = "no trailing zero"
#: The plain numbers that are not in their shortest form, such as `1.10`, `.5`, `12E3` and `-0`.
SPELT_NUMBER_PATTERN = (
    r"-?(?:0|[1-9][0-9]*)\.[0-9]*0|-?\.[0-9]+|-0"
    r"|-?(?:(?:0|[1-9][0-9]*)(?:\.[0-9]+)?|\.[0-9]+)[eE][+-]?[0-9]{1,4}"
)


def number_field(name: str) -> pa.Field:
    """A string column of exact numbers that no Arrow number type can hold.

    Each value is a plain number, with or without an exponent, or `nan`, `inf` or `-inf`.
    """
    return pa.field(name, pa.string(), metadata={_HOLDS: b"number"})


def mixed_field(name: str, members: Mapping[str, pa.DataType]) -> pa.Field:
    """A column whose values have several types: a struct with one member set in each row.

    A NULL is a null struct, or one with no member set.
    """
    return pa.field(name, pa.struct(list(members.items())), metadata={_HOLDS: b"mixed"})


def inferred_field(field: pa.Field, origin: Literal["text", "json"] = "text") -> pa.Field:
    """Mark a type as worked out from the values, so that it counts as no schema drift.

    With origin `json` the file does say whether a value is a number, a string or a boolean.
    """
    return field.with_metadata({**(field.metadata or {}), _INFERRED: origin.encode()})


def quoted_field(field: pa.Field) -> pa.Field:
    """Mark an inferred column whose file says that it is text, as by quoting its digits."""
    return field.with_metadata({**(field.metadata or {}), _QUOTED: b"yes"})


def is_quoted(field: pa.Field) -> bool:
    return _QUOTED in (field.metadata or {})


def spelt_field(field: pa.Field) -> pa.Field:
    """Mark an inferred column with declared text that a number cannot keep, such as `"1.10"`."""
    return field.with_metadata({**(field.metadata or {}), _SPELT: b"yes"})


def is_spelt(field: pa.Field) -> bool:
    return _SPELT in (field.metadata or {})


def with_text_marks(field: pa.Field, origins: Sequence[pa.Field]) -> pa.Field:
    """Keep what the columns that a field is made of say about their text."""
    if any(map(is_quoted, origins)):
        field = quoted_field(field)
    return spelt_field(field) if any(map(is_spelt, origins)) else field


def bits_field(field: pa.Field, width: int) -> pa.Field:
    """Mark a string of this many bits, which is read as its digits or as the number they make."""
    return field.with_metadata({_BITS: str(width)})


def bit_width(field: pa.Field) -> int:
    """The width of a `bits_field`, and 0 for any other."""
    return int((field.metadata or {}).get(_BITS, 0))


def holds(field: pa.Field) -> str:
    """`number`, `mixed`, or the empty string for a field that is what its type says."""
    return (field.metadata or {}).get(_HOLDS, b"").decode()


def holding(field: pa.Field) -> dict[bytes, bytes] | None:
    """The metadata that gives another field of the same type the same meaning."""
    return {_HOLDS: holds(field).encode()} if holds(field) else None


def inferred_from(field: pa.Field) -> str:
    """`text`, `json`, or the empty string for a declared type."""
    return (field.metadata or {}).get(_INFERRED, b"").decode()
