"""What a database does beside a patch's own statements, and how each such harm is kept out."""

import json
import pickle
import time
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from pathlib import Path
from subprocess import PIPE, Popen

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import arrowdiff
from arrowdiff.jobs import patch_file
from arrowdiff_connectors import Source
from arrowdiff_connectors.patching.routines import Routines
from arrowdiff_connectors.patching.sequences import Numbering, plan_moves
from tests.connectors.databases import scratch
from tests.repair.clients import apply, client, repair

TEAMS = "CREATE TABLE teams (id INT PRIMARY KEY, code VARCHAR(9) UNIQUE)"
PEOPLE = (
    "CREATE TABLE people (id INT PRIMARY KEY, code VARCHAR(9),"
    " FOREIGN KEY (code) REFERENCES teams (code) {})"
)
WITH_ACTIONS = pytest.mark.parametrize("kind", ["sqlite", "postgresql", "mariadb", "mysql"])
PG_LOG = (
    "CREATE FUNCTION log() RETURNS trigger LANGUAGE plpgsql"
    " AS 'BEGIN INSERT INTO public.audit VALUES (1); RETURN new; END'"
)


@pytest.fixture
def left(folder):
    return scratch.Sqlite(folder / "left.db")


@pytest.fixture
def reads(monkeypatch):
    """The name of the source, for each time that rows are read."""
    names, read = [], Source.read_with_pushdown

    def recorded(source, *arguments):
        names.append(source.name)
        return read(source, *arguments)

    monkeypatch.setattr(Source, "read_with_pushdown", recorded)
    return names


def fill(database, **tables):
    rows = ((name, row) for name in tables for row in tables[name])
    database.run(*(f"INSERT INTO {name} VALUES {row}".replace(",)", ")") for name, row in rows))


def rows(database, table):
    return sorted(tuple(row) for row in database.run(f"SELECT * FROM {table}"))


def refusal(cli, words):
    ended = cli(f"{words} --patch patch.sql")
    assert (ended.code, Path("patch.sql").exists()) == (2, False), ended.err
    return ended.err


def add_trigger(database, name="logging", event="INSERT", table="t"):
    log = "INSERT INTO audit VALUES (1)"
    action = {
        scratch.Postgres: "ROW EXECUTE FUNCTION log()",
        scratch.Sqlite: f"ROW BEGIN {log}; END",
        scratch.Duckdb: f"STATEMENT {log}",
    }.get(type(database), f"ROW {log}")
    database.run(
        "CREATE TABLE audit (n INT)",
        *([PG_LOG] if isinstance(database, scratch.Postgres) else []),
        f"CREATE TRIGGER {name} AFTER {event} ON {table} FOR EACH {action}",
    )


def add_user(database, name, *grants):
    """One who may also see whether the server is a replica."""
    status = "REPLICATION CLIENT" if isinstance(database, scratch.Mysql) else "SLAVE MONITOR"
    database.run(
        f"DROP USER IF EXISTS {name}",
        f"CREATE USER {name}",
        *(f"GRANT {grant} TO {name}" for grant in (*grants, f"{status} ON *.*")),
    )


def one_new_row(left, right):
    for database in (left, right):
        database.run("CREATE TABLE t (id INT PRIMARY KEY, v INT)")
    fill(left, t=[(1, 1)])
    return f"{left.at()} {right.at()} -k id"


def test_a_trigger_is_named_and_is_skipped_or_run_on_request(cli, left, any_database):
    words = one_new_row(left, any_database)
    add_trigger(any_database)
    assert "trigger logging on t" in refusal(cli, words)
    if isinstance(any_database, scratch.Mariadb):
        assert "cannot switch off" in refusal(cli, f"{words} --triggers skip")
    else:
        repair(cli, any_database, f"{words} --triggers skip")
        assert rows(any_database, "audit") == []
        any_database.run("DELETE FROM t")
    repair(cli, any_database, f"{words} --triggers run")
    assert rows(any_database, "audit") == [(1,)]


def test_a_trigger_that_is_made_later_stops_the_patch(cli, left, any_database):
    cli(f"{one_new_row(left, any_database)} --patch patch.sql")
    add_trigger(any_database)
    assert "This patch does not fit" in apply(any_database)
    assert rows(any_database, "t") == rows(any_database, "audit") == []


@pytest.mark.parametrize("kind", ["sqlite", "postgresql", "duckdb"])
def test_only_a_trigger_that_would_fire_is_refused(cli, left, request, kind):
    right = request.getfixturevalue(kind)
    for database in (left, right):
        database.run('CREATE TABLE t (id INT PRIMARY KEY, v INT, "on" INT)')
    fill(left, t=[(1, 2, 1), (2, 2, 2)])
    fill(right, t=[(1, 1, 1)])
    add_trigger(right, '"insert"', 'UPDATE OF "on"')
    repair(cli, right, f"{left.at()} {right.at()} -k id")
    Path("patch.sql").unlink()
    left.run('UPDATE t SET "on" = 5')
    assert "trigger insert on t" in refusal(cli, f"{left.at()} {right.at()} -k id")


def test_a_trigger_that_spoils_the_row_undoes_the_patch(cli, left, mariadb):
    words = one_new_row(left, mariadb)
    mariadb.run("CREATE TRIGGER stamp BEFORE INSERT ON t FOR EACH ROW SET new.v = 7")
    cli(f"{words} --triggers run --patch patch.sql")
    assert "did not leave the rows as it should" in apply(mariadb)
    assert rows(mariadb, "t") == []


def test_a_reader_that_cannot_see_triggers_leaves_the_check_to_the_script(cli, left, either_mysql):
    words = one_new_row(left, either_mysql).replace("root@", "reader@")
    add_user(either_mysql, "reader", "SELECT ON shop.*")
    repair(cli, either_mysql, words)
    either_mysql.run("DELETE FROM t", "CREATE USER IF NOT EXISTS writer")
    either_mysql.run("GRANT SELECT, INSERT, UPDATE, DELETE ON shop.* TO writer")
    add_trigger(either_mysql)
    assert cli(f"{words} --patch patch.sql").code == 0
    for user in ("root", "writer"):
        assert "This patch does not fit" in apply(either_mysql, flags=[f"-u{user}"])
    either_mysql.run("DROP USER reader, writer")
    assert rows(either_mysql, "t") == []


def test_rules_are_foreseen_and_skipping_keeps_the_foreign_keys(cli, left, postgresql):
    words = one_new_row(left, postgresql)
    postgresql.run(
        "CREATE TABLE parents (id INT PRIMARY KEY)",
        "INSERT INTO parents VALUES (1)",
        "ALTER TABLE t ADD FOREIGN KEY (v) REFERENCES parents",
        "CREATE TABLE t_2007 () INHERITS (t)",
        "CREATE RULE divert AS ON INSERT TO t WHERE new.id > 0"
        " DO INSTEAD INSERT INTO t_2007 VALUES (new.*)",
    )
    assert "rule divert on t" in refusal(cli, words)
    cli(f"{words} --triggers skip --patch patch.sql")
    postgresql.run("DELETE FROM parents")
    assert "violates foreign key" in apply(postgresql)
    postgresql.run("INSERT INTO parents VALUES (1)")
    assert apply(postgresql) == ""
    assert rows(postgresql, "ONLY t") == [(1, 1)]
    postgresql.run("INSERT INTO t VALUES (2, 1)")
    assert rows(postgresql, "t_2007") == [(2, 1)]


def test_a_write_that_no_catalogue_shows_undoes_the_patch(cli, left, postgresql):
    words = one_new_row(left, postgresql)
    postgresql.run(
        "CREATE TABLE audit (n INT)",
        "CREATE FUNCTION note() RETURNS int LANGUAGE sql"
        " AS 'INSERT INTO public.audit VALUES (1) RETURNING n'",
        "ALTER TABLE t ADD noted INT DEFAULT note()",
    )
    cli(f"{words} --patch patch.sql")
    for flags in ([], ["-v", "ON_ERROR_ROLLBACK=on"]):
        assert "did not leave the rows" in apply(postgresql, flags=flags)
        assert rows(postgresql, "t") == rows(postgresql, "audit") == []


def test_the_triggers_of_partitions_and_of_referring_tables_count(cli, left, postgresql):
    left.run("CREATE TABLE t (id INT PRIMARY KEY, v INT)", "INSERT INTO t VALUES (1, 1)")
    postgresql.run(
        "CREATE TABLE t (id INT PRIMARY KEY, v INT) PARTITION BY RANGE (id)",
        "CREATE TABLE part PARTITION OF t DEFAULT",
        "CREATE TABLE child (t INT REFERENCES t ON DELETE CASCADE)",
        "INSERT INTO t VALUES (2, 2)",
    )
    add_trigger(postgresql, "of_part", table="part")
    postgresql.run("CREATE TRIGGER of_child AFTER DELETE ON child EXECUTE FUNCTION log()")
    words = f"{left.at()} {postgresql.at()} -k id"
    assert "trigger of_child on child, trigger of_part on part" in refusal(cli, words)
    repair(cli, postgresql, f"{words} --triggers skip")
    assert rows(postgresql, "audit") == []


@WITH_ACTIONS
@pytest.mark.parametrize("action", ["CASCADE", "SET NULL"])
def test_no_action_reaches_a_row_that_the_patch_does_not_write(cli, left, request, kind, action):
    right = request.getfixturevalue(kind)
    left.run(TEAMS, "INSERT INTO teams VALUES (1, 'ann')")
    right.run(TEAMS, PEOPLE.format(f"ON DELETE {action} ON UPDATE {action}"))
    fill(right, teams=[(1, "Ann")], people=[(7, "Ann")])
    words = f"{left.at('teams')} {right.at('teams')}"
    assert "would delete rows of teams, to which 1 row of people" in refusal(
        cli, f"{words} -k code"
    )
    assert "would update rows of teams" in refusal(cli, f"{words} -k id")
    # The row may also come after the patch was written.
    right.run("DELETE FROM people")
    assert cli(f"{words} -k code --patch patch.sql").code == 0
    fill(right, people=[(7, "Ann")])
    assert "This patch is stale" in apply(right)
    assert rows(right, "people") == [(7, "Ann")]


@WITH_ACTIONS
@pytest.mark.parametrize("action", ["CASCADE", "SET NULL"])
def test_an_action_may_reach_the_rows_that_the_patch_writes(cli, left, request, kind, action):
    right = request.getfixturevalue(kind)
    for database in (left, right):
        database.run(TEAMS, PEOPLE.format(f"ON UPDATE {action}"))
    fill(left, teams=[(1, "new"), (2, "b")], people=[(1, "new"), (2, "b")])
    fill(right, teams=[(1, "old"), (2, "b")], people=[(1, "old"), (2, "old"), (3, "old")])
    repair(cli, right, f"{left.uri} {right.uri} --all-tables")


def test_what_the_database_would_refuse_is_foreseen(cli, left, postgresql, duckdb):
    for database in (left, postgresql, duckdb):
        database.run(TEAMS, PEOPLE.format(""))
        code = "new" if database is left else "old"
        fill(database, teams=[(1, code)], people=[(1, code)])
    assert "allows neither first" in refusal(cli, f"{left.uri} {postgresql.uri} --all-tables")
    assert "that teams lacks" in refusal(cli, f"{left.at('people')} {duckdb.at('people')} -k id")
    # DuckDB deletes and inserts a row to update a column of an index.
    left.run("ALTER TABLE teams ADD size INT", "UPDATE teams SET code = 'old', size = 1")
    duckdb.run("DROP TABLE people", "ALTER TABLE teams ADD size INT", PEOPLE.format(""))
    fill(duckdb, people=[(1, "old")])
    repair(cli, duckdb, words := f"{left.at('teams')} {duckdb.at('teams')} -k id")
    Path("patch.sql").unlink()
    duckdb.run("UPDATE teams SET size = 2", "CREATE INDEX by_size ON teams (size)")
    assert "The database cannot do that" in refusal(cli, words)


@pytest.mark.parametrize(
    ("kind", "options", "stored", "following"),
    [
        ("postgresql", "INCREMENT BY 2", 8, 9),
        ("postgresql", "INCREMENT BY 2", 10**9, 10**9 + 1),
        ("postgresql", "INCREMENT BY -1", -50_000, -50_001),
        ("postgresql", "START WITH 100", 8, 100),
        ("duckdb", "INCREMENT BY 2", 8, 9),
        ("duckdb", "START WITH 100", 8, 100),
        ("mariadb", "", 8, 9),
        ("mariadb", "START WITH 100", 8, 100),
    ],
)
def test_a_sequence_moves_forward_and_never_back(cli, request, kind, options, stored, following):
    right, name = request.getfixturevalue(kind), "s" if kind == "mariadb" else "'s'"
    right.run(
        f"CREATE SEQUENCE s {options}",
        f"CREATE TABLE t (id INT PRIMARY KEY DEFAULT nextval({name}), v INT)",
    )
    pq.write_table(pa.table({"id": [stored], "v": [1]}), "left.parquet")
    repair(cli, right, f"left.parquet {right.at()} -k id")
    right.run("INSERT INTO t (v) VALUES (2)")
    assert rows(right, "t WHERE v = 2") == [(following, 2)]


def test_an_inherited_row_is_counted_and_written_once(cli, left, postgresql):
    log = "CREATE TABLE {0}.log (id INT PRIMARY KEY)"
    heir = "CREATE TABLE {0}.log_2024 () INHERITS ({0}.log)"
    postgresql.run(
        "CREATE SCHEMA other",
        *(table.format(schema) for schema in ("other", "public") for table in (log, heir)),
        "INSERT INTO other.log_2024 VALUES (1)",
    )
    words = f"{postgresql.uri} {postgresql.uri} --all-tables --left-schema other"
    words += " --right-schema public"
    tables = json.loads(cli(f"{words} --format json").out)["tables"]
    assert [table["status"] for table in tables] == ["equal", "different"]
    repair(cli, postgresql, words)
    assert rows(postgresql, "log") == rows(postgresql, "log_2024") == [(1,)]
    # A side without that table has its rows in the parent.
    left.run("CREATE TABLE log (id INT PRIMARY KEY)", "INSERT INTO log VALUES (1)")
    cli(f"{left.uri} {postgresql.uri} --all-tables --right-schema public --patch patch.sql")
    assert "nothing to change" in Path("patch.sql").read_text()


def test_a_patch_acts_on_the_clients_database_or_stops(cli, left, either_mysql):
    shop, rehearsal = either_mysql, type(either_mysql)(either_mysql.port, "other")
    words = one_new_row(left, shop)
    shop.run("CREATE DATABASE other", "CREATE TABLE other.t LIKE t")
    cli(f"{words} --patch patch.sql")
    assert apply(rehearsal) == ""
    assert (rows(shop, "t"), rows(rehearsal, "t")) == ([], [(1, 1)])
    cli(f"{words.replace('/shop#t', '/#shop.t')} --patch patch.sql")
    assert "This patch does not fit" in apply(rehearsal)
    assert rows(shop, "t") == []
    assert apply(shop) == ""
    assert rows(shop, "t") == [(1, 1)]


@pytest.mark.parametrize("key", ["PRIMARY KEY (tenant, id)", "CHECK (id > 0)"])
def test_a_row_outside_the_condition_is_left_alone(cli, left, database, key):
    for side in (left, database):
        side.run(f"CREATE TABLE t (tenant INT, id INT, v INT, {key})")
    others = [(2, 1, 1), (2, 2, 2), (2, 3, 9)]
    fill(left, t=[(1, 1, 5), (1, 3, 3), (3, 2, 7)])
    fill(database, t=[(1, 1, 1), (1, 2, 2), *others])
    words = f"{left.at()} {database.at()} -k id --where tenant=1"
    assert "--context tenant" in refusal(cli, f"{words} --ignore tenant")
    repair(cli, database, f"{words} --ignore tenant --context tenant")
    assert rows(database, "t") == [(1, 1, 5), (1, 3, 3), *others]


def test_a_condition_that_no_patch_would_meet_is_refused(cli, left, sqlite):
    words = one_new_row(left, sqlite)
    fill(sqlite, t=[(1, 2)])
    assert "on one side only" in refusal(cli, f"{words} --where v<2 --tolerance 1")


def test_many_rows_across_the_condition_take_one_more_read_of_each_side(
    left, sqlite, reads, monkeypatch
):
    monkeypatch.setattr("arrowdiff.repair.rereading._MOST_PAGE_ROWS", 100)
    numbers = "WITH r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 90000)"
    for side, (start, state) in ((left, (10, "n % 2")), (sqlite, (0, "1 - n % 2"))):
        side.run(
            "CREATE TABLE t (id INTEGER PRIMARY KEY, open INT)",
            f"{numbers} INSERT INTO t SELECT n + {start}, {state} FROM r",
        )
    options = {"key": "id", "where": "open = 1", "memory_limit": "32MB"}
    with arrowdiff.diff(left.at(), sqlite.at(), **options) as d:
        d.summary()
        reads.clear()
        changes = d.changes().read_all()
    assert len(reads) == 2
    counts = {count["values"]: count["counts"] for count in changes[0].value_counts().to_pylist()}
    assert counts == {"update": 89_990, "insert": 5, "delete": 5}


def test_values_go_through_the_rules(cli, sqlite):
    pq.write_table(pa.table({"id": [1, 2, 3, 4], "price": [3, 21, 60, 5]}), "left.parquet")
    sqlite.run("CREATE TABLE t (id INTEGER PRIMARY KEY, price INT)")
    fill(sqlite, t=[(1, 300), (2, 2101), (4, 5)])
    rules = [{"kind": "linear", "column": "price", "a": 100, "b": 0}]
    with arrowdiff.diff("left.parquet", sqlite.at(), key="id", rules=rules) as d:
        assert d.changes().read_all().sort_by("id")["price"].to_pylist() == [2100, 6000, 500]
    Path("rules.toml").write_text('rules = [{kind = "linear", column = "price", a = 100, b = 0}]')
    repair(cli, sqlite, f"left.parquet {sqlite.at()} -k id --config rules.toml")
    assert rows(sqlite, "t") == [(1, 300), (2, 2100), (3, 6000), (4, 500)]


def test_a_rule_without_one_exact_value_is_refused(cli, duckdb):
    pq.write_table(pa.table({"id": [1], "price": [1]}), "left.parquet")
    duckdb.run("CREATE TABLE t (id INT PRIMARY KEY, price INT)")
    halved = 'kind = "linear", column = "price", a = 0.5, b = 0'
    for rounding, reason in (("", "cannot hold 0.5"), (", decimals = 0", "no one exact value")):
        Path("rules.toml").write_text(f"rules = [{{{halved}{rounding}}}]")
        assert reason in refusal(cli, f"left.parquet {duckdb.at()} -k id --config rules.toml")


@pytest.mark.parametrize(
    ("rule", "sql_type", "value", "written"),
    [
        ({"kind": "null_fill", "change": "filled", "value": "n/a"}, "TEXT", None, "n/a"),
        ({"kind": "rounding", "decimals": 2}, "DECIMAL(5, 2)", 1.2345, Decimal("1.23")),
        ({"kind": "rounding", "decimals": 2}, "DOUBLE", 1.2345, 1.2345),
    ],
)
def test_a_new_row_gets_what_a_rule_predicts(folder, duckdb, rule, sql_type, value, written):
    duckdb.run(f"CREATE TABLE t (id INT PRIMARY KEY, v {sql_type})")
    left = pa.table({"id": [1], "v": pa.array([value], None if value else pa.string())})
    options = {"key": "id", "rules": [rule | {"column": "v"}]}
    arrowdiff.diff(left, duckdb.at(), patch="patch.sql", **options).close()
    assert apply(duckdb) == ""
    assert rows(duckdb, "t") == [(1, written)]


def test_all_refusals_come_at_once_and_leave_the_report(cli, left, postgresql):
    for database in (left, postgresql):
        database.run(
            "CREATE TABLE t (id INT PRIMARY KEY, a SMALLINT, b VARCHAR(1))",
            "CREATE TABLE equal (n INT)",
            "CREATE TABLE keyless (n INT)",
            "INSERT INTO equal VALUES (1), (1)",
        )
    fill(left, t=[(1, 70_000, "long")], keyless=[(1,)])
    add_trigger(postgresql)
    reasons = refusal(cli, f"{left.uri} {postgresql.uri} --all-tables -o report.json")
    assert "for 4 reasons" in reasons and "#equal" not in reasons
    assert all(part in reasons for part in ("'a'", "'b'", "trigger logging", "#keyless, differs"))
    assert len(json.loads(Path("report.json").read_text())["tables"]) == 4
    with pytest.raises(arrowdiff.ArrowDiffError, match="triggers='skip'") as raised:
        arrowdiff.diff_tables(left.uri, postgresql.uri, patch="patch.sql")
    assert len(raised.value.results.tables) == 4

    ended = cli(f"{left.at()} {postgresql.at()} -k id --patch changes.parquet")
    assert (ended.code, Path("changes.parquet").exists()) == (2, False)
    assert "for 2 reasons" in ended.err and "The tables differ" in ended.out
    assert (
        cli(f"{left.uri} {postgresql.uri} --all-tables --include-tables equal --patch x").code == 0
    )


def test_refusals_that_need_no_rows_come_before_any_is_read(cli, mariadb, reads):
    mariadb.run(
        "CREATE TABLE a (id INT PRIMARY KEY)",
        *(f"CREATE TABLE {name} (id INT PRIMARY KEY) ENGINE MyISAM" for name in "yz"),
    )
    reasons = refusal(cli, f"{mariadb.uri} {mariadb.uri} --all-tables --duplicates pair")
    assert "for 3 reasons" in reasons
    assert reads == []


def test_the_patch_opens_with_what_it_will_do(cli, left, sqlite, monkeypatch):
    for database in (left, sqlite):
        database.run(TEAMS, 'CREATE TABLE "a\nb" (id INT PRIMARY KEY)')
    fill(left, teams=[(1, "a"), (2, "b"), (3, "c")], **{'"a\nb"': [(1,)]})
    fill(sqlite, teams=[(1, "x"), (4, "d")])
    words = f"{left.uri} {sqlite.uri} --all-tables"
    cli(f"{words} --patch first.sql")
    assert Path("first.sql").read_text().splitlines()[1:3] == [
        r"--   main.a\nb: 1 insert, 0 updates, 0 deletes",
        "--   main.teams: 2 inserts, 1 update, 1 delete",
    ]
    # The tables' patches stand alone, and their order does not matter.
    write = patch_file.write_script
    monkeypatch.setattr(
        patch_file,
        "write_script",
        lambda patches, *rest: write(pickle.loads(pickle.dumps([*patches][::-1])), *rest),
    )
    repair(cli, sqlite, words)
    assert Path("patch.sql").read_text() == Path("first.sql").read_text()


def test_a_trigger_counts_that_an_action_fires_on_a_row_before_its_delete(cli, left, sqlite):
    for database in (left, sqlite):
        database.run(
            "CREATE TABLE t (id INT PRIMARY KEY, mate INT REFERENCES t ON DELETE SET NULL)",
            "CREATE TABLE notes (t INT PRIMARY KEY REFERENCES t ON UPDATE CASCADE)",
        )
    fill(sqlite, t=[(1, 2), (2, 1)], notes=[(1,)])
    add_trigger(sqlite, event="UPDATE")
    sqlite.run("CREATE TRIGGER idle AFTER UPDATE ON notes BEGIN SELECT 1; END")
    words = f"{left.uri} {sqlite.uri} --all-tables --exclude-tables audit"
    assert "would fire trigger logging on t. Give" in refusal(cli, words)
    repair(cli, sqlite, f"{words} --triggers skip")
    assert rows(sqlite, "audit") == []


def test_odd_names_stay_names(cli, any_database):
    table, child = '"p\'; $patch$ {0} %s \\"', '"c"'
    names = ("failure", "passed", "stage", "steps", "found", "a'\\ :b")
    columns = ", ".join(f'"{name}" INT' for name in names)
    action = "" if isinstance(any_database, scratch.Duckdb) else "ON DELETE CASCADE"
    any_database.run(
        f"CREATE TABLE {table} (id INT PRIMARY KEY, {columns})",
        f"CREATE TABLE {child} (p INT, FOREIGN KEY (p) REFERENCES {table} (id) {action})",
        f"INSERT INTO {table} (id) VALUES (1), (2)",
    )
    pq.write_table(pa.table({name: [2, 3] for name in ("id", *names)}), "left.parquet")
    options = {"key": "id", "right_table": table[1:-1]}
    arrowdiff.diff("left.parquet", any_database.uri, patch="patch.sql", **options).close()
    assert apply(any_database) == ""
    assert rows(any_database, table) == [(2,) * 7, (3,) * 7]


def test_a_unique_value_is_freed_in_time_or_the_patch_is_refused(cli, left, server):
    members = (
        "CREATE TABLE members (id INT PRIMARY KEY, team INT,"
        " FOREIGN KEY (team) REFERENCES teams (id))"
    )
    for database in (left, server):
        database.run(TEAMS, members)
    fill(left, teams=[(1, "a"), (2, "b"), (4, "c")], members=[(1, 2)])
    fill(server, teams=[(1, "a"), (2, "b"), (3, "c")], members=[(1, 1)])
    repair(cli, server, words := f"{left.uri} {server.uri} --all-tables")
    Path("patch.sql").unlink()
    left.run("UPDATE teams SET id = 5 WHERE id = 2", "UPDATE members SET team = 5")
    assert "needs a unique value of code" in refusal(cli, words)


def test_a_referring_table_that_the_user_cannot_see_is_not_harmed(cli, left, either_mysql):
    left.run(TEAMS)
    either_mysql.run(TEAMS, PEOPLE.format("ON DELETE CASCADE"))
    add_user(either_mysql, "reader", "SELECT ON shop.*")
    add_user(either_mysql, "narrow", "ALL ON shop.teams", "PROCESS ON *.*")
    fill(either_mysql, teams=[(1, "a")], people=[(7, "a")])
    words = f"{left.at('teams')} {either_mysql.at('teams')} -k id"
    assert "1 row of people" in refusal(cli, words.replace("root@", "reader@"))
    assert cli(f"{words.replace('root@', 'narrow@')} --patch patch.sql").code == 0
    for user in ("root", "narrow"):
        assert "This patch does not fit" in apply(either_mysql, flags=[f"-u{user}"])
    either_mysql.run("DROP USER reader, narrow")
    assert rows(either_mysql, "people") == [(7, "a")]


def test_a_key_from_a_database_that_no_user_sees_does_no_harm(cli, left, either_mysql):
    shop, table = either_mysql, '"t-é"'
    for database in (left, shop):
        database.run(f"CREATE TABLE {table} (id INT PRIMARY KEY, code INT UNIQUE, v INT)")
    shop.run(
        "CREATE DATABASE hidden",
        f"CREATE TABLE hidden.c (code INT, FOREIGN KEY (code) REFERENCES shop.{table} (code)"
        " ON DELETE CASCADE ON UPDATE CASCADE)",
    )
    fill(shop, **{table: [(1, 1, 1)], "hidden.c": [(1,)]})
    add_user(shop, "owner", "ALL ON shop.*")
    add_user(shop, "watcher", "ALL ON shop.*", "PROCESS ON *.*")

    def write(change):
        left.run(change)
        words = f"{left.at('t-é')} {shop.at('t-é')} -k id --patch patch.sql"
        assert cli(words.replace("root@", "owner@")).code == 0

    # No key can act on an insert, or on a column that is in no index.
    write(f"INSERT INTO {table} VALUES (1, 1, 5), (2, 2, 2)")
    shop.run(f"CREATE INDEX later ON {table} (v)")
    assert "This patch does not fit" in apply(shop, flags=["-uowner"])
    shop.run(f"DROP INDEX later ON {table}")
    assert apply(shop, flags=["-uowner"]) == ""
    for change in (f"UPDATE {table} SET code = 7 WHERE id = 1", f"DELETE FROM {table}"):
        write(change)
        for user in ("owner", "watcher"):
            assert "This patch does not fit" in apply(shop, flags=[f"-u{user}"])
        assert (rows(shop, table), rows(shop, "hidden.c")) == ([(1, 1, 5), (2, 2, 2)], [(1,)])
    shop.run("DROP DATABASE hidden")
    assert apply(shop, flags=["-uwatcher"]) == ""
    fill(shop, **{table: [(1, 1, 5), (2, 2, 2)]})
    assert apply(shop, flags=["-uowner", "--init-command=SET @arrowdiff_nothing_hidden = 1"]) == ""
    assert rows(shop, table) == []


def test_a_user_who_cannot_tell_a_replica_gets_no_patch(cli, left, either_mysql):
    words = one_new_row(left, either_mysql).replace("root@", "plain_reader@")
    either_mysql.run("CREATE USER plain_reader", "GRANT SELECT ON shop.* TO plain_reader")
    assert "whether it is a replica, and needs GRANT" in refusal(cli, words)
    assert cli(f"{words} --fail-on-drift").code == 1


def test_a_trigger_that_only_the_patchs_writer_could_see_stops_it(cli, left, mysql):
    assert cli(f"{one_new_row(left, mysql)} --patch patch.sql").code == 0
    add_user(mysql, "writer", "SELECT, INSERT ON shop.*")
    add_trigger(mysql)
    assert "This patch does not fit" in apply(mysql, flags=["-uwriter"])
    assert rows(mysql, "audit") == []
    # The privilege may come through a role, as it does for the administrator of a hosted server.
    mysql.run("DROP TRIGGER logging", "CREATE ROLE admins", "GRANT ALL ON *.* TO admins")
    mysql.run("GRANT admins TO writer", "SET DEFAULT ROLE ALL TO writer")
    assert apply(mysql, flags=["-uwriter"]) == ""
    mysql.run("DROP USER writer, admins")
    assert rows(mysql, "t") == [(1, 1)]


def test_a_referring_row_that_commits_while_the_patch_runs_stops_it(cli, left, server):
    left.run(TEAMS)
    server.run(TEAMS, PEOPLE.format("ON DELETE CASCADE"), "INSERT INTO teams VALUES (1, 'a')")
    cli(f"{left.at('teams')} {server.at('teams')} -k id --patch patch.sql")
    waiting = "SELECT 1 FROM pg_locks WHERE NOT granted"
    if isinstance(server, scratch.Mariadb):
        waiting = "SELECT 1 FROM information_schema.innodb_lock_waits"
    with server.connect() as other, other.cursor() as cursor, ThreadPoolExecutor() as pool:
        if isinstance(server, scratch.Mariadb):
            other.begin()
        cursor.execute("INSERT INTO people VALUES (7, 'a')")
        errors = pool.submit(apply, server)
        while not errors.done() and not server.run(waiting):
            time.sleep(0.15)  # InnoDB renews that table only after a pause
        other.commit()
        assert "This patch is stale" in errors.result()
    assert rows(server, "people") == [(7, "a")]


def test_rows_that_refer_to_each_other_need_a_key_that_can_wait(cli, left, postgresql):
    for database in (left, postgresql):
        database.run(*(f"CREATE TABLE {name} (id INT PRIMARY KEY, mate INT)" for name in "ab"))
    fill(left, a=[(1, 1), (2, 3)], b=[(1, 1), (3, 2)])
    fill(postgresql, a=[(7, 7)], b=[(7, 7)])
    postgresql.run(
        "ALTER TABLE a ADD CONSTRAINT to_b FOREIGN KEY (mate) REFERENCES b",
        "ALTER TABLE b ADD FOREIGN KEY (mate) REFERENCES a",
    )
    reasons = refusal(cli, words := f"{left.uri} {postgresql.uri} --all-tables")
    assert "would insert refer to each other" in reasons and "would delete refer" in reasons
    postgresql.run("ALTER TABLE a ALTER CONSTRAINT to_b DEFERRABLE")
    repair(cli, postgresql, f"{words} --jobs 2")


def test_a_trigger_on_a_generated_column_is_foreseen(cli, left, postgresql):
    words = one_new_row(left, postgresql) + " --ignore g"
    fill(postgresql, t=[(1, 5)])
    postgresql.run("ALTER TABLE t ADD g INT GENERATED ALWAYS AS (v * 2) STORED")
    add_trigger(postgresql, event="UPDATE OF g")
    assert "trigger logging on t" in refusal(cli, words)


@WITH_ACTIONS
def test_a_trigger_that_keeps_only_its_name_stops_the_patch(cli, left, request, kind):
    right = request.getfixturevalue(kind)
    words = one_new_row(left, right)
    add_trigger(right, event="DELETE")
    assert cli(f"{words} --patch patch.sql").code == 0
    drop = "DROP FUNCTION log() CASCADE" if kind == "postgresql" else "DROP TRIGGER logging"
    right.run(drop, "DROP TABLE audit")
    add_trigger(right)
    assert "This patch does not fit" in apply(right)


@WITH_ACTIONS
def test_a_foreign_key_that_now_refers_to_another_column_stops_the_patch(cli, left, request, kind):
    right = request.getfixturevalue(kind)
    child = (
        "CREATE TABLE c (n INT, CONSTRAINT k FOREIGN KEY (n) REFERENCES t ({}) ON DELETE CASCADE)"
    )
    for database in (left, right):
        database.run("CREATE TABLE t (id INT PRIMARY KEY, v INT UNIQUE)")
        fill(database, t=[(1, 2)])
    right.run(child.format("id"), "INSERT INTO t VALUES (2, 1)")
    assert cli(f"{left.at()} {right.at()} -k id --patch patch.sql").code == 0
    right.run("DROP TABLE c", child.format("v"), "INSERT INTO c VALUES (1)")
    assert "This patch does not fit" in apply(right)
    assert rows(right, "c") == [(1,)]


def test_a_new_key_to_a_partitions_table_stops_the_patch(cli, left, postgresql):
    left.run("CREATE TABLE t (id INT PRIMARY KEY)")
    postgresql.run(
        "CREATE TABLE whole (id INT PRIMARY KEY) PARTITION BY RANGE (id)",
        "CREATE TABLE t PARTITION OF whole DEFAULT",
        "INSERT INTO t VALUES (1)",
    )
    words = f"{left.at()} {postgresql.at()} -k id --triggers run"
    assert cli(f"{words} --patch patch.sql").code == 0
    postgresql.run("CREATE TABLE c (n INT REFERENCES whole ON DELETE CASCADE)")
    assert "This patch does not fit" in apply(postgresql)
    repair(cli, postgresql, words)


def test_a_table_that_can_no_longer_roll_back_stops_the_patch(cli, left, either_mysql):
    assert cli(f"{one_new_row(left, either_mysql)} --patch patch.sql").code == 0
    either_mysql.run("ALTER TABLE t ENGINE = MyISAM")
    assert "This patch does not fit" in apply(either_mysql)
    assert rows(either_mysql, "t") == []


def test_a_sequence_moves_however_it_fills_its_column(cli, postgresql):
    names = ["by_domain", "owned", "as_text", "odd (name)", "in_part"]
    postgresql.run(
        *(f'CREATE SEQUENCE "{name}"' for name in names),
        "CREATE DOMAIN number AS INT DEFAULT nextval('by_domain')",
        """CREATE TABLE whole (id INT GENERATED BY DEFAULT AS IDENTITY, a number, b INT,
           c VARCHAR(9) DEFAULT nextval('as_text')::varchar(9),
           d INT DEFAULT nextval('"odd (name)"'), e INT DEFAULT nextval('in_part') * 10)
           PARTITION BY RANGE (id)""",
        "ALTER SEQUENCE owned OWNED BY whole.b",
        "CREATE TABLE t PARTITION OF whole DEFAULT",
    )
    numbers = {name: [7, 8] for name in ("id", "a", "b", "d", "e")}
    pq.write_table(pa.table({**numbers, "c": ["8", "x"]}), "left.parquet")
    repair(cli, postgresql, f"left.parquet {postgresql.at()} -k id")
    drawn = ", ".join(f"""nextval('"{name}"')""" for name in ["whole_id_seq", *names])
    assert rows(postgresql, f"(SELECT ARRAY[{drawn}]) s") == [([9, 9, 9, 9, 9, 1],)]


@pytest.mark.parametrize(("kind", "name"), [("mariadb", "s"), ("duckdb", "'s'")])
def test_a_sequence_moves_past_decimals(cli, request, kind, name):
    right = request.getfixturevalue(kind)
    right.run("CREATE SEQUENCE s", f"CREATE TABLE t (id DECIMAL(9, 1) DEFAULT nextval({name}))")
    pq.write_table(pa.table({"id": [Decimal("8.0")]}), "left.parquet")
    repair(cli, right, f"left.parquet {right.at()} -k id")
    assert rows(right, f"(SELECT nextval({name})) n") == [(9,)]


@pytest.mark.parametrize("kind", ["postgresql", "duckdb", "mariadb"])
def test_a_sequence_in_an_expression_moves_or_the_patch_is_refused(cli, request, kind):
    right = request.getfixturevalue(kind)
    call = "nextval({})" if kind == "mariadb" else "nextval('{}')"
    text = f"CAST({call} AS {'CHAR' if kind == 'mariadb' else 'TEXT'})"
    # Each column's type and default, the values that are patched in, and the one that follows.
    columns = {
        "a": ("VARCHAR(20)", f"concat('é.(', {call}, '#')", ["é.(7#", "éx(50#"], "é.(8#"),
        "b": ("VARCHAR(20)", f"concat('N-', lpad({text}, 4, '0'))", ["n-0041", "90"], "N-0042"),
        "c": ("VARCHAR(20)", call, ["9", "9" * 20], "10"),
        "d": ("INT", f"{call} * 10 + 3", [73, 5], 83),
        "e": ("INT", f"{call} % 10", [5, 6], 3),
    }
    if kind != "mariadb":
        columns["f"] = ("TEXT", f"'I''x' || {call}", ["I'x11", "I'x3"], "I'x12")
    if kind == "postgresql":
        columns["g"] = ("TEXT", f"to_char({call}, 'FM000') || 'x'", ["004x", "9"], "005x")
        columns["h"] = ("BIGINT", "10000000000 + nextval('{}'::text)", [10**10 + 6, 9], 10**10 + 7)
    declared = (
        f"{name} {sql_type} DEFAULT ({default.format(f's_{name}')})"
        for name, (sql_type, default, *_) in columns.items()
    )
    right.run(
        *(f"CREATE SEQUENCE s_{name}" for name in columns),
        f"CREATE TABLE t (id INT PRIMARY KEY, {', '.join(declared)})",
    )
    patched = {name: values for name, (*_, values, _) in columns.items()}
    pq.write_table(pa.table({"id": [1, 2], **patched}), "left.parquet")
    words = f"left.parquet {right.at()} -k id"
    said = refusal(cli, words)
    assert "column 'e' of t, but cannot tell how far" in said and "reasons" not in said
    repair(cli, right, f"{words} --ignore e")
    right.run("INSERT INTO t (id) VALUES (3)")
    assert rows(right, "t WHERE id = 3") == [(3, *(column[-1] for column in columns.values()))]


@pytest.mark.parametrize("kind", ["postgresql", "duckdb"])
def test_a_sequence_inside_functions_moves_or_the_patch_is_refused(cli, request, kind):
    right = request.getfixturevalue(kind)
    create = "CREATE MACRO {}() AS {}"
    if kind == "postgresql":
        create = "CREATE FUNCTION {}() RETURNS bigint LANGUAGE plpgsql AS $$BEGIN RETURN {}; END$$"
    bodies = {"drawn": "nextval('s')", "tenfold": "drawn() * 10", "digit": "drawn() % 10"}
    right.run(
        "CREATE SEQUENCE s",
        *(create.format(*function) for function in bodies.items()),
        "CREATE TABLE t (id INT DEFAULT tenfold(), v INT DEFAULT digit())",
    )
    pq.write_table(pa.table({"id": [70], "v": [1]}), "left.parquet")
    words = f"left.parquet {right.at()} -k id"
    said = refusal(cli, words)
    assert "sequence in its default, digit()" in said and "reasons" not in said
    assert "--ignore" not in refusal(cli, f"left.parquet {right.at()} -k v")
    right.run("ALTER TABLE t ALTER v DROP DEFAULT")
    repair(cli, right, words)
    assert rows(right, "(SELECT tenfold()) n") == [(80,)]


@pytest.mark.parametrize(
    ("body", "drawn"),
    [
        ("BEGIN IF new.id IS NULL THEN new.id := nextval('s'); END IF; END", Numbering("s")),
        ("BEGIN -- it's new\n NEW.\"id\" = coalesce(NEW.id, NEXTVAL('s')); END", Numbering("s")),
        ("BEGIN SELECT nextval('s') * 2 INTO STRICT new.id; END", Numbering("s", 2)),
        ("BEGIN SELECT INTO new.id nextval('s'); END", Numbering("s")),
        ("DECLARE n bigint := drawn(); BEGIN new.id := n + 5; END", Numbering("s", 1, 5)),
        ("SET new.v = f(1, 2), new.id = IF(new.id = 0, NEXT VALUE FOR s, new.id)", Numbering("s")),
        ("BEGIN DECLARE n INT DEFAULT nextval(s); SET new.`id` = n; END", Numbering("s")),
        ("BEGIN INSERT INTO audit VALUES (nextval('s')); new.id := 1; END", None),
        ("BEGIN /* new.id := nextval('s'); */ new.id := endless(); END", None),
        ("BEGIN n := nextval('s'); n := n * n; new.id := n; END", "refused"),
        ("BEGIN EXECUTE 'SELECT nextval($1)' INTO new.id USING name; END", "refused"),
        ("BEGIN new := filled(new); END", "refused"),
    ],
)
def test_what_a_trigger_draws_for_a_column_is_read_from_its_text(body, drawn):
    functions = {
        "drawn": "SELECT nextval('s')",
        "endless": "RETURN endless()",
        "filled": "BEGIN r.id := drawn(); RETURN r; END",
    }
    defaults = Routines(lambda names: functions.items()).filled_by("b", body, {"id": True})
    moves, unmovable = plan_moves(defaults, lambda default, numbering: repr(numbering))
    assert ("refused" if unmovable else moves.get("id")) in (drawn, repr(drawn))


@pytest.mark.parametrize("kind", ["postgresql", "mariadb"])
def test_a_sequence_that_a_trigger_draws_from_moves(cli, request, kind):
    right = request.getfixturevalue(kind)
    right.run("CREATE SEQUENCE s", "CREATE TABLE t (id INT UNIQUE, v INT)")
    action, choice = "SET new.id = ifnull(new.id, nextval(s))", "run"
    if kind == "postgresql":
        action, choice = "EXECUTE FUNCTION fill()", "skip"
        right.run(
            "CREATE SEQUENCE own OWNED BY t.v",
            """CREATE FUNCTION fill() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN
               new.id := nextval('Public."s"');
               new.v := nextval(pg_get_serial_sequence('t', 'v')); RETURN new; END$$""",
        )
    right.run(f"CREATE TRIGGER fill BEFORE INSERT ON t FOR EACH ROW {action}")
    pq.write_table(pa.table({"id": [7], "v": [1]}), "left.parquet")
    repair(cli, right, f"left.parquet {right.at()} -k id --triggers {choice}")
    right.run("INSERT INTO t (v) VALUES (2)")
    assert rows(right, "t") == [(7, 1), (8, 2)]


def test_another_session_forgets_the_numbers_that_it_has_cached(cli, postgresql):
    postgresql.run("CREATE TABLE t (id INT PRIMARY KEY GENERATED ALWAYS AS IDENTITY (CACHE 20))")
    pq.write_table(pa.table({"id": [1, 2]}), "left.parquet")
    insert = "INSERT INTO t DEFAULT VALUES RETURNING id;\n"
    with Popen(client(postgresql, "-At"), stdin=PIPE, stdout=PIPE, text=True) as application:
        print(insert, file=application.stdin, flush=True)
        assert application.stdout.readline() == "1\n"
        repair(cli, postgresql, f"left.parquet {postgresql.at()} -k id")
        assert application.communicate(insert)[0] == "21\n"


def test_no_trigger_writes_where_a_rollback_cannot_reach(cli, left, either_mysql):
    words = f"{one_new_row(left, either_mysql)} --triggers run"
    add_user(either_mysql, "reader", "SELECT ON shop.*")
    either_mysql.run(
        *(f"CREATE TABLE {name} (n INT) ENGINE MyISAM" for name in ("log", "only_read")),
        "CREATE TABLE between_them (n INT)",
        "CREATE VIEW shown AS SELECT n FROM log",
        "CREATE PROCEDURE note() UPDATE shown SET n = n + 1",
        "CREATE TRIGGER near AFTER INSERT ON t FOR EACH ROW"
        " INSERT INTO between_them SELECT count(*) FROM only_read",
    )
    repair(cli, either_mysql, words)
    Path("patch.sql").unlink()
    either_mysql.run(
        "DELETE FROM t", "CREATE TRIGGER far AFTER INSERT ON between_them FOR EACH ROW CALL note()"
    )
    assert "trigger near on t, whose writes to log (MyISAM) would stay" in refusal(cli, words)
    # This user sees no trigger, so the script has to stop.
    assert cli(f"{words.replace('root@', 'reader@')} --patch patch.sql").code == 0
    assert "This patch does not fit" in apply(either_mysql)
    either_mysql.run("ALTER TABLE log ENGINE InnoDB", "DROP TRIGGER near", "DROP TABLE only_read")
    assert apply(either_mysql) == ""


def test_an_update_waits_for_the_row_that_gives_up_its_unique_value(cli, left, database):
    for side in (left, database):
        side.run("CREATE TABLE t (id INT PRIMARY KEY, list INT, place INT, UNIQUE (list, place))")
    fill(left, t=[(1, 1, 2), (2, 1, 4), (3, 1, 3), (4, 2, 1)])
    fill(database, t=[(1, 1, 1), (2, 1, 3), (3, 1, 2), (4, 2, 2)])
    words = f"{left.at()} {database.at()} -k id"
    repair(cli, database, words)
    Path("patch.sql").unlink()
    left.run("DELETE FROM t WHERE id < 3")
    fill(left, t=[(1, 1, 4), (2, 1, 2)])
    assert "rows of t would exchange unique values" in refusal(cli, words)


def test_a_sequence_that_the_user_may_not_move_undoes_the_patch(cli, mariadb):
    mariadb.run("CREATE SEQUENCE s", "CREATE TABLE t (id INT PRIMARY KEY DEFAULT nextval(s))")
    add_user(mariadb, "narrow", "ALL ON shop.t", "SELECT, INSERT ON shop.s")
    pq.write_table(pa.table({"id": [1]}), "left.parquet")
    assert cli(f"left.parquet {mariadb.at()} -k id --patch patch.sql").code == 0
    mariadb.run("REVOKE SELECT ON shop.s FROM narrow")
    assert "Nothing was changed" in apply(mariadb, flags=["-unarrow"])
    assert rows(mariadb, "t") == []


def test_a_generated_column_is_mended_through_its_inputs(cli, any_database):
    stored = " STORED" if isinstance(any_database, scratch.Postgres) else ""
    any_database.run(
        f"CREATE TABLE t (id INT PRIMARY KEY, v INT, g INT GENERATED ALWAYS AS (v * 2){stored})",
        "INSERT INTO t (id, v) VALUES (1, 1)",
    )
    words = f"left.parquet {any_database.at()} -k id"
    pq.write_table(pa.table({"id": [1], "v": [1], "g": [3]}), "left.parquet")
    assert "generates it" in refusal(cli, words)
    pq.write_table(pa.table({"id": [1], "v": [5], "g": [15]}), "left.parquet")
    assert cli(f"{words} --tolerance 1 --patch patch.sql").code == 0
    assert "did not leave the rows as it should" in apply(any_database)
    pq.write_table(pa.table({"id": [1, 2], "v": [5, 6], "g": [10, 12]}), "left.parquet")
    repair(cli, any_database, words)


def test_a_refusal_does_not_ask_for_a_table_that_is_compared(cli, left, sqlite):
    for database, team in ((left, 1), (sqlite, 2)):
        database.run(TEAMS, PEOPLE.format("ON DELETE CASCADE"))
        fill(database, teams=[(team, "a")], people=[(7, "a")])
    said = refusal(cli, f"{left.uri} {sqlite.uri} --all-tables")
    assert "ON DELETE CASCADE. If a row has only changed its key" in said
