"""Files that break or change, and servers that wait or die. None gives a short table."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pyarrow as pa
import pytest

import arrowdiff
from arrowdiff_connectors import SourceError, open_source
from tests.connectors.databases import scratch, servers

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX users and signals")

# Python itself may be closed to the other user, so a first read imports all that is needed.
READ_WITHOUT_PRIVILEGES = """
import os, sys
import arrowdiff

def outcome(location):
    try:
        with arrowdiff.diff(location, location, key=["id"]) as comparison:
            return f"{comparison.summary().n_identical} rows"
    except arrowdiff.ArrowDiffError as error:
        return error

outcome(sys.argv[1])
if os.geteuid() == 0:
    os.setuid(65534)
print(*map(outcome, sys.argv[2:]), sep="\\n")
"""


@pytest.fixture(params=["sqlite", "duckdb"])
def file(request):
    """A table too large for either engine to keep in its catalogue or first page."""
    database = request.getfixturevalue(request.param)
    database.fill(2000)
    text = (
        "hex(randomblob(300))" if request.param == "sqlite" else "repeat(md5(id::TEXT), 20) || id"
    )
    database.run(f"UPDATE t SET v = {text}")
    return database


@pytest.mark.parametrize("kept", [0, 0.001, 0.3, 0.9])
def test_a_file_that_is_cut_short_is_an_error_and_leaves_nothing(file, kept, tmp_path):
    whole = file.read()
    os.truncate(file.path, int(file.path.stat().st_size * kept))
    (spill := tmp_path / "spill").mkdir()
    with (
        pytest.raises(arrowdiff.ArrowDiffError, match="cannot read the left side"),
        arrowdiff.diff(file.at(), whole, key=["id"], temp_dir=spill) as comparison,
    ):
        comparison.summary()
    assert not list(spill.iterdir())


def test_a_flipped_bit_in_a_duckdb_file_is_an_error(duckdb):
    duckdb.fill(2000)
    stored = bytearray(duckdb.path.read_bytes())
    for at in range(3 * 4096 + 100, len(stored), 1 << 18):  # past the headers, in each block
        stored[at] ^= 1
    duckdb.path.write_bytes(stored)
    with pytest.raises(SourceError, match="checksum"):
        duckdb.read()


@posix_only
@pytest.mark.parametrize("moment", ["after the schema", "in mid-stream", "between reads"])
@pytest.mark.parametrize("fault", ["overwritten", "removed"])
def test_a_file_that_changes_or_vanishes_is_an_error(file, fault, moment, tmp_path):
    other = type(file)(tmp_path / "other")
    other.run("CREATE TABLE t (id INTEGER PRIMARY KEY, v TEXT)", "INSERT INTO t VALUES (1, 'a')")
    with file.open() as source:
        source.check_unchanged()  # as a comparison does
        source.schema()
        if moment == "between reads":
            source.read().read_all()
        reader = source.read() if moment == "in mid-stream" else None
        if reader:
            reader.read_next_batch()
        if fault == "removed":
            file.path.unlink()
        else:
            shutil.copyfile(other.path, file.path)
        with pytest.raises(SourceError, match=r"changed|cannot be read"):
            (reader or source.read()).read_all()


@posix_only
def test_a_user_without_permission_is_told_so_and_a_read_only_folder_is_enough(file):
    if isinstance(file, scratch.Sqlite):
        file.run("PRAGMA journal_mode = WAL")
    # The test's own folder is closed to other users.
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (closed := folder / "closed").mkdir()
        names = ("unreadable", "closed/readable", "readable")
        paths = [shutil.copyfile(file.path, folder / f"{name}{file.path.suffix}") for name in names]
        for path, mode in ((paths[0], 0), (paths[2], 0o444), (closed, 0), (folder, 0o555)):
            path.chmod(mode)
        locations = [file.uri.replace(str(file.path), str(path)) for path in paths]
        command = [sys.executable, "-c", READ_WITHOUT_PRIVILEGES, file.uri, *locations]
        child = subprocess.run(command, capture_output=True, text=True)
    assert child.stderr == ""
    *refusals, read = child.stdout.splitlines()
    assert ["permission" in line.lower() for line in refusals] == [True, True]
    assert read == "2000 rows"


@pytest.fixture
def own_server(server):
    """A server of the same kind that no other test uses."""
    is_postgresql = isinstance(server, scratch.Postgres)
    with (servers.postgresql_server if is_postgresql else servers.mariadb_server)() as port:
        yield type(server)(port, "postgres" if is_postgresql else "mysql")


@posix_only
def test_a_server_that_is_killed_in_mid_stream_is_an_error(own_server):
    own_server.fill(1000, width=300)
    with own_server.open(query="SELECT a.id, a.v FROM t a, t b, t c, t d") as source:
        reader = source.read()
        reader.read_next_batch()
        os.kill(own_server.serving_process(), signal.SIGKILL)
        with pytest.raises(SourceError, match="cannot be read"):
            reader.read_all()


@pytest.mark.parametrize("scheme", ["postgresql", "mysql"])
def test_a_server_that_never_answers_is_given_up(scheme):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        uri = f"{scheme}://me@127.0.0.1:{silent.getsockname()[1]}/shop?connect_timeout=1#t"
        with open_source(uri) as source, pytest.raises(SourceError, match=r"timeout|timed out"):
            source.schema()


def cancelled(source, work, is_waiting):
    """The error of some work that is cancelled, once only, while the server makes it wait."""
    with ThreadPoolExecutor(1) as thread:
        outcome = thread.submit(work)
        while not is_waiting():
            assert not outcome.done(), outcome.exception()
            time.sleep(0.01)
        source.cancel()
        return outcome.exception()


def test_cancel_ends_a_query_that_has_given_no_row(server):
    sleep = "pg_sleep(20)" if isinstance(server, scratch.Postgres) else "SLEEP(20)"
    with server.open(query=f"SELECT {sleep} AS v") as source:
        error = cancelled(source, lambda: source.read().read_all(), lambda: server.waits("sleep"))
    assert isinstance(error, SourceError)


def test_cancel_ends_the_wait_for_a_lock(server):
    server.fill(1)
    mode = "" if isinstance(server, scratch.Postgres) else " WRITE"
    with (
        server.open(query="SELECT * FROM t") as source,
        closing(server.connect()) as writer,
        writer.cursor() as cursor,
    ):
        cursor.execute(f"LOCK TABLE t{mode}")
        error = cancelled(source, source.schema, lambda: server.waits("lock"))
    assert isinstance(error, SourceError)


@pytest.mark.parametrize(
    "reload",
    [
        ["TRUNCATE t", "INSERT INTO t VALUES (1, 'a')"],
        ["ALTER TABLE t RENAME TO u", "CREATE TABLE t AS SELECT * FROM u"],
    ],
    ids=["truncated", "swapped"],
)
def test_a_table_that_is_reloaded_after_the_snapshot_does_not_pass_for_empty(server, reload):
    server.fill(5)
    with server.open(query="SELECT * FROM t") as source:
        with source.using():  # the snapshot is taken, but no table is locked yet
            server.run(*reload)
        with pytest.raises(SourceError, match=r"replaced|definition has changed"):
            source.read().read_all()


@pytest.mark.parametrize(
    ("kind", "failing"),
    [
        ("postgresql", "v::int"),
        ("duckdb", "v::int"),
        ("sqlite", "json_extract('{}', v)"),
        ("mysql", "UUID_TO_BIN(v)"),
    ],
)
def test_a_server_error_quotes_no_hidden_value(request, kind, failing):
    database = request.getfixturevalue(kind)
    database.run("CREATE TABLE t (v TEXT)", "INSERT INTO t VALUES ('123-45-6789')")
    for hide_values in (False, True):
        options = {"left_query": f"SELECT {failing} AS v FROM t", "hide_values": hide_values}
        with (
            pytest.raises(arrowdiff.ArrowDiffError, match="cannot be read") as refused,
            arrowdiff.diff(database.uri, pa.table({"v": ["a"]}), **options) as comparison,
        ):
            comparison.summary()
        shown = "".join(traceback.format_exception(refused.value))
        assert ("123-45" in shown) != hide_values
