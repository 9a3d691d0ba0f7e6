"""Rows in flight settle, faults stay, and rows that keep changing are neither."""

import json
import random
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import arrowdiff
from arrowdiff.reports import FORMATS
from tests.connectors.databases.scratch import Postgres
from tests.repair.clients import apply


def writing_between_reads(database, *statements):
    """A progress callback that runs the next statement each time the re-check waits."""
    waiting = list(statements)

    def progress(stage, *_):
        if stage == "Re-checking" and waiting and time.monotonic() > progress.next:
            database.write_meanwhile(waiting.pop(0))
            progress.next = time.monotonic() + 0.05

    progress.next = 0
    return progress


def test_settled_lasting_and_unverified_keys(server):
    server.fill(50)
    server.run(
        "CREATE TABLE r AS SELECT * FROM t WHERE id <> 1", "UPDATE r SET v = 'old' WHERE id < 5"
    )
    catch_up = (
        "INSERT INTO r SELECT * FROM t WHERE id = 1",
        "UPDATE r SET v = 'xxxxxxxxxx' WHERE id = 2",
    )
    hot = (f"UPDATE t SET v = '{n}' WHERE id = 3" for n in range(999))
    progress = writing_between_reads(server, *catch_up, *hot)
    with arrowdiff.diff(server.at(), server.at("r"), "id", recheck="1.5s", progress=progress) as d:
        result = d.result()
        assert sorted(d.rows().read_all()["id"].to_pylist()) == [0, 4]
        assert sorted(d.changes().read_all()["id"].to_pylist()) == [0, 4]
    summary, recheck = result.summary, result.recheck
    assert (summary.n_identical, summary.n_different, summary.n_unverified) == (47, 2, 1)
    assert (result.left.rows, recheck.n_keys, recheck.n_settled) == (50, 5, 2)
    assert [sample.key for sample in recheck.unverified] == [(3,)]
    assert 0 < recheck.slowest_seconds < recheck.seconds
    for format in FORMATS:
        assert "unverified" in arrowdiff.render(result, format)


def test_a_key_that_keeps_changing_is_never_equal(cli, postgresql):
    postgresql.fill(5)
    pq.write_table(postgresql.read(), "copy.parquet")
    with steadily(postgresql, lambda chance: f"UPDATE t SET v = '{chance.random()}' WHERE id = 3"):
        words = f"{postgresql.at()} copy.parquet -k id --recheck 0.5s --fail-on-drift"
        failed, allowed = cli(words), cli(f"{words} --max-unverified 1 --format json")
    assert (failed.code, failed.err) == (1, "failed: 1 unverified row.\n")
    assert (allowed.code, json.loads(allowed.out)["equal"]) == (0, False)


def test_the_wait_ends_when_every_key_has_settled(sqlite):
    sqlite.fill(5)
    sqlite.run("PRAGMA journal_mode = WAL")
    copy = pa.table({"id": range(5), "v": ["x" * 10] * 4 + ["new"]})
    progress = writing_between_reads(sqlite, "UPDATE t SET v = 'new' WHERE id = 4")
    with arrowdiff.diff(copy, sqlite.at(), "id", recheck="1h", progress=progress) as d:
        assert (d.result().recheck.n_settled, d.summary().n_identical) == (1, 5)


@pytest.mark.parametrize(
    ("writes", "settled"),
    [
        ("UPDATE t SET open = 0 WHERE id = 2; UPDATE r SET open = 0 WHERE id = 2", 0),
        ("UPDATE t SET open = 0, v = 9 WHERE id = 2; UPDATE r SET open = 0 WHERE id = 2", 1),
        ("DELETE FROM t WHERE id = 2; DELETE FROM r WHERE id = 2", 1),
    ],
)
@pytest.mark.parametrize("way", ["where", "query"])
def test_a_row_that_goes_out_of_sight_has_not_settled(sqlite, way, writes, settled):
    sqlite.run("PRAGMA journal_mode = WAL")
    for name, value in (("t", 2), ("r", 9)):
        sqlite.run(
            f"CREATE TABLE {name} (id INTEGER PRIMARY KEY, v INTEGER, open INTEGER)",
            f"INSERT INTO {name} VALUES (1, 1, 1), (2, {value}, 1)",
        )
    waiting = writes.split("; ")

    def progress(stage, *_):
        while stage == "Re-checking" and waiting:
            sqlite.write_meanwhile(waiting.pop())

    sides, options = (sqlite.at(), sqlite.at("r")), {"where": "open = 1"}
    if way == "query":
        sides = [sqlite.at().partition("#")[0]] * 2
        query = "SELECT * FROM {} WHERE open = 1 LIMIT 5".format
        options, settled = {"left_query": query("t"), "right_query": query("r")}, 0
    with arrowdiff.diff(*sides, "id", recheck="0.3s", progress=progress, **options) as d:
        assert (d.result().recheck.n_settled, d.summary().n_unverified) == (settled, 1 - settled)


@pytest.mark.parametrize(("kind", "value"), [("smallint", "1"), ("boolean", "true")])
def test_a_small_key_that_is_the_only_column(postgresql, kind, value):
    postgresql.run(
        f"CREATE TABLE t (id {kind} PRIMARY KEY)",
        "CREATE TABLE r (LIKE t)",
        f"INSERT INTO t VALUES ({value})",
    )
    with arrowdiff.diff(postgresql.at(), postgresql.at("r"), "id", recheck="0.1s") as d:
        assert (d.result().summary.n_left_only, d.summary().n_unverified) == (1, 0)


def test_only_the_mismatching_keys_are_read_again(server, tmp_path):
    server.fill(20_000)
    server.run("CREATE TABLE two AS SELECT id % 7 AS a, concat('k', id) AS b, v FROM t")
    rows = server.read("two")
    copy = rows.set_column(
        2, "v", pa.array(["bad" if n % 10 == 0 else "x" * 10 for n in range(20_000)])
    )
    with server.open("two") as source:
        sent, read = [], source.read_with_pushdown

        def counting(*request):
            sent.append(len(table := read(*request).read_all()))
            return table.to_reader()

        source.read_with_pushdown = counting
        with arrowdiff.diff(source, copy, ["a", "b"], recheck="0.1s") as d:
            assert d.summary().n_different == 2_000
    assert (sent[0], set(sent[1:])) == (20_000, {2_000})


def test_a_recheck_needs_a_key_and_something_that_can_change(cli):
    assert cli("l.csv r.csv --recheck 1s").err.startswith("error: --recheck needs a key.")
    assert "--recheck has no effect: neither side" in cli("l.csv r.csv -k id --recheck 1h").out


@contextmanager
def steadily(database, statement):
    stop = threading.Event()

    def write():
        chance = random.Random(0)
        with database.connect(autocommit=True) as connection, connection.cursor() as cursor:
            while not stop.wait(0.003):
                cursor.execute(statement(chance))

    database.run(statement(random.Random(1)))
    writer = threading.Thread(target=write)
    writer.start()
    try:
        yield
    finally:
        stop.set()
        writer.join()


@pytest.fixture
def replica(postgresql):
    """A logical replica of `t`, which waits before it applies each change."""
    postgresql.fill(20_000)
    postgresql.run(
        "CREATE DATABASE replica",
        "CREATE PUBLICATION everything FOR TABLE t",
        "SELECT pg_create_logical_replication_slot('copy', 'pgoutput')::text",
    )
    copy = Postgres(postgresql.port, "replica")
    copy.fill(20_000)
    copy.run(
        f"CREATE SUBSCRIPTION copy CONNECTION '{postgresql.uri}' PUBLICATION everything"
        " WITH (create_slot = false, copy_data = false)",
        "CREATE FUNCTION lag() RETURNS trigger LANGUAGE plpgsql AS"
        " 'BEGIN PERFORM pg_sleep(1 - extract(epoch FROM clock_timestamp()) + NEW.v::float8);"
        " RETURN NEW; END'",
        "CREATE TRIGGER lag BEFORE INSERT OR UPDATE ON t FOR EACH ROW"
        " WHEN (current_setting('session_replication_role') = 'replica') EXECUTE FUNCTION lag()",
        "ALTER TABLE t ENABLE REPLICA TRIGGER lag",
    )
    yield copy
    copy.run("ALTER SUBSCRIPTION copy DISABLE", "ALTER SUBSCRIPTION copy SET (slot_name = NONE)")
    copy.run("DROP SUBSCRIPTION copy")
    postgresql.run("DROP DATABASE replica WITH (FORCE)", "DROP PUBLICATION everything")


def test_a_delayed_replica_under_load_gives_its_three_faults_and_is_repaired(
    cli, postgresql, replica
):
    replica.run(
        "UPDATE t SET v = 'rot' WHERE id = 1",
        "DELETE FROM t WHERE id = 2",
        "INSERT INTO t VALUES (-1, 'ghost')",
    )

    def load(chance):
        row, now = chance.randrange(10, 25_000), "extract(epoch FROM clock_timestamp())::text"
        if chance.random() < 0.1:
            return f"DELETE FROM t WHERE id = {row}"
        return f"INSERT INTO t VALUES ({row}, {now}) ON CONFLICT (id) DO UPDATE SET v = {now}"

    words = f"{postgresql.at()} {replica.at()} -k id --fail-on-drift --format json"
    with steadily(postgresql, load):
        time.sleep(1.5)
        found = cli(f"{words} --recheck 6s --patch patch.sql")
        report = json.loads(found.out)
        assert report["recheck"]["n_settled"] > 20
        assert {(sample["key"]["id"], sample["status"]) for sample in report["samples"]} == {
            (1, "different"),
            (2, "left_only"),
            (-1, "right_only"),
        }
        assert (found.code, report["summary"]["n_unverified"]) == (1, 0)
        assert "1 insert, 1 update, 1 delete" in Path("patch.sql").read_text()
        assert apply(replica) == ""
        assert cli(f"{words} --recheck 60s").code == 0
