"""MySQL's and MariaDB's types, and the settings that would alter or hide values."""

import uuid
from datetime import UTC, date, datetime, time
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

import arrowdiff
from arrowdiff_connectors import SourceError, open_source
from arrowdiff_connectors.databases.mysql.settings import settings_for
from arrowdiff_connectors.metadata import holds
from tests.connectors import checks
from tests.connectors.databases import scratch
from tests.repair import clients

LONG = "9" * 35 + "." + "9" * 30
# The SQL type, a value in SQL, its Arrow type, and what is read.
PLAIN = [
    ("BOOLEAN", "TRUE", pa.int8(), 1),
    ("TINYINT UNSIGNED", "255", pa.uint8(), 255),
    ("MEDIUMINT", "-8388608", pa.int32(), -(2**23)),
    ("INT(5) ZEROFILL", "42", pa.uint32(), 42),
    ("BIGINT", "-9223372036854775808", pa.int64(), -(2**63)),
    ("BIGINT UNSIGNED", "18446744073709551615", pa.uint64(), 2**64 - 1),
    ("BIT(64)", "18446744073709551615", pa.uint64(), 2**64 - 1),
    ("YEAR", "2155", pa.uint16(), 2155),
    ("FLOAT", "16777215", pa.float32(), 16_777_215.0),
    ("FLOAT(5, 2)", "0.1", pa.float32(), float(np.float32(0.1))),
    ("DOUBLE", "0.30000000000000004e0", pa.float64(), 0.1 + 0.2),
    ("DOUBLE", "5e-324", pa.float64(), 5e-324),
    ("DECIMAL(5, 2)", "-999.99", pa.decimal128(5, 2), Decimal("-999.99")),
    ("DECIMAL(5, 5) UNSIGNED", "0.99999", pa.decimal128(5, 5), Decimal("0.99999")),
    ("DECIMAL(65, 30)", LONG, pa.decimal256(65, 30), Decimal(LONG)),
    ("DATE", "'0001-01-01'", pa.date32(), date.min),
    ("DATETIME(6)", "'9999-12-31 23:59:59.999999'", pa.timestamp("us"), datetime.max),
    ("TIMESTAMP NULL", "'2000-01-01'", pa.timestamp("us", "UTC"), datetime(2000, 1, 1, tzinfo=UTC)),
    ("TIME(6)", "'23:59:59.999999'", pa.time64("us"), time.max),
    ("CHAR(5)", "' a'", pa.string(), " a"),
    ("VARCHAR(5) COLLATE utf8mb4_bin", "'😀 '", pa.string(), "😀 "),
    ("TEXT CHARSET latin1", "'é€'", pa.string(), "é€"),
    ("ENUM('a', 'b')", "'b'", pa.string(), "b"),
    ("SET('a', 'b')", "'b,a'", pa.string(), "a,b"),
    ("BINARY(2)", "X'ff'", pa.binary(), b"\xff\0"),
    ("BLOB", "''", pa.binary(), b""),
    ("POINT", "POINT(0, 0)", pa.binary(), bytes(4) + b"\1\1" + bytes(19)),
]
ONLY_MYSQL = [("JSON", "'{\"a\":  1}'", pa.json_(), '{"a": 1}')]
ONLY_MARIADB = [
    ("JSON", "'{\"a\":  1}'", pa.json_(), '{"a":  1}'),
    ("UUID", f"'{uuid.UUID(int=1)}'", pa.uuid(), uuid.UUID(int=1)),
    ("INET6", "'::1'", pa.string(), "::1"),
]
# The SQL type, a value that fits Arrow's type, and one that comes as text.
MISFITS = [
    ("DATE", date(2000, 2, 29), "0000-00-00"),
    ("DATE", date(2000, 2, 29), "2000-00-10"),
    ("DATE", date(2000, 2, 29), "2001-02-29"),
    ("DATETIME", datetime(2000, 1, 1), "2000-01-00 10:00:00"),
    ("TIME", time(0), "24:00:00"),
    ("TIME(1)", time(0), "-00:00:00.5"),
    ("TIMESTAMP NULL", datetime(2000, 1, 1, tzinfo=UTC), "0000-00-00 00:00:00"),
]


def stored(mariadb, types, *rows):
    """Read a table of these rows and one of NULLs, from a server with unhelpful defaults."""
    columns = ", ".join(f"c{n} {kind}" for n, kind in enumerate(types))
    inserts = [f"INSERT INTO t VALUES ({', '.join(row)})" for row in (*rows, [])]
    mariadb.run(
        f"CREATE TABLE t ({columns})",
        *inserts,
        "SET GLOBAL time_zone = '+09:00', GLOBAL sql_select_limit = 1,"
        " GLOBAL sql_mode = 'ANSI,TRADITIONAL,PAD_CHAR_TO_FULL_LENGTH,ALLOW_INVALID_DATES'",
    )
    try:
        return mariadb.read()
    finally:
        names = ("time_zone", "sql_select_limit", "sql_mode")
        mariadb.run(*(f"SET GLOBAL {name} = DEFAULT" for name in names))


def test_each_type_is_read_exactly(either_mysql):
    cases = PLAIN + (ONLY_MYSQL if isinstance(either_mysql, scratch.Mysql) else ONLY_MARIADB)
    types, values, arrow_types, expected = zip(*cases, strict=True)
    table = stored(either_mysql, types, values)
    assert table.schema.types == list(arrow_types)
    assert [column.to_pylist() for column in table.columns] == [[v, None] for v in expected]


def test_values_that_arrow_cannot_hold_come_as_text(either_mysql):
    types, fitting, misfits = zip(*MISFITS, strict=True)
    rows = ([f"'{str(value).removesuffix('+00:00')}'" for value in r] for r in (fitting, misfits))
    table = stored(either_mysql, types, *rows)
    assert {holds(field) for field in table.schema} == {"mixed"}
    for column, value, misfit in zip(table.columns, fitting, misfits, strict=True):
        assert column.to_pylist() == [
            {"value": value, "text": None},
            {"value": None, "text": misfit},
            {"value": None, "text": None},
        ]


def test_an_invisible_column_is_compared(either_mysql):
    for name, secret in (("t", 1), ("u", 2)):
        either_mysql.run(
            f"CREATE TABLE {name} (secret INT INVISIBLE, id INT PRIMARY KEY)",
            f"INSERT INTO {name} (id, secret) VALUES (7, {secret})",
        )
    assert either_mysql.read().to_pydict() == {"secret": [1], "id": [7]}
    with arrowdiff.diff(either_mysql.at("t"), either_mysql.at("u"), key=["id"]) as comparison:
        assert comparison.summary().n_different == 1


def test_a_generated_invisible_primary_key_is_a_column(mysql):
    mysql.run(
        "SET sql_generate_invisible_primary_key = ON",
        "CREATE TABLE t (v INT)",
        "INSERT INTO t VALUES (5)",
    )
    with open_source(mysql.uri) as whole, whole.tables()["t"] as source:
        assert source.primary_key() == ["my_row_id"]
        assert source.read(order_by=[0]).read_all().to_pylist() == [{"my_row_id": 1, "v": 5}]


def test_computed_columns_are_exact(mariadb):
    mariadb.fill(4)
    query = "SELECT sum(id) AS s, avg(id) AS a, count(*) AS c, NULL AS n, 1e0 / 3 AS d FROM t"
    assert mariadb.read(query=query).to_pylist() == [
        {"s": 6, "a": Decimal("1.5"), "c": 4, "n": None, "d": 1 / 3}
    ]


def test_a_function_in_a_query_cannot_write(mariadb):
    mariadb.fill(2)
    mariadb.run("CREATE FUNCTION wipe() RETURNS INT BEGIN DELETE FROM t; RETURN 1; END")
    with pytest.raises(SourceError, match="READ ONLY"):
        mariadb.read(query="SELECT wipe()")


def test_a_parameter_that_would_be_ignored_is_refused(mariadb):
    with pytest.raises(SourceError, match="ssl_verify_cert"):
        open_source(f"{mariadb.uri}?useSSL=true").schema()


def test_a_missing_option_file_is_refused(mariadb, tmp_path):
    with pytest.raises(SourceError, match=r"absent\.cnf, cannot be read"):
        open_source(f"{mariadb.uri}?read_default_file={tmp_path / 'absent.cnf'}").schema()


def test_the_name_of_the_host_is_verified_without_a_ca_of_ones_own():
    pymysql = pytest.importorskip("pymysql")
    uri = open_source("mysql://me@127.0.0.1/shop?ssl_verify_identity=true").uri()
    assert pymysql.connect(**settings_for(uri), defer_connect=True).ctx.check_hostname


def test_a_server_without_tls_is_refused_where_tls_is_asked_for(mariadb):
    with pytest.raises(SourceError, match="SSL"):
        open_source(f"{mariadb.uri}?ssl_verify_cert=true").schema()


def test_a_query_may_take_longer_than_the_connect_timeout(mariadb):
    uri = f"{mariadb.uri}?connect_timeout=1"
    assert checks.values(uri, query="SELECT SLEEP(1.1) AS v") == {"v": [0]}


def store_bytes(database, name, charset, *codes):
    """Many rows that convert well, so that checksums are used, and then one for each code."""
    rows = [f"({n}, 'a')" for n in range(10, 300)]
    rows += [f"({n}, _binary X'{code}')" for n, code in enumerate(codes)]
    database.run(
        f"CREATE TABLE {name} (id INT PRIMARY KEY, v VARBINARY(9))",
        f"INSERT INTO {name} VALUES {', '.join(rows)}",
        "SET sql_mode = ''",
        f"ALTER TABLE {name} MODIFY v VARCHAR(9) CHARSET {charset}",
    )
    assert database.run(f"SELECT HEX(v) FROM {name} WHERE id = 0") == [(codes[0],)]


@pytest.mark.parametrize(
    ("charset", "one", "other"),
    [("sjis", "8740", "8741"), ("cp1250", "C581", "C583"), ("cp932", "81CA", "FA54")],
)
def test_text_that_the_server_cannot_convert_is_compared_by_its_bytes(
    either_mysql, charset, one, other
):
    store_bytes(either_mysql, "l", charset, one, other, "3F")
    store_bytes(either_mysql, "r", charset, other, other, other)
    left, right = either_mysql.at("l"), either_mysql.at("r")
    queries = {"left_query": "SELECT * FROM l", "right_query": "SELECT * FROM r"}
    for sides, options in (
        ((left, right), {}),
        ((left, right), {"checksums": True}),
        ((left, right), {"where": "id < 20"}),
        ((either_mysql.uri, either_mysql.uri), queries),
    ):
        assert checks.changed_cells(*sides, **options) == [(0, "v"), (2, "v")], options


def test_a_value_that_no_longer_converts_is_not_read_again_as_a_question_mark(mariadb):
    store_bytes(mariadb, "t", "sjis", "3F")
    with mariadb.open() as source:
        source.schema()
        source.renew_snapshot()
        mariadb.run("UPDATE t SET v = _sjis X'8740' WHERE id = 0")
        with pytest.raises(SourceError, match="changed in kind"):
            source.read().read_all()


def test_a_patch_mends_unconverted_text_and_never_writes_it_as_a_question_mark(either_mysql, cli):
    store_bytes(either_mysql, "good", "sjis", "3F")
    for name in ("bad", "stale"):
        store_bytes(either_mysql, name, "sjis", "8740")
    good, bad, stale = map(either_mysql.at, ("good", "bad", "stale"))
    refused = cli(f"{bad} {good} -k id --patch refused.sql")
    assert (refused.code, "cannot hold" in refused.err) == (2, True), refused.err
    clients.repair(cli, either_mysql, f"{good} {bad} -k id")
    cli(f"{good} {stale} -k id --patch patch.sql")
    either_mysql.run("UPDATE stale SET v = _sjis X'8741' WHERE id = 0")
    assert "stale" in clients.apply(either_mysql)
