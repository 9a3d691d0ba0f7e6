"""Finding a table's columns in a data file that was written under an earlier schema."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.formats.parquet.variant import variants_as_json
from arrowdiff_connectors.support.buffers import to_mask

_ID_KEYS = (b"PARQUET:field_id", b"iceberg.id")


@dataclass(frozen=True)
class TableField:
    """A column, or a field inside one. A file stores it under its id, or else one of its names."""

    field: pa.Field
    id: int | None
    names: tuple[str, ...]
    #: A struct's fields, a list's element, or a map's key and value.
    children: tuple["TableField", ...] = ()
    #: Its value in files that lack it.
    default: object = None

    def filled(self, rows: int) -> pa.Array:
        if self.default is None:
            return pa.nulls(rows, self.field.type)
        return pa.repeat(pa.scalar(self.default, self.field.type), rows)

    def conformed(self, values: pa.Array) -> pa.Array:
        """A file's values in the table's type."""
        kind = self.field.type
        if pa.types.is_null(values.type) or pa.types.is_null(kind):
            return pa.nulls(len(values), kind)
        if not self.children:
            return self._cast(values)
        if pa.types.is_struct(kind) and pa.types.is_struct(values.type):
            stored = StoredFields(values.type)
            found = ((child, stored.position_of(child)) for child in self.children)
            arrays = [
                child.filled(len(values)) if at is None else child.conformed(values.field(at))
                for child, at in found
            ]
            return pa.StructArray.from_arrays(arrays, fields=list(kind), mask=values.is_null())
        if isinstance(values, pa.FixedSizeListArray):
            values = values.cast(pa.list_(values.type.value_field))
        is_list = isinstance(values, pa.ListArray | pa.LargeListArray)
        if not is_list or pa.types.is_struct(kind) or pa.types.is_map(kind) != _is_map(values):
            raise self._misfit(values)
        items = [values.keys, values.items] if _is_map(values) else [values.values]
        inner = [child.conformed(item) for child, item in zip(self.children, items, strict=True)]
        width = pa.int64() if pa.types.is_large_list(kind) else pa.int32()
        # The offsets may be a slice, and are copied to the start of a buffer.
        offsets = pa.concat_arrays([values.offsets.cast(width)])
        valid = np.packbits(to_mask(values.is_valid()), bitorder="little")
        buffers = [pa.py_buffer(valid), offsets.buffers()[1]]
        if _is_map(values):
            inner = [pa.StructArray.from_arrays(inner, fields=[kind.key_field, kind.item_field])]
        return pa.Array.from_buffers(kind, len(values), buffers, children=inner)

    def _cast(self, values: pa.Array) -> pa.Array:
        kind = self.field.type
        if values.type == kind:
            return values
        if kind == pa.json_() and pa.types.is_struct(values.type):
            return variants_as_json(values)
        if pa.types.is_floating(values.type) and not (
            pa.types.is_floating(kind) and kind.bit_width > values.type.bit_width
        ):
            raise self._misfit(values)
        # A file may store finer times than the table's type has, and every engine drops the rest.
        options = pc.CastOptions(kind, allow_time_truncate=pa.types.is_timestamp(kind))
        try:
            return pc.cast(getattr(values, "storage", values), options=options)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
            raise self._misfit(values) from error

    def _misfit(self, values: pa.Array) -> SourceError:
        return SourceError(
            f"it stores {self.field.name!r} as {values.type}, "
            f"which does not fit the table's {self.field.type}."
        )


class StoredFields:
    """The fields of a file, or of a struct in it."""

    def __init__(self, fields: Iterable[pa.Field]) -> None:
        numbered = list(enumerate(fields))
        self.ids = {found: n for n, field in numbered if (found := _id_of(field)) is not None}
        self._names = {field.name: n for n, field in numbered}
        self._folded = {field.name.casefold(): n for n, field in numbered}

    def position_of(self, wanted: TableField) -> int | None:
        if wanted.id is not None:
            # Names that go with ids tell case apart.
            exact = (self._names[name] for name in wanted.names if name in self._names)
            return self.ids.get(wanted.id) if self.ids else next(exact, None)
        (name,) = wanted.names
        return self._names.get(name, self._folded.get(name.casefold()))


def nested_type(kind: pa.DataType, children: Sequence[TableField]) -> pa.DataType:
    """Build a nested type with nullable children, as readers make them NULL in a NULL parent."""
    fields = [child.field.with_nullable(True) for child in children]
    if pa.types.is_struct(kind):
        return pa.struct(fields)
    if pa.types.is_map(kind):
        return pa.map_(fields[0].with_nullable(False), fields[1])
    return pa.list_(fields[0]) if pa.types.is_list(kind) else pa.large_list(fields[0])


def _is_map(values: pa.Array) -> bool:
    return pa.types.is_map(values.type)


def _id_of(field: pa.Field) -> int | None:
    metadata = field.metadata or {}
    return next((int(metadata[key]) for key in _ID_KEYS if key in metadata), None)
