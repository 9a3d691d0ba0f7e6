"""DuckDB's types, in a file and in a relation."""

import uuid

import pyarrow as pa
import pytest

from arrowdiff_connectors import SourceError, open_source
from arrowdiff_connectors.conformance import SourceConformance
from arrowdiff_connectors.metadata import holds
from tests.connectors.checks import changed_cells, warnings
from tests.connectors.databases.scratch import Duckdb, connect_duckdb

MOST = str(2**128 - 1)
# A value in SQL, the mark or type of its column, and what is read.
EXACT = [
    (f"'{-(2**127)}'::HUGEINT", "number", str(-(2**127))),
    (f"'{MOST}'::UHUGEINT", "number", MOST),
    (f"'{MOST}0'::BIGNUM", "number", f"{MOST}0"),
    ("'10:00:00+02'::TIMETZ", pa.string(), "10:00:00+02"),
    ("'010'::BIT", pa.string(), "010"),
    (f"'{uuid.UUID(int=1)}'::UUID", pa.uuid(), uuid.UUID(int=1)),
    ("'{\"a\":  1}'::JSON", pa.json_(), '{"a":  1}'),
    ("'BIT'::ENUM('BIT', 'x')", pa.string(), "BIT"),
    (f"['{MOST}'::UHUGEINT]", pa.list_(pa.string()), [MOST]),
    ("{'BIT)': '1'::BIT, 'HUGEINT': 1}", None, {"BIT)": "1", "HUGEINT": 1}),
    ("MAP {1: ['10:00:00+02'::TIMETZ]}", None, [(1, ["10:00:00+02"])]),
    ("union_value(s := '1')::UNION(n INT, s TEXT)", "mixed", {"n": None, "s": "1"}),
    ("INTERVAL '1 month 2 microseconds'", pa.month_day_nano_interval(), (1, 0, 2000)),
]
MISFITS = {
    "DATE": "-infinity",
    "TIMESTAMP": "infinity",
    "TIMESTAMPTZ": "infinity",
    "TIMESTAMP_NS": "infinity",
    "TIMESTAMP_S": "infinity",
    "TIME": "24:00:00",
    "TIME_NS": "24:00:00",
    "INTERVAL": "3000000:00:00",
    "INTERVAL[]": "['3000000:00:00']",
    "TIME[]": "['24:00:00']",
}


class TestRelationConformance(SourceConformance):
    def write(self, table, folder):
        return connect_duckdb().from_arrow(table)


@pytest.mark.parametrize("kind", ["file", "relation", "relation with extension types"])
def test_each_type_is_read_exactly(duckdb, kind):
    query = "SELECT " + ", ".join(f"{sql} AS c{n}" for n, (sql, _, _) in enumerate(EXACT))
    if kind == "file":
        duckdb.run(f"CREATE TABLE t AS {query}")
        table = duckdb.read()
    else:
        connection = connect_duckdb()
        connection.sql(f"SET arrow_lossless_conversion = {kind != 'relation'}")
        table = open_source(connection.sql(query)).read().read_all()
    for field, column, (_, expected, value) in zip(table.schema, table.columns, EXACT, strict=True):
        assert expected is None or (holds(field) or field.type) == expected
        assert column.to_pylist() == [value]


def test_the_extremes_of_every_type_stay_apart(duckdb):
    duckdb.run("CREATE TABLE t (a INT)")
    for column in duckdb.read(query="FROM test_all_types()").columns:
        least, most, _ = (column.slice(row, 1) for row in range(3))
        assert not least.equals(most) or column.type == pa.struct([])


def test_values_that_arrow_cannot_hold_come_as_text(duckdb):
    cells = (f'$${text}$$::{kind} AS "{kind}"' for kind, text in MISFITS.items())
    duckdb.run(f"CREATE TABLE t AS SELECT {', '.join(cells)}")
    expected = {kind: {"value": None, "text": text} for kind, text in MISFITS.items()}
    assert duckdb.read().to_pylist() == [expected]


@pytest.mark.parametrize("kind", ["TIME", "INTERVAL", "INTERVAL[]"])
def test_a_relation_refuses_what_arrow_cannot_hold(kind):
    relation = connect_duckdb().sql(f"SELECT $${MISFITS[kind]}$$::{kind} AS v")
    with pytest.raises(SourceError, match=r"(?i)cast it"):
        open_source(relation).read().read_all()


@pytest.mark.parametrize("kind", ["DATE", "TIMESTAMPTZ"])
def test_a_relation_with_an_infinite_date_says_how_to_compare_it(duckdb, kind):
    duckdb.run(
        f"CREATE TABLE t (id INT, v {kind})",
        "INSERT INTO t VALUES (1, '2000-01-01'), (2, NULL), (3, '-infinity')",
    )
    with connect_duckdb() as connection:
        connection.execute(f"ATTACH '{duckdb.path}' AS shop (READ_ONLY)")
        rows = connection.sql("FROM shop.t")
        assert "Column 'v' has infinite dates" in warnings(rows)
        assert warnings(rows.filter("id < 3")) == ""
        assert changed_cells(rows.project("id, v::VARCHAR AS v"), duckdb.at()) == []


def test_the_schema_of_a_relation_runs_nothing_and_leaves_the_connection_free():
    connection = connect_duckdb()
    source = open_source(connection.sql("SELECT error('it ran')::DATE AS a, 1 AS a ORDER BY 1"))
    assert source.schema().names == ["a", "a"]
    assert connection.sql("SELECT 1").fetchall() == [(1,)]
    with pytest.raises(SourceError, match="it ran"):
        source.read().read_all()


def test_relations_say_that_they_share_a_connection():
    connection = connect_duckdb()
    left, right = (open_source(connection.sql(f"SELECT {n}")) for n in (1, 2))
    assert left.shared_connection is right.shared_connection is not None


@pytest.mark.parametrize("name", ["it's a.b.duckdb", "memory.duckdb"])
def test_a_file_may_have_any_name_and_be_open_twice(tmp_path, name):
    duckdb = Duckdb(tmp_path / name)
    duckdb.fill(2)
    duckdb.run("CREATE SCHEMA other", "CREATE TABLE other.t AS SELECT 1 AS a")
    with open_source(duckdb.path) as whole, open_source(f"{duckdb.path}#other.t") as source:
        assert list(whole.tables()) == ["other.t", "t"]
        assert (source.estimated_rows(), source.read().read_all().to_pydict()) == (1, {"a": [1]})


def test_a_file_that_is_missing_or_no_database_is_an_error(duckdb):
    with pytest.raises(SourceError, match=r"No such file|no database file"):
        duckdb.read()
    duckdb.path.write_text("id\n1\n")
    with pytest.raises(SourceError, match="not a valid DuckDB"):
        duckdb.read()


def test_the_infinity_of_a_relation_is_not_the_last_nanosecond():
    with pytest.raises(SourceError, match="Cast its column"):
        open_source(connect_duckdb().sql("SELECT 'infinity'::TIMESTAMP_NS")).read().read_all()


def test_a_geometry_keeps_its_coordinate_system(duckdb):
    duckdb.fill(1)
    table = duckdb.read(query="SELECT 'POINT(1 2)'::GEOMETRY('OGC:CRS84') AS g")
    assert b"CRS84" in table.field("g").metadata[b"ARROW:extension:metadata"]
