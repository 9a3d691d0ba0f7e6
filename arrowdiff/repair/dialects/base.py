"""What the dialects share. Each method works on a whole array of values or statements."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff.engine.columns import arrays
from arrowdiff.engine.columns.buffers import Mask, to_numpy
from arrowdiff.engine.columns.formatting import as_text, join
from arrowdiff.engine.resources.workspace import Workspace
from arrowdiff.plan.kinds import Kind, kind_of
from arrowdiff.repair.conversion import convert
from arrowdiff.repair.dialects.texts import matches, no_texts
from arrowdiff.repair.masks import only, present
from arrowdiff_connectors.interface import ColumnDefinition, TableDefinition

STALE = "This patch is stale"


@dataclass(frozen=True)
class StoredColumn:
    """A column of the right side's table. `field` is the Arrow type of its ordinary values."""

    table: TableDefinition
    definition: ColumnDefinition
    #: Its name in SQL.
    sql: str
    field: pa.Field
    kind: Kind


class PatchDialect(ABC):
    #: What comes before the statements.
    opening: str
    #: Words for an insert's columns to be followed by, and for a SELECT of constants.
    after_insert_columns = from_nothing = ""
    insert, update = "INSERT", "UPDATE"
    #: Whether a row can be deleted in the transaction that deletes those which refer to it.
    sees_own_deletes = True

    @abstractmethod
    def closing(self, statements: int) -> str:
        """What commits the transaction if each statement met its row, and else undoes it."""

    @abstractmethod
    def checked(
        self, statements: pa.Array, table: str, guards: pa.Array, is_insert: bool
    ) -> pa.Array:
        """Each statement, ended, with what notices that it met no row."""

    @abstractmethod
    def spell(self, array: pa.Array, kind: Kind, column: StoredColumn) -> pa.Array:
        """A literal for each value of a type that the database has. NULL stays NULL."""

    @abstractmethod
    def quoted(self, text: pa.Array) -> pa.Array:
        """Text as literals that hold no backslash of the value's and no unprintable character."""

    @abstractmethod
    def same(self, column: StoredColumn, literals: pa.Array, is_key: bool) -> pa.Array:
        """Conditions that no collation loosens. A key's can use an index."""

    def block(self, table: str, statements: str) -> str:
        return statements

    def name(self, *parts: str) -> str:
        return ".".join('"' + part.replace('"', '""') + '"' for part in parts)

    def is_null(self, column: StoredColumn) -> str:
        return f"{column.sql} IS NULL"

    def beyond(self, array: pa.Array, kind: Kind, declared: str, column: StoredColumn) -> Mask:
        """The flat values that Arrow's type holds and the declared one does not."""
        return np.zeros(len(array), bool)

    def specials(self, column: StoredColumn) -> str:
        """A pattern for the text of the column's values that Arrow's type lacks, or none."""
        return ""

    def stored_column(
        self, table: TableDefinition, definition: ColumnDefinition, field: pa.Field
    ) -> StoredColumn:
        if is_widened(field, definition):
            field = field.type[0]
        return StoredColumn(table, definition, self.name(definition.name), field, kind_of(field))

    def seen(self, array: pa.Array, kind: Kind, column: StoredColumn) -> pa.Array:
        """Literals for values that were read from the column."""
        array = arrays.decoded(array)
        if kind.family == "null":
            return no_texts(len(array))
        if kind.family == "mixed":
            members = zip(array.flatten(), kind.children, strict=True)
            return pc.coalesce(*(self.spell(*member, column) for member in members))
        return self.spell(array, kind, column)

    def new(
        self, array: pa.Array, kind: Kind, column: StoredColumn, workspace: Workspace
    ) -> pa.Array:
        """Literals for values of any type, and NULL for each that the column cannot hold."""
        values = convert(array, kind, column.field, workspace)
        is_beyond = self._any_beyond(values, column.kind, column.definition.type, column)
        literals = self.seen(only(values, ~is_beyond), column.kind, column)
        if (pattern := self.specials(column)) and literals.null_count > array.null_count:
            text = as_text(array, kind)
            literals = pc.coalesce(literals, self.quoted(only(text, matches(text, pattern))))
        return literals

    def _any_beyond(self, array: pa.Array, kind: Kind, declared: str, column: StoredColumn) -> Mask:
        found = np.zeros(len(array), bool)
        if kind.family in ("list", "map"):
            lists = arrays.map_items(array, lambda items: items)
            items, rows = lists.flatten(), to_numpy(pc.list_parent_indices(lists))
            inner = declared.rpartition("[")[0]
            parts = [items] if kind.family == "list" else items.flatten()
            for part, child in zip(parts, kind.children, strict=True):
                found[rows[self._any_beyond(part, child, inner, column)]] = True
        elif kind.children:
            for member, child in zip(array.flatten(), kind.children, strict=True):
                found |= self._any_beyond(member, child, "", column)
        elif array.null_count < len(array):
            found = self.beyond(array, kind, declared, column) & present(array, kind)
        return found


def is_widened(field: pa.Field, definition: ColumnDefinition | None) -> bool:
    """Whether a typed column was read with a second member, for values that Arrow's type lacks."""
    is_own = definition is None or definition.type.startswith("UNION")
    is_mixed = kind_of(field).family == "mixed"
    return is_mixed and not is_own and [it.name for it in field.type] == ["value", "text"]


def both(first: pa.Array, second: pa.Array) -> pa.Array:
    return join(first, " AND ", second)
