"""Sources made from another: with its rows numbered, without some fields, or with spellings.

The first two have no parts or checksums, since those of the other source are not true of them.
"""

from abc import abstractmethod
from collections.abc import Collection, Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from arrowdiff.engine.columns import arrays
from arrowdiff.engine.columns.buffers import batch_of, from_numpy
from arrowdiff.engine.columns.formatting import each
from arrowdiff.engine.equality.functions import edit_json
from arrowdiff.errors import similar_names
from arrowdiff.plan.column import Column
from arrowdiff.plan.fields import FieldPath
from arrowdiff_connectors import Source
from arrowdiff_connectors.interface import Part, Pushdown, TableDefinition

Batches = Generator[pa.RecordBatch, None, None]

_MOST_NAMES = 1000


class Derived(Source):
    """A source made from a source. Only a `Side` reads one."""

    def __init__(self, source: Source, schema: pa.Schema) -> None:
        super().__init__(source.location, source.options, source.temp_dir)
        self._source, self._schema = source, schema
        self.name, self.warnings, self.left_out = source.name, source.warnings, source.left_out
        self.has_order = source.has_order
        self.rereadable, self.shared_connection = source.rereadable, source.shared_connection

    def schema(self) -> pa.Schema:
        return self._schema

    @abstractmethod
    def batches_with_pushdown(
        self, columns: Sequence[int], order_by: Sequence[int], pushdown: Pushdown
    ) -> Batches: ...

    def batches(self, columns: Sequence[int], order_by: Sequence[int]) -> Batches:
        return self.batches_with_pushdown(columns, order_by, Pushdown())

    def read(self, columns: Sequence[int] | None = None, order_by: Sequence[int] = ()) -> Batches:
        return self.read_with_pushdown(columns or range(len(self._schema)), order_by, None)

    def read_with_pushdown(
        self, columns: Sequence[int], order_by: Sequence[int], pushdown: Pushdown | None
    ) -> Batches:
        """Read without checking the types, since columns may be in the engine's own encodings."""
        return self.batches_with_pushdown(columns, order_by, pushdown or Pushdown())

    def primary_key(self) -> list[str]:
        return self._source.primary_key()

    def estimated_rows(self) -> int | None:
        return self._source.estimated_rows()

    def files(self) -> list[Path]:
        return self._source.files()

    def renew_snapshot(self) -> bool:
        return self._source.renew_snapshot()

    def table_definition(self) -> TableDefinition | None:
        return self._source.table_definition()

    def notations(self, column: int) -> frozenset[str] | None:
        return self._source.notations(column) if column < len(self._source.schema()) else None

    def cancel(self) -> None:
        super().cancel()
        self._source.cancel()


def underlying(source: Source) -> Source:
    """Give the source that was opened, from which this one may be derived."""
    return underlying(source._source) if isinstance(source, Derived) else source


class Numbered(Derived):
    """A last column counts the rows from 1."""

    def __init__(self, source: Source, name: str) -> None:
        super().__init__(source, source.schema().append(pa.field(name, pa.int64())))

    def batches_with_pushdown(
        self, columns: Sequence[int], order_by: Sequence[int], pushdown: Pushdown
    ) -> Batches:
        """Pass on no hint, since every row must be counted."""
        own = [position for position in columns if position < len(self._schema) - 1]
        return self._numbered(self._source.read(own or [0]), columns, len(own))

    def spelt_batches(
        self, columns: Sequence[int], spelt: Sequence[int], pushdown: Pushdown
    ) -> Batches:
        own = [position for position in columns if position < len(self._schema) - 1]
        with closing(self._source.spelt_batches(own or [0], spelt, Pushdown())) as batches:
            yield from self._numbered(batches, columns, len(own))

    def _numbered(
        self, batches: Iterable[pa.RecordBatch], columns: Sequence[int], n_own: int
    ) -> Batches:
        """Each batch has the source's own columns, or its first if none, and then any spellings."""
        start = 1
        for batch in batches:
            numbers = from_numpy(np.arange(start, start + batch.num_rows))
            start += batch.num_rows
            wanted = [*batch.columns[:n_own], numbers][: len(columns)]
            yield batch_of([*wanted, *batch.columns[max(n_own, 1) :]])


class WithSpellings(Derived):
    """Some columns of a text file come once more at the end, as they are written."""

    def __init__(self, source: Source, spelt: Sequence[int]) -> None:
        texts = [pa.field("spelling", pa.string())] * len(spelt)
        super().__init__(source, pa.schema([*source.schema(), *texts]))
        self._spelt = spelt

    def row_parts(self, column: int | None) -> list[Part]:
        return self._source.row_parts(None) if column is None else []

    def batches_with_pushdown(
        self, columns: Sequence[int], order_by: Sequence[int], pushdown: Pushdown
    ) -> Batches:
        width = len(self._schema) - len(self._spelt)
        own = [position for position in columns if position < width]
        spelt = [self._spelt[position - width] for position in columns[len(own) :]]
        return self._source.spelt_batches(own, spelt, pushdown)


class IgnoredField:
    """Removes one field from a column's values, and notes which names it meets on the way."""

    def __init__(self, name: str, column: Column, path: FieldPath) -> None:
        self.name, self.column, self._path = name, column, path
        #: For each step of the path, the names that the values hold there.
        self._met: list[set[str]] = [set() for _ in path]

    @property
    def is_missing(self) -> bool:
        """Whether values with fields were read, and none had this one."""
        return any(self._met) and self._path[-1] not in self._met[-1]

    @property
    def near_miss(self) -> str | None:
        """A field whose name resembles the first step of the path that was never met."""
        for step, names in zip(self._path, self._met, strict=True):
            if step not in names:
                return next(iter(similar_names(step, sorted(names))), None)
        return None

    def remove(self, array: pa.Array, depth: int = 0) -> pa.Array:
        """Remove the field. Text is read as JSON, which it must be to equal the other side."""
        kind = array.type
        if isinstance(kind, pa.JsonType):
            return pa.ExtensionArray.from_storage(kind, self.remove(array.storage, depth))
        if kind in (pa.string(), pa.large_string()):
            edit = partial(self._remove_from_document, depth=depth)
            return each(array, partial(edit_json, edit=edit)).cast(kind)
        if pa.types.is_struct(kind):
            return self._remove_from_struct(array, depth)
        if kind.num_fields and not pa.types.is_map(kind):
            return arrays.map_items(array, partial(self.remove, depth=depth))
        return array

    def _remove_from_struct(self, struct: pa.StructArray, depth: int) -> pa.Array:
        self._meet(struct.type.names, depth)
        fields, children = [], []
        for field, child in zip(struct.type, struct.flatten(), strict=True):
            if field.name == self._path[depth]:
                if depth + 1 == len(self._path):
                    continue
                child = self.remove(child, depth + 1)
            fields.append(field.with_type(child.type).with_nullable(True))
            children.append(child)
        if not children:
            validity = struct.is_valid().buffers()[1]
            return pa.Array.from_buffers(pa.struct([]), len(struct), [validity], children=[])
        return pa.StructArray.from_arrays(children, fields=fields, mask=struct.is_null())

    def _remove_from_document(self, value: object, depth: int) -> None:
        if isinstance(value, list):
            for item in value:
                self._remove_from_document(item, depth)
        elif isinstance(value, dict):
            self._meet(value, depth)
            if depth + 1 == len(self._path):
                value.pop(self._path[depth], None)
            else:
                self._remove_from_document(value.get(self._path[depth]), depth + 1)

    def _meet(self, names: Collection[str], depth: int) -> None:
        if self._path[depth] in names:
            self._met[depth].add(self._path[depth])
        elif len(self._met[depth]) < _MOST_NAMES:
            self._met[depth].update(names)


class WithoutFields(Derived):
    """Columns lose their ignored fields. Whole copies follow the last column, for `where`."""

    def __init__(self, source: Source, side: int, fields: Sequence[IgnoredField]) -> None:
        self._fields: dict[int, list[IgnoredField]] = {}
        for field in fields:
            if (position := field.column.positions[side]) is not None:
                self._fields.setdefault(position, []).append(field)
        whole = schema = source.schema()
        #: For each column, its position in the other source.
        self._origins = [*range(len(whole)), *self._fields]
        for position in self._fields:
            field = whole.field(position)
            empty = self._without(position, pa.nulls(0, field.type))
            schema = schema.set(position, field.with_type(empty.type)).append(field)
        super().__init__(source, schema)

    def whole(self, position: int) -> tuple[int, pa.Field]:
        """Find the column that still has all its fields."""
        if position in self._fields:
            position = self._origins.index(position, position + 1)
        return position, self._schema.field(position)

    def batches_with_pushdown(
        self, columns: Sequence[int], order_by: Sequence[int], pushdown: Pushdown
    ) -> Batches:
        """Pass on only the hints about columns that are as the other source has them."""
        tests = tuple(
            replace(test, position=self._origins[test.position])
            for test in pushdown.conditions
            if test.position not in self._fields
        )
        if any(position in self._fields for position in pushdown.key_positions):
            pushdown = Pushdown()
        read = sorted({self._origins[position] for position in columns})
        for batch in self._source.read_with_pushdown(
            read, order_by, replace(pushdown, conditions=tests)
        ):
            whole = dict(zip(read, batch.columns, strict=True))
            yield batch_of([self._without(n, whole[self._origins[n]]) for n in columns])

    def spelt_batches(
        self, columns: Sequence[int], spelt: Sequence[int], pushdown: Pushdown
    ) -> Batches:
        read = sorted({self._origins[position] for position in columns})
        with closing(self._source.spelt_batches(read, spelt, Pushdown())) as batches:
            for batch in batches:
                whole = dict(zip(read, batch.columns, strict=False))
                own = [self._without(n, whole[self._origins[n]]) for n in columns]
                yield batch_of([*own, *batch.columns[len(read) :]])

    def _without(self, position: int, array: pa.Array) -> pa.Array:
        for field in self._fields.get(position, ()):
            array = field.remove(arrays.plain(array))
        return array
