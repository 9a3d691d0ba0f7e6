"""What it takes to read one kind of database exactly."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np
import pyarrow as pa

from arrowdiff_connectors.databases.checksums import Checksums
from arrowdiff_connectors.databases.filters import Filters
from arrowdiff_connectors.databases.selected import SelectedColumn
from arrowdiff_connectors.databases.session import Session
from arrowdiff_connectors.databases.targets import CatalogueEntry, Target
from arrowdiff_connectors.definitions import TableDefinition
from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.messages import Option
from arrowdiff_connectors.metadata import mixed_field
from arrowdiff_connectors.source import Batches

SessionT = TypeVar("SessionT", bound=Session, covariant=True)


@dataclass(frozen=True)
class Fetch:
    """What one statement is to fetch."""

    target: Target
    columns: Sequence[SelectedColumn]
    #: The primary key, or nothing.
    order: Sequence[SelectedColumn] = ()
    where: str = ""
    #: Whether it is sure to meet the values that the survey met.
    steady: bool = False


def null_column(name: str) -> SelectedColumn:
    return SelectedColumn(
        pa.field(name, pa.null()), ["NULL"], lambda parts: pa.nulls(len(parts[0]))
    )


def mixed_column(
    name: str, members: dict[str, pa.DataType], expressions: Sequence[str]
) -> SelectedColumn:
    """A column of several types, with one expression for each."""
    return SelectedColumn(
        mixed_field(name, members),
        expressions,
        lambda parts: pa.StructArray.from_arrays(parts, names=list(members)),
    )


class Dialect(ABC, Generic[SessionT]):
    name = ""
    #: Whether an index gives the rows in the order of the primary key, with no sort.
    has_key_order = True

    def __init__(self, session: SessionT) -> None:
        self.session = session
        #: The lists of the source that is using it.
        self.warnings: list[str] = []
        self.left_out: list[tuple[str | None, str]] = []

    @abstractmethod
    def begin(self) -> None:
        """Start the read-only snapshot of a connection that is not borrowed."""

    def end(self) -> bool:
        """Give up the snapshot. False where that takes closing the connection."""
        return False

    @abstractmethod
    def catalogue(self, name: str | None, schema: str | None) -> list[CatalogueEntry]:
        """At least the tables that the name may mean, or all. `schema` is the user's choice."""

    @abstractmethod
    def primary_key(self, table: CatalogueEntry) -> list[str]: ...

    def definition(self, table: CatalogueEntry) -> TableDefinition | None:
        return None

    @abstractmethod
    def declared_columns(self, target: Target) -> list[SelectedColumn]:
        """The columns, from their types alone."""

    @abstractmethod
    def surveyed(
        self, target: Target, declared: Sequence[SelectedColumn], where: str
    ) -> list[SelectedColumn]:
        """The columns, in types that hold every value of these rows."""

    @abstractmethod
    def fetch(self, request: Fetch) -> Batches:
        """Yield the columns' expressions."""

    def filters(self) -> Filters:
        return Filters()

    def checksums(self) -> Checksums | None:
        return None

    def scope(self) -> AbstractContextManager[object]:
        """What surrounds each use of the session."""
        return nullcontext()

    def hold(self, target: Target) -> None:
        """Make sure that the snapshot still has the target's rows, and keeps them."""

    def rows_where(self, target: Target, where: str) -> str:
        return self.rows_of(target) + f" WHERE {where}" * bool(where)

    def order_by(self, request: Fetch) -> str:
        cells = ", ".join(column.cell for column in request.order if self.has_key_order)
        return cells and f" ORDER BY {cells}"

    def quote(self, name: str) -> str:
        return '"' + name.replace('"', '""') + '"'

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


def refuse_misfits(marks: pa.Array) -> None:
    """Raise if a row is marked with 1: it holds a value that its column's type cannot."""
    if np.from_dlpack(marks).any():
        raise SourceError(
            "its values changed in kind while they were read. Compare a copy at rest."
        )


def select_list(columns: Iterable[SelectedColumn]) -> str:
    return ", ".join(expression for column in columns for expression in column.expressions)


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def literals(texts: Iterable[str]) -> str:
    return ", ".join(map(literal, texts))


def build_all(columns: Iterable[SelectedColumn], results: Iterable[pa.Array]) -> list[pa.Array]:
    """Make the columns from the results of their expressions. Further results are left out."""
    parts = iter(results)
    return [column.build([next(parts) for _ in column.expressions]) for column in columns]


def assemble(fetched: pa.RecordBatch, columns: Sequence[SelectedColumn]) -> pa.RecordBatch:
    arrays = build_all(columns, fetched.columns)
    for column, array in zip(columns, arrays, strict=True):
        try:
            array.validate(full=True)  # drivers pass on whatever bytes a text value holds
        except pa.ArrowInvalid as error:
            raise SourceError(
                f"column {column.field.name!r} holds a value that is not a valid {array.type} "
                f"({error}). Cast it to binary or text in a query, or set ",
                Option("ignore", column.field.name),
                ".",
            ) from error
    return pa.RecordBatch.from_arrays(arrays, names=[column.field.name for column in columns])
