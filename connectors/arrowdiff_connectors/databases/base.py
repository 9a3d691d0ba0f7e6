"""What all database sources share: choosing the table, and reading it from one snapshot."""

import re
from abc import abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Self, TypeVar

import pyarrow as pa

from arrowdiff_connectors.connector import Database
from arrowdiff_connectors.databases.catalogue import CatalogueEntry, Target, is_stored
from arrowdiff_connectors.databases.checksums import Checksums
from arrowdiff_connectors.databases.columns import SelectedColumn, assemble
from arrowdiff_connectors.databases.dialect import Dialect, Fetch
from arrowdiff_connectors.databases.link import Link, SharedConnection, driver_errors
from arrowdiff_connectors.databases.naming import TableNames
from arrowdiff_connectors.databases.session import Session
from arrowdiff_connectors.definitions import Outline, TableDefinition
from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.locations import refuse_two_tables
from arrowdiff_connectors.messages import Option
from arrowdiff_connectors.options import ReadOptions
from arrowdiff_connectors.patching import Effects, PatchedTable
from arrowdiff_connectors.pushdown import BucketSum, Condition, Digest, Pushdown
from arrowdiff_connectors.replicas import Replica, Replication
from arrowdiff_connectors.source import Batches, Source
from arrowdiff_connectors.structure import SequenceState, Structure
from arrowdiff_connectors.support.caching import cached_property

_T = TypeVar("_T")
_ORDER_BY = re.compile(r"\border\s+by\b(?:[^()]|\([^()]*\))*\Z", re.IGNORECASE)
_FINAL_SEMICOLON = re.compile(r";\s*+(?:--[^\n']*+\s*+)*+\Z")


class DatabaseSource(Source):
    """A table or a query. Every read sees the snapshot that the first use of the source took."""

    accepts = frozenset({"query", "schema", "table", "views"})
    has_constraints = True
    has_snapshots = True

    def __init__(
        self, location: Any, options: ReadOptions | None = None, temp_dir: Path | None = None
    ) -> None:
        super().__init__(location, options, temp_dir)
        #: The location without its `#table`.
        self.address, self._fragment = self.split_location()
        self.name = self._full_name()
        self.has_order = self.runs_query() and bool(_ORDER_BY.search(self.options.query or ""))
        self._link = Link(SharedConnection())
        #: The snapshot in which the types were checked.
        self._checked_in: object | None = None
        #: The SQL condition that limited that check to some rows, if any did.
        self._checked_rows = ""

    @abstractmethod
    def split_location(self) -> tuple[Any, str]:
        """The database, and the table that the location names or the empty string."""

    @abstractmethod
    def connect(self) -> Dialect[Session]:
        """Open a session. Put what must be closed in `resources`, and passwords in `secrets`."""

    @property
    def resources(self) -> ExitStack:
        return self._link.connection.resources

    @property
    def secrets(self) -> set[str]:
        return self._link.connection.secrets

    def schema(self) -> pa.Schema:
        return pa.schema([column.field for column in self.selected_columns])

    def declared_schema(self) -> pa.Schema | None:
        declared = self._declared_columns
        if not any(column.fallback for column in declared):
            return None
        return pa.schema([column.field for column in declared])

    def limit_type_check(self, conditions: Sequence[Condition]) -> None:
        if not self._checked_in and self.declared_schema():
            declared = self._declared_columns
            pushdown = Pushdown(tuple(conditions))
            [self._checked_rows] = self.run(
                lambda dialect: dialect.filters.clauses(declared, pushdown)
            )

    def primary_key(self) -> list[str]:
        if not self._table:
            return []
        return list(self._primary_key or self._table.inherited_key or ())

    def estimated_rows(self) -> int | None:
        return self._table.rows if self._table else None

    def count_rows(self) -> int:
        target = self.target
        return self.run(lambda dialect: dialect.row_count(target))

    def runs_query(self) -> bool:
        """If a table is named too, the caller runs the query on its rows, as it does for a file."""
        return super().runs_query() and not (self._fragment or self.options.table)

    def tables(self) -> dict[str, Source]:
        if self._fragment or self.options.table or self.options.query:
            raise SourceError(
                "it names one table or query, but all tables are asked for. Name only the database."
            )
        listed, self.left_out[:] = self._table_names().listing()
        unlisted = self.run(lambda dialect: dialect.catalogue.unlisted(self.options.schema))
        self.left_out += [(None, reason) for reason in unlisted]
        return {label: self._child(table) for label, table in listed.items()}

    def open_table(self, name: str) -> Source:
        return self._child(self._table_names().find(name))

    def table_definition(self) -> TableDefinition | None:
        return self._definition

    def table_structure(self) -> Structure | None:
        return self._structure

    def sequence_states(self, columns: Collection[str]) -> list[SequenceState]:
        if not (table := self._table):
            return []
        return self.run(
            lambda dialect: dialect.structures.sequence_states(table, self._snapshot, columns)
        )

    def batches(self, columns: Sequence[int], order_by: Sequence[int]) -> Batches:
        return self._read_where(columns, order_by, [""])

    def batches_with_pushdown(
        self, columns: Sequence[int], order_by: Sequence[int], pushdown: Pushdown
    ) -> Batches:
        known = self.selected_columns
        if pushdown.buckets and (checksums := self._checksums):
            digest, buckets = pushdown.buckets
            clauses = [checksums.within(known, digest, buckets)] if buckets else []
        else:
            clauses = self.run(lambda dialect: dialect.filters.clauses(known, pushdown))
        yield from self._read_where(columns, order_by, clauses)

    def checksum_types(self) -> list[str] | None:
        if not self._checksums:
            return None
        return list(map(self._checksums.own_type, self.selected_columns))

    def bucket_sums(self, digest: Digest, count_keys: bool) -> dict[int, BucketSum | None]:
        known, target = self.selected_columns, self.target

        def sums(dialect: Dialect[Session]) -> dict[int, BucketSum | None]:
            assert dialect.checksums
            return dialect.checksums.sums(target, known, digest, count_keys)

        return self.run(sums)

    def _read_where(
        self, columns: Sequence[int], order_by: Sequence[int], clauses: Sequence[str]
    ) -> Batches:
        """The rows for which any of these SQL conditions holds. No row may meet two of them."""
        known = self.selected_columns
        wanted, order = ([known[at] for at in positions] for positions in (columns, order_by))
        for column in wanted:
            if not column.readable:
                raise SourceError(
                    f"your role may not read column {column.field.name!r}. Leave it out with ",
                    Option("ignore", column.field.name),
                    ".",
                )
        if order and [column.field.name for column in order] != self._primary_key:
            order = []
        yield from self._link.stream(self._fetch(Fetch(self.target, wanted, order), clauses))

    def patched_table(self) -> PatchedTable | None:
        table, definition = self.target, self._definition
        if not definition or not (patching := self.run(lambda dialect: dialect.patching)):
            return None

        def effects(dialect: Dialect[Session]) -> Effects:
            assert dialect.patching  # the connection may be another by now
            return dialect.patching.effects(table, definition)

        return PatchedTable(
            patching,
            definition,
            lambda: self.run(effects),
            lambda sql: self.run(lambda dialect: dialect.session.rows(sql)),
        )

    def replica_of(self, other: Source) -> Replica | None:
        table = self.target
        if not is_stored(table) or not self._database().replication:
            return None
        on_origin = None
        if isinstance(other, DatabaseSource) and other._database() is self._database():
            on_origin = other._ask_replication
        replica = Replica(lambda: self._ask_replication(lambda own: own.feeds(table)), on_origin)
        return replica if replica.feeds else None

    def _ask_replication(self, ask: Callable[[Replication], Any]) -> Any:
        return self.run(lambda dialect: dialect.replication and ask(dialect.replication))

    def _database(self) -> Database:
        return self.run(lambda dialect: dialect.database)

    def inheritors(self) -> list[str]:
        table = self._table
        if not table or not table.has_inheritors:
            return []
        names = self.run(lambda dialect: dialect.catalogue.inheritors(table))
        return [self._table_names().label_of(name, table) for name in names]

    def leave_out_inheritors(self) -> None:
        if self._table and self._table.has_inheritors:
            self.target = replace(self._table, without_inheritors=True)

    def renew_snapshot(self) -> bool:
        self._link.look_up(lambda: self._link.connection.end_snapshot())
        return True

    def share_snapshot(self) -> str | None:
        return self.run(lambda dialect: dialect.share_snapshot())

    def join_snapshot(self, name: str) -> None:
        self.run(lambda dialect: dialect.join_snapshot(name))

    def is_connected(self) -> bool:
        dialect = self._link.connection.dialect
        if self.files() or (dialect and dialect.session.borrowed):  # neither could be opened again
            return True

        def ask() -> None:
            with driver_errors(self.secrets):
                self._link.connection.begun(self.connect).ping()

        try:
            self._link.look_up(ask)
        except SourceError:
            return False
        return True

    def outlines(self, tables: Sequence[Source], counted: bool) -> dict[Source, Outline]:
        entries = [own._table for own in tables if isinstance(own, DatabaseSource) and own._table]
        schemas = self.run(lambda dialect: dialect.declared_schemas(entries))
        schemas = schemas or [table.schema() for table in tables]
        counts: Sequence[int | None] = [None] * len(tables)
        if counted:
            counts = self.run(lambda dialect: dialect.row_counts(entries))
        return dict(zip(tables, map(Outline, schemas, counts), strict=True))

    def cancel(self) -> None:
        super().cancel()
        self._link.cancel()

    def close(self) -> None:
        self._link.close()

    def run(self, ask: Callable[[Dialect[Session]], _T]) -> _T:
        """Ask the database something, in the snapshot. It ends a read that is under way."""

        def asked() -> _T:
            with self.using() as dialect:
                return ask(dialect)

        return self._link.look_up(asked)

    @contextmanager
    def using(self) -> Iterator[Dialect[Session]]:
        with driver_errors(self.secrets, may_quote_values=False):
            dialect = self._link.connection.begun(self.connect)
        with driver_errors(self.secrets):
            dialect.warnings, dialect.left_out = self.warnings, self.left_out
            with dialect.scope():
                if self._checked_in:
                    dialect.hold(self.target)
                yield dialect

    @cached_property
    def target(self) -> Target:
        refuse_two_tables(self._fragment, self.options.table)
        name = self._fragment or self.options.table or None
        if name or self.options.query is None:
            return self._table_names().choose(name)
        if self.options.schema:
            raise SourceError(Option("schema"), " does not apply to a query. Name it in the query.")
        return _FINAL_SEMICOLON.sub("", self.options.query)

    @property
    def _table(self) -> CatalogueEntry | None:
        """The target, unless that is a query."""
        return self.target if isinstance(self.target, CatalogueEntry) else None

    @property
    def _snapshot(self) -> object:
        return self._link.connection.snapshot

    @cached_property
    def selected_columns(self) -> list[SelectedColumn]:
        target, known = self.target, self.__dict__.pop("_declared_columns", None)

        def check(dialect: Dialect[Session]) -> list[SelectedColumn]:
            declared = known or dialect.declared_columns(target)
            columns = dialect.checked_columns(target, declared, self._checked_rows)
            self._checked_in = self._snapshot
            return columns

        return self.run(check)

    @cached_property
    def _declared_columns(self) -> list[SelectedColumn]:
        target = self.target
        if self._checked_in:
            return []
        return self.run(lambda dialect: dialect.declared_columns(target))

    @cached_property
    def _checksums(self) -> Checksums | None:
        """Both scans must see one snapshot, which a borrowed connection need not give."""
        return self.run(lambda dialect: None if dialect.session.borrowed else dialect.checksums)

    @cached_property
    def _primary_key(self) -> list[str]:
        if not (table := self._table):
            return []
        if table.primary_key is not None:
            return list(table.primary_key)
        return self.run(lambda dialect: dialect.catalogue.primary_key(table))

    @cached_property
    def _definition(self) -> TableDefinition | None:
        if not (table := self._table):
            return None
        return self.run(lambda dialect: dialect.catalogue.definition(table))

    @cached_property
    def _structure(self) -> Structure | None:
        if not (table := self._table):
            return None
        structures, declared = self.run(
            lambda dialect: (dialect.structures, dialect.structures.declared(table, self._snapshot))
        )
        if not declared:
            return None
        names = self._table_names()
        labels = {place: names.label_of(key, table) for place, key in declared.parents.items()}
        return structures.structure(declared, labels)

    def _fetch(self, request: Fetch, clauses: Sequence[str]) -> Batches:
        with self.using() as dialect:
            checked = self._checked_in is self._snapshot and not self._checked_rows
            steady = checked and is_stored(request.target) and not dialect.session.borrowed
            for clause in clauses:
                part = replace(request, where=clause, steady=steady)
                with closing(dialect.fetch(part)) as batches:
                    for batch in batches:
                        yield assemble(batch, request.columns)

    def _table_names(self) -> TableNames:
        def look_up(name: str | None) -> list[CatalogueEntry]:
            return self.run(lambda dialect: dialect.catalogue.tables(name, self.options.schema))

        return TableNames(look_up, self.options.schema, bool(self.options.views))

    def _child(self, table: CatalogueEntry) -> Self:
        schema = self.options.schema if table.in_default_schema else None
        options = replace(self.options, table=table.label, schema=schema)
        child = type(self)(self.location, options, self.temp_dir)
        child._link, child.target = Link(self._link.connection), table
        return child

    def _full_name(self) -> str:
        table, schema = self._fragment or self.options.table or "", self.options.schema
        if schema and not table.casefold().startswith(f"{schema}.".casefold()):
            table = f"{schema}.{table or '*'}"
        database = self.name.removesuffix(f"#{self._fragment}")
        return f"{database}#{table}" if table else database
