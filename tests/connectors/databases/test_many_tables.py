"""The tables of one database: their names, their schemas, and the snapshot that they share."""

import pytest

from arrowdiff_connectors import ReadOptions, SourceError, open_source
from arrowdiff_connectors.databases.catalogue import parts_of
from tests.connectors.databases import scratch


def rows(source):
    with source:
        return source.read().read_all().to_pydict()


@pytest.fixture(params=["duckdb", "postgresql", "mariadb", "mysql"])
def two_schemas(request):
    database = request.getfixturevalue(request.param)
    database.run(
        "CREATE SCHEMA other",
        "CREATE TABLE t AS SELECT 1 AS a",
        "CREATE TABLE other.t AS SELECT 2 AS a",
        "CREATE VIEW other.w AS SELECT 3 AS a",
    )
    return database


def test_a_schema_takes_the_place_of_the_default_one(two_schemas):
    with open_source(two_schemas.uri, ReadOptions(schema="OTHER")) as whole:
        tables = whole.tables()
        assert {name: rows(table) for name, table in tables.items()} == {"t": {"a": [2]}}
    assert whole.left_out[0] == ("w", "a view")
    assert (whole.name, tables["t"].name) == (two_schemas.at("OTHER.*"), two_schemas.at("OTHER.t"))
    assert rows(two_schemas.open("t", schema="other")) == {"a": [2]}
    assert rows(two_schemas.open("other.t", schema="other")) == {"a": [2]}


def test_the_other_schemas_are_left_out_by_name(postgresql):
    postgresql.run("CREATE SCHEMA other", "CREATE TABLE other.t ()", "CREATE TABLE t ()")
    with open_source(postgresql.uri, ReadOptions(schema="public")) as whole:
        assert list(whole.tables()) == ["t"]
    assert whole.left_out == [(None, "the schema other, with 1 table")]


def test_a_schema_that_would_be_ignored_is_refused(two_schemas):
    with pytest.raises(SourceError, match=r"no schema 'othre'.*Its schemas: .*other"):
        two_schemas.read(schema="othre")
    with pytest.raises(SourceError, match="does not apply to a query"):
        two_schemas.read(query="SELECT * FROM t", schema="other")
    default = {scratch.Duckdb: "main", scratch.Postgres: "public"}.get(type(two_schemas), "shop")
    with pytest.raises(SourceError, match="not in the schema"):
        two_schemas.read("other.t", schema=default)


def test_views_are_listed_on_request(database):
    database.run("CREATE TABLE t (a INT)", "CREATE VIEW w AS SELECT 3 AS a")
    with open_source(database.uri, ReadOptions(views=True)) as whole:
        tables = whole.tables()
        assert (list(tables), whole.left_out) == (["t", "w"], [])
        assert rows(tables["w"]) == {"a": [3]}


@pytest.mark.parametrize(("kind", "catalog"), [("duckdb", "shop"), ("postgresql", "postgres")])
def test_a_name_may_begin_with_its_database(request, kind, catalog):
    database = request.getfixturevalue(kind)
    database.run("CREATE SCHEMA other", 'CREATE VIEW other."a.B" AS SELECT 2 AS a')
    with open_source(database.uri) as whole:
        for name in (
            f'"{catalog}"."other"."a.B"',
            f"{catalog}.other.a.B",
            f"{catalog}.OTHER.`a.b`",
        ):
            assert rows(whole.open_table(name)) == {"a": [2]}
        with pytest.raises(SourceError, match="no table"):
            whole.open_table("elsewhere.other.a.B")


def test_the_parts_of_a_name():
    assert parts_of('a."b.""c".`d``e`') == ["a", 'b."c', "d`e"]
    assert parts_of('a"b.c') == ['a"b', "c"]


def test_two_tables_with_one_label_are_both_listed(duckdb):
    duckdb.run(
        "CREATE SCHEMA a", "CREATE TABLE a.b AS SELECT 1 v", 'CREATE TABLE "a.b" AS SELECT 2 v'
    )
    with open_source(duckdb.uri) as whole:
        found = {name: rows(table)["v"] for name, table in whole.tables().items()}
        assert found == {'"a"."b"': [1], '"a.b"': [2]}
        assert found == {name: rows(whole.open_table(name))["v"] for name in found}


def test_naming_a_table_lists_no_other(any_database, monkeypatch):
    any_database.run("CREATE TABLE t (a INT)", "CREATE TABLE u (a INT)")
    with any_database.open("t") as source:
        catalogue, found = source.run(lambda dialect: dialect.catalogue), []
        look_up = catalogue.tables
        monkeypatch.setattr(
            catalogue, "tables", lambda *given: found.extend(look_up(*given)) or found
        )
        source.schema()
    assert {table.name for table in found} == {"t"}


@pytest.mark.parametrize("kind", ["sqlite", "postgresql", "mariadb"])
def test_all_tables_come_from_one_snapshot(request, kind):
    database = request.getfixturevalue(kind)
    names = [f"t{number:02}" for number in range(20)]
    database.run(*(f"CREATE TABLE {name} AS SELECT 1 AS a" for name in names))
    if kind == "sqlite":
        database.run("PRAGMA journal_mode = WAL")
    with open_source(database.uri) as whole:
        tables = whole.tables()
        database.write_meanwhile("UPDATE t19 SET a = 2")
        assert [rows(table) for table in tables.values()] == [{"a": [1]}] * 20
    assert rows(database.open("t19")) == {"a": [2]}


def test_a_table_that_fails_or_is_abandoned_spoils_no_other(database):
    database.fill(3000, width=2000)
    failing = {
        scratch.Sqlite: "abs(-9223372036854775807 - id)",
        scratch.Mariadb: "exp(1000 + id)",
    }.get(type(database), "CAST(v AS INT)")
    database.run(f"CREATE VIEW w AS SELECT {failing} AS a FROM t")
    with open_source(database.uri) as whole:
        with pytest.raises(SourceError, match="cannot be read"):
            rows(whole.open_table("w"))
        with whole.open_table("t") as abandoned:
            reader = abandoned.read()
            reader.read_next_batch()
        with whole.open_table("t") as source:
            assert source.read([0]).read_all().num_rows == 3000


def test_two_tables_can_be_read_in_step(database):
    database.fill(3000, width=2000)
    with (
        open_source(database.uri) as whole,
        whole.open_table("t") as one,
        whole.open_table("t") as other,
    ):
        other.schema()
        sizes = [(len(a), len(b)) for a, b in zip(one.read(), other.read(), strict=True)]
    assert list(map(sum, zip(*sizes, strict=True))) == [3000, 3000]


def test_many_tables_take_one_connection_few_locks_and_one_statement_each(postgresql, statements):
    postgresql.run(*(f"CREATE TABLE t{n} (id int PRIMARY KEY, day date)" for n in range(60)))
    ours = "FROM pg_stat_activity WHERE application_name = 'arrowdiff'"
    with open_source(postgresql.uri) as whole:
        for table in whole.tables().values():
            assert (table.primary_key(), rows(table)) == (["id"], {"id": [], "day": []})
        [(pid,)] = postgresql.run(f"SELECT pid {ours} AND state = 'idle in transaction'")
        [(locks,)] = postgresql.run(f"SELECT count(*) FROM pg_locks WHERE pid = {pid}")
    assert locks < 60
    assert len(statements) < 60 + 5


def test_a_table_that_is_truncated_before_its_turn_does_not_pass_for_empty(server):
    server.run(*(f"CREATE TABLE {name} AS SELECT 1 AS a" for name in "tu"))
    with open_source(server.uri) as whole:
        tables = whole.tables()
        server.run("TRUNCATE t")
        with pytest.raises(SourceError, match=r"truncated|definition has changed"):
            rows(tables["t"])
        assert rows(tables["u"]) == {"a": [1]}


def test_a_table_that_is_truncated_between_two_reads_does_not_pass_for_empty(postgresql):
    postgresql.fill(3)
    with postgresql.open() as source:
        source.schema()
        with pytest.raises(SourceError), source.using() as dialect:
            dialect.session.execute("SELECT 1 / 0")  # which lets go of the locks
        postgresql.run("TRUNCATE t")
        with pytest.raises(SourceError, match="truncated"):
            source.read().read_all()


def test_a_renewed_source_lets_writers_in_and_then_sees_their_rows(database):
    database.fill(2)
    with database.open() as source:
        assert source.read().read_all().num_rows == 2
        for count in (3, 4):
            assert source.renew_snapshot()
            database.write_meanwhile(f"INSERT INTO t VALUES ({count}, 'x')")
            assert source.read().read_all().num_rows == count


def test_a_renewed_source_does_not_trust_its_type_check(postgresql):
    postgresql.run("CREATE TABLE t AS SELECT current_date AS day")
    with postgresql.open() as source:
        source.schema()
        source.renew_snapshot()
        postgresql.run("UPDATE t SET day = 'infinity'")
        with pytest.raises(SourceError, match="changed in kind"):
            source.read().read_all()


def test_a_connection_that_is_dropped_between_two_snapshots_is_made_anew(postgresql):
    postgresql.fill(2)
    with postgresql.open() as source:
        source.schema()
        source.renew_snapshot()
        ours = "FROM pg_stat_activity WHERE application_name = 'arrowdiff'"
        postgresql.run(f"SELECT pg_terminate_backend(pid, 5000) {ours}")
        assert source.read().read_all().num_rows == 2
