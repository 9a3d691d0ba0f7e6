"""Sides that have another shape: marked deletes, change logs, another grain."""

import datetime as dt
import json
from decimal import Decimal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import arrowdiff
from arrowdiff import ArrowDiffError
from arrowdiff.reports import FORMATS
from arrowdiff_connectors import mixed_field

NOW = {"id": [1, 2, 4], "v": ["a", "B", "d"]}
LOG = {
    "id": [2, 3, 1, 2, 4, 3, 4],
    "v": ["B", "c", "a", "b", "d", "c", "d"],
    "lsn": [2, 3, 1, 1, 4, 1, 4],
    "op": ["U", "D", "I", "I", "I", "I", "I"],
}
AS_A_LOG = {"right_latest": "lsn", "right_where": "op <> 'D'"}
FLAGS = "--right-latest lsn --right-where op!=chr(68)"


def result(left, right, key="id", stats=False, **options):
    sides = (pa.table(side) if isinstance(side, dict) else side for side in (left, right))
    with arrowdiff.diff(*sides, key, **options) as d:
        return d.result(stats=stats, explain=stats)


def counts(side):
    return [(step.option, step.rows_before, step.rows_after) for step in side.derived]


def test_a_log_equals_its_table_and_every_report_counts_what_was_set_aside():
    found = result(NOW, LOG, stats=True, **AS_A_LOG)
    assert found.equal
    assert counts(found.right) == [("right_latest", 7, 4), ("right_where", 4, 3)]
    assert [(column.column, column.right.rows) for column in found.stats] == [("id", 3), ("v", 3)]
    for format in FORMATS:
        text = arrowdiff.render(found, format)
        assert "3 of the right side" in text and "1 of the right side" in text


def test_only_a_column_that_chooses_rows_and_is_on_one_side_is_no_drift():
    assert result(NOW, LOG, right_latest="lsn").summary.schema_drift
    assert result(NOW, LOG, columns=["v", "op"], **AS_A_LOG).summary.schema_drift
    assert result(NOW | {"lsn": [0, 2, 4]}, LOG, **AS_A_LOG).summary.n_different == 1
    assert result(NOW, LOG, ignore="op", context="lsn", **AS_A_LOG).equal


def test_a_one_shot_stream_is_counted_in_its_one_read():
    query = "FROM source LIMIT 7"
    for options in (AS_A_LOG, {"right_query": query, **AS_A_LOG}):
        log = pa.concat_tables([pa.table(LOG)] * 20_000).to_reader(1000)
        found = result(NOW, log, where="id > 1", **options)
        assert found.equal and counts(found.right)[0][1] == 140_000


def test_rows_that_tie_are_refused_only_if_they_differ_and_are_the_latest():
    log = {"id": [1] * 3, "v": ["a", "b", "c"], "lsn": [7, 7, 8], "seen": [1, 2, 3]}
    assert result({"id": [1], "v": ["c"]}, log, right_latest="lsn", ignore="seen").equal
    log["lsn"] = [7, 7, None]
    with pytest.raises(ArrowDiffError, match=r"rows of the key 1 have the same greatest \(lsn\)"):
        result(NOW, log, right_latest="lsn")
    with pytest.raises(ArrowDiffError, match="rows of one key"):
        result(NOW, log, right_latest="lsn", hide_values=True)
    assert result({"id": [1], "v": ["b"]}, log, right_latest=["lsn", "seen"]).equal
    assert result({"id": [1]}, log, right_latest="lsn", ignore=["v", "seen"]).equal


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        (None, -5),
        ("9", "10"),
        ("9.5", "10"),
        ("0000002A", "00000030"),
        ("9" * 40 + "1", "9" * 40 + "2"),
        ("0/F000000", "0/10000000"),
        ("2024-01-01T10:00+02:00", "2024-01-01 09:00Z"),
        ("", "2024-01-01"),
        ("bin.000009", "bin.000010"),
        ("mysql-bin.000001:999", "mysql-bin.000001:1000"),
        ("v009", "v10"),
        ("1e5", "1F0"),
        ("0xF", "0x10"),
        ("-infinity", "2024-01-01"),
        ("0000002a:00000758:0003", "0000002B:00000001:0001"),
        ("01ARZ3NDEKTSV4RRFFQ69G5FAV", "01BX5ZZKBKACTAV9WEVGEMMVRY"),
    ],
)
def test_which_version_is_the_greatest(earlier, later):
    log = {"id": [1, 1, 2, 2], "v": [0, 1, 1, 0], "at": [earlier, later, later, earlier]}
    assert result({"id": [1, 2], "v": [1, 1]}, log, right_latest="at").equal


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("31/01/2024", "01/02/2024"),
        ("2024-01-01 9:00:00", "2024-01-01 10:00:00"),
        ("2024-01-01 11:00 AM", "2024-01-01 01:00 PM"),
        ("Q4-2023", "Q1-2024"),
        ("NULL", "5"),
        ("paid", "done"),
        ("2024-01-01", "1735689600"),
        ("old-bin.000009", "new-bin.000001"),
    ],
)
def test_text_of_no_known_order_is_refused(earlier, later):
    log = pa.table({"id": [1, 1], "v": ["right", "wrong"], "at": [earlier, later]}).to_reader(1)
    with pytest.raises(ArrowDiffError, match="cannot tell which value of 'at' is the greatest"):
        result({"id": [1], "v": ["right"]}, log, right_latest="at")


def test_a_date_format_gives_the_versions_their_order(tmp_path):
    (log := tmp_path / "log.csv").write_text("id,v,at\n1,old,31/01/2024\n1,new,01/02/2024\n")
    options = {"right_latest": "at", "right_date_format": "%d/%m/%Y"}
    assert result({"id": [1], "v": ["new"]}, log, **options).equal


def test_a_shuffled_log_with_one_busy_key_is_reduced_in_small_buckets(shrink):
    shrink(memory=600_000, chunk_rows=512)
    ids = np.concatenate([np.arange(3000), np.arange(3000), np.zeros(9000, int)])
    log = pa.table({"id": ids, "v": np.arange(len(ids)), "lsn": np.arange(len(ids))})
    table = {"id": range(3000), "v": [len(ids) - 1, *range(3001, 6000)]}
    shuffled = log.take(np.random.default_rng(0).permutation(len(ids)))
    assert result(table, shuffled, right_latest="lsn").equal


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "keep the newest with right_latest"),
        ({"where": "op = 'I'"}, "use right_where"),
        ({"left_where": "op = 'I'"}, "left_where names 'op', but the left side has no such"),
        ({"right_latest": "lsm"}, "Did you mean 'lsn'"),
        ({"right_where": "op >"}, "right_where must be one SQL condition"),
        *(
            ({"right_latest": "lsn", "key": key}, "right_latest needs a key")
            for key in (None, arrowdiff.AUTO)
        ),
        ({"right_query": "FROM orders"}, "the table named source"),
        ({"right_query": "SELECT nope FROM source"}, "right_query fails on the right side"),
        ({"right_query": "DROP VIEW source"}, "one SELECT"),
        ({"right_query": "FROM source; FROM source"}, "one SELECT"),
        ({"right_query": "SELECT id, v::INT AS v FROM source"}, "Could not convert"),
        ({"right_query": "SELECT id, v::INT AS v FROM source", "hide_values": True}, "are hidden"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ArrowDiffError, match=message):
        result(NOW, LOG, **options)


def test_a_query_reads_no_file(tmp_path):
    pq.write_table(pa.table(NOW), path := tmp_path / "other.parquet")
    with pytest.raises(ArrowDiffError, match="nothing but the table named source"):
        result(NOW, LOG, right_query=f"SELECT source.* FROM source, '{path}'")


@pytest.mark.parametrize("options", [AS_A_LOG, {"right_query": "FROM source WHERE op = 'U'"}])
def test_a_derived_side_is_never_patched_but_can_be_the_truth(options):
    with (
        arrowdiff.diff(pa.table(NOW), pa.table(LOG), "id", **options) as d,
        pytest.raises(ArrowDiffError, match="a patch needs a table"),
    ):
        d.changes()
    stale = pa.table({"id": [2, 3], "v": ["b", "c"]})
    mirrored = {name.replace("right", "left"): value for name, value in options.items()}
    with arrowdiff.diff(pa.table(LOG), stale, "id", **mirrored) as d:
        changes = d.changes().read_all().to_pylist()
    assert {"diff_op": "update", "id": 2, "v": "B"} in changes
    assert {"diff_op": "delete", "id": 3, "v": "c"} in changes


def test_order_lines_against_invoices(tmp_path):
    (lines := tmp_path / "lines.csv").write_text("invoice,amount\n1,0.10\n1,0.20\n2,5.00\n")
    invoices = {
        "invoice": pa.array([1, 2], pa.int32()),
        "total": [Decimal("0.30"), Decimal("5.01")],
    }
    query = "SELECT invoice, sum(amount) AS total FROM source GROUP BY 1"
    found = result(lines, invoices, "invoice", stats=True, left_query=query)
    summary = found.summary
    assert (summary.n_identical, summary.n_different, summary.schema_drift) == (1, 1, False)
    assert counts(found.left) == [("left_query", 3, 2)]


def test_a_query_may_read_its_source_twice_and_keeps_the_types_that_it_leaves_alone():
    query = "SELECT id, v FROM source WHERE op <> 'D' AND (id, lsn) IN ({}) GROUP BY ALL"
    query = query.format("SELECT (id, max(lsn)) FROM source GROUP BY id")
    assert result(NOW, LOG, right_query=query).equal
    narrow = NOW | {"id": pa.array(NOW["id"], pa.int8())}
    assert result(narrow, LOG, right_query=query).summary.schema_drift
    for end in ("-- all", "WHERE v <> 'ééé;'; -- all"):
        query = f"SELECT count(*) AS n FROM source {end}"
        assert result({"n": [7]}, LOG, None, right_query=query).equal


@pytest.mark.parametrize(
    "column",
    [
        pa.array([1, 1000], pa.duration("ns")),
        pa.array([[1], []], pa.list_(pa.duration("ns"))),
        pa.array([(0, 0, 1), None], pa.month_day_nano_interval()),
        pa.array([1, 0], pa.date64()),
        pa.array([Decimal(10**50), None], pa.decimal256(60, 0)),
        pa.array([{"a": 1, "A": 2}, None]),
        mixed_field("odd", {"int": pa.int64(), "text": pa.string()}),
    ],
    ids=lambda column: str(column.type),
)
def test_a_column_that_duckdb_would_blur_is_refused_only_if_the_query_reads_it(column):
    is_field = isinstance(column, pa.Field)
    field = column if is_field else pa.field("odd", column.type)
    values = pa.nulls(2, field.type) if is_field else column
    table = pa.table([values, [1, 2]], pa.schema([field, ("id", pa.int64())]))
    with pytest.raises(ArrowDiffError, match="cannot read the column 'odd' exactly"):
        result(table, table, query="FROM source")
    assert result(table, table, query="SELECT * EXCLUDE (odd) FROM source").equal


def test_a_query_keeps_nanoseconds():
    table = {"id": [1], "at": pa.array([1], pa.timestamp("ns", "Asia/Tokyo"))}
    later = table | {"at": pa.array([2], pa.timestamp("ns", "Asia/Tokyo"))}
    assert result(table, table, right_query="FROM source").equal
    assert result(table, later, query="FROM source").summary.n_different == 1


def test_a_condition_is_sent_to_the_source_and_the_rest_is_counted_there(postgresql):
    postgresql.run(
        "CREATE TABLE t AS SELECT n AS id, n > 10 AS gone FROM generate_series(1, 999) n"
    )
    read = [0]
    with arrowdiff.diff(
        pa.table({"id": pa.array(range(1, 11), pa.int32())}),
        postgresql.at(),
        "id",
        right_where="NOT gone",
        progress=lambda _, rows, __: read.append(rows),
    ) as d:
        found = d.result()
    assert (found.equal, max(read), counts(found.right)) == (True, 20, [("right_where", 999, 10)])


def test_a_recheck_sees_the_log_grow(sqlite):
    sqlite.store(pa.table(LOG))
    sqlite.run("PRAGMA journal_mode = WAL")
    waiting = ["INSERT INTO t VALUES (1, 'a', 5, 'D'), (2, 'new', 6, 'U')"]

    def progress(stage, *_):
        if stage == "Re-checking" and waiting:
            sqlite.write_meanwhile(waiting.pop())

    table = {"id": [2, 4], "v": ["new", "lost"]}
    found = result(table, sqlite.at(), recheck="0.3s", progress=progress, **AS_A_LOG)
    assert (found.recheck.n_settled, found.summary.n_different) == (2, 1)


def test_rules_and_the_breakdown_see_the_derived_rows():
    table = {"id": range(50), "v": [f"x{n}" for n in range(50)]}
    log = {"id": [*range(50)] * 2, "v": ["old"] * 50 + [f"X{n}" for n in range(50)]}
    log["at"] = [dt.date(2024, 1, day) for day in (1, 2) for _ in range(50)]
    causes = result(table, log, stats=True, right_latest="at").explanation.causes
    found = result(table, log, right_latest="at", rules=causes, by="id")
    assert found.equal and found.by.total.summary.n_identical == 50


def test_numbers_that_are_spelt_otherwise_are_counted_among_the_kept_rows(tmp_path):
    (tmp_path / "l.csv").write_text("id,code\n1,12000\n")
    (tmp_path / "r.csv").write_text("id,code,lsn,op\n1,1.2e4,1,I\n1,12E3,2,U\n2,1e0,3,D\n")
    (warning,) = result(tmp_path / "l.csv", tmp_path / "r.csv", **AS_A_LOG).warnings
    assert "1 cell is equal only as numbers" in warning and "12E3" in warning


def test_among_many_tables_each_option_applies_where_it_fits(cli):
    tables = {"logged": LOG, "plain": NOW, "lines": {"id": [1, 2, 2, 4], "letter": list("aBBd")}}
    for side in ("old", "new"):
        Path(side).mkdir()
        for name, table in tables.items():
            pq.write_table(pa.table(table if side == "new" else NOW), f"{side}/{name}.parquet")
    Path("job.toml").write_text(
        '[tables.lines]\nright_query = "SELECT DISTINCT id, letter AS v FROM source"\ntrim = ["v"]'
    )
    words = f"old new --all-tables -k id --config job.toml {FLAGS} --fail-on-drift"
    done = cli(f"{words} --format json")
    assert done.code == 0, done.err
    derived = {t["name"]: t["report"]["right"]["derived"] for t in json.loads(done.out)["tables"]}
    assert {name: [step["option"] for step in steps] for name, steps in derived.items()} == {
        "lines": ["right_query"],
        "logged": ["right_latest", "right_where"],
        "plain": [],
    }
    assert "3 of the right side's 7 rows" in cli(words).out
    assert "fits no table" in cli("old new --all-tables -k id --right-where nope").err


def test_a_tables_own_query_beside_a_schema(cli, postgresql):
    postgresql.run(
        "CREATE TABLE t AS SELECT 1 AS id",
        "CREATE SCHEMA landed",
        "CREATE TABLE landed.t AS SELECT generate_series(1, 2) AS id",
    )
    words = f"{postgresql.uri} {postgresql.uri} --all-tables --include-tables t --config job.toml"
    for table in ("landed.t", "source"):
        query = f"SELECT id - 1 AS id FROM {table} WHERE id = 2"
        Path("job.toml").write_text(f'[tables.t]\nright_query = "{query}"')
        done = cli(f"{words} --right-schema landed --fail-on-drift")
        assert done.code == 0, done.err
    query = "SELECT min(id) AS id FROM source"
    at = postgresql.at()
    assert result(at, at, right_schema="landed", right_query=query).equal
