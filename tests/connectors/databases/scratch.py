"""An empty database of each kind, with one way to run SQL in it and to store a table."""

import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import duckdb
import pyarrow as pa

from arrowdiff_connectors import ReadOptions, open_source

_OUR_BACKENDS = "FROM pg_stat_activity WHERE application_name = 'arrowdiff'"


class Database:
    uri: str

    def write_meanwhile(self, statement):
        """While a source has the database open."""
        getattr(self, "run_elsewhere", self.run)(statement)

    def at(self, table="t"):
        return f"{self.uri}#{table}"

    def open(self, table="t", **options):
        return open_source(
            self.uri if "query" in options else self.at(table), ReadOptions(**options)
        )

    def read(self, table="t", **options):
        with self.open(table, **options) as source:
            return source.read().read_all()

    def fill(self, rows, width=10):
        """Make the table `t`, with the key `id` and the text `v`."""
        digits = " UNION ALL ".join(f"SELECT {digit} AS d" for digit in range(10))
        places = range(len(str(rows - 1)))
        number = " + ".join(f"{10**place} * p{place}.d" for place in places)
        self.run(
            "CREATE TABLE t (id INTEGER PRIMARY KEY, v TEXT)",
            f"INSERT INTO t SELECT {number}, '{'x' * width}'"
            f" FROM {', '.join(f'({digits}) p{place}' for place in places)}"
            f" WHERE {number} < {rows} ORDER BY 1",
        )


class Sqlite(Database):
    def __init__(self, path):
        self.path, self.uri = path, f"sqlite://{path}"

    def run(self, *statements):
        with closing(sqlite3.connect(self.path, isolation_level=None)) as connection:
            return [connection.execute(statement).fetchall() for statement in statements][-1]

    def run_elsewhere(self, script, ending=""):
        """Two copies of SQLite in one process do not see each other's locks."""
        code = "import os, sqlite3, sys; c = sqlite3.connect(sys.argv[1])"
        code += f"; c.executescript(sys.argv[2]); {ending}"
        subprocess.run([sys.executable, "-c", code, self.path, script], check=True)

    def store(self, table, name="t"):
        rows = [tuple(map(_for_sqlite, row.values())) for row in table.to_pylist()]
        self.run(f"CREATE TABLE {name} ({_declare(table, lambda _: '', '`')})")
        with closing(sqlite3.connect(self.path)) as connection, connection:
            marks = ", ".join("?" * table.num_columns)
            connection.executemany(f"INSERT INTO {name} VALUES ({marks})", rows)


def _for_sqlite(value):
    """What SQLite has no class for goes in as text."""
    if value is None or isinstance(value, str | bytes | float):
        return "nan" if value != value else value
    return value if isinstance(value, int) and value < 2**63 else str(value)


class Duckdb(Database):
    def __init__(self, path):
        self.path, self.uri = path, f"duckdb://{path}"

    def run(self, *statements, rows=None):
        with connect_duckdb(self.path) as connection:
            if rows is not None:
                connection.register("rows", rows)
            return [connection.execute(statement).fetchall() for statement in statements][-1]

    def store(self, table, name="t"):
        self.run(f'CREATE TABLE {name} AS FROM "rows"', rows=table)


def connect_duckdb(path=":memory:"):
    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    return duckdb.connect(path, config=offline)


class Postgres(Database):
    def __init__(self, port, name):
        self.port, self.name = port, name
        self.uri = f"postgresql://postgres@127.0.0.1:{port}/{name}"

    def connect(self, **options):
        from adbc_driver_postgresql import dbapi

        return dbapi.connect(self.uri, **options)

    def run(self, *statements):
        with self.connect(autocommit=True) as connection, connection.cursor() as cursor:
            for statement in statements:
                cursor.execute(statement)
                rows = cursor.fetchall() if statement.startswith("SELECT") else []
            return rows

    def serving_process(self):
        return self.run(f"SELECT pid {_OUR_BACKENDS}")[0][0]

    def waits(self, reason):
        found = self.run(f"SELECT wait_event_type || wait_event {_OUR_BACKENDS}")
        return reason in str(found).lower()

    def store(self, table, name="t"):
        columns, rows = _declare(table, _postgres_type, '"'), table.to_pylist()
        self.run(f"CREATE TABLE {name} ({columns})")
        if rows:
            values = (", ".join(map(_postgres_literal, row.values())) for row in rows)
            self.run(f"INSERT INTO {name} VALUES ({'), ('.join(values)})")


class Mariadb(Database):
    def __init__(self, port, name):
        self.port, self.name = port, name
        self.uri = f"mariadb://root@127.0.0.1:{port}/{name}"

    def connect(self):
        import pymysql

        server = {"host": "127.0.0.1", "port": self.port, "user": "root", "database": self.name}
        return pymysql.connect(**server, autocommit=True, init_command="SET time_zone = '+00:00'")

    def run(self, *statements):
        with self.connect() as connection, connection.cursor() as cursor:
            cursor.execute("SET sql_mode = 'ANSI_QUOTES,STRICT_ALL_TABLES,ALLOW_INVALID_DATES'")
            for statement in statements:
                cursor.execute(statement)
            return list(cursor)

    def serving_process(self):
        return int(Path(self.run("SELECT @@pid_file")[0][0]).read_text())

    def waits(self, reason):
        return reason in str(self.run("SELECT state FROM information_schema.processlist")).lower()

    def store(self, table, name="t"):
        self.run(f"CREATE TABLE {name} ({_declare(table, _mariadb_type, '`')}) CHARSET utf8mb4")
        with self.connect() as connection, connection.cursor() as cursor:
            marks = ", ".join(["%s"] * table.num_columns)
            rows = [tuple(row.values()) for row in table.to_pylist()]
            cursor.executemany(f"INSERT INTO {name} VALUES ({marks})", rows)


class Mysql(Mariadb):
    def __init__(self, port, name):
        super().__init__(port, name)
        self.uri = self.uri.replace("mariadb", "mysql", 1)


def _declare(table, sql_type, mark):
    return ", ".join(f"{mark}{field.name}{mark} {sql_type(field.type)}" for field in table.schema)


def _common_type(kind):
    if pa.types.is_decimal(kind):
        return f"DECIMAL({kind.precision}, {kind.scale})"
    if pa.types.is_integer(kind):
        return "DECIMAL(20)" if kind == pa.uint64() else "BIGINT"
    if pa.types.is_floating(kind):
        return "FLOAT8" if kind == pa.float64() else "FLOAT4"
    if pa.types.is_date(kind):
        return "DATE"
    if pa.types.is_time(kind):
        return "TIME(6)"
    named = [(pa.bool_(), "BOOLEAN"), (pa.uuid(), "UUID"), (pa.json_(), "JSON")]
    return next((name for of, name in named if of == kind), "TEXT")


def _is_binary(kind):
    return pa.types.is_binary(kind) or pa.types.is_fixed_size_binary(kind)


def _postgres_type(kind):
    if pa.types.is_timestamp(kind):
        return "TIMESTAMPTZ" if kind.tz else "TIMESTAMP"
    if pa.types.is_list(kind) or pa.types.is_fixed_size_list(kind):
        return f"{_postgres_type(kind.value_type)}[]"
    return "BYTEA" if _is_binary(kind) else _common_type(kind)


def _mariadb_type(kind):
    if pa.types.is_timestamp(kind):
        return "DATETIME(6)"
    return "BLOB" if _is_binary(kind) else _common_type(kind)


def _postgres_literal(value):
    if value is None:
        return "NULL"
    if isinstance(value, list):
        return "'{" + ",".join("NULL" if item is None else str(item) for item in value) + "}'"
    text = rf"\x{value.hex()}" if isinstance(value, bytes) else str(value)
    return "'" + text.replace("'", "''") + "'"
