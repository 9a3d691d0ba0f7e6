"""From the Python values of a DB-API driver to Arrow, with nothing rounded or coerced."""

from collections.abc import Callable, Collection, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from types import NoneType
from typing import Any
from uuid import UUID

import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff_connectors.databases.columns import SelectedColumn, null_column
from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.metadata import mixed_field, number_field

#: Subclasses are missing on purpose: one may hold more than its parent, such as nanoseconds.
KIND_OF_CLASS = {
    bool: "boolean",
    int: "integer",
    float: "float",
    Decimal: "number",
    str: "text",
    bytes: "binary",
    bytearray: "binary",
    memoryview: "binary",
    date: "date",
    datetime: "timestamp",
    time: "time",
    timedelta: "duration",
    UUID: "uuid",
}
#: Each kind has its own type, so an array tells its kind. A number is its digits.
TYPES = {
    "boolean": pa.bool_(),
    "integer": pa.int64(),
    "float": pa.float64(),
    "number": pa.large_string(),
    "text": pa.string(),
    "binary": pa.binary(),
    "date": pa.date32(),
    "timestamp": pa.timestamp("us"),
    "instant": pa.timestamp("us", "UTC"),
    "time": pa.time64("us"),
    "duration": pa.duration("us"),
    "uuid": pa.uuid(),
}
_PREPARED: dict[str, Callable[[Any], Any]] = {
    "number": lambda value: f"{Decimal(value):f}".lower().replace("infinity", "inf"),
    "text": str,
    "binary": bytes,
    "uuid": lambda value: value.bytes,
}
_NUMBERS = {"integer", "number"}


def kinds_in(values: Sequence[Any]) -> set[str]:
    """The kinds of the values. One of an unknown class goes by that class's name."""
    classes = set(map(type, values)) - {NoneType}
    if classes & {int, datetime, time}:
        return {_kind_of(value) for value in values if value is not None}
    return {KIND_OF_CLASS.get(known) or _unknown(known) for known in classes}


def array_of(values: Sequence[Any]) -> pa.Array:
    """The values in the type of their kind, or as a struct with a member for each kind."""
    kinds = sorted(kinds_in(values))
    if unknown := set(kinds) - set(TYPES):
        raise _changed(unknown)
    if len(kinds) <= 1:
        return _array(values, kinds[0]) if kinds else pa.nulls(len(values))
    members = [
        _array([value if _kind_of(value) == kind else None for value in values], kind)
        for kind in kinds
    ]
    return pa.StructArray.from_arrays(members, names=kinds)


def column_of(
    name: str, expression: str, kinds: Collection[str], declared: pa.DataType | None = None
) -> SelectedColumn:
    """A column of values of these kinds, in the `declared` type if they are sure to fit it."""
    if not kinds:
        field = null_column(name).field
    elif "number" in kinds and set(kinds) <= _NUMBERS:
        field, kinds = pa.field(name, declared) if declared else number_field(name), _NUMBERS
    elif len(kinds) == 1:
        field = pa.field(name, declared or TYPES[next(iter(kinds))])
    else:
        field = mixed_field(name, {kind: TYPES[kind] for kind in sorted(kinds)})

    def build(parts: Sequence[pa.Array]) -> pa.Array:
        [array] = parts
        members = _members(array)
        if strangers := set(members) - set(kinds):
            raise _changed(strangers)
        if pa.types.is_struct(field.type):
            arrays = [
                members.get(kind.name, pa.nulls(len(array), kind.type)) for kind in field.type
            ]
            return pa.StructArray.from_arrays(arrays, fields=list(field.type))
        if not members:
            return pa.nulls(len(array), field.type)
        if kinds == _NUMBERS:
            digits = [member.cast(pa.string()) for member in members.values()]
            return pc.coalesce(*digits).cast(field.type)
        return array.cast(field.type)

    return SelectedColumn(field, [expression], build)


def _kind_of(value: Any) -> str:
    kind = KIND_OF_CLASS.get(type(value)) or _unknown(type(value))
    if kind == "integer" and not -(2**63) <= value < 2**63:
        return "number"
    if kind in ("timestamp", "time") and value.tzinfo is not None:
        return "instant" if kind == "timestamp" else "text"  # Arrow has no time with a zone
    return kind


def _unknown(value_class: type) -> str:
    return f"Python's {value_class.__name__}"


def _array(values: Sequence[Any], kind: str) -> pa.Array:
    if prepare := _PREPARED.get(kind):
        values = [None if value is None else prepare(value) for value in values]
    return pa.array(values, TYPES[kind])


def _members(array: pa.Array) -> dict[str, pa.Array]:
    if pa.types.is_struct(array.type):
        return {field.name: array.field(field.name) for field in array.type}
    return {kind: array for kind, arrow in TYPES.items() if arrow == array.type}


def _changed(kinds: Collection[str]) -> SourceError:
    return SourceError(
        f"its driver gave a value of an unforeseen kind ({', '.join(sorted(kinds))}). "
        "Cast the column to one type in a query, or compare a copy at rest."
    )
