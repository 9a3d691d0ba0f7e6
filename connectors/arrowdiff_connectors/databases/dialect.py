"""What it takes to read one kind of database exactly."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Generic, TypeVar

import pyarrow as pa

from arrowdiff_connectors.connector import Database
from arrowdiff_connectors.databases.catalogue import Catalogue, CatalogueEntry, Target
from arrowdiff_connectors.databases.checksums import Checksums
from arrowdiff_connectors.databases.columns import SelectedColumn, flag, refuse_misfits, select_list
from arrowdiff_connectors.databases.filters import Filters
from arrowdiff_connectors.databases.session import Session
from arrowdiff_connectors.databases.structure import Structures
from arrowdiff_connectors.patching import Patching
from arrowdiff_connectors.quoting import identifier
from arrowdiff_connectors.replicas import Replication
from arrowdiff_connectors.source import Batches
from arrowdiff_connectors.support.caching import cached_property

_COUNTS_IN_A_STATEMENT = 50

SessionT = TypeVar("SessionT", bound=Session, covariant=True)


@dataclass(frozen=True)
class Fetch:
    """What one statement is to fetch."""

    target: Target
    columns: Sequence[SelectedColumn]
    #: The primary key, or nothing.
    order: Sequence[SelectedColumn] = ()
    where: str = ""
    #: Whether it is sure to meet the values that the type check met.
    steady: bool = False


class Dialect(ABC, Generic[SessionT]):
    """Reads one kind of database through a session, and holds the database's other abilities."""

    #: Whether an index gives the rows in the order of the primary key, with no sort.
    has_key_order = True
    #: The quotation mark around a name.
    mark = '"'
    #: The driver's options for a statement that reads rows.
    read_options: ClassVar[Mapping[str, str]] = {}
    #: What lists the tables where the database registers no catalogue.
    default_catalogue: ClassVar[type[Catalogue]] = Catalogue

    def __init__(self, session: SessionT, database: Database) -> None:
        self.session, self.database = session, database
        #: The `warnings` and `left_out` of the source that is using it now.
        self.warnings: list[str] = []
        self.left_out: list[tuple[str | None, str]] = []

    @cached_property
    def catalogue(self) -> Catalogue:
        return self._ability(self.database.catalogue) or self.default_catalogue(self)

    @cached_property
    def structures(self) -> Structures:
        return self._ability(self.database.structure) or Structures(self)

    @cached_property
    def filters(self) -> Filters:
        return self._ability(self.database.filters) or Filters(self)

    @cached_property
    def checksums(self) -> Checksums | None:
        checksums = self._ability(self.database.checksums)
        return checksums if checksums and checksums.is_available() else None

    @cached_property
    def patching(self) -> Patching | None:
        return self._ability(self.database.patching)

    @cached_property
    def replication(self) -> Replication | None:
        return self._ability(self.database.replication)

    @abstractmethod
    def begin(self) -> None:
        """Start the read-only snapshot of a connection that is not borrowed."""

    def end(self) -> bool:
        """Give up the snapshot. Return False if only closing the connection can do that."""
        return False

    def share_snapshot(self) -> str | None:
        """A name by which another connection can join the snapshot, if the database has those."""
        return None

    def join_snapshot(self, name: str) -> None:
        raise NotImplementedError

    def ping(self) -> None:
        """Raise if the connection is lost. Not every database takes `SELECT 1`."""
        self.catalogue.tables("arrowdiff", None)

    def declared_schemas(self, tables: Sequence[CatalogueEntry]) -> list[pa.Schema] | None:
        """The columns of many tables, where the catalogue can tell them all at once."""
        return None

    def row_count(self, target: Target) -> int:
        return int(self.session.rows(f"SELECT count(*) FROM {self.rows_of(target)}")[0][0])

    def row_counts(self, tables: Sequence[CatalogueEntry]) -> list[int]:
        counts: list[int] = []
        for start in range(0, len(tables), _COUNTS_IN_A_STATEMENT):
            sql = " UNION ALL ".join(
                f"SELECT {number} AS n, count(*) AS c FROM {self.rows_of(table)}"
                for number, table in enumerate(tables[start : start + _COUNTS_IN_A_STATEMENT])
            )
            counts += [int(count) for _, count in sorted(self.session.rows(sql))]
        return counts

    @abstractmethod
    def declared_columns(self, target: Target) -> list[SelectedColumn]:
        """The columns, from their types alone."""

    def checked_columns(
        self, target: Target, declared: Sequence[SelectedColumn], where: str
    ) -> list[SelectedColumn]:
        """The type check: one aggregate finds the columns with misfits, which then fall back.

        A fallback may have misfits of its own, so it is checked in the next round.
        """
        columns, unchecked = list(declared), list(range(len(declared)))
        while doubtful := {at: wider for at in unchecked if (wider := columns[at].fallback)}:
            checks = ", ".join(f"max({flag([columns[at].misfit])})" for at in doubtful)
            [found] = self.session.rows(f"SELECT {checks} FROM {self.rows_where(target, where)}")
            unchecked = [at for at, misfit in zip(doubtful, found, strict=True) if int(misfit or 0)]
            for at in unchecked:
                columns[at] = replace(doubtful[at], cell=columns[at].cell)
        return columns

    def fetch(self, request: Fetch) -> Batches:
        """Yield the results of the columns' expressions."""
        misfits = [
            column.misfit for column in request.columns if column.misfit and not request.steady
        ]
        sql = f"SELECT {select_list(request.columns)}"
        if misfits:
            sql += f", {flag(misfits)}"
        sql += f" FROM {self.rows_where(request.target, request.where)}{self.order_by(request)}"
        with closing(self.session.stream(sql, self.read_options)) as batches:
            for batch in filter(len, batches):
                if misfits:
                    refuse_misfits(batch.columns[-1].cast(pa.int32()))
                yield batch

    def scope(self) -> AbstractContextManager[object]:
        """A context around each use of the session, for settings or to recover from an error."""
        return nullcontext()

    def hold(self, target: Target) -> None:
        """Make sure that the snapshot still has the target's rows, and keeps them."""

    def rows_where(self, target: Target, where: str) -> str:
        rows = self.rows_of(target)
        return f"{rows} WHERE {where}" if where else rows

    def order_by(self, request: Fetch) -> str:
        cells = ", ".join(column.cell for column in request.order if self.has_key_order)
        return f" ORDER BY {cells}" if cells else ""

    def quote(self, name: str) -> str:
        return identifier(name, mark=self.mark)

    def relation(self, target: Target) -> str:
        """The target in a FROM clause, where a statement that writes is a syntax error."""
        if isinstance(target, str):
            return f"({target}\n)"  # the line break ends a trailing comment
        return ".".join(map(self.quote, filter(None, (target.catalog, target.schema, target.name))))

    def rows_of(self, target: Target) -> str:
        """The FROM clause that the columns' expressions refer to."""
        return f"{self.relation(target)} t"

    def reference(self, name: str) -> str:
        return f"t.{self.quote(name)}"  # without the alias, some read a quoted name as a string

    def _ability(self, path: str) -> Any:
        return self.database.load_class(path)(self) if path else None
