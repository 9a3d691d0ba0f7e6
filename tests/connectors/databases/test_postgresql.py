"""PostgreSQL's types, and the settings that would alter or hide values."""

import math
import uuid
from datetime import UTC, date, datetime, time
from decimal import Decimal

import pyarrow as pa
import pytest

from arrowdiff_connectors import SourceError, open_source
from arrowdiff_connectors.metadata import holds
from tests.connectors.checks import warnings
from tests.connectors.databases import scratch

SETUP = [
    "CREATE TYPE mood AS ENUM ('sad', 'fine')",
    "CREATE DOMAIN price AS numeric(5, 2)",
    "CREATE TYPE entry AS (n numeric, day date)",
    "CREATE TYPE bill AS (m money, o oid)",
    "CREATE TYPE pair AS (n numeric, day date, tags int[])",
]
DECIMAL_256 = "9" * 50 + "." + "9" * 10
# The SQL type, a value, its Arrow type, and what is read.
PLAIN = [
    ("bool", "t", pa.bool_(), True),
    ("int2", "-32768", pa.int16(), -(2**15)),
    ("int8", "9223372036854775807", pa.int64(), 2**63 - 1),
    ("float4", "16777216", pa.float32(), 2.0**24),
    ("float8", "0.30000000000000004", pa.float64(), 0.1 + 0.2),
    ("float8", "-inf", pa.float64(), -math.inf),
    ("numeric(5, 2)", "-1.5", pa.decimal128(5, 2), Decimal("-1.50")),
    ("numeric(60, 10)", DECIMAL_256, pa.decimal256(60, 10), Decimal(DECIMAL_256)),
    ("price", "999.99", pa.decimal128(5, 2), Decimal("999.99")),
    ("oid", "4000000000", pa.int64(), 4_000_000_000),
    ("date", "0001-01-01", pa.date32(), date.min),
    ("timestamp", "9999-12-31 23:59:59.999999", pa.timestamp("us"), datetime.max),
    (
        "timestamptz",
        "2000-01-01 01:00+01",
        pa.timestamp("us", "UTC"),
        datetime(2000, 1, 1, tzinfo=UTC),
    ),
    ("time", "23:59:59.999999", pa.time64("us"), time.max),
    ("interval", "1 mon -2 days 3 us", pa.month_day_nano_interval(), (1, -2, 3000)),
    ("uuid", str(uuid.UUID(int=1)), pa.uuid(), uuid.UUID(int=1)),
    ("json", '{"b": 1,  "a": 1.0}', pa.json_(), '{"b": 1,  "a": 1.0}'),
    ("jsonb", '{"b": 1,  "a": 1.0}', pa.json_(), '{"a": 1.0, "b": 1}'),
    ("mood", "fine", pa.string(), "fine"),
    ("bytea", r"\x00ff", pa.binary(), b"\0\xff"),
    ("char(5)", " a", pa.string(), " a"),
    ("varchar(5)", "a ", pa.string(), "a "),
    ("timetz", "10:00+02", pa.string(), "10:00:00+02"),
    ("inet", "10.0.0.1", pa.string(), "10.0.0.1/32"),
    ("int4range", "[1,5]", pa.string(), "[1,6)"),
    ("tstzrange", "[2000-01-01 01:00+01,)", pa.string(), '["2000-01-01 00:00:00+00",)'),
    ("int4multirange", "{[1,2]}", pa.string(), "{[1,3)}"),
    ("bit(3)", "010", pa.string(), "010"),
    ("xml", "<a/>", pa.string(), "<a/>"),
    ("point", "(0.30000000000000004,0)", pa.string(), "(0.30000000000000004,0)"),
    ("tsvector", "a:1", pa.string(), "'a':1"),
    ("int2vector", "1 2", pa.string(), "1 2"),
    ("int[]", "{1,NULL}", pa.list_(pa.int32()), [1, None]),
    ("int[]", "{}", pa.list_(pa.int32()), []),
    ("numeric[]", "{1.50,NaN}", pa.list_(pa.string()), ["1.50", "nan"]),
    ("price[]", "{1.5}", pa.list_(pa.string()), ["1.50"]),
    ("money[]", "{12.34}", pa.list_(pa.string()), ["12.34"]),
    ("oid[]", "{4000000000}", pa.list_(pa.int64()), [4_000_000_000]),
    ("inet[]", "{10.0.0.1}", pa.list_(pa.string()), ["10.0.0.1/32"]),
    ("char(3)[]", "{a}", pa.list_(pa.string()), ["a"]),
    ("uuid[]", f"{{{uuid.UUID(int=1)}}}", pa.list_(pa.uuid()), [uuid.UUID(int=1)]),
    ("entry", "(,)", pa.struct({"n": pa.string(), "day": pa.date32()}), {"n": None, "day": None}),
    ("bill", "(12.34,4000000000)", pa.string(), "($12.34,4000000000)"),
]
NUMBERS = [
    ("numeric", "1.50", "1.50"),
    ("numeric", "1e-40", "0." + "0" * 39 + "1"),
    ("numeric", "-inf", "-inf"),
    ("numeric(5, 2)", "NaN", "nan"),
    ("numeric(80, 0)", "9" * 80, "9" * 80),
    ("numeric(2, -3)", "12000", "12000"),
    ("numeric(2, 4)", "0.0012", "0.0012"),
    ("money", "12.34", "12.34"),
]
# The SQL type, a value that fits Arrow's type, and one that comes as text.
MISFITS = [
    ("date", "2000-01-01", "infinity"),
    ("date", "2000-01-01", "-infinity"),
    ("timestamp", "2000-01-01", "infinity"),
    ("timestamp", "2000-01-01", "294276-01-01 00:00:00"),
    ("timestamptz", "2000-01-01", "-infinity"),
    ("time", "00:00", "24:00:00"),
    ("interval", "1 day", "3000000:00:00"),
    ("int[]", "{1,2,3,4}", "{{1,2},{3,4}}"),
    ("int[]", "{1,2}", "[0:1]={1,2}"),
    ("inet[]", "{}", "{{10.0.0.1}}"),
    ("date[]", "{2000-01-01}", "{infinity}"),
    ("pair", "(1,2000-01-01,{})", "(1,infinity,{})"),
    ("entry[]", '{"(,)"}', '{NULL,"(1,)"}'),
    ("pair[]", '{"(1,,{})"}', '{"(1,,{{1}})"}'),
]


def stored(postgresql, types, *rows):
    """Read a table of these rows and one of NULLs, from a server with unhelpful defaults."""
    columns = ", ".join(f"c{n} {kind}" for n, kind in enumerate(types))
    inserts = [f"INSERT INTO t VALUES ($${'$$, $$'.join(row)}$$)" for row in rows]
    postgresql.run(*SETUP, f"CREATE TABLE t ({columns})", *inserts, "INSERT INTO t DEFAULT VALUES")
    options = "-c extra_float_digits=0 -c DateStyle=German -c TimeZone=Asia/Tokyo"
    with open_source(f"{postgresql.uri}?options={options} -c IntervalStyle=iso_8601#t") as source:
        return source.read().read_all()


def test_each_type_is_read_exactly(postgresql):
    types, values, arrow_types, expected = zip(*PLAIN, strict=True)
    table = stored(postgresql, types, values)
    assert table.schema.types == list(arrow_types)
    assert [column.to_pylist() for column in table.columns] == [[v, None] for v in expected]


def test_numbers_that_no_decimal_holds_keep_their_digits(postgresql):
    types, values, expected = zip(*NUMBERS, strict=True)
    table = stored(postgresql, types, values)
    assert {holds(field) for field in table.schema} == {"number"}
    assert [column.to_pylist() for column in table.columns] == [[v, None] for v in expected]


def test_values_that_arrow_cannot_hold_come_as_text(postgresql):
    types, fitting, misfits = zip(*MISFITS, strict=True)
    table = stored(postgresql, types, fitting, misfits)
    assert {holds(field) for field in table.schema} == {"mixed"}
    postgresql.run("DELETE FROM t WHERE NOT isfinite(c0)")
    plain = postgresql.read()
    for column, values, misfit in zip(table.columns, plain.columns, misfits, strict=True):
        assert column.to_pylist() == [
            {"value": values[0].as_py(), "text": None},
            {"value": None, "text": misfit},
            {"value": None, "text": None},
        ]


def test_composite_values_outlast_a_null_one(postgresql):
    postgresql.run(
        *SETUP,
        'CREATE TYPE item AS ("a ""b" entry, n int)',
        "CREATE TABLE t (v item)",
        """INSERT INTO t VALUES (NULL), ('(,)'), ('("(,)",1)'), (NULL), ('("(1.5,)",)')""",
    )
    assert postgresql.read()["v"].to_pylist() == [
        None,
        {'a "b': None, "n": None},
        {'a "b': {"n": None, "day": None}, "n": 1},
        None,
        {'a "b': {"n": "1.5", "day": None}, "n": None},
    ]


def test_a_misfit_that_the_type_check_did_not_meet_is_an_error(postgresql):
    query = """SELECT CASE WHEN current_query() LIKE '%SELECT ' || 'max(%' THEN date 'today'
               ELSE 'infinity' END"""
    with pytest.raises(SourceError, match="changed in kind"):
        postgresql.read(query=query)


def test_a_query_may_repeat_a_name_and_hold_a_record(postgresql):
    table = postgresql.read(query="SELECT 1 AS a, 2 AS a, ROW(1, 'x') AS r")
    assert table.column_names == ["a", "a", "r"]
    assert [column.to_pylist() for column in table.columns] == [[1], [2], ["(1,x)"]]


def test_a_function_in_a_query_cannot_write(postgresql):
    postgresql.run("CREATE SEQUENCE s")
    with pytest.raises(SourceError, match="read-only"):
        postgresql.read(query="SELECT nextval('s')")


def test_an_error_in_a_late_row_is_an_error(postgresql):
    with pytest.raises(SourceError, match="division by zero"):
        postgresql.read(
            query="SELECT repeat('x', 999), 1 / (n - 9000) FROM generate_series(1, 9999) n"
        )


def test_text_in_another_encoding_arrives_as_utf_8(postgresql):
    postgresql.run("CREATE DATABASE latin TEMPLATE template0 ENCODING 'LATIN1'")
    latin = type(postgresql)(postgresql.port, "latin")
    assert latin.read(query='SELECT chr(233) AS "é"').to_pydict() == {"é": ["é"]}


def test_a_policy_does_not_hide_rows_unless_asked_to(postgresql):
    postgresql.fill(5)
    postgresql.run(
        "DROP ROLE IF EXISTS tenant",
        "CREATE ROLE tenant IN ROLE pg_read_all_data",
        "ALTER TABLE t ENABLE ROW LEVEL SECURITY",
        "CREATE POLICY few ON t USING (id < 2)",
    )
    uri = f"{postgresql.uri}?options=-c role=tenant"
    with open_source(uri) as source, pytest.raises(SourceError, match="row-level security"):
        source.read().read_all()
    with open_source(f"{uri} -c row_security=on") as source:
        assert source.read().read_all().num_rows == 2


def test_a_truncate_waits_for_the_snapshot(postgresql):
    postgresql.fill(5)
    with postgresql.open() as source:
        source.schema()
        with pytest.raises(Exception, match="lock timeout"):
            postgresql.run("SET lock_timeout = 50", "TRUNCATE t")


def test_partitions_are_listed_as_their_parent(postgresql):
    postgresql.run(
        "CREATE TABLE t (a int) PARTITION BY LIST (a)",
        "CREATE TABLE t1 PARTITION OF t DEFAULT",
        "CREATE SCHEMA other",
        "CREATE TABLE other.t (a int)",
    )
    with open_source(postgresql.uri) as source:
        assert list(source.tables()) == ["other.t", "t"]


def test_what_is_no_plain_table_is_listed_as_left_out(postgresql):
    postgresql.run(
        "CREATE MATERIALIZED VIEW m AS SELECT 1 AS a",
        "CREATE EXTENSION file_fdw",
        "CREATE SERVER files FOREIGN DATA WRAPPER file_fdw",
        "CREATE FOREIGN TABLE f (a int) SERVER files OPTIONS (filename 'absent')",
    )
    with open_source(postgresql.uri) as source:
        assert source.tables() == {}
    assert source.left_out == [("f", "a foreign table"), ("m", "a materialized view")]


def test_the_planner_supplies_the_estimate(postgresql):
    postgresql.fill(50)
    postgresql.run("ANALYZE t")
    with postgresql.open() as source:
        assert source.estimated_rows() == 50


def test_a_driver_that_is_too_old_is_named(postgresql, monkeypatch):
    monkeypatch.setattr("adbc_driver_postgresql.__version__", "1.12.0")
    with pytest.raises(SourceError, match=r"1\.13 or later, but 1\.12\.0"):
        postgresql.read()


def test_a_sql_ascii_database_is_read_in_the_encoding_that_the_user_gives(postgresql, cli):
    postgresql.run(
        "DROP DATABASE IF EXISTS legacy",
        "CREATE DATABASE legacy TEMPLATE template0 ENCODING 'SQL_ASCII'",
    )
    legacy = scratch.Postgres(postgresql.port, "legacy")
    legacy.run(
        r"""CREATE TABLE t AS SELECT 1 AS id, v::char(9), ARRAY[v] AS a, to_json(v) AS j
            FROM convert_from('\x80e9', 'SQL_ASCII') v"""
    )
    with pytest.raises(SourceError, match=r"not UTF-8.*encoding='cp1252'"):
        legacy.read()
    expected = [{"id": 1, "v": "€é", "a": ["€é"], "j": '"€é"'}]
    assert legacy.read(encoding="windows-1252").to_pylist() == expected
    assert legacy.read(query="TABLE t", encoding="latin-1")["v"].to_pylist() == ["\x80é"]
    assert cli(f"{legacy.at()} {legacy.at()} -k id --encoding cp1252 --patch fix.sql").code == 2
    postgresql.run("CREATE TABLE t AS SELECT 'é' AS v")
    assert postgresql.read(encoding="cp1252")["v"].to_pylist() == ["é"]
    assert "not needed" in warnings(postgresql.at(), encoding="cp1252")
