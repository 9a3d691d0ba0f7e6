"""Whether a piece of a table may hold wanted rows, by what is known of its columns' values."""

import math
from bisect import bisect_left
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self, cast

import pyarrow as pa
from pyarrow import types

from arrowdiff_connectors.metadata import holds
from arrowdiff_connectors.pushdown import Pushdown

TEXT_TYPES = (pa.string(), pa.large_string(), pa.string_view())
BINARY_TYPES = (pa.binary(), pa.large_binary(), pa.binary_view())


class Bounds(NamedTuple):
    """What a column holds in some rows. `low` and `high` are `comparable`, or None if unknown."""

    low: Any = None
    high: Any = None
    may_have_nulls: bool = True
    may_have_values: bool = True

    @classmethod
    def of_constant(cls, value: pa.Array) -> Self:
        """The bounds of rows that all hold this array's one value."""
        if value.null_count:
            return cls(may_have_values=False)
        only = comparable(value)[0] if order_of(pa.field("", value.type)) else None
        return cls(only, only, False) if only == only else cls()  # NaN has no place in the order

    @classmethod
    def around(cls, pieces: Iterable["Bounds"]) -> Self:
        pieces = list(pieces)
        filled = [piece for piece in pieces if piece.may_have_values]
        nulls = any(piece.may_have_nulls for piece in pieces)
        if not filled or any(piece.low is None for piece in filled):
            return cls(None, None, nulls, bool(filled))
        return cls(min(piece.low for piece in filled), max(piece.high for piece in filled), nulls)

    def for_part(self, field: pa.Field) -> tuple[Any, Any] | None:
        """Convert to `Part.bounds`. A float's bounds omit NaN, and a text's may cut a letter."""
        order = order_of(field)
        if self.low is None or self.may_have_nulls or order in (None, "float"):
            return None
        if order != "text":
            return self.low, self.high
        try:
            return self.low.decode(), self.high.decode()
        except UnicodeDecodeError:
            return None


def order_of(field: pa.Field) -> Hashable | None:
    """Fields with the same order have values that compare with each other. None is for no order."""
    kind = field.type.value_type if types.is_dictionary(field.type) else field.type
    if holds(field):
        return None
    if types.is_integer(kind) or types.is_decimal(kind):
        return "exact"
    if kind in (pa.float32(), pa.float64()):
        return "float"
    if kind in TEXT_TYPES:
        return "text"
    if kind in (*BINARY_TYPES, pa.uuid()) or types.is_fixed_size_binary(kind):
        return "bytes"
    if types.is_timestamp(kind) or types.is_time(kind):
        return kind.id, kind.unit
    return kind.id if kind in (pa.date32(), pa.bool_()) else None


def comparable(values: pa.Array) -> list[Any]:
    """Python values in Arrow's order: a time as its ticks, and text as its UTF-8 bytes."""
    values = getattr(values, "storage", values)
    if types.is_temporal(values.type):
        values = values.view(pa.int64() if values.type.bit_width == 64 else pa.int32())
    elif types.is_dictionary(values.type):
        words = comparable(values.dictionary)
        return [None if index is None else words[index] for index in values.indices.to_pylist()]
    return [value.encode() if isinstance(value, str) else value for value in values.to_pylist()]


@dataclass(frozen=True)
class _Test:
    position: int
    order: Hashable
    operator: str
    #: In rising order.
    values: list[Any]
    null_passes: bool = False

    def may_pass(self, bounds: Bounds) -> bool:
        if self.null_passes and bounds.may_have_nulls:
            return True
        if not bounds.may_have_values or (self.operator == "in" and not self.values):
            return False
        if bounds.low is None or self.operator == "is not null":
            return True
        match self.operator:
            case "<":
                return bounds.low < self.values[0]
            case "<=":
                return bounds.low <= self.values[0]
            case "in":
                at = bisect_left(self.values, bounds.low)
                return at < len(self.values) and _may_reach(bounds.high, self.values[at])
        # Statistics leave out NaN, which is greater than every number.
        if self.order == "float":
            return True
        is_at_end = self.operator == ">" and bounds.high == self.values[0]
        return _may_reach(bounds.high, self.values[0]) and (
            not is_at_end or isinstance(bounds.high, bytes)
        )


def _may_reach(high: Any, value: Any) -> bool:
    """A writer may have cut a long text's upper bound short, and not rounded it up."""
    return value <= high or (isinstance(high, bytes) and value.startswith(high))


@dataclass(frozen=True)
class Wanted:
    """The conditions and keys of a pushdown, as tests of bounds. With none, all is wanted."""

    tests: tuple[_Test, ...] = ()

    @classmethod
    def of(cls, pushdown: Pushdown, schema: pa.Schema) -> Self:
        asked = [(test.position, test.operator, test.values) for test in pushdown.conditions]
        if (keys := pushdown.keys) is not None:
            columns = zip(pushdown.key_positions, keys.columns, strict=True)
            asked += [(position, "in", values.combine_chunks()) for position, values in columns]
        tests = (_test(position, schema.field(position), *rest) for position, *rest in asked)
        return cls(tuple(filter(None, tests)))

    @property
    def positions(self) -> list[int]:
        return [test.position for test in self.tests]

    def may_be_in(self, bounds: Iterable[Bounds]) -> bool:
        """`bounds` are those of the columns at `positions`."""
        return all(test.may_pass(known) for test, known in zip(self.tests, bounds, strict=True))

    def in_file(self, positions: Sequence[int | None], schema: pa.Schema) -> Self:
        """The tests that hold for a file too, which has the tested columns at these positions."""
        moved = (
            replace(test, position=position)
            for test, position in zip(self.tests, positions, strict=True)
            if position is not None and order_of(schema.field(position)) == test.order
        )
        return replace(self, tests=tuple(moved))


def chosen_parts(pushdown: Pushdown, count: int) -> Sequence[int]:
    """The numbers of the parts to read, for a source that names its parts by number."""
    if pushdown.parts is None:
        return range(count)
    return [cast(int, part.name) for part in pushdown.parts]


def _test(position: int, field: pa.Field, operator: str, values: pa.Array) -> _Test | None:
    if (order := order_of(field)) is None:
        return None
    if operator == "is null":
        return _Test(position, order, "in", [], null_passes=True)
    if operator == "is not null":
        return _Test(position, order, operator, [])
    if order_of(pa.field("", values.type)) != order:
        return None
    distinct = set(comparable(values))
    present = distinct - {None}
    if order == "float" and any(map(math.isnan, present)):
        return None
    return _Test(position, order, operator, sorted(present), None in distinct)
