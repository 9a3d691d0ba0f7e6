"""Conditions and lists of keys in DuckDB's SQL."""

from collections.abc import Sequence

from arrowdiff_connectors.databases.columns import SelectedColumn
from arrowdiff_connectors.databases.filters import Filters, Key, Operand
from arrowdiff_connectors.quoting import literal

_OWN_TYPE = ("integer", "decimal", "float", "boolean", "date", "time", "timestamp", "uuid")


class DuckdbFilters(Filters):
    """An operand's kind is its SQL type, so that neither side is cast to a third."""

    kinds = frozenset({*_OWN_TYPE, "instant", "text", "binary"})

    def operand(
        self, column: SelectedColumn, kind: str, texts: Sequence[str], ordered: bool
    ) -> Operand | None:
        if kind == "text":
            value = column.expressions[0]  # as bytes, it has no collation
            return Operand(f"encode({value})", "bytes") if ordered else Operand(value, "text")
        if kind == "binary":
            return Operand(column.cell, "binary") if column.sql_type == "BLOB" else None
        return Operand(column.cell, "instant" if kind == "instant" else column.sql_type)

    def literal(self, kind: str, text: str) -> str:
        return _value(kind, literal(_input(kind, text)))

    def membership(self, operands: Sequence[Operand], keys: Sequence[Key]) -> str:
        """One text for each column is parsed far sooner than a constant for each value."""
        lists = []
        for operand, texts in zip(operands, zip(*keys, strict=True), strict=True):
            joined = literal(",".join(_input(operand.kind, text) for text in texts))
            lists.append(_value(operand.kind, f"unnest(string_split({joined}, ','))"))
        return f"({', '.join(operand.sql for operand in operands)}) IN (SELECT {', '.join(lists)})"


def _input(kind: str, text: str) -> str:
    return text.encode().hex() if kind in ("text", "bytes") else text


def _value(kind: str, text: str) -> str:
    forms = {
        "text": f"decode(unhex({text}))",
        "bytes": f"unhex({text})",
        "binary": f"unhex({text})",
        "instant": f"CAST({text} || '+00' AS TIMESTAMPTZ)",
    }
    return forms.get(kind) or f"CAST({text} AS {kind})"
