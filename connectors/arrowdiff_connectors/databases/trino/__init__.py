"""Trino, through its DB-API driver, which rounds times to microseconds."""

import re

import pyarrow as pa

from arrowdiff_connectors.connector import Database
from arrowdiff_connectors.databases.columns import (
    SelectedColumn,
    cast_column,
    or_nanoseconds,
    or_text,
    refused_column,
)
from arrowdiff_connectors.databases.dbapi import DbapiDialect, Description
from arrowdiff_connectors.databases.values import column_of
from arrowdiff_connectors.quoting import unescaped

DATABASE = Database("trino", drivers=("trino",), dbapi_dialect=f"{__name__}:Trino")
_PLAIN = {
    "boolean": ("boolean", pa.bool_()),
    "tinyint": ("integer", pa.int8()),
    "smallint": ("integer", pa.int16()),
    "integer": ("integer", pa.int32()),
    "bigint": ("integer", pa.int64()),
    "real": ("float", pa.float32()),
    "double": ("float", pa.float64()),
    "varchar": ("text", pa.string()),
    "varbinary": ("binary", pa.binary()),
    "date": ("date", pa.date32()),
    "uuid": ("uuid", pa.uuid()),
    "unknown": ("text", pa.null()),
}
_AS_TEXT = ("char", "ipaddress", "interval", "time")
_TYPE = re.compile(r"(\w+)(?:\((.*)\))?(.*)", re.DOTALL)
_MEMBER = re.compile(r'("(?:[^"]|"")*"|\w+) (?!with |day |year )(.*)', re.DOTALL)


class Trino(DbapiDialect):
    lists_every_schema = False

    def typed_column(self, described: Description, cell: str) -> SelectedColumn:
        name, (base, inside, ending) = described.name, _parts(described.type_code)
        text = f"CAST({cell} AS varchar)"
        if base == "timestamp" or (base == "time" and not ending):
            return _time_column(name, cell, base, int(inside or 3), is_instant=bool(ending))
        if base == "date":
            is_far = f"year({cell}) NOT BETWEEN 1 AND 9999"
            return or_text(column_of(name, cell, ["date"]), is_far, text)
        if base == "json":
            return cast_column(pa.field(name, pa.json_()), f"json_format({cell})", pa.string())
        if base == "char":
            text = f"rtrim({text}, ' ')"
        if base in _AS_TEXT:
            return column_of(name, text, ["text"])
        if (arrow := _arrow_type(described.type_code)) is None:
            return refused_column(name, f"it is {described.type_code}")
        if arrow.num_fields:
            return SelectedColumn(pa.field(name, arrow), [cell])
        return column_of(name, cell, ["number" if base == "decimal" else _PLAIN[base][0]], arrow)


def _time_column(name: str, cell: str, base: str, digits: int, is_instant: bool) -> SelectedColumn:
    """An instant is fetched in UTC, since its own zone may have that hour twice."""
    if is_instant:
        cell = f"CAST({cell} AT TIME ZONE 'UTC' AS timestamp({digits}))"
    arrow = pa.timestamp("us", "UTC") if is_instant else None
    column, text = column_of(name, cell, [base], arrow), f"CAST({cell} AS varchar)"

    def beyond(fewer_digits: int, first_year: int, last_year: int) -> str:
        tests = []
        if base == "timestamp":
            tests.append(f"year({cell}) NOT BETWEEN {first_year} AND {last_year}")
        if digits > fewer_digits:
            tests.append(f"{cell} <> CAST({cell} AS {base}({fewer_digits}))")
        return " OR ".join(tests)

    if digits <= 6:
        return or_text(column, beyond(6, 1, 9999), text)
    return or_nanoseconds(column, beyond(6, 1, 9999), beyond(9, 1678, 2261), text)


def _arrow_type(sql_type: str) -> pa.DataType | None:
    """The type that holds the driver's values of it, or None if the driver would alter any."""
    base, inside, ending = _parts(sql_type)
    if base in _PLAIN:
        return _PLAIN[base][1]
    if base == "decimal":
        return pa.decimal128(*map(int, inside.split(",")))
    if base in ("time", "timestamp") and not ending and int(inside or 3) <= 6:
        return pa.time64("us") if base == "time" else pa.timestamp("us")
    if base not in ("array", "map", "row"):
        return None
    members = {}
    for number, member in enumerate(_split(inside)):
        named = _MEMBER.fullmatch(member) if base == "row" else None
        name = unescaped(named[1].strip('"'), mark='"') if named else f"field{number}"
        members[name] = _arrow_type(named[2] if named else member)
    if None in members.values() or pa.uuid() in members.values():
        return None
    if base == "row":
        return pa.struct(members)
    return pa.list_(*members.values()) if base == "array" else pa.map_(*members.values())


def _parts(sql_type: str) -> tuple[str, str, str]:
    """`time(3) with time zone` as its name, what is in its brackets, and the rest."""
    found = _TYPE.fullmatch(sql_type)
    assert found
    return found[1].lower(), found[2] or "", found[3]


def _split(members: str) -> list[str]:
    """Split at the commas that are outside brackets and quotes."""
    pieces, depth = [""], 0
    for token in re.findall(r'"[^"]*"|.', members, re.DOTALL):
        depth += {"(": 1, ")": -1}.get(token, 0)
        if token == "," and not depth:
            pieces.append("")
        else:
            pieces[-1] += token
    return [piece.strip() for piece in pieces]
