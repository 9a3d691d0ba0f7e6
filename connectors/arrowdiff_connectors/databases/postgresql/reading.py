"""PostgreSQL, through its ADBC driver."""

import codecs
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace
from typing import ClassVar
from urllib.parse import quote

import adbc_driver_manager as adbc
import pyarrow as pa

from arrowdiff_connectors.connector import Database
from arrowdiff_connectors.databases.addresses import ServerSource, Uri
from arrowdiff_connectors.databases.catalogue import CatalogueEntry, Target, is_stored
from arrowdiff_connectors.databases.columns import SelectedColumn
from arrowdiff_connectors.databases.dialect import Dialect
from arrowdiff_connectors.databases.postgresql import DATABASE, transactions
from arrowdiff_connectors.databases.postgresql.types import exact_column
from arrowdiff_connectors.databases.session import AdbcSession
from arrowdiff_connectors.errors import SourceError, import_extra, require_release
from arrowdiff_connectors.messages import Message, Option
from arrowdiff_connectors.metadata import bits_field
from arrowdiff_connectors.quoting import literal
from arrowdiff_connectors.support.caching import cached_property

# The catalogue's rows are those of the snapshot, while the function gives the present file.
_NEWER_THAN_THE_SNAPSHOT = """
    SELECT relation::regclass::text FROM pg_locks WHERE pid = pg_backend_pid()
    AND pg_relation_filenode(relation) <> coalesce(
        (SELECT CASE relfilenode WHEN 0 THEN pg_relation_filenode(oid) ELSE relfilenode END
         FROM pg_class WHERE oid = relation), 0)
    AND pg_get_indexdef(relation) IS NULL"""
_COLUMNS_OF_MANY = """
    SELECT coalesce(names, '{{}}'), coalesce(types, '{{}}')
    FROM unnest(ARRAY[{}]::regclass[]) WITH ORDINALITY AS listed(relation, place),
    LATERAL (SELECT array_agg(attname::text ORDER BY attnum),
                    array_agg(format_type(atttypid, atttypmod) ORDER BY attnum)
             FROM pg_attribute WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped
    ) AS columns(names, types) ORDER BY place"""
_MOST_COLUMNS_IN_A_QUERY = 1600
# A server has room for only so many locks.
_MOST_HELD = 16
_REDSHIFT_HOST = re.compile(r"\.redshift(?:-serverless)?\.amazonaws\.com", re.IGNORECASE)
_REDSHIFT = (
    "Redshift cannot be read over postgresql://, since it lacks PostgreSQL's binary COPY. "
    "Install Redshift's own ADBC driver and write redshift://, or UNLOAD the table as Parquet."
)
_HIDDEN_ROWS = (None, "any rows that row-level security hides")


class PostgresSource(ServerSource):
    accepts = ServerSource.accepts | {"encoding"}

    def connect(self) -> "Postgres":
        uri = self.uri()
        if _REDSHIFT_HOST.search(uri.hosts):
            raise SourceError(_REDSHIFT)
        row_security = uri.pairs().get("row_security", "off")
        if row_security not in ("on", "off"):
            raise SourceError("row_security in its URI must be on or off.")
        driver = import_extra("adbc_driver_postgresql", "postgresql")
        require_release("adbc_driver_postgresql", "1.13")
        session = AdbcSession.on(driver.connect(_for_libpq(uri)), self.resources)
        if session.execute("SELECT 1 WHERE version() LIKE '%Redshift%'") == 1:
            raise SourceError(_REDSHIFT)
        dialect = Postgres(session, DATABASE, row_security == "on")
        if self.options.encoding:
            self._apply_encoding(dialect, self.options.encoding)
        return dialect

    def _apply_encoding(self, dialect: "Postgres", encoding: str) -> None:
        [(own,)] = dialect.session.rows("SELECT current_setting('server_encoding')")
        if own != "SQL_ASCII":
            warning = Message(Option("encoding"), f" is not needed: the database says it is {own}.")
            if warning not in self.warnings:
                self.warnings.append(warning)
            return
        dialect.encoding = _encoding_name(encoding)
        if dialect.encoding:
            dialect.database = replace(DATABASE, patching="")  # it would write UTF-8


def _encoding_name(encoding: str) -> str:
    """PostgreSQL's name for an encoding, or the empty string for UTF-8, which needs no change."""
    with suppress(LookupError):
        encoding = re.sub("^cp", "win", codecs.lookup(encoding).name)
    return "" if encoding.startswith("utf-8") else encoding


def _for_libpq(uri: Uri) -> str:
    """libpq quotes a URI that it cannot parse, and by default waits for a server for ever."""
    pairs = {"fallback_application_name": "arrowdiff", **uri.pairs()}
    pairs.pop("row_security", None)
    if uri.password is not None:
        pairs["password"] = uri.password
    if "PGCONNECT_TIMEOUT" not in os.environ:
        pairs.setdefault("connect_timeout", "10")
    parameters = "&".join(f"{quote(name)}={quote(value, safe='')}" for name, value in pairs.items())
    return replace(uri, scheme="postgresql", password=None, parameters=parameters).text()


class Postgres(Dialect[AdbcSession]):
    read_options: ClassVar[Mapping[str, str]] = {
        "adbc.postgresql.batch_size_hint_bytes": str(4 << 20)
    }

    def __init__(
        self, session: AdbcSession, database: Database, row_security: bool = False
    ) -> None:
        super().__init__(session, database)
        self._row_security = row_security
        #: What is locked. Without its lock, a TRUNCATE would empty a table in the snapshot too.
        self._held: set[Target] = set()
        self._query_width = 0
        #: The encoding of the text in a SQL_ASCII database, where the user gave one.
        self.encoding = ""

    def begin(self) -> None:
        self.session.execute(transactions.beginning(self._row_security))

    def end(self) -> bool:
        self._held.clear()
        self.session.execute("ROLLBACK")
        return True

    def share_snapshot(self) -> str:
        self._held.clear()
        return transactions.exported_snapshot(self.session)

    def join_snapshot(self, name: str) -> None:
        self.session.execute(f"ROLLBACK; {transactions.beginning(self._row_security, name)}")

    def ping(self) -> None:
        self.session.execute("SELECT 1")

    def declared_schemas(self, tables: Sequence[CatalogueEntry]) -> list[pa.Schema] | None:
        """One query lists all the columns, and one more has the driver describe each type once."""
        relations = [literal(Dialect.relation(self, table)) for table in tables]
        found = self.session.rows(_COLUMNS_OF_MANY.format(", ".join(relations)))
        types = sorted({sql_type for _, sql_types in found for sql_type in sql_types})
        if not 0 < len(types) <= _MOST_COLUMNS_IN_A_QUERY:
            return None
        nulls = ", ".join(f"NULL::{sql_type}" for sql_type in types)
        described = self.session.prepare(f"SELECT {nulls}")
        fields = {
            sql_type: exact_column(field, "t").field
            for sql_type, field in zip(types, described, strict=True)
        }
        return [
            pa.schema(
                [
                    fields[sql_type].with_name(name)
                    for name, sql_type in zip(names, sql_types, strict=True)
                ]
            )
            for names, sql_types in found
        ]

    def row_counts(self, tables: Sequence[CatalogueEntry]) -> list[int]:
        counts = super().row_counts(tables)
        if not self.session.borrowed:
            self._refuse_replaced_tables()
            self._release()
        return counts

    def scope(self) -> AbstractContextManager[None]:
        if not self.session.borrowed:
            return self._recovering()
        option = self.session.connection.get_option
        is_idle = option("adbc.postgresql.transaction_status") == "idle"
        autocommits = option("adbc.connection.autocommit") == "true"
        # Without autocommit, the driver cannot return to a savepoint once a statement has failed.
        self.session.may_interrupt = is_idle or autocommits
        return transactions.borrowing(self.session, is_idle, autocommits)

    def hold(self, target: Target) -> None:
        if self.session.borrowed or target in self._held:
            return
        self.session.describe(f"SELECT FROM {self.relation(target)} t LIMIT 0")
        self._refuse_replaced_tables()
        self._held.add(target)

    def declared_columns(self, target: Target) -> list[SelectedColumn]:
        if len(self._held) >= _MOST_HELD:
            self._release()
        # The statement is not run, so it needs no right to any column.
        described = self.session.prepare(f"SELECT * FROM {self.relation(target)} t")
        if self.settings["row_security"] == "on" and _HIDDEN_ROWS not in self.left_out:
            self.left_out.append(_HIDDEN_ROWS)
        if isinstance(target, str):
            self._query_width = len(described)
            return [
                exact_column(field, f"t.c{at}", self.encoding) for at, field in enumerate(described)
            ]
        columns = [
            exact_column(field, self.reference(field.name), self.encoding) for field in described
        ]
        if any(column.sql_type == "bit" for column in columns):
            columns = self._with_bit_widths(target, columns)
        return [
            replace(column, readable=False, fallback=None)
            if column.field.name in target.forbidden
            else column
            for column in columns
        ]

    def checked_columns(
        self, target: Target, declared: Sequence[SelectedColumn], where: str
    ) -> list[SelectedColumn]:
        """Lock and check in one round trip. Only a misfit or a replaced table takes more."""
        if is_stored(target) and not self.session.borrowed:
            tests = [f"({column.misfit})" for column in declared if column.fallback]
            misfits = " OR ".join(tests) or "false"
            rows = self.rows_where(target, f"({misfits}) AND {where or 'true'}")
            doubts = f"""
                SELECT FROM {self.rows_of(target)} LIMIT 0;
                ({_NEWER_THAN_THE_SNAPSHOT})
                UNION ALL SELECT '' WHERE EXISTS (SELECT FROM {rows})"""
            if self.session.execute(doubts) == 0:
                self._held.add(target)
                return list(declared)
        self.hold(target)
        return super().checked_columns(target, declared, where)

    def relation(self, target: Target) -> str:
        is_alone = isinstance(target, CatalogueEntry) and target.without_inheritors
        return f"ONLY {super().relation(target)}" if is_alone else super().relation(target)

    def rows_of(self, target: Target) -> str:
        """A query's columns go by position, since it may repeat a name."""
        if isinstance(target, CatalogueEntry):
            return super().rows_of(target)
        return f"{self.relation(target)} t({', '.join(f'c{n}' for n in range(self._query_width))})"

    @cached_property
    def settings(self) -> dict[str, str]:
        names = "unnest(ARRAY['row_security', 'server_encoding', 'server_version_num']) name"
        return dict(self.session.rows(f"SELECT name, current_setting(name) FROM {names}"))

    @contextmanager
    def _recovering(self) -> Iterator[None]:
        """Keep the snapshot when a statement fails or is cancelled, and explain known errors."""
        try:
            yield
        except BaseException as error:
            with suppress(adbc.Error):  # the connection may be lost
                self._release()
            if isinstance(error, adbc.Error) and "row-level security" in str(error):
                raise SourceError(
                    "row-level security would hide some of its rows. To compare only those that "
                    "your role sees, add ?row_security=on to its URI."
                ) from None
            if 'invalid byte sequence for encoding "UTF8"' in str(error) and not self.encoding:
                raise SourceError(
                    "it holds text that is not UTF-8, as a SQL_ASCII database may. Give its "
                    "encoding, such as ",
                    Option("encoding", "cp1252"),
                    ".",
                ) from None
            raise

    def _with_bit_widths(
        self, table: CatalogueEntry, columns: Sequence[SelectedColumn]
    ) -> list[SelectedColumn]:
        """Only the catalogue tells the width of a bit(n)."""
        definition = self.catalogue.definition(table)
        types = {column.name: column.type for column in definition.columns} if definition else {}
        marked = []
        for column in columns:
            if width := re.fullmatch(r"bit\((\d+)\)", types.get(column.field.name, "")):
                column = replace(column, field=bits_field(column.field, int(width[1])))
            marked.append(column)
        return marked

    def _refuse_replaced_tables(self) -> None:
        if replaced := self.session.rows(_NEWER_THAN_THE_SNAPSHOT):
            raise SourceError(
                f"{replaced[0][0]} was truncated or replaced during the comparison. Run it again."
            )

    def _release(self) -> None:
        self._held.clear()
        self.session.execute(transactions.UNDO)
