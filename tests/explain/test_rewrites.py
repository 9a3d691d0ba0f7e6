"""One job, really run in pandas, polars and DuckDB, and files that real programs saved again."""

import shutil
import subprocess
from pathlib import Path

import duckdb
import pandas as pd
import polars as pl
import pytest

import arrowdiff
from tests import flights
from tests.explain.kit import as_stored, of_values
from tests.repair.clients import client

KEY = ["tailnum", "month"]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("flights")
    query = "FROM f WHERE tailnum IS NOT NULL"
    flights.load(folder).sql(query).write_parquet(str(folder / "flights.parquet"))
    return folder / "flights.parquet"


def in_pandas(source):
    frame = pd.read_parquet(source).assign(hours=lambda frame: frame.air_time / 60)
    frame["late"] = frame.arr_delay > 15
    planes = frame.groupby(KEY, as_index=False).agg(
        hours=("hours", "sum"),
        speed=("speed", "mean"),
        spread=("dep_delay", "std"),
        p90=("distance", lambda group: group.quantile(0.9)),
        late=("late", "any"),
        last=("time_hour", "max"),
        stops=("dest", lambda group: sorted(set(group))),
        delay=("dep_delay", "mean"),
    )
    return planes.assign(delay=planes.delay.round())


def in_polars(source):
    return (
        pl.read_parquet(source)
        .group_by(KEY)
        .agg(
            hours=(pl.col("air_time") / 60).sum(),
            speed=pl.mean("speed"),
            spread=pl.std("dep_delay"),
            p90=pl.col("distance").quantile(0.9, "linear"),
            late=(pl.col("arr_delay") > 15).any(),
            last=pl.max("time_hour").dt.epoch("ms"),
            stops=pl.col("dest").unique(maintain_order=True),
            delay=pl.mean("dep_delay").round(),
        )
    )


def in_duckdb(source):
    return (
        duckdb.connect()
        .sql(f"""
        SELECT tailnum, month, sum(air_time / 60) AS hours, avg(speed) AS speed,
               stddev(dep_delay) AS spread, quantile_cont(distance, 0.9) AS p90,
               bool_or(arr_delay > 15) AS late, max(time_hour) AS last,
               list(DISTINCT dest) AS stops, round(avg(dep_delay)) AS delay
        FROM '{source}' GROUP BY ALL""")
        .to_arrow_table()
    )


def explained(left, right, key, **options):
    """Each column's kinds of cause, and the columns that still differ once those are rules."""
    with arrowdiff.diff(left, right, key, **options) as d:
        causes = d.explain().causes
    rules = as_stored([cause for cause in causes if cause.acceptable])
    with arrowdiff.diff(left, right, key, rules=rules, **options) as d:
        remaining = {
            column.column: column.n_different for column in d.result().columns if column.n_different
        }
        assert d.summary().n_left_only == d.summary().n_right_only == 0
    return {(cause.column, cause.kind) for cause in of_values(causes)}, remaining


def test_pandas_to_polars(source):
    kinds, remaining = explained(in_pandas(source), in_polars(source), KEY)
    assert {("hours", "float_noise"), ("last", "time_number"), ("stops", "list_order")} <= kinds
    assert remaining == {}


def test_pandas_to_duckdb(source):
    kinds, remaining = explained(in_pandas(source), in_duckdb(source), KEY)
    assert {("speed", "float_noise"), ("hours", "null_fill"), ("late", "null_fill")} <= kinds
    # pandas rounds a half to even, and DuckDB away from zero. The left side no longer tells which.
    assert list(remaining) == ["delay"]


def test_csv_through_a_spreadsheet_program(source, tmp_path):
    program = shutil.which("ssconvert") or pytest.skip("ssconvert is not on PATH")
    before, book, after = (tmp_path / name for name in ("before.csv", "book.xlsx", "after.csv"))
    duckdb.connect().sql(f"""
        SELECT n, lpad(flight::VARCHAR, 5, '0') AS flight, time_hour, time_hour::DATE AS day, speed,
               n * 1234567891 + 4000000000000000000 AS ticket, arr_delay > 15 AS late, tailnum
        FROM '{source}' WHERE n % 40 = 0""").write_csv(str(before))
    for pair in ((before, book), (book, after)):
        subprocess.run([program, *pair], check=True, capture_output=True)
    kinds, remaining = explained(before, after, "n")
    assert {column for column, _ in kinds} >= {"flight", "time_hour", "day", "late"}
    # Where Gnumeric computes in long doubles, it writes digits that a double never had.
    assert set(remaining) <= {"speed"}


def test_a_table_against_its_own_copy(postgresql, tmp_path):
    postgresql.run("""
        CREATE TABLE t AS
        SELECT n AS id, ARRAY[n, NULL, 2 * n] AS numbers, ARRAY['a b', n || ',"'] AS words,
               sha256(n::text::bytea) AS bytes, (n * 123.45 - 999)::money AS price,
               make_interval(months => n % 30, days => n % 7, secs => n * 61.5) AS span,
               jsonb_build_object('n', n) AS document, md5(n::text)::uuid AS id2, n % 2 = 0 AS even,
               timestamptz '2024-01-01' + n * interval '1 hour' AS at, n / 7.0::float8 AS share
        FROM generate_series(1, 200) n""")
    copy = client(postgresql, "-c", r"\copy t to stdout with (format csv, header)")
    Path(path := tmp_path / "t.csv").write_bytes(subprocess.check_output(copy))
    kinds, remaining = explained(postgresql.at(), path, "id")
    assert kinds == {
        (name, "postgresql_text") for name in ("numbers", "words", "bytes", "price", "span")
    }
    assert remaining == {}
