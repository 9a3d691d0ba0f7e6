"""A real dump and restore of PostgreSQL comes out clean, and each kind of damage to it fails."""

import os
import subprocess
from pathlib import Path

import pytest

from tests.connectors.databases import scratch, servers
from tests.tables.kit import report

COMMON = """
    CREATE EXTENSION btree_gist;
    CREATE TYPE mood AS ENUM ('calm', 'cross');
    CREATE DOMAIN short AS varchar(9) DEFAULT 'x' CHECK (VALUE IN ('x', 'y'));
    CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
    CREATE TABLE parent (id int PRIMARY KEY);
    CREATE TABLE awkward (
        a varchar(5) CHECK (a IN ('x', 'y')), b int CHECK (b BETWEEN 1 AND 5 AND b <> 3),
        "C d" mood DEFAULT 'calm', e short, f text DEFAULT 'public.x' COLLATE "C",
        g int GENERATED ALWAYS AS IDENTITY (INCREMENT -1), h text DEFAULT 'n' || random(),
        i timestamptz(3) DEFAULT '2020-01-01', j varchar[] DEFAULT '{}');
    CREATE INDEX ON awkward (f text_pattern_ops DESC) INCLUDE (b) WHERE a NOT IN ('x', 'z');
    INSERT INTO awkward DEFAULT VALUES"""
ROWS = "; INSERT INTO @ DEFAULT VALUES; INSERT INTO @ DEFAULT VALUES"
KEYED = "(a int CONSTRAINT k_@ REFERENCES parent ON DELETE CASCADE ON UPDATE CASCADE)"
REKEY = "ALTER TABLE @ DROP CONSTRAINT k_@, ADD FOREIGN KEY (a) REFERENCES parent "
CASCADING = "ON DELETE CASCADE ON UPDATE CASCADE"
CHECKED = "(a int CONSTRAINT k_@ CHECK (a > 0))"
RECHECK = "ALTER TABLE @ DROP CONSTRAINT k_@, ADD CHECK "
UNIQUE = "(a text); CREATE UNIQUE INDEX k_@ ON @ "
REINDEX = "DROP INDEX k_@; CREATE UNIQUE INDEX ON @ "
PARTED = (
    "(a int NOT NULL) PARTITION BY LIST (a); CREATE TABLE @_1 PARTITION OF @ FOR VALUES IN (1);"
    " ALTER TABLE @_1 "
)
UNPART = "ALTER TABLE @_1 DROP CONSTRAINT k_@"
# For each table, which @ stands for: what it is, its damage, and the kind that must be told.
CASES = {
    "behind": ("(a serial)" + ROWS, "SELECT setval('@_a_seq', 1)", "sequence"),
    "uncalled": ("(a serial)" + ROWS, "SELECT setval('@_a_seq', 2, false)", "sequence"),
    "restarted": (
        "(a int GENERATED ALWAYS AS IDENTITY)" + ROWS,
        "ALTER TABLE @ ALTER a RESTART",
        "sequence",
    ),
    "shortened": ("(a serial)", "ALTER SEQUENCE @_a_seq AS smallint", "auto_increment"),
    "uncounted": ("(a serial)", "ALTER TABLE @ ALTER a DROP DEFAULT", "auto_increment"),
    "no_default": ("(a date DEFAULT now())", "ALTER TABLE @ ALTER a DROP DEFAULT", "default"),
    "new_default": ("(a text DEFAULT 'a')", "ALTER TABLE @ ALTER a SET DEFAULT 'A'", "default"),
    "stored": (
        "(a int, b int GENERATED ALWAYS AS (a * 2) STORED)",
        "ALTER TABLE @ ALTER b DROP EXPRESSION",
        "generated",
    ),
    "looser": (CHECKED, RECHECK + "(a >= 0)", "check"),
    "unchecked": (CHECKED, RECHECK + "(a > 0) NOT VALID", "check"),
    "shorter": ("(a varchar(9))", "ALTER TABLE @ ALTER a TYPE varchar(8)", "length"),
    "unbounded": ("(a numeric(9, 2))", "ALTER TABLE @ ALTER a TYPE numeric", "precision"),
    "coarser": ("(a timestamp)", "ALTER TABLE @ ALTER a TYPE timestamp(0)", "time_precision"),
    "unindexed": ("(a int); CREATE INDEX k_@ ON @ (a)", "DROP INDEX k_@", "index"),
    "hashed": (
        "(a int); CREATE INDEX k_@ ON @ (a)",
        "DROP INDEX k_@; CREATE INDEX ON @ USING hash (a)",
        "index",
    ),
    "on_delete": (KEYED, REKEY + "ON UPDATE CASCADE", "foreign_key"),
    "on_update": (KEYED, REKEY + "ON DELETE CASCADE", "foreign_key"),
    "not_valid": (KEYED, REKEY + CASCADING + " NOT VALID", "foreign_key"),
    "deferred": (KEYED, REKEY + CASCADING + " DEFERRABLE", "foreign_key"),
    "key_off": (KEYED, "ALTER TABLE @ DISABLE TRIGGER ALL", "foreign_key"),
    "part_off": (
        KEYED + " PARTITION BY LIST (a); CREATE TABLE @_1 PARTITION OF @ DEFAULT",
        "ALTER TABLE @_1 DISABLE TRIGGER ALL",
        "foreign_key",
    ),
    "part_key": (
        PARTED + "ADD CONSTRAINT k_@ FOREIGN KEY (a) REFERENCES parent",
        UNPART,
        "foreign_key",
    ),
    "part_check": (PARTED + "ADD CONSTRAINT k_@ CHECK (a > 0)", UNPART, "check"),
    "part_unique": (PARTED + "ADD CONSTRAINT k_@ PRIMARY KEY (a)", UNPART, "unique"),
    "trigger_off": (
        "(a int); CREATE TRIGGER k BEFORE INSERT ON @ FOR EACH ROW EXECUTE FUNCTION stamp()",
        "ALTER TABLE @ DISABLE TRIGGER k",
        "trigger",
    ),
    "nulls": (UNIQUE + "(a) NULLS NOT DISTINCT", REINDEX + "(a)", "unique"),
    "partial": (UNIQUE + "(a) WHERE a <> ''", "DROP INDEX k_@", "unique"),
    "other_part": (UNIQUE + "(a) WHERE a <> ''", REINDEX + "(a) WHERE a <> 'x'", "unique"),
    "expression": (UNIQUE + "(lower(a))", REINDEX + "(upper(a))", "unique"),
    "excluding": (
        "(a int4range, CONSTRAINT k_@ EXCLUDE USING gist (a WITH &&))",
        "ALTER TABLE @ DROP CONSTRAINT k_@",
        "exclusion",
    ),
}
CASES_OF_18 = {
    "unenforced": (CHECKED, RECHECK + "(a > 0) NOT ENFORCED", "check"),
    "key_unenforced": (KEYED, "ALTER TABLE @ ALTER CONSTRAINT k_@ NOT ENFORCED", "foreign_key"),
    "overlapping": (
        "(a int, b int4range, CONSTRAINT k_@ UNIQUE (a, b WITHOUT OVERLAPS))",
        "ALTER TABLE @ DROP CONSTRAINT k_@, ADD UNIQUE (a, b)",
        "unique",
    ),
    "maybe_null": (
        "(a int CONSTRAINT k_@ NOT NULL)",
        "ALTER TABLE @ DROP CONSTRAINT k_@; ALTER TABLE @ ADD NOT NULL a NOT VALID",
        "not_null",
    ),
}


def test_a_restore_is_clean_and_each_damage_fails(cli):
    initdb = os.environ.get("ARROWDIFF_INITDB_18")
    if not initdb:
        pytest.skip("PostgreSQL 18 is not installed. Name its initdb in ARROWDIFF_INITDB_18")
    cases = CASES | CASES_OF_18

    def run(program, *words, script=""):
        command = [Path(initdb).with_name(program), *words]
        done = subprocess.run(command, input=script, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def psql(database, *statements):
        run("psql", "-X", "-v", "ON_ERROR_STOP=1", database.uri, script=";\n".join(statements))

    with servers.postgresql_server(initdb) as port:
        original, restored = scratch.Postgres(port, "postgres"), scratch.Postgres(port, "restored")
        tables = (f"CREATE TABLE @ {case[0]}".replace("@", name) for name, case in cases.items())
        psql(original, "CREATE DATABASE restored", COMMON, *tables)
        psql(restored, run("pg_dump", original.uri))
        sources = f"{original.uri} {restored.uri}"
        clean = report(cli, "--constraints --fail-on-drift", sources=sources)
        assert (clean["gate"]["reasons"], len(clean["tables"])) == ([], len(cases) + 2)

        psql(restored, *(case[1].replace("@", name) for name, case in cases.items()))
        damaged = report(cli, "--constraints --fail-on-drift", sources=sources)
    told = {
        table["name"]: {change["kind"] for change in table["report"]["constraints"]}
        for table in damaged["tables"]
        if table["breaches"]
    }
    assert told == {name: {kind} for name, (*_, kind) in cases.items()}


def test_two_schemas_and_a_sequence_that_the_role_cannot_read(cli, postgresql):
    postgresql.run("CREATE SCHEMA other")
    for schema in ("public", "other"):
        postgresql.run(
            f"CREATE TYPE {schema}.mood AS ENUM ('calm')",
            f"CREATE TABLE {schema}.t (id serial PRIMARY KEY, m {schema}.mood DEFAULT 'calm',"
            f" up int REFERENCES {schema}.t)",
        )
    flags = "--constraints --left-schema public --right-schema other --fail-on-drift"
    assert cli(f"{postgresql.uri} {postgresql.uri} --all-tables {flags}").code == 0
    postgresql.run(
        "DROP ROLE IF EXISTS auditor",
        "CREATE ROLE auditor LOGIN PASSWORD 'secret'",
        "GRANT USAGE ON SCHEMA other TO auditor",
        "GRANT SELECT ON other.t TO auditor",
    )
    limited = postgresql.uri.replace("postgres@", "auditor:secret@")
    ended = cli(f"{postgresql.uri} {limited} --all-tables {flags}")
    assert (ended.code, "SEQUENCE (id) THAT CANNOT BE READ" in ended.out) == (1, True)
