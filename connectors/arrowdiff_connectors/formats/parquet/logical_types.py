"""The types that pyarrow gives as their encoding: Parquet's VARIANT and INTERVAL, and Spark's."""

import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import accumulate, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.formats.parquet.variant import variants_as_json
from arrowdiff_connectors.support.buffers import to_mask

_NODE = re.compile(
    r"^ +\w+ (group )?\S*? ?field_id=.*?(?: \((Variant|Interval)\S*\))?(?: {|;)$", re.MULTILINE
)
_SPARK_SCHEMA = b"org.apache.spark.sql.parquet.row.metadata"
_INTERVAL = np.dtype([("months", "<i4"), ("days", "<i4"), ("nanoseconds", "<i8")])


def leaves_of(kinds: list[pa.DataType], first: int = 0) -> list[range]:
    """The leaf columns that store each of these types, which lie side by side."""
    return [range(*ends) for ends in pairwise(accumulate(map(_count_leaves, kinds), initial=first))]


def _count_leaves(kind: pa.DataType) -> int:
    kind = getattr(kind, "storage_type", kind)
    return sum(_count_leaves(kind.field(n).type) for n in range(kind.num_fields)) or 1


def encoded_leaves(stored: pq.ParquetSchema, schema: pa.Schema) -> dict[int, str]:
    """The type of each encoded value, by its first leaf. Only the schema's text has a group's."""
    found, leaf, text = dict[int, str](), 0, str(stored)
    for is_group, kind in _NODE.findall(text) if "(Variant" in text or "(Interval" in text else ():
        found |= {leaf: kind.lower()} if kind else {}
        leaf += not is_group
    spark = (schema.metadata or {}).get(_SPARK_SCHEMA, b"")
    if b'"variant"' in spark or b'"interval ' in spark:
        with suppress(ValueError, LookupError, TypeError):
            kinds = _spark_leaves(json.loads(spark), pa.struct(schema))
            found = {leaf: kind for leaf, kind in enumerate(kinds) if kind} | found
    return found


def _spark_leaves(declared: object, kind: pa.DataType) -> list[str]:
    """Spark stores its intervals as integers, and notes what they are beside the schema."""
    children = [kind.field(n).type for n in range(kind.num_fields)]
    match declared:
        case {"type": "struct", "fields": fields} if [f["name"] for f in fields] == kind.names:
            inner = [field["type"] for field in fields]
        case {"type": "array", "elementType": element}:
            inner = [element]
        case {"type": "map", "keyType": key, "valueType": value}:
            inner, children = [key, value], [kind.key_type, kind.item_type]
        case _:
            name = "variant" if declared == "variant" else ""
            if str(declared).startswith("interval "):
                name = {pa.int32(): "months", pa.int64(): "microseconds"}.get(kind, "")
            return [name] + [""] * (_count_leaves(kind) - 1)
    return [leaf for pair in zip(inner, children, strict=True) for leaf in _spark_leaves(*pair)]


def decoded(values: pa.Array, leaves: range, encoded: Mapping[int, str]) -> pa.Array:
    """One column, with each encoded value inside it in an Arrow type that means the same."""
    if not any(leaf in leaves for leaf in encoded):
        return values
    values = getattr(values, "storage", values)
    kind, name = values.type, encoded.get(leaves[0])
    if name == "variant" and pa.types.is_struct(kind) and _is_variant(kind):
        return variants_as_json(values)
    if not kind.num_fields:
        return _DECODERS[name](values) if name in _DECODERS else values
    if pa.types.is_struct(kind):
        inner = leaves_of([field.type for field in kind], leaves[0])
        children = [decoded(values.field(n), own, encoded) for n, own in enumerate(inner)]
        fields = [field.with_type(it.type) for field, it in zip(kind, children, strict=True)]
        return pa.StructArray.from_arrays(children, fields=fields, mask=values.is_null())
    items = decoded(values.values, leaves, encoded)
    if pa.types.is_map(kind):
        kind = pa.map_(*items.type)
    else:
        item = kind.value_field.with_type(items.type)
        kind = pa.large_list(item) if pa.types.is_large_list(kind) else pa.list_(item)
    buffers = values.buffers()[:2]
    return pa.Array.from_buffers(kind, len(values), buffers, -1, values.offset, [items])


def _is_variant(kind: pa.StructType) -> bool:
    """Rather than a struct that starts with one."""
    return "metadata" in kind.names and not kind.field(0).type.num_fields


def _from_interval(values: pa.Array) -> pa.Array:
    """Months, days and milliseconds, none of which has a sign."""
    count = 3 * (values.offset + len(values))
    parts = np.frombuffer(values.buffers()[1] or b"", "<u4", count).reshape(-1, 3).astype(np.int64)
    if (parts[values.offset :][to_mask(values.is_valid()), :2] >= 2**31).any():
        raise SourceError("an interval has more months or days than Arrow holds.")
    return _intervals(values, parts[:, 0], parts[:, 1], parts[:, 2] * 10**6)


def _from_months(values: pa.Array) -> pa.Array:
    count = values.offset + len(values)
    return _intervals(values, np.frombuffer(values.buffers()[1] or b"", "<i4", count), 0, 0)


def _intervals(model: pa.Array, *parts: object) -> pa.Array:
    data = np.empty(model.offset + len(model), _INTERVAL)
    data["months"], data["days"], data["nanoseconds"] = parts
    buffers = [model.buffers()[0], pa.py_buffer(data)]
    return pa.Array.from_buffers(
        pa.month_day_nano_interval(), len(model), buffers, -1, model.offset
    )


_DECODERS: dict[str | None, Callable[[pa.Array], pa.Array]] = {
    "interval": _from_interval,
    "months": _from_months,
    "microseconds": lambda values: values.view(pa.duration("us")),
}
