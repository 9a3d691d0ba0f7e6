import json
from pathlib import Path

import pytest

from arrowdiff.reports import FORMATS
from arrowdiff.result import ConstraintChange
from arrowdiff.testing import TablesDiffer, assert_equal
from tests.tables.kit import report, sqlite

STRICT = (
    "CREATE TABLE band (id INTEGER PRIMARY KEY, name VARCHAR(20) NOT NULL UNIQUE)",
    "CREATE TABLE song (id INTEGER PRIMARY KEY, band_id INTEGER,"
    " FOREIGN KEY (band_id) REFERENCES band (id))",
)
LAX = (
    "CREATE TABLE band (id INTEGER PRIMARY KEY, name VARCHAR(20))",
    "CREATE TABLE song (id INTEGER NOT NULL, band_id INTEGER NOT NULL)",
)


def changes(cli, flags="", **sources):
    return {
        (table["name"], change["side"], change["kind"], *change["columns"])
        for table in report(cli, f"--constraints {flags}", **sources)["tables"]
        for change in table["report"]["constraints"]
    }


def test_each_kind_on_each_database(cli, database):
    database.run(*STRICT)
    sqlite("same.db", ";".join(STRICT))
    sqlite("lax.db", ";".join(LAX))
    assert changes(cli, sources=f"{database.uri} same.db") == set()
    assert changes(cli, sources=f"{database.uri} lax.db") == {
        ("band", "left", "not_null", "name"),
        ("band", "left", "unique", "name"),
        ("song", "left", "primary_key", "id"),
        ("song", "left", "foreign_key", "band_id"),
        ("song", "right", "not_null", "band_id"),
    }


def test_they_fail_the_policy_and_are_said_to_be_left_out(cli):
    sqlite("l.db", ";".join(STRICT))
    sqlite("r.db", ";".join(LAX))
    for words in ("l.db r.db --all-tables", "l.db#band r.db#band", "schema l.db#band r.db#band"):
        unasked = cli(f"{words} --fail-on-drift")
        assert (unasked.code, "--constraints" in unasked.out) == (0, True)
        asked = cli(f"{words} --fail-on-drift --constraints")
        assert (asked.code, "2 changed constraints" in asked.err) == (1, True)
        assert "NOT NULL" in asked.out
        assert cli(f"{words} --constraints --fail-on-schema type_differs").code == 0
    assert "--constraints" not in cli("l.csv r.csv").out
    assert "needs stored tables" in cli("l.csv r.db#band --constraints").err
    with pytest.raises(TablesDiffer, match="2 changed constraints"):
        assert_equal("l.db#band", "r.db#band", constraints=True)
    assert_equal("l.db#band", "r.db#band", constraints=True, ignore="name")
    assert cli("schema l.db#band r.db#band --constraints --ignore name --fail-on-drift").code == 0


def test_a_foreign_key_is_followed_through_renames(cli):
    sqlite("l.db", ";".join(STRICT))
    renamed = ";".join(STRICT).replace("band (id", "act (no").replace("band_id", "BandId")
    sqlite("r.db", renamed)
    Path("c.toml").write_text('[tables.band]\nright_table = "act"\nrename = {id = "no"}')
    assert changes(cli, "--config c.toml --loose-names") == set()
    ended = cli("l.db#song r.db#song --constraints --loose-names --format json")
    targets = [change["references"] for change in json.loads(ended.out)["constraints"]]
    assert targets == ["band (id)", "act (no)"]


def texts(cli, sources, flags=""):
    found = report(cli, f"--constraints {flags}", sources=sources)
    return {
        f"{change['side']} {ConstraintChange(**change).text.partition(': ')[0]}"
        for table in found["tables"]
        for change in table["report"]["constraints"]
    }


PORTABLE = """CREATE TABLE loan (
    id INTEGER NOT NULL PRIMARY KEY, code VARCHAR(8) DEFAULT 'it''s', days INTEGER DEFAULT 3,
    fee DECIMAL(6, 2) DEFAULT -1.50, open BOOLEAN DEFAULT TRUE, note VARCHAR(9) DEFAULT NULL,
    due DATE DEFAULT '2000-01-01', weeks INTEGER GENERATED ALWAYS AS (days * 7) STORED,
    CHECK (days > 0), CHECK (days < fee))"""
INDEX = "CREATE INDEX by_code ON loan (code, days)"
DAMAGE = {
    "DEFAULT 3": ("DEFAULT 4", {"left DEFAULT (days)", "right DEFAULT (days)"}),
    "DEFAULT 'it''s'": ("", {"left DEFAULT (code)"}),
    "DEFAULT TRUE": ("DEFAULT FALSE", {"left DEFAULT (open)", "right DEFAULT (open)"}),
    "GENERATED ALWAYS AS (days * 7) STORED": ("", {"left GENERATED (weeks)"}),
    "CHECK (days > 0),": ("", {"left CHECK (days)"}),
    "(code, days)": ("(days, code)", {"left INDEX (code, days)", "right INDEX (days, code)"}),
}


def test_across_engines_spelling_is_no_difference_and_damage_is(cli, any_database):
    is_duckdb = any_database.uri.startswith("duckdb")
    any_database.run(PORTABLE.replace("STORED", "") if is_duckdb else PORTABLE, INDEX)
    script = f"{PORTABLE}; {INDEX}"
    sqlite("same.db", script)
    assert texts(cli, f"{any_database.uri} same.db") == set()
    assert texts(cli, f"same.db {any_database.uri}") == set()
    for old, (new, _) in DAMAGE.items():
        script = script.replace(old, new)
    sqlite("damaged.db", script)
    expected = set().union(*(found for _, found in DAMAGE.values()))
    assert texts(cli, f"{any_database.uri} damaged.db") == expected


def test_across_engines_sizes_types_and_actions(cli, postgresql, either_mysql):
    either_mysql.run(
        "CREATE TABLE p (id INT PRIMARY KEY)",
        """CREATE TABLE t (a VARCHAR(10), b INT UNSIGNED, c INT UNSIGNED CHECK (c < 9),
           d ENUM('x', 'y'), e ENUM('x', 'y'), f INT, g INT, at DATETIME(3), up DATETIME, p INT,
           q INT, CHECK (f > 0 AND g > 0), FOREIGN KEY (p) REFERENCES p (id) ON DELETE CASCADE,
           FOREIGN KEY (q) REFERENCES p (id) ON DELETE RESTRICT)""",
        "CREATE USER IF NOT EXISTS reader",
        "GRANT SELECT ON shop.* TO reader",
    )
    postgresql.run(
        "CREATE TYPE letter AS ENUM ('x', 'z')",
        "CREATE TABLE p (id int PRIMARY KEY)",
        """CREATE TABLE t (a varchar(20), b bigint CHECK (b >= 0), c bigint, d letter,
           e text CHECK (e IN ('x', 'y')), f int CHECK (f > 0), g int CHECK (g > 0), at timestamp,
           up timestamp(0), p int REFERENCES p, q int REFERENCES p)""",
    )
    assert texts(cli, f"{postgresql.uri} {either_mysql.uri.replace('root', 'reader')}") == {
        *("left LENGTH (a)", "right LENGTH (a)", "right CHECK (c)"),
        *("left CHECK (d)", "right CHECK (d)"),
        *("left TIME PRECISION (at)", "right TIME PRECISION (at)"),
        "left FOREIGN KEY (p) REFERENCES p (id)",
        "right FOREIGN KEY (p) REFERENCES p (id) ON DELETE CASCADE",
    }


def test_within_mysql_definitions_are_compared(cli, either_mysql):
    table = """CREATE TABLE {} (id INT AUTO_INCREMENT PRIMARY KEY, a VARCHAR(9) CHECK (a <> 'x'),
               b TEXT, at TIMESTAMP NULL ON UPDATE CURRENT_TIMESTAMP, UNIQUE (a), KEY (b(5)))"""
    damaged = table.replace("'x'", "'X'").replace("(a)", "(a(3))").replace("b TEXT", "b TINYTEXT")
    damaged = damaged.replace("ON UPDATE CURRENT_TIMESTAMP", "").replace("AUTO_INCREMENT", "")
    either_mysql.run(table.format("t"), table.format("same"), damaged.format("damaged"))
    words = f"--constraints --format json {either_mysql.at()}"
    assert json.loads(cli(words, either_mysql.at("same")).out)["constraints"] == []
    found = json.loads(cli(words, either_mysql.at("damaged")).out)["constraints"]
    kinds = {"auto_increment", "check", "unique", "length", "on_update"}
    assert {change["kind"] for change in found} == kinds


def test_a_check_that_mysql_does_not_enforce(cli, mysql):
    mysql.run(
        "CREATE TABLE t (a INT CHECK (a > 0))", "CREATE TABLE u (a INT CHECK (a > 0) NOT ENFORCED)"
    )
    assert "CHECK (a) NOT ENFORCED" in cli("--constraints", mysql.at(), mysql.at("u")).out


def test_within_sqlite_definitions_are_compared_through_renames(cli):
    script = """CREATE TABLE t (id INTEGER PRIMARY KEY, [UnitPrice] REAL CHECK (UnitPrice > 0), n);
                CREATE UNIQUE INDEX i ON t (n + 1) WHERE UnitPrice > 5"""
    sqlite("l.db", script)
    renamed = script.replace("UnitPrice", "unit_price").replace("CHECK (", "check ( /* , */ ")
    sqlite("r.db", renamed)
    sqlite(
        "damaged.db", renamed.replace("> 0", ">= 0").replace("> 5", "> 6").replace("INTEGER", "INT")
    )
    assert texts(cli, "l.db r.db", "--loose-names") == set()
    assert texts(cli, "l.db damaged.db", "--loose-names") == {
        *("left CHECK (UnitPrice)", "right CHECK (UnitPrice)", "left AUTO INCREMENT (id)"),
        *(f"{side} UNIQUE (n) PARTIAL ON AN EXPRESSION" for side in ("left", "right")),
    }


@pytest.mark.parametrize("kind", ["duckdb", "mariadb", "postgresql"])
def test_a_sequence_must_be_past_the_greatest_value(cli, request, kind):
    database = request.getfixturevalue(kind)
    next_value = "nextval(s)" if kind == "mariadb" else "nextval('s')"
    database.run(
        "CREATE SEQUENCE s" + (" NOCACHE" if kind == "mariadb" else ""),
        f"CREATE TABLE t (id INTEGER DEFAULT {next_value}, n INTEGER)",
        "INSERT INTO t (n) VALUES (1), (2)",
    )
    words = f"{database.at()} {database.at()} --constraints --fail-on-drift"
    assert cli(words).code == 0
    database.run("INSERT INTO t VALUES (3, 3)")
    ended = cli(words)
    assert (ended.code, "it gives 3 next, and the column holds 3" in ended.out) == (1, True)
    for format in FORMATS:
        hidden = cli(f"{words} --hide-values --explain --format {format}").out
        assert ("THAT IS BEHIND" in hidden, "holds 3" in hidden) == (True, False)


@pytest.mark.parametrize("kind", ["duckdb", "mariadb", "postgresql"])
def test_a_sequence_that_has_given_its_last_value_fails(cli, request, kind):
    database = request.getfixturevalue(kind)
    next_value = "nextval(s)" if kind == "mariadb" else "nextval('s')"
    database.run(
        "CREATE SEQUENCE s MAXVALUE 2" + (" NOCACHE" if kind == "mariadb" else ""),
        f"CREATE TABLE t (id INTEGER DEFAULT {next_value}, n INTEGER)",
        "INSERT INTO t (n) VALUES (1)",
    )
    sources = f"{database.uri} {database.uri}"
    assert texts(cli, sources) == set()
    database.run("INSERT INTO t (n) VALUES (2)")
    assert texts(cli, sources) == {"right SEQUENCE (id) THAT IS USED UP"}


@pytest.mark.parametrize("sign", [1, -1])
def test_a_sequence_that_may_lag_within_its_cache_fails(cli, mariadb, sign):
    mariadb.run(
        f"CREATE SEQUENCE s START WITH {5000 * sign} INCREMENT BY {sign}",
        "CREATE TABLE t (id INTEGER DEFAULT nextval(s), n INTEGER)",
        f"INSERT INTO t VALUES ({4999 * sign}, 0)",
    )
    sources = f"{mariadb.uri} {mariadb.uri}"
    assert texts(cli, sources) == set()
    mariadb.run("INSERT INTO t (n) VALUES (1)")
    assert texts(cli, sources) == set()
    mariadb.run(f"INSERT INTO t VALUES ({5001 * sign}, 2)")
    assert texts(cli, sources) == {"right SEQUENCE (id) THAT MAY BE BEHIND"}
    mariadb.run("ALTER SEQUENCE s NOCACHE")
    assert texts(cli, sources) == set()
    mariadb.run("INSERT INTO t (n) VALUES (3)")
    assert texts(cli, sources) == set()


def test_what_partitions_inherit_is_told_once_and_their_names_do_not_matter(cli, postgresql):
    postgresql.run("CREATE SCHEMA other")
    for schema in ("public", "other"):
        postgresql.run(
            f"CREATE TABLE {schema}.t (a int, b int) PARTITION BY LIST (a)",
            f"CREATE TABLE {schema}.{schema}_1 PARTITION OF {schema}.t FOR VALUES IN (1)",
            f"CREATE INDEX ON {schema}.{schema}_1 (b)",
        )
    postgresql.run(
        "ALTER TABLE t ADD CHECK (b > 0), ADD UNIQUE (a), ADD FOREIGN KEY (b) REFERENCES t (a)"
    )
    found = texts(
        cli, f"{postgresql.uri} {postgresql.uri}", "--left-schema public --right-schema other"
    )
    assert found == {"left CHECK (b)", "left UNIQUE (a)", "left FOREIGN KEY (b) REFERENCES t (a)"}


def test_a_change_is_accepted_as_a_rule_and_no_other_is(cli):
    script = "CREATE TABLE t (id INT PRIMARY KEY, a INT DEFAULT 71234, b INT CHECK (b > 0))"
    sqlite("l.db", script)
    sqlite("r.db", script.replace("71234", "2"))
    sqlite("worse.db", script.replace("71234", "3"))
    assert cli("l.db r.db --all-tables --constraints --save-rules rules.toml").code == 0
    gate = "--config rules.toml --fail-on-drift"
    passed = cli(f"l.db r.db {gate}")
    assert (passed.code, "only the left side has DEFAULT (a): 71234" in passed.out) == (0, True)
    assert cli(f"l.db worse.db {gate}").code == 1
    for format in FORMATS:
        assert "71234" not in cli(f"l.db worse.db {gate} --hide-values --format {format}").out
        for words in ("l.db r.db --all-tables", "l.db#t r.db#t", "schema l.db#t r.db#t"):
            assert "Not looked at" in cli(f"{words} --constraints --format {format}").out


def test_a_schema_is_read_in_few_queries(cli, postgresql, statements):
    postgresql.run(*(f"CREATE TABLE t{n} (id int PRIMARY KEY, a int DEFAULT 1)" for n in range(9)))
    assert texts(cli, f"{postgresql.uri} {postgresql.uri}") == set()
    # Each side reads its first table, and then all.
    assert sum("pg_get_indexdef(indexrelid" in sql for sql in statements) == 4


def test_an_auto_increment_is_read_as_it_stands_now(cli, either_mysql):
    either_mysql.run(
        "CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY)",
        "INSERT INTO t VALUES (1)",
        # MySQL keeps what this finds, and gives it out again.
        "SELECT auto_increment FROM information_schema.tables WHERE table_name = 't'",
        "INSERT INTO t VALUES (9)",
    )
    with either_mysql.open() as source:
        [state] = source.sequence_states(["id"])
    assert (state.next_value, state.last_used, state.is_behind) == (10, 9, False)
