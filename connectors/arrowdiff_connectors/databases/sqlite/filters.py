"""Conditions and lists of keys in SQLite's SQL."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from arrowdiff_connectors.databases.columns import SelectedColumn
from arrowdiff_connectors.databases.filters import Filters, Key, Operand
from arrowdiff_connectors.quoting import literal


class SqliteFilters(Filters):
    kinds = frozenset({"integer", "float", "text", "binary"})

    def __init__(self, dialect: Any) -> None:
        super().__init__(dialect)
        self._is_utf_8 = dialect.session.rows("PRAGMA encoding") == [("UTF-8",)]

    def operand(
        self, column: SelectedColumn, kind: str, texts: Sequence[str], ordered: bool
    ) -> Operand | None:
        if kind == "float" and not all(map(_fraction, texts)):
            return None
        if kind == "float" and any(abs(float(text)) >= 2**53 for text in texts):
            return None  # the read must meet the integers that a UNION rounded, to refuse them
        if kind != "text":
            return Operand(column.cell, kind)
        if any("\0" in text for text in texts) or (ordered and not self._is_utf_8):
            return None
        # A column of numeric affinity would make '2021' a number, which sorts before all text.
        plus = "+" if ordered and any(map(_is_number, texts)) else ""
        return Operand(f"{plus}{column.cell} COLLATE BINARY", kind)

    def literal(self, kind: str, text: str) -> str:
        if kind == "float":
            return _fraction(text)
        return {"text": literal(text), "binary": f"x'{text}'"}.get(kind, text)

    def membership(self, operands: Sequence[Operand], keys: Sequence[Key]) -> str:
        """Only with the SELECT around them are rows of values looked up in an index."""
        kinds = [operand.kind for operand in operands]
        rows = "),(".join(",".join(map(self.literal, kinds, key)) for key in keys)
        cells = ", ".join(operand.sql for operand in operands)
        return f"({cells}) IN (SELECT * FROM (VALUES ({rows})))"


def _fraction(text: str) -> str:
    """A double as an exact division, or empty if there is none. SQLite may misround a decimal."""
    if math.isfinite(value := float(text)):
        above, below = value.as_integer_ratio()
        if max(abs(above), below) < 2**63:
            return f"(CAST({above} AS REAL) / {below})"
    return ""


def _is_number(text: str) -> bool:
    with suppress(ValueError):
        float(text)
        return True
    return False
