"""A row that a real replica has yet to receive is no fault, and is never patched."""

import json
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.connectors.databases import scratch, servers
from tests.repair.clients import apply

TABLE = "CREATE TABLE t (id INT PRIMARY KEY, v INT)"


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def rows(database):
    return sorted(tuple(row) for row in database.run("SELECT * FROM t"))


def check_a_stop(cli, primary, replica, stop, resume, is_running, reader=""):
    """Damage the replica, stop it, write on, and patch before and after it is resumed."""
    words = f"{primary.at()} {replica.at()} -k id --patch patch.sql"
    primary.run("INSERT INTO t VALUES (1, 1), (2, 2), (3, 3)")
    wait_until(lambda: len(rows(replica)) == 3)
    replica.run("UPDATE t SET v = 0 WHERE id = 1", stop)
    wait_until(lambda: not is_running())
    primary.run("INSERT INTO t VALUES (4, 4)", "DELETE FROM t WHERE id = 2")

    for flags in ("", "--recheck 200ms"):
        ended = cli(f"{words} {flags} --fail-on-drift --format json")
        report = json.loads(ended.out)
        counts = [
            report["summary"][f"n_{kind}"] for kind in ("unverified", "different", "left_only")
        ]
        assert (ended.code, counts) == (1, [3, 0, 0])
        assert "Resume it" in str(report["warnings"])
        assert "3 unverified rows left alone" in Path("patch.sql").read_text()
        assert apply(replica) == ""
        assert rows(replica) == [(1, 0), (2, 2), (3, 3)]
    # A file cannot say how far the replica should be.
    pq.write_table(pa.table({"id": [4], "v": [4]}), "left.parquet")
    assert "yet to apply" in cli(f"left.parquet {replica.at()} -k id --patch other.sql").err

    if reader:
        # Without the right to see the status, the transaction ids tell the same.
        words = words.replace("root@", f"{reader}@")
        assert cli(f"{words} --recheck 1ms").code == 0
        assert "3 unverified rows left alone" in Path("patch.sql").read_text()

    replica.run(resume)
    wait_until(lambda: is_running() and (4, 4) in rows(replica))
    assert cli(words).code == 0
    assert "0 inserts, 1 update, 0 deletes" in Path("patch.sql").read_text()
    assert apply(replica) == ""
    primary.run("INSERT INTO t VALUES (5, 5)")
    wait_until(lambda: rows(replica) == rows(primary))
    assert is_running()
    assert cli(f"{words} --fail-on-drift").code == 0


def test_a_subscription(cli, postgresql):
    primary, replica = postgresql, scratch.Postgres(postgresql.port, "subscriber")
    # Inside one cluster, a subscription cannot make its own slot.
    primary.run(
        "ALTER SYSTEM SET wal_retrieve_retry_interval = '50ms'",
        "SELECT pg_reload_conf()",
        "CREATE DATABASE subscriber",
        TABLE,
        "CREATE PUBLICATION copied FOR TABLE t",
        "SELECT 1 FROM pg_create_logical_replication_slot('copying', 'pgoutput')",
    )
    replica.run(
        TABLE,
        f"CREATE SUBSCRIPTION copying CONNECTION '{primary.uri}' PUBLICATION copied"
        " WITH (create_slot = false, copy_data = false)",
    )
    try:
        check_a_stop(
            cli,
            primary,
            replica,
            "ALTER SUBSCRIPTION copying DISABLE",
            "ALTER SUBSCRIPTION copying ENABLE",
            lambda: replica.run("SELECT count(pid) FROM pg_stat_subscription") == [(1,)],
        )
    finally:
        replica.run("DROP SUBSCRIPTION copying")
        primary.run("DROP PUBLICATION copied", "DROP DATABASE subscriber WITH (FORCE)")


@pytest.mark.parametrize("kind", ["mariadb", "mysql"])
def test_a_mysql_replica(cli, request, kind):
    replica = request.getfixturevalue(kind)
    start = servers.mariadb_server if kind == "mariadb" else servers.mysql_server
    word = "MASTER" if kind == "mariadb" else "SOURCE"
    with start("--log-bin=log", "--server-id=77") as port:
        type(replica)(port, "mysql").run("CREATE DATABASE IF NOT EXISTS shop")
        primary = type(replica)(port, "shop")
        primary.run("CREATE USER checker", "GRANT SELECT ON shop.* TO checker", TABLE)
        change = "MASTER" if kind == "mariadb" else "REPLICATION SOURCE"
        replica.run(
            f"CHANGE {change} TO {word}_HOST = '127.0.0.1', {word}_PORT = {port},"
            f" {word}_USER = 'root'",
            "START REPLICA",
        )
        try:
            wait_until(lambda: replica.run("SHOW TABLES"))
            check_a_stop(
                cli,
                primary,
                replica,
                "STOP REPLICA",
                "START REPLICA",
                lambda: replica.run("SHOW REPLICA STATUS")[0][10:12] == ("Yes", "Yes"),
                reader="checker" if kind == "mariadb" else "",
            )
        finally:
            replica.run("STOP REPLICA", "RESET REPLICA ALL", "DROP USER IF EXISTS checker")
