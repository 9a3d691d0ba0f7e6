"""One table of awkward values of every type, and the smallest change to a cell of each."""

import math
import uuid
from decimal import Decimal
from typing import NamedTuple

import numpy as np
import pyarrow as pa

_DAY_MS = 86_400_000
_LAST_SECOND = 253_402_300_799  # of the year 9999
_TEXTS = [" ", "NULL", "007", 'a,"b"\r\nc', "e\u0301", "\u00e9", "\U0001f600", "x" * 300]
_RECORD = pa.struct([("n", pa.int64()), ("s", pa.string())])


class Column(NamedTuple):
    """`value` and `neighbour` lie one step apart. `others` are merely awkward."""

    type: pa.DataType
    value: object
    neighbour: object
    others: list


def _integers(kind):
    limits = np.iinfo(str(kind))
    return Column(kind, limits.max, limits.max - 1, [limits.min, 0, 1])


def _floats(kind, scalar):
    limits = np.finfo(scalar)
    edges = [math.nan, math.inf, -math.inf, -0.0, limits.max, limits.smallest_subnormal]
    neighbour = np.nextafter(scalar(0.1), scalar(1))
    return Column(kind, scalar(0.1), neighbour, [scalar(edge) for edge in edges])


def _decimals(kind):
    def of(units):
        return Decimal(f"{units}e{-kind.scale}")

    most = 10**kind.precision - 1
    return Column(kind, of(most), of(most - 1), [of(-most), of(0), of(-1)])


def _ticks(kind, most, *others):
    return Column(kind, most, most - 1, [0, *others])


COLUMNS = {
    "bool": Column(pa.bool_(), False, None, [True]),
    **{
        name: _integers(pa.type_for_alias(name))
        for name in ("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64")
    },
    "float16": _floats(pa.float16(), np.float16),
    "float32": _floats(pa.float32(), np.float32),
    "float64": _floats(pa.float64(), np.float64),
    "decimal": _decimals(pa.decimal128(9, 2)),
    "decimal128": _decimals(pa.decimal128(38, 10)),
    "decimal256": _decimals(pa.decimal256(76, 20)),
    "string": Column(pa.string(), "caf\u00e9", "caf\u00e8", _TEXTS),
    "empty_string": Column(pa.string(), "", None, ["a"]),
    "nul_string": Column(pa.string(), "a\0", "a", ["\0"]),
    "large_string": Column(pa.large_string(), "a ", "a", _TEXTS),
    "string_view": Column(pa.string_view(), "x" * 20 + "a", "x" * 20 + "b", _TEXTS),
    "dictionary": Column(pa.dictionary(pa.int32(), pa.string()), "a", "A", ["", "b"]),
    "binary": Column(pa.binary(), b"\xff\0", b"\xff", [b"", b"\0"]),
    "fixed_binary": Column(pa.binary(2), b"\0\0", b"\0\1", [b"\xff\xff"]),
    "uuid": Column(pa.uuid(), uuid.UUID(int=2**128 - 1).bytes, uuid.UUID(int=2**128 - 2).bytes, []),
    "json": Column(pa.json_(), '{"a": 1}', '{"a": "1"}', ["[]", '"x"']),
    "date32": _ticks(pa.date32(), 2_932_896, -719_162),
    "date64": Column(pa.date64(), _DAY_MS, 2 * _DAY_MS, [0, -_DAY_MS]),
    "time_ms": _ticks(pa.time32("ms"), _DAY_MS - 1),
    "time_us": _ticks(pa.time64("us"), _DAY_MS * 10**3 - 1),
    "time_ns": _ticks(pa.time64("ns"), _DAY_MS * 10**6 - 1),
    "timestamp_s": _ticks(pa.timestamp("s"), _LAST_SECOND, -1),
    "timestamp_us": _ticks(pa.timestamp("us"), _LAST_SECOND * 10**6 + 999_999, -(10**15) - 1),
    "timestamp_ns": _ticks(pa.timestamp("ns"), 1_700_000_000_123_456_789, -(10**18) - 1),
    "timestamp_utc": _ticks(pa.timestamp("us", "UTC"), 1_700_000_000_123_456, -(10**15) - 1),
    "timestamp_zoned": _ticks(pa.timestamp("ns", "Asia/Kolkata"), 1_700_000_000_123_456_789),
    "duration": _ticks(pa.duration("ns"), 2**62 + 1, -1),
    "interval": Column(pa.month_day_nano_interval(), (1, 2, 3), (1, 2, 4), [(0, 30, 0), (1, 0, 0)]),
    "list": Column(pa.list_(pa.int64()), [], None, [[None], [2**53 + 1, 0]]),
    "fixed_list": Column(pa.list_(pa.int32(), 2), [1, 2], [1, 3], [[0, None]]),
    "struct": Column(_RECORD, {"n": None, "s": None}, None, [{"n": 1, "s": ""}]),
    "map": Column(pa.map_(pa.string(), pa.int64()), [("a", None)], [], [[("b", 1), ("a", 2)]]),
    "nested": Column(pa.list_(_RECORD), [{"n": 1, "s": ""}], [{"n": 1, "s": None}], [[None], []]),
    "null": Column(pa.null(), None, None, []),
}
#: The columns in which a cell can change.
CHANGEABLE = [name for name in COLUMNS if name != "null"]
ROWS = 120


def awkward_table(names=COLUMNS, changed=()):
    """The key `id` and the named columns, in three batches.

    Each column in `changed` holds its neighbour in the row `changed_row(name)`.
    """
    arrays = {"id": pa.array(range(ROWS), pa.int64())}
    for name in names:
        column = COLUMNS[name]
        cycle = [column.value, None, *column.others]
        values = [cycle[row % len(cycle)] for row in range(ROWS)]
        values[changed_row(name)] = column.neighbour if name in changed else column.value
        storage = pa.array(values, getattr(column.type, "storage_type", column.type))
        arrays[name] = storage.cast(column.type)
    return pa.Table.from_batches(pa.table(arrays).to_batches(ROWS // 3))


def changed_row(name):
    """A row of its own for each column, spread over the batches."""
    return ROWS - 1 - 2 * list(COLUMNS).index(name)


IS_OLDER_PYARROW = int(pa.__version__.partition(".")[0]) < 27


def without(*names):
    """The column names, less those that a source cannot hold."""
    if IS_OLDER_PYARROW:
        names += ("fixed_list",)  # Parquet then takes no NULL one
    assert set(names) <= set(COLUMNS)
    return [name for name in COLUMNS if name not in names]
