"""The schema and the statistics as Arrow tables."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from arrowdiff.options import SIDES
from arrowdiff.result import ColumnStats, SchemaEntry

_SCHEMA_COLUMNS = ("column_name", "left_type", "right_type", "status")
_MEASURES = {
    "nulls": (pa.int64(), pa.int64()),
    "distinct": (pa.int64(), pa.int64()),
    "distinct_is_estimate": (pa.bool_(), None),
    "min": (pa.string(), pa.float64()),
    "max": (pa.string(), pa.float64()),
    "mean": (pa.float64(), pa.float64()),
}


def schema_table(entries: Sequence[SchemaEntry]) -> pa.Table:
    columns = {
        name: pa.array([getattr(entry, name) for entry in entries], pa.string())
        for name in _SCHEMA_COLUMNS
    }
    return pa.table(columns)


def stats_table(stats: Sequence[ColumnStats]) -> pa.Table:
    columns = {"column_name": pa.array([column.column for column in stats], pa.string())}
    for measure, (kind, delta_kind) in _MEASURES.items():
        for side in SIDES:
            of_side = [getattr(column, side) for column in stats]
            values = [_cell(getattr(own, measure, None), kind) for own in of_side]
            columns[f"{side}_{measure}"] = pa.array(values, kind)
        if delta_kind is not None:
            deltas = [getattr(column, f"{measure}_delta") for column in stats]
            columns[f"{measure}_delta"] = pa.array(deltas, delta_kind)
    columns["mean_shift_pct"] = pa.array([column.mean_shift_pct for column in stats], pa.float64())
    return pa.table(columns)


def _cell(value: object, kind: pa.DataType) -> Any:
    return str(value) if value is not None and kind == pa.string() else value
