"""Conditions and lists of keys in PostgreSQL's SQL."""

from collections.abc import Sequence

from arrowdiff_connectors.databases.columns import SelectedColumn
from arrowdiff_connectors.databases.filters import Filters, Key, Operand
from arrowdiff_connectors.quoting import escaped_identifier, literal
from arrowdiff_connectors.support.caching import cached_property

_TYPES = {
    "integer": "int8",
    "decimal": "numeric",
    "number": "numeric",
    "float": "float8",
    "boolean": "bool",
    "text": "text",
    "padded": "bpchar",
    "binary": "bytea",
    "date": "date",
    "time": "time",
    "timestamp": "timestamp",
    "instant": "timestamptz",
    "uuid": "uuid",
}


class PostgresFilters(Filters):
    kinds = frozenset(_TYPES)

    def operand(
        self, column: SelectedColumn, kind: str, texts: Sequence[str], ordered: bool
    ) -> Operand | None:
        if kind != "text":
            return Operand(column.expressions[0], kind)
        is_utf_8 = self.dialect.settings["server_encoding"] == "UTF8"
        # Another encoding may lack a character, and sorts as UTF-8 does only against ASCII.
        if any("\0" in text or not (is_utf_8 or text.isascii()) for text in texts):
            return None
        if ordered:
            return Operand(f'{column.cell}::text COLLATE "C"', kind)
        if column.sql_type == "bpchar":
            return Operand(column.cell, "padded")  # as text, it would miss its index
        return Operand(f"{column.cell}::text", kind)

    def literal(self, kind: str, text: str) -> str:
        return f"{literal(_input(kind, text))}::{_TYPES[kind]}"

    def membership(self, operands: Sequence[Operand], keys: Sequence[Key]) -> str:
        """One constant for each column is parsed far sooner than one for each value."""
        arrays = list(map(_array, (operand.kind for operand in operands), zip(*keys, strict=True)))
        cells, tests = [], []
        for operand, array in zip(operands, arrays, strict=True):
            if operand.kind in ("text", "padded") and self._has_loose_collations:
                # The planner may join the list, and a row would then come once for each spelling
                # that its collation takes for the same. ANY is there for the column's index.
                tests.append(f"{operand.sql} = ANY({array})")
                cells.append(f'{operand.sql} COLLATE "C"')
            else:
                cells.append(operand.sql)
        tests.append(f"({', '.join(cells)}) IN (SELECT * FROM unnest({', '.join(arrays)}))")
        return " AND ".join(tests)

    @cached_property
    def _has_loose_collations(self) -> bool:
        sql = "SELECT 1 FROM pg_collation WHERE NOT collisdeterministic LIMIT 1"
        return bool(self.dialect.session.rows(sql))


def _input(kind: str, text: str) -> str:
    return rf"\x{text}" if kind == "binary" else text


def _array(kind: str, texts: Sequence[str]) -> str:
    items = (escaped_identifier(_input(kind, text)) for text in texts)
    return literal("{" + ",".join(items) + "}") + f"::{_TYPES[kind]}[]"
