"""Checksums in PostgreSQL's SQL. The transaction fixes the settings that these texts depend on."""

from collections.abc import Sequence

import pyarrow as pa

from arrowdiff_connectors.databases.checksums import Checksums
from arrowdiff_connectors.databases.columns import SelectedColumn
from arrowdiff_connectors.pushdown import Form


class PostgresChecksums(Checksums):
    fence = "OFFSET 0"

    def is_available(self) -> bool:
        """Lengths must count characters, and `trim_scale` came with release 13."""
        settings = self.dialect.settings
        is_recent = int(settings["server_version_num"]) >= 130_000
        return is_recent and settings["server_encoding"] == "UTF8"

    def own_type(self, column: SelectedColumn) -> str:
        return column.sql_type

    def spelt(self, column: SelectedColumn, form: Form) -> str:
        value, arrow = column.expressions[0], column.field.type
        match form:
            case "own":
                return f"{column.cell}::text"
            case "number" if arrow == pa.bool_():
                return f"{value}::int::text"
            case "number" if not pa.types.is_integer(arrow):
                return f"trim_scale({value})::text"
            case "float":
                return f"{value}::float8::text"
            case "binary":
                return f"encode({value}, 'hex')"
            case "timestamp":
                return f"{value}::timestamp::text"
        return f"{value}::text"

    def joined(self, parts: Sequence[str]) -> str:
        """In halves, since each || copies what it has so far."""
        if len(parts) == 1:
            return parts[0]
        half = len(parts) // 2
        return f"({self.joined(parts[:half])} || {self.joined(parts[half:])})"

    def sha256(self, text: str) -> str:
        return f"encode(sha256(convert_to({text}, 'UTF8')), 'hex')"

    def integer(self, digits: str, start: int, count: int) -> str:
        return f"('x' || substr({digits}, {start}, {count}))::bit({4 * count})::int8"

    def is_null(self, cell: str) -> str:
        # IS NULL is also true of a composite whose members all are.
        return f"{cell} IS NOT DISTINCT FROM NULL"
