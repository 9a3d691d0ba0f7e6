"""What a patch holds, in which order, and when there is none."""

import json
import random
import re
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import arrowdiff
from tests.connectors.databases.scratch import Duckdb, Sqlite
from tests.repair.clients import apply, repair

LEFT = [(1, "a", 1.0), (2, "b", 2.0), (3, "c", 3.0), (4, "d", 4.0)]
RIGHT = [(1, "a", 1.0), (2, "B", 2.0), (3, "c", 3.25), (5, "e", 5.0)]


def store(database, left=LEFT, right=RIGHT):
    for name, rows in (("l", left), ("r", right)):
        database.run(
            f"CREATE TABLE {name} (id INT PRIMARY KEY, word VARCHAR(9), price FLOAT8)",
            f"INSERT INTO {name} VALUES {', '.join(map(str, rows))}",
        )
    return f"{database.at('l')} {database.at('r')} -k id"


def rows(database, table="r"):
    return [tuple(row) for row in database.run(f"SELECT * FROM {table} ORDER BY id")]


@pytest.mark.parametrize(
    "meanwhile",
    [
        "UPDATE r SET word = 'b' WHERE id = 2",
        "UPDATE r SET word = 'c ' WHERE id = 3",
        "UPDATE r SET word = 'E' WHERE id = 5",
        "DELETE FROM r WHERE id = 3",
        "INSERT INTO r VALUES (4, 'new', 0)",
    ],
)
def test_a_stale_patch_changes_nothing_and_says_so(cli, any_database, meanwhile):
    cli(f"{store(any_database)} --patch patch.sql")
    assert rows(any_database) == RIGHT
    any_database.run(meanwhile)
    before = rows(any_database)
    assert "This patch is stale" in apply(any_database)
    assert rows(any_database) == before


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--tolerance 0.5", [*LEFT[:2], RIGHT[2], LEFT[3]]),
        ("--ignore word", [LEFT[0], RIGHT[1], LEFT[2], (4, None, 4.0)]),
        ("--ignore word --context word", [LEFT[0], RIGHT[1], *LEFT[2:]]),
        ("--config rules.toml", [LEFT[0], RIGHT[1], *LEFT[2:]]),
        ("--where price<=3", [*LEFT[:3], RIGHT[3]]),
    ],
)
def test_what_is_forgiven_or_left_out_is_not_patched(cli, sqlite, flags, expected):
    Path("rules.toml").write_text('rules = [{kind = "case", column = "word", to = "upper"}]')
    repair(cli, sqlite, f"{store(sqlite)} {flags}")
    assert rows(sqlite) == expected


def test_only_the_cells_that_differ_are_set(cli, postgresql):
    cli(f"{store(postgresql)} --patch patch.sql")
    updates = [
        line for line in Path("patch.sql").read_text().splitlines() if line.startswith("UPDATE")
    ]
    assert [line.split(" SET ")[1].split(" WHERE ")[0] for line in updates] == [
        "\"word\" = 'b'",
        "\"price\" = '3'",
    ]


FAMILY = [
    "CREATE TABLE z_teams (id INT PRIMARY KEY, code VARCHAR(9) UNIQUE)",
    "CREATE TABLE people (id INT PRIMARY KEY, team INT, boss INT,"
    " FOREIGN KEY (team) REFERENCES z_teams (id), FOREIGN KEY (boss) REFERENCES people (id))",
    "CREATE TABLE a_notes (id INT PRIMARY KEY, person INT, code VARCHAR(9) UNIQUE,"
    " FOREIGN KEY (person) REFERENCES people (id))",
]


def family(database, teams, people, notes):
    tables = {"z_teams": teams, "people": people, "a_notes": notes}
    inserts = (f"INSERT INTO {name} VALUES {row}" for name in tables for row in tables[name])
    database.run(*FAMILY, *(insert.replace("None", "NULL") for insert in inserts))


@pytest.mark.parametrize("kind", ["sqlite", "postgresql", "mariadb", "mysql"])
def test_all_tables_are_one_file_in_an_order_that_the_foreign_keys_allow(cli, request, kind):
    left, right = Sqlite(Path("left.db").resolve()), request.getfixturevalue(kind)
    # A team and a line of bosses come, another of each goes, and person 1 moves between them.
    new, old = [(n, 2, n + 1) for n in (18, 17, 16)], [(n, 1, n - 1) for n in (6, 7, 8)]
    family(left, [(2, "new")], [(19, 2, None), *new, (1, 2, 16)], [(2, 16, "same")])
    family(right, [(1, "old")], [(5, 1, None), *old, (1, 1, 8)], [(1, 8, "same")])
    repair(cli, right, f"left.db {right.uri} --all-tables")


def test_duckdb_takes_new_parents_first_and_refuses_what_it_cannot_do(cli, duckdb):
    left = Duckdb(Path("left.duckdb").resolve())
    family(left, [(1, "a"), (2, "b")], [(9, 2, None), (1, 2, 9)], [(1, 1, "x")])
    family(duckdb, [(1, "a")], [], [])
    repair(cli, duckdb, f"left.duckdb {duckdb.uri} --all-tables")
    left.run("DELETE FROM a_notes", "DELETE FROM people WHERE id = 1")
    ended = cli(f"left.duckdb {duckdb.uri} --all-tables --patch other.sql")
    assert (ended.code, Path("other.sql").exists()) == (2, False)
    assert "The database cannot do that" in ended.err
    for table in ("a_notes", "people"):
        repair(cli, duckdb, f"left.duckdb {duckdb.uri} --all-tables --include-tables {table}")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("s.db#l s.db#r", "needs a key"),
        ("s.db#l s.db#r -k id --duplicates pair", "--duplicates pair"),
        ("s.db#l s.db#r -k id --hide-values", "--hide-values"),
        ("s.db#l s.db#r --by-position", "--by-position"),
        ("l.csv r.csv --by-position", "--by-position"),
        ("s.db#l s.db -k id --right-query SELECT*FROM(r)", "the right side is a query"),
        ("s.db#l s.db#g -k id", "column 'price' differs in the row with id = 3"),
        ("s.db#l r.csv -k id", "--patch changes.parquet"),
    ],
)
def test_refusals(cli, words, message):
    store(database := Sqlite(Path("s.db").resolve()))
    database.run(
        "CREATE TABLE g (id INT PRIMARY KEY, word TEXT, price REAL AS (id + (id = 3)))",
        "INSERT INTO g (id, word) SELECT id, word FROM l",
    )
    ended = cli(f"{words} --patch patch.sql")
    assert (ended.code, list(Path().glob("*patch*"))) == (2, [])
    assert message in ended.err


@pytest.mark.parametrize("suffix", ["parquet", "arrow"])
def test_changes_as_data(cli, sqlite, suffix):
    cli(f"{store(sqlite)} --patch changes.{suffix}")
    with arrowdiff.diff(sqlite.at("l"), sqlite.at("r"), key="id") as d:
        changes = d.changes().read_all()
    read = pq.read_table if suffix == "parquet" else lambda path: pa.ipc.open_file(path).read_all()
    assert read(f"changes.{suffix}").to_pylist() == changes.to_pylist()
    assert changes.column_names == ["diff_op", "id", "word", "price"]
    assert [tuple(row.values()) for row in changes.sort_by("id").to_pylist()] == [
        ("update", *LEFT[1]),
        ("update", *LEFT[2]),
        ("insert", *LEFT[3]),
        ("delete", *RIGHT[3]),
    ]


def test_a_patch_is_the_same_in_whatever_order_and_memory_it_was_found(cli, sqlite):
    sqlite.fill(9_000, 300)
    keys, patches = list(range(3_000, 15_000)), []
    for limit in ("32MB", "1GB"):
        pq.write_table(pa.table({"id": keys, "v": ["y" * 900] * len(keys)}), "l.parquet")
        cli(f"l.parquet {sqlite.at()} -k id --memory-limit {limit} --patch patch.sql")
        patches.append(Path("patch.sql").read_bytes())
        random.Random(0).shuffle(keys)
    assert len(set(patches)) == 1
    inserted = re.findall(rb'"v"\) SELECT (\d+),', patches[0])
    assert list(map(int, inserted)) == list(range(9_000, 15_000))


def test_a_patch_streams_within_a_small_limit(cli, sqlite):
    sqlite.fill(60_000, 600)
    pq.write_table(pa.table({"id": range(30_000, 90_000), "v": ["y" * 600] * 60_000}), "l.parquet")
    repair(cli, sqlite, f"l.parquet {sqlite.at()} -k id --memory-limit 32MB")
    report = json.loads(cli(f"l.parquet {sqlite.at()} -k id --format json").out)
    assert report["summary"]["n_identical"] == 60_000
