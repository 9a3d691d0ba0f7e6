"""Spark's types as Arrow's. No setting of the session changes the answer."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import pyarrow as pa
from pyspark.sql import types

from arrowdiff.errors import ArrowDiffError
from arrowdiff.options import SIDES
from arrowdiff.plan.column import Column
from arrowdiff.plan.plan import Plan
from arrowdiff.result import SchemaEntry

# pyspark's own table is private, and also passes types whose bytes are not their value.
_FLAT = {
    types.NullType: pa.null(),
    types.BooleanType: pa.bool_(),
    types.ByteType: pa.int8(),
    types.ShortType: pa.int16(),
    types.IntegerType: pa.int32(),
    types.LongType: pa.int64(),
    types.FloatType: pa.float32(),
    types.DoubleType: pa.float64(),
    types.StringType: pa.string(),
    types.CharType: pa.string(),
    types.VarcharType: pa.string(),
    types.BinaryType: pa.binary(),
    types.DateType: pa.date32(),
    types.TimeType: pa.time64("ns"),
    types.TimestampType: pa.timestamp("us", "UTC"),
    types.TimestampNTZType: pa.timestamp("us"),
    types.DayTimeIntervalType: pa.duration("us"),
}


class SparkSchemas:
    """Both sides' columns. One that Arrow cannot hold is planned as NULL, and never read."""

    def __init__(self, schemas: Sequence[types.StructType]) -> None:
        self._spark = schemas
        self._types = [[_held(field.dataType) for field in schema] for schema in schemas]
        self.arrow = tuple(
            pa.schema(
                (name, pa.null() if kind is None else kind)
                for name, kind in zip(schema.names, kinds, strict=True)
            )
            for schema, kinds in zip(schemas, self._types, strict=True)
        )

    def refuse_unreadable(self, columns: Iterable[Column]) -> None:
        for column in columns:
            for side, name in self._unreadable(column):
                raise ArrowDiffError(
                    f"column {column.name!r} cannot be compared on Spark: its type in the {side} "
                    f"side, {name}, is not supported. Cast it first, or leave it out with ignore."
                )

    def entries(self, plan: Plan) -> tuple[SchemaEntry, ...]:
        """The plan's schema entries, with Spark's name for each type that Arrow cannot hold."""
        entries = []
        for column, entry in zip(plan.all_columns, plan.schema, strict=True):
            if names := dict(self._unreadable(column)):
                left, right = (
                    names.get("left", entry.left_type),
                    names.get("right", entry.right_type),
                )
                entry = replace(entry, left_type=left, right_type=right)
                if column.on_both_sides and left != right:
                    entry = replace(entry, status="type_differs")
            entries.append(entry)
        return tuple(entries)

    def _unreadable(self, column: Column) -> Iterator[tuple[str, str]]:
        for side, position in enumerate(column.positions):
            if position is not None and self._types[side][position] is None:
                yield SIDES[side], self._spark[side][position].dataType.simpleString()


def _held(kind: types.DataType) -> pa.DataType | None:
    with suppress(KeyError):
        return _as_arrow(kind)
    return None


def _as_arrow(kind: types.DataType) -> pa.DataType:
    match kind:
        case types.DecimalType():
            return pa.decimal128(kind.precision, kind.scale)
        case types.ArrayType():
            return pa.list_(_as_arrow(kind.elementType))
        case types.MapType():
            return pa.map_(_as_arrow(kind.keyType), _as_arrow(kind.valueType))
        case types.StructType():
            return pa.struct([(field.name, _as_arrow(field.dataType)) for field in kind])
        case types.UserDefinedType():
            return _as_arrow(kind.sqlType())
    return _FLAT[type(kind)]
