"""The types that pyarrow does not read exactly: VARIANT, INTERVAL, Spark's intervals and INT96."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import accumulate, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.formats.parquet.footer import Footer
from arrowdiff_connectors.formats.parquet.variant import variants_as_json
from arrowdiff_connectors.support.buffers import to_mask

_MOST_MICROSECONDS = 2**63 // 1000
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
    """Find the encoded values' types, by first leaf. Only the schema's text has a group's type."""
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
    """Name each leaf's type from Spark's own schema, since it stores intervals as integers."""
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
        fields = [field.with_type(child.type) for field, child in zip(kind, children, strict=True)]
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
    """Whether the struct is a variant itself, and not one whose first field is."""
    return "metadata" in kind.names and not kind.field(0).type.num_fields


def _from_interval(values: pa.Array) -> pa.Array:
    """Decode Parquet's INTERVAL: unsigned months, days and milliseconds."""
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


def exact_unit(
    pieces: Iterable[tuple[pa.NativeFile, list[int]]],
    footer: Footer,
    leaves: list[int],
    check_cancelled: Callable[[], None],
) -> str:
    """Find the unit that holds every INT96 timestamp of the file, as Spark and Hive write them.

    INT96 holds nanoseconds of any year. Arrow holds nanoseconds from 1677 to 2262, or microseconds
    of any year, and pyarrow silently wraps or cuts the rest. `pieces` are files with the row groups
    to read from each.
    """
    too_fine = too_far = None
    for file, groups, leaf in ((*piece, leaf) for piece in pieces for leaf in leaves):
        name = footer.metadata.schema.column(leaf).path
        coarse, fine = (_ticks(file, footer, groups, leaf, unit) for unit in ("us", "ns"))
        for micros, nanos in zip(coarse, fine, strict=True):
            check_cancelled()
            # Out of range, both sides of this wrap alike.
            if (micros * 1000 != nanos).any():
                too_fine = name
            if (np.abs(micros) >= _MOST_MICROSECONDS).any():
                too_far = name
    if too_fine is not None and too_far is not None:
        raise SourceError(
            f"its INT96 timestamps have nanoseconds (in column {too_fine!r}) and years outside "
            f"1677 to 2262 (in column {too_far!r}), and no Arrow type holds both. "
            "Write them as INT64 timestamps."
        )
    return "us" if too_fine is None else "ns"


def _ticks(
    file: pa.NativeFile, footer: Footer, groups: list[int], leaf: int, unit: str
) -> Iterator[np.ndarray]:
    reader = footer.reader(file, coerce_int96_timestamp_unit=unit)
    for group in groups:
        for batch in reader.iter_batches(1 << 16, [group], [leaf], use_threads=False):
            values = batch.column(0)
            while values.type.num_fields:
                values = values.field(0) if pa.types.is_struct(values.type) else values.values
            yield np.from_dlpack(values.drop_null().view(pa.int64()))
