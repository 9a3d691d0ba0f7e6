"""PostgreSQL, through its ADBC driver."""

import os
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace
from typing import ClassVar
from urllib.parse import quote

import adbc_driver_manager as adbc

from arrowdiff_connectors.databases.addresses import ServerSource, Uri
from arrowdiff_connectors.databases.dialect import SelectedColumn, Table, Target, literal
from arrowdiff_connectors.databases.postgresql_types import exact_column
from arrowdiff_connectors.databases.session import AdbcSession
from arrowdiff_connectors.databases.typed import TypedDialect
from arrowdiff_connectors.errors import SourceError, import_extra
from arrowdiff_connectors.support.releases import require_release

_SETTINGS = {
    "transaction_read_only": "on",
    # The driver does not transcode, and values that are read as text depend on the next six.
    "client_encoding": "UTF8",
    "DateStyle": "ISO",
    "IntervalStyle": "postgres",
    "TimeZone": "UTC",
    "bytea_output": "hex",
    "extra_float_digits": "3",
    "standard_conforming_strings": "on",
    # Otherwise the scan of a large table starts wherever another scan is.
    "synchronize_seqscans": "off",
}
_APPLY_SETTINGS = (
    "SELECT "
    + "".join(f"set_config('{name}', '{value}', true), " for name, value in _SETTINGS.items())
    # A policy that would hide rows becomes an error, unless the user turned policies on.
    + "(SELECT set_config(name, 'off', true) FROM pg_settings"
    " WHERE name = 'row_security' AND source NOT IN ('client', 'session'))"
)
_SAVE, _UNDO, _RELEASE = (f"{verb} arrowdiff" for verb in ("SAVEPOINT", "ROLLBACK TO", "RELEASE"))
_AUTOCOMMIT = "adbc.connection.autocommit"
_CATALOGUE = """
    SELECT nspname, relname, pg_table_is_visible(c.oid),
           CASE WHEN relispartition OR nspname ~ '^pg_|^information_schema$' THEN ''
                WHEN relkind = 'v' THEN 'view' WHEN relkind = 'm' THEN 'materialized view'
                WHEN relkind = 'f' THEN 'foreign table' ELSE 'table' END,
           CASE WHEN reltuples > 0 THEN reltuples::int8 END
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relkind IN ('r', 'p', 'v', 'm', 'f')"""
# The catalogue's rows are those of the snapshot, while the function gives the present file.
_NEWER_THAN_THE_SNAPSHOT = """
    SELECT relation::regclass::text FROM pg_locks LEFT JOIN pg_class c ON c.oid = relation
    WHERE pid = pg_backend_pid() AND relfilenode IS DISTINCT FROM 0
          AND pg_relation_filenode(relation) <> coalesce(relfilenode, 0)"""


class PostgresSource(ServerSource):
    def connect(self) -> "Postgres":
        driver = import_extra("adbc_driver_postgresql", "postgresql")
        require_release("adbc_driver_postgresql", "1.13")
        return Postgres(AdbcSession.on(driver.connect(_for_libpq(self.uri())), self.resources))


def _for_libpq(uri: Uri) -> str:
    """libpq quotes a URI that it cannot parse, and by default waits for a server for ever."""
    pairs = {"fallback_application_name": "arrowdiff", **uri.pairs()}
    if uri.password is not None:
        pairs["password"] = uri.password
    if "PGCONNECT_TIMEOUT" not in os.environ:
        pairs.setdefault("connect_timeout", "10")
    parameters = "&".join(f"{quote(name)}={quote(value, safe='')}" for name, value in pairs.items())
    return replace(uri, scheme="postgresql", password=None, parameters=parameters).text()


class Postgres(TypedDialect[AdbcSession]):
    read_options: ClassVar[Mapping[str, str]] = {
        "adbc.postgresql.batch_size_hint_bytes": str(4 << 20)
    }
    _names: list[str]

    def begin(self) -> None:
        self.session.execute("BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        self.session.execute(_APPLY_SETTINGS)

    def scope(self) -> AbstractContextManager[None]:
        if not self.session.borrowed:
            # RELEASE keeps the locks, without which a TRUNCATE would empty the snapshot.
            return self._between([_SAVE], [_RELEASE], [_UNDO, _RELEASE])
        is_idle = self._option("adbc.postgresql.transaction_status") == "idle"
        # Without autocommit, the driver lets no statement mend a transaction that has failed.
        self.session.may_interrupt = is_idle or self._option(_AUTOCOMMIT) == "true"
        if is_idle:
            return self._own_transaction()
        return self._between([_SAVE, _APPLY_SETTINGS], [_UNDO, _RELEASE], [_UNDO, _RELEASE])

    def catalogue(self) -> list[Table]:
        return [Table(*row) for row in self.session.rows(_CATALOGUE)]

    def primary_key(self, table: Table) -> list[str]:
        found = self.session.rows(f"""
            SELECT attname FROM pg_constraint
            JOIN pg_attribute ON attrelid = conrelid AND attnum = ANY (conkey)
            WHERE contype = 'p' AND conrelid = {literal(self.relation(table))}::regclass
            ORDER BY array_position(conkey, attnum)""")
        return [name for (name,) in found]

    def declared_columns(self, target: Target) -> list[SelectedColumn]:
        described = self.session.describe(f"SELECT * FROM {self.relation(target)} t LIMIT 0")
        # A table is locked only now. One that was made anew meanwhile is empty in the snapshot.
        if not self.session.borrowed and (replaced := self.session.rows(_NEWER_THAN_THE_SNAPSHOT)):
            raise SourceError(
                f"{replaced[0][0]} was truncated or replaced as the comparison began. Run it again."
            )
        self._names = described.names
        return [exact_column(field, f"t.c{at}") for at, field in enumerate(described)]

    def rows_of(self, target: Target) -> str:
        """Columns go by position, since a query may repeat a name."""
        return f"{self.relation(target)} t({', '.join(f'c{at}' for at in range(len(self._names)))})"

    def reference(self, name: str) -> str:
        return f"t.c{self._names.index(name)}"

    @contextmanager
    def _own_transaction(self) -> Iterator[None]:
        """A transaction on the user's idle connection, which holds no work of theirs."""
        if self._option(_AUTOCOMMIT) == "true":
            with self._between(["BEGIN", _APPLY_SETTINGS], ["ROLLBACK"], ["ROLLBACK"]):
                yield
            return
        try:
            self.session.execute(_APPLY_SETTINGS)  # the driver begins the transaction
            yield
        finally:
            with suppress(adbc.Error):
                self.session.connection.rollback()

    @contextmanager
    def _between(self, start: list[str], finish: list[str], undo: list[str]) -> Iterator[None]:
        """A savepoint lets the transaction outlive a failed or cancelled statement."""
        self._execute_all(start[:1])
        try:
            self._execute_all(start[1:])
            yield
        except BaseException:
            with suppress(adbc.Error):  # the connection may be lost
                self._execute_all(undo)
            raise
        self._execute_all(finish)

    def _option(self, name: str) -> str:
        return self.session.connection.get_option(name)

    def _execute_all(self, statements: list[str]) -> None:
        for statement in statements:
            self.session.execute(statement)
