"""Running a patch with each database's own client, in a session whose settings are unhelpful."""

import os
import subprocess
from pathlib import Path

import pytest

from tests.connectors.databases import scratch, servers

_POSTGRESQL = {
    "PGOPTIONS": "-c standard_conforming_strings=off -c DateStyle=SQL,DMY -c TimeZone=Asia/Tokyo"
    " -c IntervalStyle=sql_standard -c extra_float_digits=-3 -c search_path=pg_catalog",
    "PGCLIENTENCODING": "LATIN1",
}
_MYSQL = [
    "--default-character-set=latin1",
    "--init-command=SET sql_mode = 'ANSI_QUOTES', time_zone = '+09:00'",
    # It goes on after an error, as psql and sqlite3 do.
    "--force",
]


def _program(name):
    return servers.find_program(name) or pytest.skip(f"{name} is not on PATH")


def client(database, *flags):
    """The command that starts a server's own client."""
    if isinstance(database, scratch.Postgres):
        return [_program("psql"), "-Xq", *flags, database.uri]
    is_mysql = isinstance(database, scratch.Mysql)
    program = Path(servers.find_mysqld()).with_name("mysql") if is_mysql else _program("mariadb")
    server = ["-h127.0.0.1", f"-P{database.port}", "-uroot", database.name]
    return [program, "--no-defaults", *flags, *server]


def apply(database, path="patch.sql", flags=()):
    """What the client wrote to its standard error."""
    if isinstance(database, scratch.Postgres):
        command = client(database, *flags)
    elif isinstance(database, scratch.Mariadb):
        command = [*client(database, *_MYSQL), *flags]
    else:
        name = "sqlite3" if isinstance(database, scratch.Sqlite) else "duckdb"
        setup = ["-cmd", "PRAGMA foreign_keys = ON"] if name == "sqlite3" else []
        command = [_program(name), *setup, database.path]
    with Path(path).open("rb") as patch:
        done = subprocess.run(
            command, stdin=patch, capture_output=True, env=os.environ | _POSTGRESQL
        )
    return done.stderr.decode(errors="replace")


def repair(cli, database, words):
    """The tables differ, and are equal once the patch is applied."""
    ended = cli(f"{words} --patch patch.sql --fail-on-drift --fail-on-schema none")
    assert ended.code == 1, ended.err
    assert apply(database) == ""
    ended = cli(f"{words} --fail-on-drift --fail-on-schema none")
    assert ended.code == 0, ended.out + ended.err
