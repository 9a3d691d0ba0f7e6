"""Bit strings, which one database gives as digits and another as the number that they make."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import pyarrow as pa

from arrowdiff.engine.columns import arrays
from arrowdiff.engine.columns.buffers import batch_of
from arrowdiff.engine.scans.derived import Batches, Derived
from arrowdiff.plan.column import Column
from arrowdiff.plan.plan import LEFT
from arrowdiff_connectors import Source
from arrowdiff_connectors.interface import Pushdown, metadata


def unlike_bits(columns: Iterable[Column]) -> dict[int, pa.Field]:
    """Find the bit strings of one width but two types. Give the right field by left position."""
    found = {}
    for column in columns:
        left, right = column.fields
        width = metadata.bit_width(left)
        if width and width == metadata.bit_width(right) and left.type != right.type:
            found[column.positions[LEFT] or 0] = right.with_name(left.name)
    return found


class WithBitsAs(Derived):
    """The left side with its bit strings in the right side's form, which a patch can write."""

    def __init__(self, source: Source, fields: dict[int, pa.Field]) -> None:
        schema = [fields.get(position, field) for position, field in enumerate(source.schema())]
        super().__init__(source, pa.schema(schema))
        self._fields = fields

    def batches_with_pushdown(
        self, columns: Sequence[int], order_by: Sequence[int], pushdown: Pushdown
    ) -> Batches:
        tests = tuple(test for test in pushdown.conditions if test.position not in self._fields)
        if any(position in self._fields for position in pushdown.key_positions):
            pushdown = Pushdown()
        pushdown = replace(pushdown, conditions=tests)
        for batch in self._source.read_with_pushdown(columns, order_by, pushdown):
            yield batch_of(list(map(self._converted, columns, batch.columns)))

    def _converted(self, position: int, array: pa.Array) -> pa.Array:
        if (field := self._fields.get(position)) is None:
            return array
        width = metadata.bit_width(field)

        def other_form(bits: str | int) -> str | int:
            return int(bits, 2) if isinstance(bits, str) else f"{bits:0{width}b}"

        values = arrays.decoded(array).to_pylist()
        return pa.array([None if bits is None else other_form(bits) for bits in values], field.type)
