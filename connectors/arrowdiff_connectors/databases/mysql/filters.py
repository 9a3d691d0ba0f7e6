"""Conditions and lists of keys in MySQL's SQL."""

import math
import re
from collections.abc import Sequence

from arrowdiff_connectors.databases.columns import SelectedColumn
from arrowdiff_connectors.databases.filters import Filters, Key, Operand
from arrowdiff_connectors.quoting import literal

_NEEDS_NO_ESCAPE = re.compile(r"[^'\\\x00-\x1f]+")
_PLAIN_TEXT = re.compile(r"(?:(?:var)?char|\w*text) (\w+)")
_TYPED = {"date": "DATE", "timestamp": "TIMESTAMP", "instant": "TIMESTAMP"}


def text_literal(text: str) -> str:
    """A text in SQL. One that needs escapes is hexadecimal, since those vary with `sql_mode`."""
    return literal(text) if _NEEDS_NO_ESCAPE.fullmatch(text) else hex_literal(text)


def hex_literal(text: str) -> str:
    return f"_utf8mb4 X'{text.encode().hex()}'"


class MysqlFilters(Filters):
    kinds = frozenset({"integer", "decimal", "float", "text", "binary", "uuid", "time", *_TYPED})
    most_bytes = 3 << 20  # a server may take no packet over 4 MB

    def operand(
        self, column: SelectedColumn, kind: str, texts: Sequence[str], ordered: bool
    ) -> Operand | None:
        cell = column.cell
        if kind == "text":
            converted = f"CONVERT({cell} USING utf8mb4)"
            if ordered:
                return Operand(f"CAST({converted} AS BINARY)", kind)
            # A character that the column's set lacks is an error. Converting costs the index.
            plain = _PLAIN_TEXT.fullmatch(column.sql_type)
            fits = plain and (plain[1] == "utf8mb4" or all(map(str.isascii, texts)))
            return Operand(cell if fits else converted, kind)
        if kind == "time":  # MySQL finds no TIME in a list of another precision
            return Operand(f"TIME_FORMAT({cell}, '%H:%i:%s.%f')", kind)
        if kind == "float":
            is_finite = all(math.isfinite(float(text)) for text in texts)
            return Operand(column.expressions[0], kind) if is_finite else None
        if kind == "integer":  # beside a YEAR, 70 would mean 1970
            return Operand(
                f"{cell} + 0" if column.sql_type == "year" else column.expressions[0], kind
            )
        if column.sql_type == "geometry" or (kind == "uuid" and ordered):
            return None
        return Operand(cell, kind)

    def literal(self, kind: str, text: str) -> str:
        if kind in _TYPED:
            return f"{_TYPED[kind]} '{text}'"
        if kind == "float":
            return text if "e" in text else f"{text}e0"
        if kind == "binary":
            return f"X'{text}'"
        return text_literal(text) if kind in ("text", "uuid", "time") else text

    def membership(self, operands: Sequence[Operand], keys: Sequence[Key]) -> str:
        kinds = [operand.kind for operand in operands]
        rows = (",".join(map(self.literal, kinds, key)) for key in keys)
        listed = ",".join(rows) if len(kinds) == 1 else f"({'),('.join(rows)})"
        return f"({', '.join(operand.sql for operand in operands)}) IN ({listed})"
