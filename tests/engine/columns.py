"""Types in families, each with awkward values that lie close together."""

from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal as D
from itertools import combinations_with_replacement
from uuid import UUID

import numpy as np
import pyarrow as pa

from arrowdiff_connectors import mixed_field
from tests.engine.oracle import Float32, Json, Map, Mixed

NAN, INF = float("nan"), float("inf")
_SMALL = [1, 0, -1, 2, 7, 10, 100]
_WIDE = [2**53, 2**53 + 1, 2**63 - 1]
_FLOATS = [1.0, 0.0, -0.0, 0.1, 0.5, 2.0, 7.0, 2.0**53, 2.0**63, 1e22, -157700.875, NAN, INF, -INF]
_CENTS = [D(text) for text in ("1", "0", "-0.01", "0.1", "0.5", "0.51", "7", "-157700.88")]
_LONG = [D("0.10000000000000000001"), D("0.10000000000000001"), D(2**53 + 1)]
_NUMERALS = [
    "1",
    "0",
    "-0",
    "1.0",
    "0.1",
    ".5",
    "07",
    "7",
    "1e2",
    "1e22",
    "nan",
    "-inf",
    "true",
    "",
]
_NUMERALS += ["9007199254740993", "0.10000000000000001", " 1", "0x10"]
_MOMENTS = [datetime(2024, 2, 29), datetime(2024, 2, 29, 0, 0, 1), datetime(1969, 12, 31, 23, 59)]
_FINE = [*_MOMENTS, datetime(2024, 2, 29, 0, 0, 0, 1)]
_SPELT = ["2024-02-29", "2024-02-29T01:00+01:00", "2024-02-29 00:00:01Z", "2023-02-29", "soon"]
_SPELT += ["2024-02-29 00:00:00.000001", "1969-12-31 23:59"]
_WORDS = ["a", "", "A", "a ", "é", "e\u0301", "a\0", "NULL", "a longer text, beyond twelve bytes"]
_WORDS += ["\xa0", "ß", "SS"]
_LISTS = [[1], [], [None], [0], [0, 0], [0, 1], [1, 0], [1, None]]
_STRUCTS = [{"x": 1, "y": "a"}, {"x": None, "y": None}, {"x": 1, "y": ""}, {"x": 2, "y": "a"}]
_MAPS = [[("a", 1)], [], [("a", 1), ("b", 2)], [("b", 2), ("a", 1)], [("a", None)], [("b", 1)]]
_BYTES = [b"a", b"", b"A", b"a\0", b"\0a", "é".encode(), b"\xe9", b"61", b"a" * 13]
_UUIDS = [UUID(int=0xAB << 64 | 1), UUID(int=1 << 64 | 0xAB), UUID(int=0), UUID(int=2**128 - 1)]
_UUID_TEXTS = [str(_UUIDS[0]), str(_UUIDS[0]).upper(), _UUIDS[0].hex, f" {_UUIDS[2]}", ""]
_SPANS = [timedelta(seconds=n) for n in (1, 0, -1, 2, 1000, 86_400)]
_FINE_SPANS = [*_SPANS, timedelta(microseconds=1), timedelta(microseconds=1000)]
_CLOCKS = [time(10), time(0), time(10, 0, 1), time(23, 59, 59)]
_DOCUMENTS = ["1", "1.0", '"1"', "true", "null", '""', '"a"', '"A "', "0.1", "1.25", "[]", "{}"]
_DOCUMENTS += ["0.10000000000000000001", "[1]", "[ 1e0 ]", '["1"]', "[null]", "[0,1]"]
_DOCUMENTS += ['{"x":1,"y":"a"}', '{"y":"a","x":1}', '{"x":1,"y":"A"}', '{"x":null,"y":null}']
_MEMBERS = {int: pa.int64(), float: pa.float64(), str: pa.string(), bytes: pa.binary()}
_ANYTHING = [1, 1.0, "1", b"1", 0, 0.1, "0.1", 1.25, "", b"", "a", "A ", 2**53 + 1, 2.0**53]
MIXED = mixed_field("", {sort.__name__: kind for sort, kind in _MEMBERS.items()})


def _floats(lists):
    return [[item if item is None else float(item) for item in items] for items in lists]


#: Within a family, any two types can be compared. The first value of each is an ordinary one.
FAMILIES = {
    "numbers": [
        (pa.bool_(), [True, False]),
        (pa.int8(), _SMALL),
        (pa.int64(), _SMALL + _WIDE),
        (pa.uint64(), [1, 0, 7, 2**63, 2**64 - 1, *_WIDE]),
        (pa.float32(), [Float32(np.float32(value)) for value in _FLOATS]),
        (pa.float64(), [*_FLOATS, 0.1 + 0.2, float(np.float32(0.1)), 5e-324]),
        (pa.decimal64(12, 2), _CENTS),
        (pa.decimal128(38, 20), _CENTS + _LONG),
        (pa.decimal128(38, 0), [D(1), D(0), D(10**22), D(2**63), D("9" * 38)]),
        (pa.decimal256(20, 2), _CENTS),
        (pa.decimal256(60, 25), [*_CENTS, *_LONG, D(10**22)]),
        (pa.string(), _NUMERALS),
    ],
    "instants": [
        (pa.date32(), [date(2024, 2, 29), date(1969, 12, 31), date(9999, 12, 31)]),
        (pa.timestamp("s"), [*_MOMENTS, datetime(9999, 12, 31)]),
        (pa.timestamp("us", "Asia/Tokyo"), [moment.replace(tzinfo=UTC) for moment in _FINE]),
        (pa.timestamp("ns"), _FINE),
        (pa.large_string(), _SPELT),
    ],
    "text": [
        (pa.string(), _WORDS),
        (pa.large_string(), _WORDS),
        (pa.string_view(), _WORDS),
        (pa.dictionary(pa.int8(), pa.string()), _WORDS),
        (pa.run_end_encoded(pa.int32(), pa.string()), _WORDS),
    ],
    "bytes": [
        (pa.binary(), _BYTES),
        (pa.binary_view(), _BYTES),
        (pa.string(), _WORDS),
    ],
    "uuids": [
        (pa.uuid(), _UUIDS),
        (pa.binary(16), [value.bytes for value in _UUIDS]),
        (pa.string(), _UUID_TEXTS),
    ],
    "durations": [
        (pa.duration("s"), _SPANS),
        (pa.duration("us"), _FINE_SPANS),
        (pa.duration("ns"), _FINE_SPANS),
    ],
    "clocks": [
        (pa.time32("s"), _CLOCKS),
        (pa.time64("ns"), [*_CLOCKS, time(10, 0, 0, 1)]),
        (pa.string(), ["10:00", "10:00:00", "10:00:00.000001", "10:00:01 ", "10 am", ""]),
    ],
    "documents": [(pa.json_(), list(map(Json, _DOCUMENTS)))],
    "mixed": [(MIXED.type, list(map(Mixed, _ANYTHING)))],
    "lists": [
        (pa.list_(pa.int32()), _LISTS),
        (pa.large_list(pa.float64()), [*_floats(_LISTS), [NAN], [-0.0], [1.25]]),
        (pa.list_view(pa.int64()), _LISTS),
    ],
    "structs": [
        (pa.struct({"x": pa.int64(), "y": pa.string()}), _STRUCTS),
        (pa.struct({"y": pa.string_view(), "x": pa.int8()}), _STRUCTS),
    ],
    "maps": [
        (pa.map_(pa.string(), pa.int64()), list(map(Map, _MAPS))),
        (pa.map_(pa.string_view(), pa.int16()), list(map(Map, _MAPS))),
    ],
}

TYPE_PAIRS = [
    pair for family in FAMILIES.values() for pair in combinations_with_replacement(family, 2)
]
_DOCUMENT, _MIXED = FAMILIES["documents"][0], FAMILIES["mixed"][0]
_PLAIN = [
    (pa.bool_(), [True, False]),
    (pa.int64(), _SMALL + _WIDE),
    (pa.float64(), _FLOATS),
    (pa.string(), ["a", "", "A", "1", "1.0", "0.1", "true", '"a"', "[1]", '{"x": 1, "y": "a"}']),
]
#: Values that state their types, against others. The oracle has no canonical value for these.
STATED_PAIRS = [
    *((stated, plain) for stated in (_DOCUMENT, _MIXED) for plain in _PLAIN),
    (_DOCUMENT, _MIXED),
    (_DOCUMENT, FAMILIES["lists"][0]),
    (_DOCUMENT, FAMILIES["structs"][0]),
    (_MIXED, FAMILIES["bytes"][0]),
]


def pair_name(pair):
    return "~".join("mixed" if kind == MIXED.type else str(kind) for kind, _ in pair)


def field(name, kind):
    return MIXED.with_name(name) if kind == MIXED.type else pa.field(name, kind)


def array(values, kind):
    def stored(value):
        if isinstance(value, Mixed):
            return {type(value.value).__name__: value.value}
        if isinstance(value, UUID):
            return value.bytes
        return value.text if isinstance(value, Json) else value

    return pa.array(list(map(stored, values)), kind)


def table(rows, types, batch_rows=1000):
    """Each batch is built apart, so dictionaries differ between batches."""
    schema = pa.schema(field(f"c{n}", kind) for n, kind in enumerate(types))
    batches = [
        pa.record_batch(
            [array([row[n] for row in part], kind) for n, kind in enumerate(types)], schema
        )
        for part in (rows[start : start + batch_rows] for start in range(0, len(rows), batch_rows))
    ]
    return pa.Table.from_batches(batches, schema)
