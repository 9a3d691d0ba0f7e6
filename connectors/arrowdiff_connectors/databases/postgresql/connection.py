"""The user's psycopg connection. What its driver would parse with a loss is fetched as text."""

from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any

import pyarrow as pa

from arrowdiff_connectors.databases.columns import (
    SelectedColumn,
    cast_column,
    decimal_type,
    or_text,
)
from arrowdiff_connectors.databases.dbapi import DbapiDialect, DbapiSession, Description
from arrowdiff_connectors.databases.postgresql import transactions
from arrowdiff_connectors.databases.values import column_of

# By the type's oid.
_PLAIN = {
    16: ("boolean", None),
    17: ("binary", None),
    20: ("integer", None),
    21: ("integer", pa.int16()),
    23: ("integer", pa.int32()),
    700: ("float", pa.float32()),
    701: ("float", None),
}
_DATES = {1082: "date", 1114: "timestamp", 1184: "instant"}
_JSON, _TIME, _NUMERIC, _UUID = (114, 3802), 1083, 1700, 2950
_IDLE = 0


class _Session(DbapiSession):
    def streaming_cursor(self) -> Any:
        """Only a cursor with a name leaves its rows on the server."""
        return self.connection.cursor("arrowdiff", withhold=self.connection.autocommit)


class Psycopg(DbapiDialect):
    session_class = _Session

    def scope(self) -> AbstractContextManager[None]:
        connection = self.session.connection
        is_idle = connection.info.transaction_status == _IDLE
        return transactions.borrowing(self.session, is_idle, connection.autocommit)

    def typed_column(self, described: Description, cell: str) -> SelectedColumn:
        name, oid, text = described.name, described.type_code, f"{cell}::text"
        if oid in _PLAIN:
            kind, arrow = _PLAIN[oid]
            return column_of(name, cell, [kind], arrow)
        if oid in _DATES:
            is_far = f"NOT ({cell} >= '0001-01-01' AND {cell} < '10000-01-01')"
            return or_text(column_of(name, cell, [_DATES[oid]]), is_far, text)
        if oid == _TIME:
            return or_text(column_of(name, cell, ["time"]), f"{cell} = '24:00'", text)
        if oid == _NUMERIC:
            number = column_of(name, cell, ["number"])
            if decimal := decimal_type(described.precision or 0, described.scale or 0):
                column = column_of(name, cell, ["number"], decimal)
                return replace(column, misfit=f"{cell} = 'NaN'", fallback=number)
            return number
        if oid == _UUID:
            return cast_column(pa.field(name, pa.uuid()), f"uuid_send({cell})", pa.binary(16))
        field = pa.field(name, pa.json_() if oid in _JSON else pa.string())
        return cast_column(field, text, pa.string())
