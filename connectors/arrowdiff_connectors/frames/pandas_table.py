"""A pandas DataFrame as an Arrow table.

pyarrow types a column of Python objects by its first value, and then cuts a datetime to a date or
drops nanoseconds. So such columns are sorted into their types here first.
"""

import datetime as dt
import decimal
import uuid
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.metadata import mixed_field, number_field

# A subclass comes before its base: a bool is an int, and a datetime a date.
_FAMILIES: dict[str, tuple[type, ...]] = {
    "text": (str,),
    "bool": (bool, np.bool_),
    "duration": (dt.timedelta, np.timedelta64),
    "integer": (int, np.integer),
    "float": (float, np.floating),
    "decimal": (decimal.Decimal,),
    "binary": (bytes, bytearray),
    "timestamp": (dt.datetime, np.datetime64),
    "date": (dt.date,),
    "time": (dt.time,),
    "uuid": (uuid.UUID,),
    "list": (list, tuple, np.ndarray),
    "struct": (dict,),
}
_Column = tuple[pa.Field, Any]


def index_left_out(index: pd.Index) -> list[tuple[str | None, str]]:
    """Note an unnamed index of integers, which is not compared, unless it just counts the rows."""
    if (
        index.name is not None
        or index.inferred_type != "integer"
        or index.equals(pd.RangeIndex(len(index)))
    ):
        return []
    return [("index", "an unnamed pandas index of integers; name it to compare it")]


def to_table(frame: pd.DataFrame) -> pa.Table:
    """Convert a frame. Its index becomes columns, unless it is unnamed and holds integers."""
    columns = []
    for level, name in enumerate(frame.index.names):
        values = frame.index.get_level_values(level)
        if name is None:
            if frame.index.inferred_type in ("integer", "empty"):
                continue
            name = "index" if frame.index.nlevels == 1 else f"level_{level}"
        if name not in frame:
            columns.append((name, values))
        elif not (frame[name].ndim == 1 and values.equals(pd.Index(frame[name]))):
            columns.append((f"{name} (index)", values))
    columns += [(name, frame.iloc[:, n]) for n, name in enumerate(frame.columns)]
    converted = []
    for name, values in columns:
        try:
            converted.append(_column(str(name), values))
        except (pa.ArrowException, ValueError, TypeError, OverflowError, RecursionError) as error:
            raise SourceError(
                f"column {name!r} has no exact Arrow type: {error}. Convert it with astype()."
            ) from error
    schema = pa.schema([field for field, _ in converted])
    return pa.Table.from_arrays([array for _, array in converted], schema=schema)


def _column(name: str, values: Any) -> _Column:
    if isinstance(values.dtype, pd.SparseDtype):
        values = pd.Series(np.asarray(values))
    dtype = getattr(values.dtype, "categories", values).dtype
    # Arrow's forms of these keep the frequency and the closed side in the type, not in the values.
    if isinstance(dtype, pd.PeriodDtype):
        return _objects(name, [v if pd.isna(v) else str(v) for v in values])
    if isinstance(dtype, pd.IntervalDtype):
        ends = ("left", "right", "closed")
        return _objects(
            name, [v if pd.isna(v) else {e: getattr(v, e) for e in ends} for v in values]
        )
    if isinstance(dtype, np.dtype) and dtype.kind == "O":
        return _objects(name, list(values))
    return _plain(name, pa.array(values, from_pandas=True))


def _plain(name: str, array: Any) -> _Column:
    return pa.field(name, array.type), array


def _objects(name: str, values: list[Any]) -> _Column:
    missing = pd.isna(np.fromiter(values, object, len(values))).tolist()
    values = [None if absent else value for value, absent in zip(values, missing, strict=True)]
    families = {kind: _family(kind) for kind in set(map(type, values)) - {type(None)}}
    found = sorted(set(families.values()))
    if len(found) < 2:
        return _of_family(name, found[0], values) if found else _plain(name, pa.nulls(len(values)))
    members = [
        _of_family(family, family, [v if families.get(type(v)) == family else None for v in values])
        for family in found
    ]
    array = _struct(members, values)
    return mixed_field(name, {}).with_type(array.type), array


def _family(kind: type) -> str:
    for family, bases in _FAMILIES.items():
        if issubclass(kind, bases):
            return family
    raise TypeError(f"it holds objects of the class {kind.__name__}")


def _of_family(name: str, family: str, values: list[Any]) -> _Column:
    present = [value for value in values if value is not None]
    if family in ("integer", "decimal"):
        return _numbers(name, values)
    if family == "float":
        return _plain(name, pa.array([None if v is None else float(v) for v in values]))
    if family == "timestamp":
        zoned = any(getattr(value, "tzinfo", None) for value in present)
        instants = pd.to_datetime(pd.Series(values, dtype=object), utc=True)
        return _plain(name, pa.array(instants if zoned else instants.dt.tz_localize(None)))
    if family == "duration":
        return _plain(name, pa.array(pd.to_timedelta(pd.Series(values, dtype=object))))
    if family == "time" and any(value.tzinfo for value in present):
        return _plain(name, pa.array([None if v is None else v.isoformat() for v in values]))
    if family == "list":
        item, items = _objects("item", [item for value in present for item in value])
        offsets = np.cumsum([0, *(0 if value is None else len(value) for value in values)])
        kind = pa.large_list(item)
        return _plain(name, pa.LargeListArray.from_arrays(offsets, items, kind, mask=_mask(values)))
    if family == "struct":
        keys = dict.fromkeys(key for value in present for key in value)
        if not keys or not all(isinstance(key, str) for key in keys):
            pairs = [None if v is None else [list(pair) for pair in v.items()] for v in values]
            return _of_family(name, "list", pairs)
        members = [_objects(key, [(value or {}).get(key) for value in values]) for key in keys]
        return _plain(name, _struct(members, values))
    return _plain(name, pa.array(values))


def _numbers(name: str, values: list[Any]) -> _Column:
    values = [int(value) if isinstance(value, np.integer) else value for value in values]
    try:
        return _plain(name, pa.array(values))
    except (OverflowError, TypeError, pa.ArrowInvalid):
        texts = [None if v is None else str(v).replace("Infinity", "inf") for v in values]
        return number_field(name), pa.array(texts, pa.string())


def _struct(members: list[_Column], values: list[Any]) -> pa.StructArray:
    fields, arrays = zip(*members, strict=True)
    return pa.StructArray.from_arrays(arrays, fields=list(fields), mask=_mask(values))


def _mask(values: list[Any]) -> pa.Array:
    return pa.array([value is None for value in values], pa.bool_())
