"""Two equal rows are both inside a `where` condition, or both outside it."""

import datetime as dt
import time
import uuid
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

import arrowdiff

NOON = dt.datetime(2024, 1, 2, 12)
ID = uuid.UUID(int=0xABCDEF << 100)
#: The same value in several types, and conditions that hold for it.
SAME = {
    "fifteen": (
        [
            *(pa.array([15], kind) for kind in (pa.int8(), pa.uint64(), pa.decimal128(9, 0))),
            *(pa.array([value]) for value in (15.0, Decimal("15.00"), "15", "15.0", "1.5e1")),
            pa.array(["15.0"], pa.json_()),
        ],
        ["c // 10 = 1", "c::VARCHAR = '15'", "c::DOUBLE = 15"],
    ),
    "a tenth": (
        [
            pa.array([0.1], pa.float32()),
            *(pa.array([value]) for value in (0.1, Decimal("0.1"), ".1")),
        ],
        ["c::DOUBLE > 0.1", "c::DOUBLE < 0.11"],
    ),
    "zero": (
        [pa.array([value]) for value in (0.0, -0.0, 0, "-0")],
        ["signbit(c::DOUBLE)", "c::INT = 0"],
    ),
    "true": (
        [pa.array([value]) for value in (True, 1, "T", "1.0")],
        ["c::VARCHAR = '1'", "c::BOOLEAN"],
    ),
    "noon": (
        [
            *(
                pa.array([NOON], pa.timestamp(*unit))
                for unit in (["s"], ["ns"], ["us", "Asia/Tokyo"])
            ),
            *(pa.array([text]) for text in ("2024-01-02T07:00:00-05:00", "2024-01-02 12:00")),
        ],
        ["c::VARCHAR LIKE '%+00'", "hour(c) = 12"],
    ),
    "a day": (
        [
            pa.array([value])
            for value in (NOON.date(), NOON.replace(hour=0), "2024-01-01T23:00-01:00")
        ],
        ["length(c::VARCHAR) = 10", "c >= '2024-01-02'"],
    ),
    "a clock": (
        [pa.array([value]) for value in (NOON.time(), "12:00")],
        ["c::VARCHAR = '12:00:00'"],
    ),
    "a second": (
        [pa.array([1], pa.duration("s")), pa.array([10**9], pa.duration("ns"))],
        ["c = INTERVAL 1 SECOND"],
    ),
    "a very long time": (
        [pa.array([10**15], pa.duration("s")), pa.array([10**18], pa.duration("ms"))],
        ["c > INTERVAL 1000 YEAR"],
    ),
    "a UUID": (
        [pa.array([ID.bytes], pa.uuid()), pa.array([str(ID).upper()]), pa.array([ID.bytes])],
        ["c::VARCHAR LIKE '%abcdef%'", "c IS NOT NULL"],
    ),
    "bytes": ([pa.array(["é"]), pa.array(["é".encode()])], ["c::VARCHAR = 'é'", "c IS NOT NULL"]),
    "an object": (
        [
            *(pa.array([value]) for value in ({"a": 100, "b": "x"}, {"b": "x", "a": 100.0})),
            *(pa.array([text], pa.json_()) for text in ('{"b":"x", "a":1e2}', '{"a":100,"b":"x"}')),
        ],
        ["c::VARCHAR LIKE '%a%b%'", "c.a::DOUBLE = 100"],
    ),
}


def summary(left, right, where):
    sides = (pa.table({"id": range(len(side)), "c": side}) for side in (left, right))
    with arrowdiff.diff(*sides, "id", where=where) as d:
        return d.summary()


@pytest.mark.parametrize("value", SAME)
def test_equal_values_stay_together(value):
    forms, conditions = SAME[value]
    for n, left in enumerate(forms):
        for right in forms[:n]:
            if summary(left, right, None).n_identical:
                found = [
                    summary(left, right, condition)
                    for condition in conditions
                    if _binds(left, right, condition)
                ]
                assert all(counts.n_identical == counts.n_total for counts in found), (left, right)
                assert found[-1].n_identical == 1, (left, right)


def _binds(left, right, condition):
    return "//" not in condition or not {left.type, right.type} <= {pa.string(), pa.json_()}


@pytest.mark.parametrize(
    ("left", "extra", "where"),
    [
        (pa.array([NOON]), "2024-01-01T23:30:00-05:00", "c >= '2024-01-02'"),
        (pa.array([NOON.date()]), "2024-01-01 10:00", "c > '2024-01-01'"),
        (pa.array([9]), "5.4", "c > 5"),
        (pa.array([9], pa.int8()), 1000, "c > 5"),
        (pa.array([2.0**25], pa.float32()), 2.0**24 + 1, "c > 16777216"),
        (pa.array([Decimal("9.0")]), Decimal("5.01"), "c > 5"),
    ],
)
def test_an_extra_row_is_not_rounded_out_of_the_condition(left, extra, where):
    right = pa.array([extra])
    right = pa.concat_arrays([left.cast(right.type), right])
    found = summary(left, right, where)
    assert (found.n_identical, found.n_right_only) == (1, 1)


@pytest.mark.parametrize("now", ["now()", "current_timestamp", "localtimestamp"])
def test_now_is_one_moment(now):
    soon = dt.datetime.now(dt.UTC) + dt.timedelta(seconds=0.3)
    table = pa.table({"t": [soon - dt.timedelta(days=1), soon]})
    with arrowdiff.diff(table, table, where=f"t < {now} AND t < current_date + 2") as d:
        early = dt.datetime.now(dt.UTC) < soon
        first = d.summary().n_total
        time.sleep(0.3)
        assert d.rows(identical=True).read_all().num_rows == first
        assert first == 1 or not early


@pytest.mark.parametrize("where", ["c > random()", "c > row_number() OVER ()"])
def test_a_condition_that_could_part_equal_rows_is_refused(where):
    with pytest.raises(arrowdiff.ArrowDiffError, match="the row alone"):
        summary([1], [1], where)


@pytest.mark.parametrize(
    ("values", "where", "kept"),
    [
        *(
            ([NOON, NOON.replace(tzinfo=dt.UTC), str(NOON)], where, kept)
            for where, kept in [
                ("c > '2024-01-02 18:00+09:00'", 1),
                ("c IN ('2024-01-02T21:00:00+09', '2020-01-01')", 1),
                ("date_trunc('hour', c) BETWEEN '2024-01-02 11:00-02:00' AND '2025-01-01'", 0),
            ]
        ),
        ([NOON.date(), str(NOON.date())], "c = '2024-01-02 10:00'", 0),
        ([NOON.date(), str(NOON.date())], "c < '2024-01-02 10:00'", 1),
    ],
)
def test_a_time_in_the_condition_keeps_its_offset_and_its_time_of_day(values, where, kept):
    for left in values:
        for right in values:
            sides = (pa.table({"c": [columns]}) for columns in (left, right))
            with arrowdiff.diff(*sides, where=where) as comparison:
                assert comparison.summary().n_total == kept, (left, right)


@pytest.mark.parametrize("kind", [pa.duration("s"), pa.timestamp("s", "UTC"), pa.date64()])
def test_the_bytes_under_a_null_do_not_count(kind):
    """DuckDB leaves them as it finds them, so they differ from run to run."""
    buffers = [pa.py_buffer(bytes([0b10])), pa.py_buffer(np.array([2**62, 0]))]
    values = pa.Array.from_buffers(kind, 2, buffers)
    assert summary(values, values, "c::VARCHAR <> ''").n_identical == 1


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ("c->>'$' = 'true'", 4),
        ("c->>'$' = '1'", 4),
        ("c->>'$' = 'a'", 2),
        ("TRY(c::DOUBLE) > 1", 2),
        ("c->>'x' = '5'", 2),
    ],
)
def test_text_and_the_bare_json_that_it_equals_stay_together(where, kept):
    pairs = [("1", "1"), ("1", '"1"'), ("1", "true"), ("t", "true"), ("a", '"a"'), ('"a"', '"a"')]
    pairs += [("1.50", '"1.50"'), ("1.50", "1.5"), ('{"x": 5}', '{"x":5}')]
    pairs += [('{"x": 5}', r'"{\"x\": 5}"')]
    texts, documents = zip(*pairs, strict=True)
    found = summary(pa.array(texts), pa.array(documents, pa.json_()), where)
    assert found.n_identical == found.n_total == kept


def test_a_condition_that_tells_equal_json_scalars_apart_is_refused():
    with pytest.raises(arrowdiff.ArrowDiffError, match="tells apart"):
        summary(pa.array(["1.10"]), pa.array(['"1.10"'], pa.json_()), "c->>'$' = '1.10'")
