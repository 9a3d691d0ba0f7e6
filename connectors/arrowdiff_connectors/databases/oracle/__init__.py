"""Oracle, through python-oracledb's data frames.

Left to itself, the driver makes doubles of numbers with no declared size, drops a timestamp's
zone, and cuts it to microseconds. The server converts those first.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any, Self

import pyarrow as pa

from arrowdiff_connectors.connector import Database
from arrowdiff_connectors.databases.catalogue import CatalogueEntry, parts_of
from arrowdiff_connectors.databases.columns import (
    SelectedColumn,
    cast_column,
    decimal_type,
    or_nanoseconds,
    refused_column,
)
from arrowdiff_connectors.databases.dbapi import (
    ARROW_BATCH_ROWS,
    DbapiDialect,
    DbapiSession,
    Description,
)
from arrowdiff_connectors.errors import SourceError, require_release
from arrowdiff_connectors.metadata import number_field
from arrowdiff_connectors.quoting import literals

DATABASE = Database("oracle", drivers=("oracledb", "cx_Oracle"), dbapi_dialect=f"{__name__}:Oracle")
_PLAIN = {
    "BINARY_DOUBLE": pa.float64(),
    "BINARY_FLOAT": pa.float32(),
    "BOOLEAN": pa.bool_(),
    "DATE": pa.timestamp("s"),
    **dict.fromkeys(("BLOB", "LONG_RAW", "RAW"), pa.binary()),
    **dict.fromkeys(("CHAR", "CLOB", "LONG", "NCHAR", "NCLOB", "NVARCHAR", "VARCHAR"), pa.string()),
}


class _Session(DbapiSession):
    @contextmanager
    def result(self, sql: str, options: Mapping[str, str]) -> Iterator[Iterable[pa.RecordBatch]]:
        frames = self.connection.fetch_df_batches(sql, size=ARROW_BATCH_ROWS, fetch_decimals=True)
        with self.cancellable(self._interrupt_call), closing(frames):
            yield (batch for frame in frames for batch in pa.table(frame).to_batches())

    def _interrupt_call(self) -> None:
        if not self.borrowed:
            self.connection.cancel()


class Oracle(DbapiDialect):
    session_class = _Session
    lists_every_schema = False

    @classmethod
    def through(cls, connection: Any, database: Database, borrowed: bool) -> Self:
        if not hasattr(connection, "fetch_df_batches"):
            raise SourceError("this driver rounds numbers. Connect with oracledb 3.4.1 or later.")
        require_release("oracledb", "3.4.1")
        return super().through(connection, database, borrowed)

    def begin(self) -> None:
        self.session.connection.rollback()  # or SQLAlchemy's first queries may have begun one
        self.session.execute("SET TRANSACTION READ ONLY")

    def hidden_columns(self, table: CatalogueEntry) -> list[str]:
        """The INVISIBLE ones. A name with no quotes is upper case in the catalogue."""
        *_, owner, name = ["", *parts_of(self.relation(table))]
        is_quoted = self.relation(table).endswith('"')
        owners = "SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA')"
        found = self.session.rows(f"""
            SELECT column_name FROM all_tab_cols
            WHERE owner IN ({literals([owner, owner.upper()]) if owner else owners})
              AND table_name IN ({literals([name if is_quoted else name.upper()])})
              AND hidden_column = 'YES' AND user_generated = 'YES'
            ORDER BY internal_column_id""")
        return [column for (column,) in found]

    def typed_column(self, described: Description, cell: str) -> SelectedColumn:
        name, kind = described.name, described.type_code.name.removeprefix("DB_TYPE_")
        if kind in _PLAIN:
            return cast_column(pa.field(name, _PLAIN[kind]), cell)
        if kind == "NUMBER":
            return _number_column(described, cell)
        if kind.startswith("TIMESTAMP"):
            return _timestamp_column(described, cell, is_instant=kind != "TIMESTAMP")
        if kind == "JSON":
            text = f"JSON_SERIALIZE({cell} RETURNING CLOB)"
            return cast_column(pa.field(name, pa.json_()), text, pa.string())
        if kind.startswith("INTERVAL"):
            return cast_column(pa.field(name, pa.string()), f"TO_CHAR({cell})")
        return refused_column(name, f"it is {kind}")


def _number_column(described: Description, cell: str) -> SelectedColumn:
    precision, scale = described.precision or 0, described.scale or 0
    if decimal := decimal_type(precision, scale):
        arrow = pa.int64() if not scale and precision <= 18 else decimal
        return cast_column(pa.field(described.name, arrow), cell)
    digits = f"TO_CHAR({cell}, 'TM9', 'NLS_NUMERIC_CHARACTERS=''.,''')"
    return cast_column(number_field(described.name), digits)


def _timestamp_column(described: Description, cell: str, is_instant: bool) -> SelectedColumn:
    if is_instant:
        cell = f"SYS_EXTRACT_UTC({cell})"
    field = pa.field(described.name, pa.timestamp("us", "UTC" if is_instant else None))
    column = cast_column(field, f"CAST({cell} AS TIMESTAMP(6))", pa.timestamp("us"))
    if (described.scale or 0) <= 6:
        return column
    return or_nanoseconds(
        column,
        f"{cell} <> CAST({cell} AS TIMESTAMP(6))",
        f"EXTRACT(YEAR FROM {cell}) NOT BETWEEN 1678 AND 2261",
        f"TO_CHAR({cell}, 'YYYY-MM-DD HH24:MI:SS.FF9')",
    )
