"""ClickHouse, as its makers' chDB."""

from datetime import UTC, datetime

import pyarrow as pa
import pytest

from arrowdiff_connectors import SourceError, open_source
from arrowdiff_connectors.metadata import holds
from tests.connectors.checks import changed_cells, read

pytestmark = pytest.mark.xdist_group("clickhouse")

SCRIPT = """
    CREATE TABLE l (id UInt64, n Int8, twice Int16 MATERIALIZED n * 2, next Int16 ALIAS n + 1,
                    unused Int8 EPHEMERAL, state Enum8('open' = 1, 'shut' = 2)) ORDER BY id;
    CREATE TABLE r (id UInt64, n Int8, twice Int16 MATERIALIZED n * 3, next Int16 ALIAS 1 - n,
                    state Enum8('open' = 1, 'lost' = 2)) ORDER BY id;
    INSERT INTO l VALUES (0, 0, 'open'), (1, 1, 'shut');
    INSERT INTO r VALUES (0, 0, 'open'), (1, 1, 'lost');
    CREATE VIEW v AS SELECT id FROM l"""
# A value in SQL, and what is read.
VALUES = {
    f"toInt128('{-(2**127)}')": str(-(2**127)),
    f"toNullable(toUInt256('{2**256 - 1}'))": str(2**256 - 1),
    "CAST('a), Date' AS Enum8('a), Date' = 1))": "a), Date",
    "[CAST('b' AS Enum16('b' = 1000))]": ["b"],
    "map('k', toInt128(1))": [("k", "1")],
    "CAST((1, '::1') AS Tuple(Date UInt8, ip IPv6))": {"Date": 1, "ip": "::1"},
    "toIPv4('1.2.3.4')": "1.2.3.4",
    "toDateTime('2020-01-01 09:00:00', 'Asia/Tokyo')": datetime(2020, 1, 1, tzinfo=UTC),
    "toLowCardinality(unhex('ff'))": b"\xff",
    "toBFloat16(1.5)": 1.5,
    "NULL": None,
}


@pytest.fixture(scope="module")
def chdb(tmp_path_factory):
    """A connection and its URI. A process can have only one chDB folder open."""
    uri = f"chdb://{tmp_path_factory.mktemp('chdb')}"
    with pytest.importorskip("adbc_driver_chdb").connect(uri) as connection:
        with connection.cursor() as cursor:
            for statement in SCRIPT.split(";"):
                cursor.execute(statement)
        yield connection, uri


def test_computed_columns_and_the_labels_of_enums_are_compared(chdb):
    expected = [(1, "next"), (1, "state"), (1, "twice")]
    for source in chdb:
        assert changed_cells(source, source, left_table="l", right_table="r") == expected


def test_every_type_keeps_its_meaning(chdb):
    query = "SELECT " + ", ".join(f"{sql} AS c{at}" for at, sql in enumerate(VALUES))
    table = read(chdb[1], query=query)
    assert dict(zip(VALUES, table.to_pylist()[0].values(), strict=True)) == VALUES
    assert holds(table.field(0)) == holds(table.field(1)) == "number"


@pytest.mark.parametrize("value", ["1::Dynamic", "sumState(1)", "toIntervalDay(1)"])
def test_a_type_that_the_export_blurs_is_refused_unless_it_is_ignored(chdb, value):
    query = f"SELECT 0 AS id, {value} AS v"
    with pytest.raises(SourceError, match="'v' cannot be read exactly"):
        read(chdb[1], query=query)
    assert changed_cells(chdb[1], pa.table({"id": [0]}), left_query=query, ignore=["v"]) == []


def test_tables_are_listed_without_a_key_that_may_repeat(chdb):
    with open_source(chdb[1]) as whole:
        tables = whole.tables()
        assert whole.left_out == [("v", "a view")]
        assert {name: table.primary_key() for name, table in tables.items()} == {"l": [], "r": []}
        for table in tables.values():
            table.close()


def test_a_missing_folder_is_not_made(tmp_path):
    with pytest.raises(SourceError, match="no chDB database"):
        read(f"chdb://{tmp_path}/absent#t")
    assert not list(tmp_path.iterdir())
