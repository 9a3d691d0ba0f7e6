"""A real Trino, through SQLAlchemy and through its bare driver."""

import uuid
from datetime import UTC, date, datetime, time
from decimal import Decimal

import pyarrow as pa
import pytest

import arrowdiff
from arrowdiff_connectors import SourceError
from tests.connectors.checks import changed_cells, one_column, read
from tests.connectors.databases import servers

pytestmark = pytest.mark.xdist_group("trino")

LONG = "9" * 20 + "." + "9" * 18
# A value in SQL, and what is read.
VALUES = {
    "9007199254740993": 2**53 + 1,
    f"DECIMAL '{LONG}'": Decimal(LONG),
    "0.1e0 + 0.2e0": 0.1 + 0.2,
    "CAST('a%' AS char(4))": "a%",
    "X'ff'": b"\xff",
    "NULL": None,
    "DATE '2024-02-29'": date(2024, 2, 29),
    "DATE '12345-01-01'": {"value": None, "text": "12345-01-01"},
    "TIME '01:02:03.000004'": time(1, 2, 3, 4),
    "TIMESTAMP '2024-11-03 06:30:00 UTC' AT TIME ZONE 'America/New_York'": datetime(
        2024, 11, 3, 6, 30, tzinfo=UTC
    ),
    "TIMESTAMP '2024-01-01 00:00:00.000000000001'": {
        "value": None,
        "text": "2024-01-01 00:00:00.000000000001",
    },
    "UUID '00000000-0000-0000-0000-000000000001'": uuid.UUID(int=1),
    "JSON '{\"a\":1}'": '{"a":1}',
    "INTERVAL '1' MONTH": "0-1",
    "ARRAY[1.10, NULL]": [Decimal("1.10"), None],
    "MAP(ARRAY['k'], ARRAY[DATE '2024-01-01'])": [("k", date(2024, 1, 1))],
    'CAST(ROW(1, ARRAY[2]) AS ROW("a, b" bigint, c ARRAY(int)))': {"a, b": 1, "c": [2]},
}


@pytest.fixture(scope="module")
def trino():
    """A connection, and the URL of its schema."""
    driver = pytest.importorskip("trino.dbapi")
    if not servers.find_trino():
        pytest.skip("Trino is not installed. Put its folder in ARROWDIFF_TRINO")
    with servers.trino_server() as port:
        connection = driver.connect("127.0.0.1", port, "me", catalog="memory", schema="default")
        yield connection, f"trino://me@127.0.0.1:{port}/memory/default"


def run(connection, *statements):
    for statement in statements:
        connection.cursor().execute(statement).fetchall()


def test_every_type_is_read_exactly(trino):
    query = "SELECT " + ", ".join(f"{sql} AS c{at}" for at, sql in enumerate(VALUES))
    [row] = read(trino[0], query=query).to_pylist()
    assert dict(zip(VALUES, row.values(), strict=True)) == VALUES


def test_a_nanosecond_is_a_difference(trino):
    query = """SELECT * FROM (VALUES (0, TIMESTAMP '1970-01-01 00:00:00.000000001'),
                                     (1, TIMESTAMP '1970-01-01 00:00:00.000000002')) v(id, v)"""
    copy = one_column(1, 3, kind=pa.timestamp("ns"))
    assert changed_cells(trino[1], copy, left_query=query) == [(1, "v")]
    with pytest.raises(SourceError, match=r"'v' cannot be read exactly.*array\(timestamp\(9\)\)"):
        read(trino[0], query=f"SELECT ARRAY[v] AS v FROM ({query})")


def test_all_tables_of_two_schemas_are_compared(trino):
    connection, url = trino
    rows = "SELECT id, id * 1.5 AS v FROM UNNEST(sequence(1, 5000)) s(id)"
    run(
        connection,
        "CREATE SCHEMA copy",
        *(f"CREATE TABLE {name} AS {rows}" for name in ("same", "short", "copy.same")),
        f"CREATE TABLE copy.short AS {rows} WHERE id <> 77",
    )
    result = arrowdiff.diff_tables(url, url.replace("default", "copy"), key=["id"])
    assert {table.name: table.result.summary.n_left_only for table in result.tables} == {
        "same": 0,
        "short": 1,
    }
