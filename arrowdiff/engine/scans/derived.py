"""Sources made from another: one with its rows numbered, and one without some fields.

They have no parts or checksums, since those of the other source are no longer true of them.
"""

from collections.abc import Generator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from arrowdiff.engine.columns import arrays
from arrowdiff.engine.columns.buffers import from_numpy
from arrowdiff.engine.columns.formatting import each
from arrowdiff.engine.equality.functions import json_without
from arrowdiff.plan.fields import FieldPath
from arrowdiff_connectors import Source
from arrowdiff_connectors.interface import Narrowing

Batches = Generator[pa.RecordBatch, None, None]


class _Derived(Source):
    def __init__(self, source: Source, schema: pa.Schema) -> None:
        super().__init__(source.location, source.options, source.temp_dir)
        self._source, self._schema = source, schema
        self.name, self.warnings, self.left_out = source.name, source.warnings, source.left_out
        self.has_order = source.has_order
        self.rereadable, self.shared_connection = source.rereadable, source.shared_connection

    def schema(self) -> pa.Schema:
        return self._schema

    def primary_key(self) -> list[str]:
        return self._source.primary_key()

    def estimated_rows(self) -> int | None:
        return self._source.estimated_rows()

    def files(self) -> list[Path]:
        return self._source.files()

    def cancel(self) -> None:
        self._source.cancel()


class Numbered(_Derived):
    """A last column counts the rows from 1."""

    def __init__(self, source: Source, name: str) -> None:
        super().__init__(source, source.schema().append(pa.field(name, pa.int64())))

    def batches(self, columns: Sequence[int], order_by: Sequence[int]) -> Batches:
        own = [position for position in columns if position < len(self._schema) - 1]
        start = 1
        for batch in self._source.read(own or [0]):
            numbers = from_numpy(np.arange(start, start + batch.num_rows))
            start += batch.num_rows
            wanted = [*batch.columns[: len(own)], numbers][: len(columns)]
            yield pa.RecordBatch.from_arrays(wanted, [self._schema.names[n] for n in columns])


class WithoutFields(_Derived):
    def __init__(self, source: Source, fields: Sequence[tuple[int, FieldPath]]) -> None:
        self._fields = fields
        schema = source.schema()
        for position, _ in fields:
            empty = self._without(position, pa.nulls(0, source.schema().types[position]))
            schema = schema.set(position, schema.field(position).with_type(empty.type))
        super().__init__(source, schema)

    def renew_snapshot(self) -> bool:
        return self._source.renew_snapshot()

    def batches(self, columns: Sequence[int], order_by: Sequence[int]) -> Batches:
        return self.narrowed_batches(columns, order_by, Narrowing())

    def narrowed_batches(
        self, columns: Sequence[int], order_by: Sequence[int], narrowing: Narrowing
    ) -> Batches:
        """Only the hints about unchanged columns are passed on."""
        changed = {position for position, _ in self._fields}
        kept = tuple(
            condition for condition in narrowing.conditions if condition.position not in changed
        )
        narrowing = Narrowing(kept) if changed & {*narrowing.key_positions} else narrowing
        for batch in self._source.read_narrowed(
            columns, order_by, replace(narrowing, conditions=kept)
        ):
            yield pa.RecordBatch.from_arrays(
                list(map(self._without, columns, batch.columns)), batch.schema.names
            )

    def _without(self, position: int, array: pa.Array) -> pa.Array:
        for path in (path for own, path in self._fields if own == position):
            array = _without(arrays.plain(array), path)
        return array


def _without(array: pa.Array, path: FieldPath) -> pa.Array:
    """Text is taken for JSON, which it must be to equal the other side."""
    kind = array.type
    if isinstance(kind, pa.JsonType):
        return pa.ExtensionArray.from_storage(kind, _without(array.storage, path))
    if kind in (pa.string(), pa.large_string()):
        return each(array, partial(json_without, path=path)).cast(kind)
    if pa.types.is_struct(kind):
        kept = [
            (field, _without(child, path[1:]) if field.name == path[0] else child)
            for field, child in zip(kind, array.flatten(), strict=True)
            if (field.name,) != path
        ]
        fields = [field.with_type(child.type).with_nullable(True) for field, child in kept]
        if not kept:
            return pa.Array.from_buffers(
                pa.struct([]), len(array), [array.is_valid().buffers()[1]], children=[]
            )
        return pa.StructArray.from_arrays(
            [child for _, child in kept], fields=fields, mask=array.is_null()
        )
    if kind.num_fields and not pa.types.is_map(kind):
        return arrays.map_items(array, lambda items: _without(items, path))
    return array
