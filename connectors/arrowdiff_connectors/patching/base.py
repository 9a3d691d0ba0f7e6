"""Values and conditions as one database's SQL. Each method works on a whole array."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff_connectors.definitions import ColumnDefinition, TableDefinition
from arrowdiff_connectors.patching import texts
from arrowdiff_connectors.patching.effects import Effects
from arrowdiff_connectors.patching.framing import Framing
from arrowdiff_connectors.patching.values import Values
from arrowdiff_connectors.quoting import identifier
from arrowdiff_connectors.support.buffers import Mask


@dataclass(frozen=True)
class StoredColumn:
    """A column of the table to patch."""

    table: TableDefinition
    definition: ColumnDefinition
    #: Its name in SQL.
    sql: str
    #: The Arrow type of its ordinary values, and their `Values.family`.
    field: pa.Field
    family: str


class Patching(ABC):
    """How one kind of database is patched. The defaults are standard SQL."""

    framing: Framing
    insert, update = "INSERT", "UPDATE"
    #: Words that follow an insert's columns, and a SELECT of constants.
    after_insert_columns = from_nothing = ""
    #: Whether a row can be deleted in the transaction that removes the references to it.
    sees_own_deletes = True
    #: False where a column takes values of any type.
    has_fixed_types = True

    def __init__(self, dialect: Any) -> None:
        self.dialect, self.session = dialect, dialect.session

    @abstractmethod
    def effects(self, table: Any, definition: TableDefinition) -> Effects:
        """Read what writing to a table sets off. `table` is its `CatalogueEntry`."""

    @abstractmethod
    def spell(self, values: Values, column: StoredColumn) -> pa.Array:
        """A literal for each value of a type that the database has. NULL stays NULL."""

    @abstractmethod
    def quoted(self, text: pa.Array) -> pa.Array:
        """Text as literals that hold no backslash of the value's and no unprintable character."""

    @abstractmethod
    def same(self, column: StoredColumn, literals: pa.Array, is_key: bool) -> pa.Array:
        """Conditions that the cell is the value, in any collation. A key's can use an index."""

    def name(self, *parts: str) -> str:
        return identifier(*parts)

    def is_null(self, column: StoredColumn) -> str:
        return f"{column.sql} IS NULL"

    def as_text(self, cell: str) -> str:
        """SQL for a text that is the same only for the same value."""
        return f"CAST({cell} AS VARCHAR)"

    def one_row(self, table: str, identities: pa.Array, cells: pa.Array) -> pa.Array:
        """Conditions that exactly one row meets an identity, and that it has these cells."""
        return texts.join("(SELECT ", cells, f" FROM {table} WHERE ", identities, ")")

    def beyond(self, values: Values, declared: str, column: StoredColumn) -> Mask:
        """Mark the flat values that Arrow's type holds and the declared one does not."""
        return np.zeros(len(values), bool)

    def specials(self, column: StoredColumn) -> str:
        """A pattern for the text of the column's values that Arrow's type lacks, or none."""
        return ""

    def seen(self, values: Values, column: StoredColumn) -> pa.Array:
        """Literals for values that were read from the column."""
        if values.family == "null":
            return texts.no_texts(len(values))
        if values.family == "mixed":
            return pc.coalesce(*(self.spell(member, column) for member in values.members()))
        return self.spell(values, column)

    def new(self, values: Values, column: StoredColumn) -> pa.Array:
        """Literals for values of any type, and NULL for each that the column cannot hold."""
        converted = values.converted(column.field)
        is_beyond = self._any_beyond(converted, column.definition.type, column)
        literals = self.seen(converted.only(~is_beyond), column)
        if (pattern := self.specials(column)) and literals.null_count > values.array.null_count:
            text = values.text()
            special = texts.only(text, texts.matches(text, pattern))
            literals = pc.coalesce(literals, self.quoted(special))
        return literals

    def _any_beyond(self, values: Values, declared: str, column: StoredColumn) -> Mask:
        found = np.zeros(len(values), bool)
        if values.family in ("list", "map"):
            rows, inner = values.rows_of_items(), declared.rpartition("[")[0]
            for items in values.items():
                found[rows[self._any_beyond(items, inner, column)]] = True
        elif values.family in ("struct", "mixed"):
            for member in values.members():
                found |= self._any_beyond(member, "", column)
        elif values.array.null_count < len(values):
            found = self.beyond(values, declared, column) & values.present()
        return found


@dataclass(frozen=True)
class PatchedTable:
    """A source's table, as what a patch is written for."""

    patching: Patching
    definition: TableDefinition
    #: These two ask the database, in the source's snapshot.
    effects: Callable[[], Effects]
    rows: Callable[[str], list[tuple[Any, ...]]]
