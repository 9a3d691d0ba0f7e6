"""MySQL and MariaDB, through PyMySQL: no ADBC driver for them installs with pip."""

import os
import re
import ssl
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import pyarrow as pa

from arrowdiff_connectors.databases.addresses import ServerSource, Uri
from arrowdiff_connectors.databases.dialect import SelectedColumn, Table, Target
from arrowdiff_connectors.databases.mysql_session import MysqlSession
from arrowdiff_connectors.databases.typed import TypedDialect
from arrowdiff_connectors.errors import SourceError

_TEXTS = ("user", "password", "unix_socket", "read_default_file", "ssl_ca", "ssl_cert", "ssl_key")
_SWITCHES = ("ssl_disabled", "ssl_verify_cert", "ssl_verify_identity")
_BEGIN = (
    # The server gives up on a client that pauses for longer than net_write_timeout.
    """SET time_zone = '+00:00', sql_select_limit = 18446744073709551615, net_write_timeout = 86400,
       sql_mode = REPLACE(REPLACE(@@sql_mode, 'PAD_CHAR_TO_FULL_LENGTH', ''),
                          'ALLOW_INVALID_DATES', '')""",
    "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY",
    "START TRANSACTION WITH CONSISTENT SNAPSHOT",
)
_CATALOGUE = """
    SELECT table_schema, table_name, BINARY table_schema = DATABASE(),
           CASE WHEN NOT ifnull(BINARY table_schema = DATABASE(), table_schema NOT IN
                    ('information_schema', 'mysql', 'performance_schema', 'sys')) THEN ''
                WHEN table_type IN ('BASE TABLE', 'SYSTEM VERSIONED') THEN 'table'
                ELSE lower(table_type) END,
           table_rows
    FROM information_schema.tables"""
# A read-only transaction does not stop these from writing a file on the server.
_WRITES_FILE = re.compile(r"(?:out|dump)file\b", re.IGNORECASE)


class MysqlSource(ServerSource):
    def connect(self) -> "Mysql":
        settings = _settings(self.uri())
        self.secrets.add(settings["password"])
        # PyMySQL would encode it as Latin-1.
        settings["password"] = settings["password"].encode()
        return Mysql(MysqlSession(settings, self.resources))


def _settings(uri: Uri) -> dict[str, Any]:
    server = urlsplit(f"//{uri.hosts}")
    settings: dict[str, Any] = {
        "host": server.hostname,
        "port": server.port or 0,
        "user": unquote(uri.user) or None,
        "password": os.environ.get("MYSQL_PWD", ""),
        "database": unquote(uri.path[1:]) or None,
        "connect_timeout": 10,
    }
    for name, value in uri.pairs().items():
        if name in _TEXTS:
            settings[name] = value
        elif name in _SWITCHES and value.lower() in ("true", "false", "1", "0"):
            settings[name] = value.lower() in ("true", "1")
        elif name == "connect_timeout":
            settings[name] = int(value)
        elif name != "charset":  # text is always read as UTF-8
            raise SourceError(
                f"its URI may have only the parameters {', '.join(_TEXTS)}, connect_timeout and, "
                f"as true or false, {', '.join(_SWITCHES)}."
            )
    if uri.password is not None:
        settings["password"] = uri.password
    # PyMySQL passes over a file that is missing.
    file = settings.get("read_default_file")
    if file and not os.access(Path(file).expanduser(), os.R_OK):
        raise SourceError(f"its read_default_file, {file}, cannot be read.")
    if settings.get("ssl_verify_identity"):
        # Without a CA, PyMySQL does not check the host's name.
        authorities = settings.get("ssl_ca") or ssl.get_default_verify_paths().cafile
        if not authorities:
            raise SourceError("ssl_verify_identity needs ssl_ca, as the system has no file of CAs.")
        settings |= {"ssl_ca": authorities, "ssl_verify_cert": True}
    return settings


class Mysql(TypedDialect[MysqlSession]):
    def begin(self) -> None:
        for statement in _BEGIN:
            self.session.rows(statement)

    def catalogue(self) -> list[Table]:
        return [
            Table(schema, name, is_default == "1", kind, int(rows or 0) or None)
            for schema, name, is_default, kind, rows in self.session.rows(_CATALOGUE)
        ]

    def primary_key(self, table: Table) -> list[str]:
        indexes = self.session.rows(f"SHOW KEYS FROM {self.relation(table)}")
        return [column for _, _, index, _, column, *_ in indexes if index == "PRIMARY"]

    def declared_columns(self, target: Target) -> list[SelectedColumn]:
        from arrowdiff_connectors.databases.mysql_types import exact_column  # it needs the extra

        if isinstance(target, str) and _WRITES_FILE.search(target):
            raise SourceError("the query may not write, so it cannot mention OUTFILE or DUMPFILE.")
        marked = self._marked_text(target) if isinstance(target, Table) else {}
        fields = self.session.describe(f"SELECT * FROM {self.rows_of(target)} LIMIT 0")
        if len(marked) > len(fields):  # a star leaves INVISIBLE columns out
            cells = ", ".join(map(self.reference, marked))
            fields = self.session.describe(f"SELECT {cells} FROM {self.rows_of(target)} LIMIT 0")
        return [
            exact_column(field, self.reference(field.name), marked.get(field.name))
            for field in fields
        ]

    def quote(self, name: str) -> str:
        return "`" + name.replace("`", "``") + "`"

    def _marked_text(self, table: Table) -> dict[str, pa.DataType | None]:
        """Every column, with its type if MariaDB sends it as plain text. Its JSON is a check."""
        columns = self.session.rows(
            "SELECT column_name, data_type FROM information_schema.columns"
            f" WHERE {_is_table(table)} ORDER BY ordinal_position"
        )
        marked = {name: pa.uuid() if kind == "uuid" else None for name, kind in columns}
        if "MariaDB" in self.session.rows("SELECT VERSION()")[0][0]:
            checks = self.session.rows(
                "SELECT check_clause FROM information_schema.check_constraints"
                f" WHERE {_is_table(table, 'constraint_schema')}"
            )
            for name in marked:
                # The clause is shown in the quotes of the server's mode.
                quoted = (self.quote(name), super().quote(name))
                if any((f"json_valid({cell})",) in checks for cell in quoted):
                    marked[name] = pa.json_()
        return marked


def _is_table(table: Table, schema_column: str = "table_schema") -> str:
    """Hexadecimal literals need no escapes, which depend on the server's mode."""
    schema, name = (f"_utf8mb4 X'{text.encode().hex()}'" for text in (table.schema, table.name))
    return f"{schema_column} = {schema} AND table_name = {name}"
