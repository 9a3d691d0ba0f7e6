"""Many tables with nobody watching: side by side, after a lost server, and after a kill."""

import json
import re
import signal
import subprocess
import sys
import threading
from contextlib import ExitStack, closing
from decimal import Decimal
from pathlib import Path

import jsonschema
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import arrowdiff
import arrowdiff_connectors
from arrowdiff.comparison import evaluation_of
from arrowdiff.engine.resources.budget import Budget
from arrowdiff.engine.resources.workspace import Workspace
from arrowdiff.jobs import schedule
from arrowdiff.reports import FORMATS
from arrowdiff.result import storing
from tests.connectors.databases import scratch, servers
from tests.tables.kit import report, shops, sqlite

ROOT = Path(__file__).parents[2]
FIXTURES = Path(__file__).parent / "fixtures"
PRICE = "UPDATE orders SET price = price + 0.01 WHERE no = 3;"
SCHEMAS = "--left-schema public --right-schema other"
TIMES = ("seconds", "finished_at")


def timeless(data):
    if isinstance(data, dict):
        return {name: timeless(value) for name, value in data.items() if name not in TIMES}
    return list(map(timeless, data)) if isinstance(data, list) else data


def fill(database, tables=6):
    """Table n has 10 n + 10 rows, and every other one has a changed row on the right."""
    statements = ["CREATE SCHEMA other"]
    for n in range(tables):
        for schema in ("public", "other"):
            statements += [
                f"CREATE TABLE {schema}.t{n} (id int PRIMARY KEY, v numeric(9, 2), at timestamp)",
                f"INSERT INTO {schema}.t{n} SELECT n, n, '2020-01-01' "
                f"FROM generate_series(1, {10 * n + 10}) n",
            ]
        if n % 2:
            statements.append(f"UPDATE other.t{n} SET v = -1 WHERE id = 3")
    database.run(*statements, "ANALYZE")
    address = database.at().partition("#")[0]
    return f"{address} {address}"


def before_each_table(monkeypatch, act):
    """Call `act(name)` as each table is about to be read."""
    execute = schedule.execute

    def acting(comparison, *more):
        act(comparison.task.name)
        return execute(comparison, *more)

    monkeypatch.setattr(schedule, "execute", acting)


def test_the_report_and_the_patch_are_the_same_for_any_number_of_jobs(cli, postgresql):
    sources = fill(postgresql)
    flags = f"{SCHEMAS} --explain --stats --fail-on-drift --patch"
    one = report(cli, f"{flags} one.sql", sources=sources)
    assert [table["status"] for table in one["tables"]] == ["equal", "different"] * 3
    assert timeless(report(cli, f"{flags} four.sql --jobs 4", sources=sources)) == timeless(one)
    assert Path("four.sql").read_text() == Path("one.sql").read_text()


def test_medians_depend_neither_on_jobs_nor_on_the_order_of_rows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def profiles(seed, jobs):
        for side, noise in (("left", 0), ("right", 1)):
            ids = np.random.default_rng(seed + noise).permutation(30_000)
            rows = pa.table({"id": ids, "v": ids + noise * np.sin(ids)})
            Path(side).mkdir(exist_ok=True)
            pq.write_table(rows, f"{side}/big.parquet")
            pq.write_table(rows[:1], f"{side}/small.parquet")
        results = arrowdiff.diff_tables("left", "right", key="id", jobs=jobs, memory_limit="32MB")
        return results.table("big").result.profiles

    one = profiles(seed=0, jobs=1)
    assert one[0].gaps.median_is_estimate
    assert profiles(seed=2, jobs=2) == one


@pytest.mark.skipif(sys.platform != "linux", reason="threads are counted in /proc")
def test_a_table_that_waits_holds_no_threads_of_duckdb(tmp_path):
    def threads():
        return set(Path("/proc/self/task").iterdir())

    before = threads()
    with closing(Workspace(Budget(10**9, 2), tmp_path)) as workspace:
        workspace.warm_up()
        assert threads() <= before


def test_jobs_run_at_once_in_one_snapshot_and_the_largest_first(cli, postgresql, monkeypatch):
    sources, started, all_three = fill(postgresql), [], threading.Barrier(3, timeout=60)
    join = schedule.Catalogues.join

    def joining_late(catalogues, snapshots):
        postgresql.write_meanwhile("WITH gone AS (DELETE FROM other.t0) DELETE FROM other.t4")
        join(catalogues, snapshots)

    def meet(name):
        started.append(name)
        all_three.wait()

    monkeypatch.setattr(schedule.Catalogues, "join", joining_late)
    before_each_table(monkeypatch, meet)
    found = report(cli, f"{SCHEMAS} --jobs 3", sources=sources)
    assert set(started[:3]) == {"t5", "t4", "t3"}
    assert [table["status"] for table in found["tables"]] == ["equal", "different"] * 3
    assert "snapshot" not in str(found["warnings"])


def test_a_database_that_cannot_share_a_snapshot_is_named_and_memory_is_shared(cli, monkeypatch):
    shops(PRICE)
    budgets = []
    execute = schedule.execute

    def noting(comparison, *more):
        with evaluation_of(comparison) as evaluation:
            budgets.append(evaluation.inputs.workspace.budget.memory)
        return execute(comparison, *more)

    monkeypatch.setattr(schedule, "execute", noting)
    found = report(cli, "--jobs 9 --memory-limit 300MB")
    assert found["by_name"]["orders"]["status"] == "different"
    assert sum("not read in one snapshot" in warning for warning in found["warnings"]) == 2
    assert budgets == [100 * 10**6] * 3


def test_ctrl_c_stops_every_job(cli, postgresql, monkeypatch):
    sources = fill(postgresql, tables=1)
    for schema in ("public", "other"):
        postgresql.run(f"CREATE VIEW {schema}.slow AS SELECT 1 id FROM pg_sleep(600)")

    def interrupt(name):
        if name == "slow":
            threading.Timer(0.5, signal.raise_signal, [signal.SIGINT]).start()

    before_each_table(monkeypatch, interrupt)
    ended = cli(f"{sources} --all-tables {SCHEMAS} --views --jobs 2 --format json")
    assert ended.code == 130
    assert "slow" in json.loads(ended.out)["not_reached"]


@pytest.fixture
def restartable():
    """A database, and a list that holds what stops its server and what starts it again."""
    pytest.importorskip("adbc_driver_postgresql")
    if not servers.find_program("initdb"):
        pytest.skip("PostgreSQL is not installed")
    with servers.postgresql_cluster() as (port, running), ExitStack() as stack:
        stack.enter_context(running())
        yield (
            scratch.Postgres(port, "postgres"),
            stack.close,
            lambda: stack.enter_context(running()),
        )


def test_a_server_that_restarts_gives_the_report_of_an_undisturbed_run(
    cli, restartable, monkeypatch
):
    database, stop, start = restartable
    sources = fill(database)
    undisturbed = report(cli, SCHEMAS, sources=sources)
    command = f"{sources} --all-tables --format json {SCHEMAS}"
    for jobs in (1, 2):
        restart = threading.Timer(0.3, start)

        def crash(name, restart=restart):
            if name == "t2" and restart.ident is None:
                stop()
                restart.start()

        with monkeypatch.context() as patch:
            before_each_table(patch, crash)
            ended = cli(f"{command} --jobs {jobs}")
        restart.join()
        assert timeless(json.loads(ended.out))["tables"] == timeless(undisturbed)["tables"]
        assert json.loads(ended.out)["warnings"] == undisturbed["warnings"]
        assert "t2 started over" in ended.err

    monkeypatch.setattr(schedule, "_SECONDS_FOR_A_RESTART", 0.5)
    before_each_table(monkeypatch, lambda name: name == "t2" and stop())
    ended = cli(command)
    statuses = [table["status"] for table in json.loads(ended.out)["tables"]]
    assert (ended.code, statuses) == (2, ["equal", "different"] + ["error"] * 4)


def test_an_error_that_is_no_lost_connection_is_not_tried_again(cli, postgresql, monkeypatch):
    sources, started = fill(postgresql, tables=2), []
    before_each_table(monkeypatch, started.append)
    ended = cli(f"{sources} --all-tables {SCHEMAS} -k at")
    assert (ended.code, started) == (2, ["t0", "t1"])


KILLED_AT_T3 = """
import os, signal, sys
from arrowdiff.adapters.cli import main
from arrowdiff.jobs import schedule
execute = schedule.execute
def dying(comparison, *more):
    if comparison.task.name == "t3":
        os.kill(os.getpid(), signal.SIGKILL)
    return execute(comparison, *more)
schedule.execute = dying
main(sys.argv[1:])
"""


def test_a_killed_run_goes_on_to_the_report_of_an_undisturbed_one(cli, postgresql, monkeypatch):
    sources = fill(postgresql).replace("postgres@", "postgres:hunter2@")
    flags = f"{SCHEMAS} --explain --stats --by at --resume kept --save-rules rules.toml"
    undisturbed, rules = report(cli, flags, sources=sources), Path("rules.toml").read_text()
    Path("rules.toml").unlink()
    assert list(Path("kept").iterdir()) == []

    command = [sys.executable, "-c", KILLED_AT_T3, *f"{sources} --all-tables {flags}".split()]
    assert subprocess.run(command).returncode == -signal.SIGKILL
    assert not any("hunter2" in path.read_text() for path in Path("kept").iterdir())
    for other, named in (
        (f"{sources} {flags} --tolerance 9", "another setting for --tolerance"),
        (f"{sources}?connect_timeout=9 {flags}", "another right source"),
    ):
        refused = cli(f"{other} --all-tables")
        assert (refused.code, named in refused.err) == (2, True), refused.err

    started = []
    before_each_table(monkeypatch, started.append)
    resumed = report(cli, f"{flags} --jobs 2", sources=sources)
    assert sorted(started) == ["t3", "t4", "t5"]
    assert timeless(resumed) == timeless(undisturbed)
    assert all(table["finished_at"] for table in resumed["tables"])
    assert Path("rules.toml").read_text() == rules

    # The run has ended, so nothing of it hides a later change.
    postgresql.run("DELETE FROM other.t0")
    assert report(cli, flags, sources=sources)["by_name"]["t0"]["status"] == "different"


def stopped_at(cli, monkeypatch, name, command):
    def interrupt(table):
        if table == name:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        before_each_table(patch, interrupt)
        assert cli(command).code != 0


def test_the_folder_holds_no_hidden_value(cli, monkeypatch):
    shops("UPDATE customers SET name = 'secret'")
    flags = "--hide-values --explain --stats --where name!='secret2' --resume kept"
    stopped_at(cli, monkeypatch, "orders", f"l.db r.db --all-tables {flags}")
    kept = [path.read_text() for path in Path("kept").iterdir()]
    assert len(kept) == 3
    assert not re.search("secret|Ann", "".join(kept))
    assert "needs values" in cli(f"l.db r.db --all-tables {flags} --save-rules r.toml").err


def folders(**right):
    for side in "lr":
        Path(side).mkdir(exist_ok=True)
        for name in "abc":
            value = right.get(name, "1.50") if side == "r" else "1.50"
            path = Path(side, f"{name}.parquet")
            if not path.exists() or (name in right and side == "r"):
                pq.write_table(pa.table({"id": [1], "v": [Decimal(value)]}), path)


def test_a_file_that_changed_and_a_damaged_result_are_compared_again(cli, monkeypatch):
    folders()
    stopped_at(cli, monkeypatch, "c", "l r --all-tables --resume kept --fail-on-drift")
    folders(a="2.50")
    for path in Path("kept").glob("*table*"):
        if '"name": "b"' in path.read_text():
            path.write_text(path.read_text()[:-9])
    started = []
    before_each_table(monkeypatch, started.append)
    ended = cli("l r --all-tables --resume kept --fail-on-drift")
    assert (ended.code, started) == (1, ["a", "b", "c"])
    assert re.search(r"Compared at.*\n.* \d{4}-\d\d-\d\d \d\d:\d\d:\d\d", ended.out)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--resume kept --patch fix.sql", "as they are now"),
        ("--resume l.db", "part of what this comparison reads"),
        ("--jobs 0", "1 or more"),
    ],
)
def test_what_cannot_go_together_is_refused(cli, flags, message):
    shops()
    ended = cli(f"l.db r.db --all-tables {flags}")
    assert (ended.code, message in ended.err) == (2, True), ended.err


def test_a_result_comes_back_whole_from_its_stored_form():
    key = ["carrier", "flight", "origin"]
    odd = {"id": [1], "a": [float("inf")], "b": [b"\xff"], "c": [Decimal("1.10")], "d": [[1]]}
    empty = pa.table(odd).slice(0, 0)
    example = ROOT / "docs/example"
    for sides, more in (
        ((example / "before.csv", example / "after.csv"), {"key": key, "by": "origin"}),
        ((pa.table(odd), empty), {"key": "id"}),
    ):
        with arrowdiff.diff(*sides, **more) as comparison:
            result = comparison.result(stats=True, explain=True, identical=True)
        again = storing.loads(storing.dumps(result))
        assert again == result
        for format in FORMATS:
            assert arrowdiff.render(again, format) == arrowdiff.render(result, format)
    with pytest.raises(ValueError, match="Popen"):
        storing.loads('{"type": "Popen", "fields": {"args": "true"}}')


def test_a_stored_result_of_version_1_still_opens():
    kept = storing.loads((FIXTURES / "resume-table-v1.json").read_text())
    result = kept["result"].result
    assert (result.summary.n_different, result.summary.n_left_only) == (823, 19)
    assert "speed was rounded to 1 decimal" in arrowdiff.render(result, "markdown")


def test_all_tables_are_rechecked_in_one_window(cli, postgresql):
    address, stages = fill(postgresql).split()[0], []

    def progress(stage, done, total):
        stages.append((stage, done))
        if stage.startswith("t5: Re-checking"):
            postgresql.write_meanwhile("UPDATE other.t1 SET v = 3 WHERE id = 3")

    results = arrowdiff.diff_tables(
        address,
        address,
        left_schema="public",
        right_schema="other",
        recheck="3s",
        progress=progress,
    )
    # t1 was still waiting when the last table had been read, and saw what was written then.
    assert [table.name for table in results.tables if table.status != "equal"] == ["t3", "t5"]
    assert all(results.table(name).result.recheck.seconds >= 3 for name in ("t3", "t5"))


def test_the_receipts_say_which_table_began_to_fail(cli):
    shops("UPDATE log SET level = 0;")
    assert cli("l.db r.db --all-tables --record --fail-on-drift").code == 1
    sqlite("r.db", PRICE)
    assert cli("l.db r.db --all-tables --record --fail-on-drift").code == 1
    found = json.loads(cli("runs diff --json").out)
    began = [change["field"] for change in found["differences"] if change["right"] == "failed"]
    assert began == ["checks[table orders].status"]
    assert "The check table orders went from passed to failed" in cli("runs diff").out


@pytest.mark.parametrize("format", FORMATS)
def test_the_structure_alone_never_says_equal(cli, format):
    shops(PRICE)
    ended = cli(f"schema l.db r.db --all-tables --counts --fail-on-drift --format {format}")
    words = re.sub(r"<(style|script).*?</\1>", "", ended.out, flags=re.DOTALL)
    assert (ended.code, "equal" in words.lower()) == (0, False)
    assert "no value was compared" in words


def test_the_structure_of_all_tables_with_their_constraints(cli):
    shops("CREATE UNIQUE INDEX one_a_day ON orders (day)")
    ended = cli("schema l.db r.db --all-tables --constraints --fail-on-drift")
    assert (ended.code, ended.err) == (1, "failed: orders: 1 changed constraint.\n")
    assert ended.out.count("Not looked at") == 1


def test_the_structure_and_the_counts_of_every_database(cli, database, tmp_path):
    database.run(
        "CREATE TABLE a (id int PRIMARY KEY, v varchar(9))",
        "CREATE TABLE b (id int PRIMARY KEY, gone int)",
        "INSERT INTO a VALUES (1, 'x'), (2, 'y')",
        "INSERT INTO b VALUES (1, 1)",
    )
    Path("r").mkdir()
    for name in "ab":
        with arrowdiff_connectors.open_source(database.at(name)) as table:
            rows = table.read().read_all()
        pq.write_table(rows[:1] if name == "a" else rows.drop_columns("gone"), f"r/{name}.parquet")
    command = f"schema {database.at().partition('#')[0]} r --all-tables --fail-on-drift"
    ended = cli(f"{command} --counts --format json")
    found = json.loads(ended.out)
    jsonschema.validate(found, json.loads((ROOT / "docs/report.schema.json").read_text()))
    assert [(table["left_rows"], table["right_rows"]) for table in found["tables"]] == [
        (2, 1),
        (1, 1),
    ]
    assert ended.err == "failed: a: 2 rows on the left and 1 on the right; b: 1 schema change.\n"
    assert cli(f"{command} --ignore gone").code == 0
    assert "fits no table" in cli(f"{command} --ignore gnoe").err


def test_postgresql_describes_many_tables_as_it_does_one(cli, postgresql):
    postgresql.run(
        "CREATE TYPE mood AS ENUM ('a')",
        "CREATE DOMAIN cents AS numeric(9, 2)",
        """CREATE TABLE t (a numeric(5, 1), b numeric, c cents, d mood, e int[], f money, g uuid,
        "H h" timestamptz(3), i char(3), j jsonb, k numeric(4, 2)[], gone int, l interval)""",
        "ALTER TABLE t DROP gone",
        "CREATE TABLE bare ()",
        "CREATE VIEW broken AS SELECT 1 / 0 AS id FROM generate_series(1, 2) n WHERE n / 0 = 1",
    )
    address = postgresql.at().partition("#")[0]
    alone = json.loads(cli(f"schema {address}#t {address}#t --format json").out)["schema"]
    for flags, statuses in (
        ("--no-views", ["no_drift"] * 2),
        ("", ["no_drift", "error", "no_drift"]),
    ):
        ended = cli(f"schema {address} {address} --all-tables --counts --format json {flags}")
        tables = json.loads(ended.out)["tables"]
        assert [table["status"] for table in tables] == statuses
        assert (tables[-1]["schema"], tables[-1]["left_rows"]) == (alone, 0)
