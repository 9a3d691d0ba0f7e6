"""Checksums in MySQL's SQL. A text too long for the server is NULL, and so never agrees."""

from collections.abc import Sequence

from arrowdiff_connectors.databases.checksums import Checksums
from arrowdiff_connectors.databases.columns import SelectedColumn
from arrowdiff_connectors.pushdown import Form


class MysqlChecksums(Checksums):
    fence = "LIMIT 18446744073709551615"

    def spelt(self, column: SelectedColumn, form: Form) -> str:
        cell, arrow = column.cell, column.field.type
        match form:
            case "number" if getattr(arrow, "scale", 0):
                return _without_zeros(f"CONCAT({cell} + 0)")
            case "number":
                return f"CONCAT({cell} + 0)"  # without the padding of ZEROFILL, and for a BIT
            case "float":
                text = f"CONCAT({cell} * 1e0)"
                return f"IF({text} * 1e0 = {cell} * 1e0, {text}, NULL)"
            case "binary":
                return f"LOWER(HEX({cell}))"
            case "date":
                return f"DATE_FORMAT({cell}, '%Y-%m-%d')"
            case "timestamp":
                return _without_zeros(f"DATE_FORMAT({cell}, '%Y-%m-%d %H:%i:%s.%f')")
            case "time":
                return _without_zeros(f"TIME_FORMAT({cell}, '%H:%i:%s.%f')")
        text = f"CONVERT({cell} USING utf8mb4) COLLATE utf8mb4_bin"
        return f"IF({column.misfit}, NULL, {text})" if column.misfit else text

    def joined(self, parts: Sequence[str]) -> str:
        return f"CONCAT({', '.join(parts)})"

    def sha256(self, text: str) -> str:
        return f"SHA2({text}, 256)"

    def integer(self, digits: str, start: int, count: int) -> str:
        return f"CAST(CONV(SUBSTR({digits}, {start}, {count}), 16, 10) AS UNSIGNED)"


def _without_zeros(text: str) -> str:
    """Trim the trailing zeros of a text that has a decimal point, and then a bare point."""
    return f"TRIM(TRAILING '.' FROM TRIM(TRAILING '0' FROM {text}))"
