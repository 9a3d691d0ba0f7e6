"""Constraints and column facts, as each database declares them."""

import pytest

from arrowdiff_connectors import ReadOptions, open_source
from arrowdiff_connectors.definitions import ColumnDefinition, ForeignKey
from arrowdiff_connectors.structure import Constraint
from tests.connectors.databases import scratch


def defined(database, *statements):
    database.run(*statements)
    with database.open() as source:
        definition = source.table_definition()
        assert [column.name for column in definition.columns] == source.schema().names
    return definition


def test_every_database_gives_the_same_constraints(any_database):
    any_database.run(
        "CREATE TABLE p (x INT NOT NULL, y INT NOT NULL, PRIMARY KEY (y, x))",
        """CREATE TABLE t (id INTEGER PRIMARY KEY, "a b" INT NOT NULL, c INT, d INT,
           UNIQUE (d, c), FOREIGN KEY (d, "a b") REFERENCES p (y, x))""",
        'CREATE UNIQUE INDEX whole ON t ("a b")',
        "CREATE INDEX plain ON t (c)",
        "CREATE VIEW w AS SELECT * FROM t",
    )
    if type(any_database) is not scratch.Mariadb:
        any_database.run("CREATE UNIQUE INDEX computed ON t (d, (c + 1))")
    if isinstance(any_database, scratch.Sqlite | scratch.Postgres):
        any_database.run("CREATE UNIQUE INDEX part ON t (c) WHERE c > 0")
    with (
        open_source(any_database.uri) as whole,
        whole.open_table("t") as table,
        whole.open_table("w") as view,
    ):
        kinds = ("not_null", "primary_key", "unique", "foreign_key")
        found = table.table_structure().constraints
        assert {key for key in found if key.kind in kinds and not key.traits} == {
            Constraint("not_null", ("id",)),
            Constraint("not_null", ("a b",)),
            Constraint("primary_key", ("id",)),
            Constraint("unique", ("a b",)),
            Constraint("unique", ("d", "c")),
            Constraint("foreign_key", ("d", "a b"), "p", ("y", "x")),
        }
        assert (view.table_structure(), view.table_definition().is_view) == (None, True)
    with any_database.open(query="SELECT 1") as query:
        assert (query.table_structure(), query.table_definition()) == (None, None)


def test_a_default_is_told_from_a_generated_column(any_database):
    storage = "VIRTUAL" if isinstance(any_database, scratch.Duckdb) else "STORED"
    columns = f"a INT, b INT DEFAULT 1, c INT GENERATED ALWAYS AS (a + 1) {storage}"
    a, b, c = defined(any_database, f"CREATE TABLE t ({columns})").columns
    assert (a.has_default, b.has_default) == (False, True)
    assert (a.generated, b.generated, c.generated) == (False, False, True)


@pytest.mark.parametrize("kind", ["sqlite", "duckdb"])
@pytest.mark.parametrize("columns", ["", "(ID)"])
def test_a_foreign_key_is_spelt_as_its_parent_is(request, kind, columns):
    definition = defined(
        request.getfixturevalue(kind),
        "CREATE TABLE Parent (Id INT PRIMARY KEY)",
        f"CREATE TABLE t (a INT REFERENCES PARENT {columns})",
    )
    assert definition.foreign_keys == (ForeignKey(("a",), ("main", "Parent"), ("Id",)),)


def test_sqlite_lets_a_key_of_text_be_null(sqlite):
    assert defined(sqlite, "CREATE TABLE t (id TEXT PRIMARY KEY)").columns[0].nullable
    assert defined(sqlite, "DROP TABLE t", "CREATE TABLE t (id TEXT) STRICT").strict


def test_postgresql_resolves_domains_and_lists_labels(postgresql):
    definition = defined(
        postgresql,
        "CREATE TYPE mood AS ENUM ('sad', 'fine')",
        "CREATE DOMAIN price AS numeric(5, 2) NOT NULL",
        "CREATE DOMAIN fee AS price",
        "CREATE TABLE t (id int GENERATED ALWAYS AS IDENTITY, gone int, f fee, m mood[])",
        "ALTER TABLE t DROP gone",
        "CREATE UNIQUE INDEX ON t (f) INCLUDE (m)",
    )
    assert definition.columns == (
        ColumnDefinition("id", "integer", nullable=False, has_default=True, identity_always=True),
        ColumnDefinition("f", "numeric(5,2)", nullable=False),
        ColumnDefinition("m", "mood[]", labels=("sad", "fine")),
    )
    assert (definition.name, definition.unique_keys) == (("public", "t"), (("f",),))


@pytest.mark.parametrize(("schema", "parent"), [(None, "p"), ("other", "public.p")])
def test_a_parent_in_another_schema_is_named_as_in_the_listing(postgresql, schema, parent):
    postgresql.run(
        "CREATE SCHEMA other",
        "CREATE TABLE p (id int PRIMARY KEY) PARTITION BY LIST (id)",
        "CREATE TABLE p1 PARTITION OF p DEFAULT",
        "CREATE TABLE other.t (a int REFERENCES p DEFERRABLE)",
    )
    with open_source(postgresql.at("other.t"), ReadOptions(schema=schema)) as source:
        assert source.table_structure().constraints == (
            Constraint("foreign_key", ("a",), parent, ("id",), definition="DEFERRABLE"),
        )


def test_mysql_tells_its_engine_character_sets_and_stamps(either_mysql):
    definition = defined(
        either_mysql,
        """CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, v VARCHAR(9) CHARSET latin1,
           seen TIMESTAMP NULL DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP,
           UNIQUE (v(3))) ENGINE MyISAM""",
    )
    key, text, seen = definition.columns
    assert text == ColumnDefinition("v", "varchar(9)", charset="latin1")
    assert (key.has_default, seen.on_update, seen.generated) == (True, True, False)
    assert (definition.transactional, definition.unique_keys) == (False, ())


def test_a_system_versioned_table_has_only_the_key_that_was_declared(mariadb):
    definition = defined(mariadb, "CREATE TABLE t (id INT PRIMARY KEY) WITH SYSTEM VERSIONING")
    assert definition.primary_key == ("id",)
