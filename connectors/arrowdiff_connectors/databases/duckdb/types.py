"""How each DuckDB type is fetched, so that its export to Arrow loses nothing."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

import pyarrow as pa

from arrowdiff_connectors.databases.columns import SelectedColumn, cast_column, or_text
from arrowdiff_connectors.metadata import mixed_field, number_field

_LONG_INTEGERS = ("HUGEINT", "UHUGEINT", "BIGNUM")
# The export overflows these, drops their zone, or gives their private bytes.
_AS_TEXT = (*_LONG_INTEGERS, "BIT", "TIME WITH TIME ZONE", "TIMETZ")
_RETYPED = {**dict.fromkeys(_AS_TEXT, "VARCHAR"), "VARIANT": "JSON"}
# A quoted name or label, which stays as it is, or a type, which unlike a field's name comes last.
_TYPE = re.compile(r""""(?:[^"]|"")*"|'(?:[^']|'')*'|\b(TIME WITH TIME ZONE|\w+)(?=[,)\[]|$)""")
_TIMES = ("TIME", "TIME_NS")
_MISFIT_TEXTS = {"INTERVAL": r"\d{7}:\d\d:\d\d", **dict.fromkeys(_TIMES, "24:00:00")}


def exact_columns(
    names: Sequence[str],
    types: Sequence[str],
    describe: Callable[[str], pa.Schema],
    cells: Sequence[str] | None = None,
) -> list[SelectedColumn]:
    """The columns for these SQL types. `describe` gives the Arrow schema of a select list."""
    cells = cells or [f"#{position}" for position in range(1, len(names) + 1)]
    expressions = list(map(_expression, cells, types))
    exported = describe(", ".join(expressions))
    return [
        or_text(
            replace(_column(name, kind, expression, arrow), cell=cell, sql_type=kind),
            _misfit(cell, kind),
            f"{cell}::VARCHAR",
        )
        for name, kind, cell, expression, arrow in zip(
            names, types, cells, expressions, exported, strict=True
        )
    ]


def may_wrap(column: SelectedColumn) -> bool:
    """Whether a misfit of this column would be exported as another, valid value."""
    kind = str(column.field.type)
    return bool(column.misfit) and ("interval" in kind or kind.startswith("timestamp[ns"))


def may_be_infinite(column: SelectedColumn) -> bool:
    kind = column.field.type
    return bool(column.misfit) and (pa.types.is_date(kind) or pa.types.is_timestamp(kind))


def _expression(cell: str, kind: str) -> str:
    if kind == "UUID":
        return f"unhex(replace({cell}::VARCHAR, '-', ''))"
    if kind.startswith("ENUM(") and kind.endswith(")"):
        return f"{cell}::VARCHAR"
    exact = _TYPE.sub(lambda part: _RETYPED.get(part[1], part[0]), kind)
    return cell if exact == kind else f"CAST({cell} AS {exact})"


def _column(name: str, kind: str, expression: str, described: pa.Field) -> SelectedColumn:
    if kind in _LONG_INTEGERS:
        return cast_column(number_field(name), expression)
    if kind == "UUID":
        return cast_column(pa.field(name, pa.uuid()), expression, pa.binary(16))
    if kind in ("JSON", "VARIANT"):
        return cast_column(pa.field(name, pa.json_()), expression, pa.string())
    exported = described.type
    # A geometry's metadata holds its coordinate system.
    metadata = described.metadata if kind.startswith("GEOMETRY") else None
    column = SelectedColumn(pa.field(name, exported, metadata=metadata), [expression])
    if pa.types.is_union(exported):
        field = mixed_field(name, {member.name: member.type for member in exported})
        return replace(column, field=field, build=lambda parts: _members(parts[0], field))
    return column


def _members(union: pa.UnionArray, field: pa.Field) -> pa.StructArray:
    """DuckDB keeps every member but the chosen one NULL."""
    members = [union.field(position) for position in range(union.type.num_fields)]
    return pa.StructArray.from_arrays(members, fields=list(field.type))


def _misfit(cell: str, kind: str) -> str:
    if kind == "DATE" or (kind.startswith("TIMESTAMP") and not kind.endswith("]")):
        return f"{cell} IN ('infinity', '-infinity')"
    if kind in _TIMES:
        return f"hour({cell}) = 24"
    if kind == "INTERVAL":
        return f"abs(hour({cell})) >= 2562047"  # more nanoseconds than Arrow counts
    # Inside a list, struct or map, the value's text shows them.
    patterns = [text for part, text in _MISFIT_TEXTS.items() if part in _TYPE.findall(kind)]
    return f"regexp_matches({cell}::VARCHAR, '{'|'.join(patterns)}')" if patterns else ""
