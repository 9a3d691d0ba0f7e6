import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal as D

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import arrowdiff

LEFT = pa.table({"id": [1, 2, 3], "v": [1.5, 2.5, None], "t": ["a", 'q"\n', "c"], "old": [7, 8, 9]})
RIGHT = pa.table({"id": [2, 1, 4], "v": [D("2.60"), D("1.50"), None], "t": [None, "a", "d"]})


def counts(left, right, key="id", **options):
    with arrowdiff.diff(left, right, key, **options) as d:
        s = d.summary()
    return s.n_identical, s.n_different, s.n_left_only, s.n_right_only


def verdicts(left, right, **options):
    """Whether each pair of values is equal."""
    ids = list(range(len(left)))
    with arrowdiff.diff(
        pa.table({"id": ids, "v": left}), pa.table({"id": ids, "v": right}), "id", **options
    ) as d:
        different = d.rows().read_all()["id"].to_pylist()
    return [n not in different for n in ids]


def test_rows_hold_raw_values_in_their_own_types():
    with arrowdiff.diff(LEFT, RIGHT, key=["id"], context=["*"]) as d:
        rows = d.rows().read_all().sort_by("id")
    assert rows.schema.field("v_right").type == RIGHT["v"].type
    changed, lost, added = rows.to_pylist()
    assert json.loads(changed.pop("diff_data")) == {
        "v": {"left": 2.5, "right": 2.6},
        "t": {"left": 'q"\n', "right": None},
    }
    assert changed == {
        "id": 2, "diff_status": "different",
        "v_left": 2.5, "v_right": D("2.60"), "v_diff_status": "different",
        "t_left": 'q"\n', "t_right": None, "t_diff_status": "different",
        "old_left": 8, "old_right": None,
    }  # fmt: skip
    assert (lost["diff_status"], lost["t_diff_status"], lost["diff_data"]) == ("left_only",) * 2 + (
        None,
    )
    assert (added["id"], added["t_left"], added["t_right"]) == (4, None, "d")


def test_identical_rows_on_request():
    with arrowdiff.diff(LEFT, RIGHT, key="id", prefix="is_") as d:
        rows = d.rows(identical=True).read_all().sort_by("id")
    assert rows["is_status"].to_pylist() == ["identical", "different", "left_only", "right_only"]
    assert rows["v_is_status"][0].as_py() == "identical"


def test_a_clashing_name_gets_a_suffix():
    table = pa.table({"diff_status": [1], "x_left": [1], "x": [1]})
    names = arrowdiff.diff(table, table, key=["diff_status", "x_left"]).rows().schema.names
    assert names[:5] == ["diff_status_2", "x_left", "diff_status", "diff_data", "x_left_2"]


def test_cells_schema_and_columns():
    with arrowdiff.diff(LEFT, RIGHT, key="id") as d:
        assert d.cells().read_all().to_pylist() == [
            {"id": 2, "column": "v", "left": "2.5", "right": "2.60"},
            {"id": 2, "column": "t", "left": 'q"\n', "right": None},
        ]
        assert d.schema()["status"].to_pylist() == [
            "identical",
            "type_differs",
            "identical",
            "left_only",
        ]
        result = d.result()
    assert [(c.column, c.n_different, c.pct_different) for c in result.columns] == [
        ("v", 1, 50),
        ("t", 1, 50),
    ]
    assert [(entry.column, entry.reason) for entry in result.not_compared] == [
        ("old", "only in the left side")
    ]
    assert "<table" in result._repr_html_()


def test_schemas_that_share_nothing_can_still_be_shown():
    with arrowdiff.diff(pa.table({"a": [1]}), pa.table({"b": [1]})) as d:
        assert d.schema()["status"].to_pylist() == ["left_only", "right_only"]
        with pytest.raises(arrowdiff.ArrowDiffError, match="share no column"):
            d.summary()


def test_statistics():
    left = pa.table({"id": range(200_000), "v": [1.0, None, 3.0, float("nan")] * 50_000})
    right = pa.table({"id": range(200_000), "v": [2, 2, 2, 6] * 50_000})
    with arrowdiff.diff(left, right, key="id") as d:
        ids, v = d.stats().to_pylist()
        bins = d.result(stats=True).stats[1].distribution
    assert ids["left_distinct_is_estimate"]
    assert ids["left_distinct"] == pytest.approx(200_000, rel=0.02)
    assert v == {
        "column_name": "v", "left_nulls": 50_000, "right_nulls": 0, "nulls_delta": -50_000,
        "left_distinct": 3, "right_distinct": 2, "distinct_delta": -1,
        "left_distinct_is_estimate": False, "right_distinct_is_estimate": False,
        "left_min": "1.0", "right_min": "2", "min_delta": 1,
        "left_max": "3.0", "right_max": "6", "max_delta": 3,
        "left_mean": 2, "right_mean": 3, "mean_delta": 1, "mean_shift_pct": 50,
    }  # fmt: skip
    assert (sum(bin_.left for bin_ in bins), sum(bin_.right for bin_ in bins)) == (100_000, 200_000)


def test_samples_do_not_depend_on_row_order_and_show_rare_changes():
    left = pa.table({"id": range(500), "often": [0] * 500, "rare": [0] * 500})
    right = pa.table({"id": range(500), "often": [1] * 500, "rare": [0] * 499 + [1]})
    results = [arrowdiff.diff(left, other, "id").result(4) for other in (right, right[::-1])]
    assert results[0].samples == results[1].samples
    assert [sample.key for sample in results[0].samples] == [(0,), (1,), (2,), (499,)]


def test_frames_both_ways():
    con = duckdb.connect()
    con.sql("CREATE TABLE t AS SELECT range AS id, 9007199254740993 AS v FROM range(3)")
    relations = con.table("t"), con.sql("FROM t WHERE id > 0")
    assert counts(*relations) == (2, 0, 1, 0)
    frame = pd.DataFrame({"id": [0, 1], "v": [2**53 + 1, 0]})
    with arrowdiff.diff(
        frame, pl.DataFrame({"id": [0, 1, 2], "v": [2**53 + 1] * 3}).lazy(), "id"
    ) as d:
        assert d.to_pandas().sort_values("id")["v_right"].tolist() == [2**53 + 1] * 2
        assert pl.DataFrame(d).equals(d.to_polars())
        assert con.sql("SELECT count(*) FROM d").fetchall() == [(2,)]


@pytest.mark.parametrize(
    "where", ["day >= '2024-02-01' AND Code < 30", "month(day) = 2 AND code <> 100"]
)
def test_where_means_the_same_whatever_the_types(where):
    left = pa.table({"code": ["4", "100", "5"], "day": ["2024-02-01", "2024-02-02", "2024-01-01"]})
    right = pa.table({"code": [4, 100], "day": [date(2024, 2, 1), date(2024, 2, 3)]})
    assert counts(left, right, "code", where=where) == (1, 0, 0, 0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"where": "vv > 1"}, "Did you mean 'v'"),
        ({"where": "v >"}, "one SQL condition"),
        ({"where": "v > 1; SELECT 1"}, "one SQL condition"),
        ({"where": "old > 1"}, "only one side"),
        ({"where": "id IN (FROM 'secret.csv')"}, "subquery"),
        ({"where": "nothing(v)"}, "where fails"),
        ({"tolerance": -1}, "negative"),
        ({"tolerence": 1}, "Did you mean 'tolerance'"),
        ({"tolerance": {"w": 1}}, "tolerance names 'w'"),
        ({"ignore": ["id"]}, "both in the key and ignored"),
        ({"rename": {"old": "new"}}, "no column of the right side"),
        ({"columns": []}, "must name a column"),
        ({"columns": ["v"], "ignore": ["v"]}, "none would be compared"),
        ({"ignore": "v,t"}, "Pass a list"),
        ({"memory_limit": "1MB"}, "at least 32MB"),
        ({"left_table": "orders"}, "does not apply to the left side"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(arrowdiff.ArrowDiffError, match=message):
        arrowdiff.diff(LEFT, RIGHT, "id", **options)


def test_a_repeated_key_is_named_unless_values_are_hidden():
    right = pa.table({"id": [1041, 1, 1041, 1041]})
    with pytest.raises(arrowdiff.ArrowDiffError, match=r"right side.*such as 1041 \(3 rows\)"):
        counts(pa.table({"id": [1]}), right)
    with pytest.raises(arrowdiff.ArrowDiffError) as raised:
        counts(pa.table({"id": [1]}), right, hide_values=True)
    assert "1041" not in str(raised.value)


@pytest.mark.parametrize(
    "where",
    [
        "t >= '2024-02-01 09:00'",
        "t::DATE = DATE '2024-02-01' AND hour(t) = 10",
        "t > TIMESTAMP '2024-02-01 09:00'",
    ],
)
def test_where_reads_text_on_both_sides_as_times(where):
    left = pa.table({"id": [1, 2], "t": ["2024-02-01 08:00", "2024-02-01 10:00"]})
    right = pa.table({"id": [1, 2], "t": ["2024-02-01T08:00", "2024-02-01T10:00"]})
    assert counts(left, right, where=where) == (0, 1, 0, 0)


def test_a_tolerance_that_cannot_apply_is_pointed_out(tmp_path):
    for name, value in (("left.csv", "1.5"), ("right.csv", "1.5001")):
        (tmp_path / name).write_text(f"id,v\n1,{value}\n2,NaN\n")
    with arrowdiff.diff(tmp_path / "left.csv", tmp_path / "right.csv", "id", tolerance=1) as d:
        assert "No tolerance applies to 'v'" in d.result().warnings[-1]
    with arrowdiff.diff(LEFT, RIGHT, "id", tolerance={"t": 1}) as d:
        assert "no effect on 't'" in d.result().warnings[-1]


def test_a_failing_condition_quotes_no_hidden_value():
    with pytest.raises(arrowdiff.ArrowDiffError, match=r"where fails.*values are hidden"):
        counts(LEFT, RIGHT, where="t::INT > 0", hide_values=True)


def test_case_folding_and_white_space_of_any_kind():
    spaces = "".join(chr(n) for n in range(0x3001) if chr(n).isspace())
    left, right = (
        ["Straße", "ΟΔΟΣ", f"{spaces}x{spaces}", "a b", " "],
        ["STRASSE", "οδος", "x", "ab", None],
    )
    loose = {"ignore_case": True, "trim": True, "null_equals_empty": True}
    assert verdicts(left, right, **loose) == [True, True, True, False, True]
    assert counts(pa.table({"v": left}), pa.table({"v": right}), None, **loose) == (4, 0, 1, 1)


def test_loosened_times_in_text_and_before_1970():
    left = ["1969-12-31 23:59:59.5", "1969-12-31 23:59:59.5", "soon"]
    right = ["1969-12-31T23:59:59", "1970-01-01", "later"]
    assert verdicts(left, right, timestamp_precision="second") == [True, False, False]
    assert verdicts(left, right, time_tolerance=timedelta(seconds=0.5)) == [True, True, False]
    days = [date(2024, 2, 1), date(2024, 3, 1)]
    assert verdicts(
        days, [datetime(2024, 2, 29, 23, tzinfo=UTC)] * 2, timestamp_precision="month"
    ) == [True, False]


def test_json_values_are_parsed_exactly():
    pairs = [
        ('{"a": 1, "b": [1.0]}', '{"b":[1],"a":1e0}', True),
        ("0.10000000000000000001", "0.1", False),
        ("1", '"1"', False),
        ("1", "true", False),
        ('{"a": null}', "{}", False),
        ('{"a": 1, "a": 2}', '{"a": 2}', False),
        ("null", None, False),
    ]
    left, right = (pa.array([pair[side] for pair in pairs], pa.json_()) for side in (0, 1))
    assert verdicts(left, right) == [pair[2] for pair in pairs]
    assert counts(pa.table({"v": left[:2]}), pa.table({"v": right[:2]}), None) == (1, 0, 1, 1)


def test_json_against_a_struct():
    texts = ['{"n": 1.5, "at": ["2024-01-01"]}', '{"n": 1.5}', '{"n": 1.5, "more": 1}', "[1.5]"]
    structs = [{"n": 1.5, "at": [date(2024, 1, 1)]}] + [{"n": 1.5, "at": None}] * 3
    assert verdicts(pa.array(texts, pa.json_()), structs) == [True, True, False, False]
    assert counts(pa.table({"v": pa.array(texts, pa.json_())}), pa.table({"v": structs}), None) == (
        2,
        0,
        2,
        2,
    )


def test_intervals_durations_uuids_and_unions():
    interval = pa.month_day_nano_interval()
    left = pa.array([(1, 0, 0), (0, 0, 1), (0, 1, 5)], interval)
    assert verdicts(left, pa.array([(0, 30, 0), (0, 0, 2), (0, 1, 5)], interval)) == [
        False,
        False,
        True,
    ]
    assert verdicts(
        pa.array([1000, 1001], pa.duration("ns")), pa.array([1, 1], pa.duration("us"))
    ) == [True, False]
    text = "ABABABAB-ABAB-ABAB-ABAB-ABABABABABAB"
    assert verdicts(pa.array([b"\xab" * 16] * 2, pa.uuid()), [text, text[1:]]) == [True, False]
    members = [pa.array([1, 1, 1]), pa.array(["1", "1", "1"])]
    unions = [
        pa.UnionArray.from_sparse(pa.array(codes, pa.int8()), members)
        for codes in ([0, 0, 1], [0, 1, 1])
    ]
    assert verdicts(*unions) == [True, False, True]
    alike = [pa.UnionArray.from_sparse(union.type_codes, [members[0]] * 2) for union in unions]
    assert verdicts(*alike) == [True, False, True]


def test_statistics_can_be_asked_for_while_a_database_is_half_read(tmp_path):
    with closing(sqlite3.connect(tmp_path / "t.db")) as db, db:
        db.execute("CREATE TABLE t (id INTEGER PRIMARY KEY, v)")
        db.executemany("INSERT INTO t VALUES (?, 1)", zip(range(300_000)))
    right = pa.table({"id": range(300_000), "v": [0] * 300_000})
    with arrowdiff.diff(tmp_path / "t.db", right, "id") as d:
        d.rows().read_next_batch()
        assert d.stats()["mean_delta"].to_pylist() == [0, -1]
        assert d.summary().n_different == 300_000


def test_a_plain_diff_does_not_import_pandas(tmp_path):
    pq.write_table(RIGHT, tmp_path / "right.parquet")
    (tmp_path / "left.csv").write_text("id,v,t\n1,1.5,a\n2,9,b\n3,,c\n")
    script = (
        "import sys, arrowdiff\n"
        "with arrowdiff.diff('left.csv', 'right.parquet', 'id') as d:\n"
        "    d.rows().read_all(), arrowdiff.render(d.result())\n"
        "sys.exit('pandas' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def test_where_is_in_utc_whatever_the_machine(monkeypatch):
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    script = (
        "import datetime as dt, pyarrow as pa, arrowdiff\n"
        "t = pa.table({'t': [dt.datetime(2023, 12, 31, 20, tzinfo=dt.UTC)]})\n"
        "assert arrowdiff.diff(t, t, where=\"t < '2024-01-01'\").summary().n_total == 1"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_huge_limit_is_as_good_as_none():
    left, right = (pa.table({"id": [1, 2], "v": [n, n]}) for n in (1, 2))
    assert len(arrowdiff.diff(left, right, "id", limit=10**30).result().samples) == 2


@pytest.mark.parametrize("key", [None, "id", "v"])
@pytest.mark.parametrize("invalid", ["abc", '{"a":1,"a":2}'])
def test_invalid_json_is_not_the_string_of_its_text(key, invalid):
    left, right = (
        pa.table({"id": [1], "v": pa.array([text], pa.json_())})
        for text in (invalid, json.dumps(invalid))
    )
    assert arrowdiff.diff(left, left, key, sieve=False).summary().equal
    with arrowdiff.diff(left, right, key) as d:
        assert d.summary().n_identical == 0
        documents = d.rows().read_all()["diff_data"].drop_null().to_pylist()
    assert [json.loads(document)["v"]["right"] for document in documents] == (
        [invalid] if key == "id" else []
    )


def test_where_reads_a_narrow_decimal256():
    left, right = (pa.table({"v": pa.array([1, n], pa.decimal256(20, 2))}) for n in (2, 3))
    assert arrowdiff.diff(left, right, where="v < 3").summary().n_left_only == 1


def test_a_struct_without_fields_can_be_part_of_a_key():
    left = pa.table({"id": [1], "none": pa.array([{}], pa.struct([]))})
    assert arrowdiff.diff(left, left[:0], ["id", "none"]).rows().read_all().num_rows == 1


@pytest.mark.parametrize("kind", [pa.large_binary(), pa.binary_view(), pa.binary(2)])
def test_a_binary_key_stays_binary_in_any_encoding(kind):
    left = pa.table({"k": [b"ab", b"cde"], "v": [1, 1]})
    right = pa.table({"k": pa.array([b"ab"], kind), "v": [2]})
    with arrowdiff.diff(left, right, "k") as d:
        assert sorted(d.rows().read_all()["k"].to_pylist()) == [b"ab", b"cde"]
        assert d.cells().read_all()["k"].to_pylist() == [b"ab"]
