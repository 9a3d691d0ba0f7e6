"""DuckDB's own values in the form that `sql_form` gives arrays, for the SQL functions."""

from typing import Any

import pyarrow as pa
from duckdb import list_type
from duckdb.sqltypes import DuckDBPyType

from arrowdiff.engine.equality.terms import Term, first_of, literal
from arrowdiff.plan.kinds import NUMBERS, Kind, kind_of
from arrowdiff.quantities import NANOSECONDS
from arrowdiff_connectors.interface import metadata

#: Text that no collation applies to: the round trip sheds the column's, COLLATE the connection's.
AS_TEXT = '(decode(encode({}::VARCHAR)) COLLATE "binary")'

# Beyond any finite instant, in nanoseconds.
_FOR_EVER = 10**30
_MICROSECONDS = "epoch_us({}::TIMESTAMP)::HUGEINT * 1000"
_INSTANTS = {
    "date": f"({{}} - DATE '1970-01-01')::HUGEINT * {NANOSECONDS['day']}",
    **dict.fromkeys(("timestamp", "timestamp_s", "timestamp_ms"), _MICROSECONDS),
    "timestamp with time zone": "epoch_us({})::HUGEINT * 1000",
    **dict.fromkeys(("timestamp_ns", "timestamptz_ns"), "epoch_ns({})::HUGEINT"),
}
_FLAT: dict[str, tuple[pa.DataType, str]] = {
    "null": (pa.null(), "{}"),
    "boolean": (pa.bool_(), "{}"),
    **{
        sign + name: (pa.type_for_alias(f"{sign}int{bits}"), "{}")
        for name, bits in (("tinyint", 8), ("smallint", 16), ("integer", 32), ("bigint", 64))
        for sign in ("", "u")
    },
    **dict.fromkeys(("hugeint", "uhugeint", "bignum"), (pa.decimal256(76), "({}::VARCHAR)")),
    "float": (pa.float32(), "{}"),
    "double": (pa.float64(), "{}"),
    **dict.fromkeys(("varchar", "enum", "bit", "time with time zone"), (pa.string(), AS_TEXT)),
    "json": (pa.json_(), AS_TEXT),
    "variant": (pa.json_(), AS_TEXT.format("{}::JSON")),
    "blob": (pa.binary(), "{}"),
    "geometry": (pa.binary(), "st_aswkb({})"),
    "uuid": (pa.uuid(), "unhex(replace({}::VARCHAR, '-', ''))"),
    "time": (pa.time64("us"), "epoch_us({})"),
    "time_ns": (pa.time64("ns"), "epoch_ns({})"),
}
_MEET_ANYTHING = {"null", "text", "json", "mixed"}
_MEET_EACH_OTHER = (NUMBERS, {"uuid", "binary"}, {"struct", "map"})


def term_of(value: str, sql_type: DuckDBPyType, keep_tags: bool = False) -> Term:
    """Make a term of a DuckDB value. With `keep_tags`, a UNION's tag is part of its value."""
    sql, field = _form(value, sql_type, keep_tags)
    return Term(sql, kind_of(field, depth=1))  # only the engine limits how deep lists nest


def can_meet(left: Kind, right: Kind) -> bool:
    """Whether values of the two kinds can be equal at all."""
    families = {left.family, right.family}
    if families == {"list"}:
        return can_meet(left.children[0], right.children[0])
    alike = len(families) == 1 or any(families <= group for group in _MEET_EACH_OTHER)
    return alike or bool(families & _MEET_ANYTHING)


def _form(value: str, sql_type: DuckDBPyType, tags: bool, name: str = "") -> tuple[str, pa.Field]:
    """The SQL, and the Arrow field whose arrays have the same form."""
    match "json" if str(sql_type) == "JSON" else sql_type.id:
        case flat if flat in _FLAT:
            arrow, sql = _FLAT[flat][0], _FLAT[flat][1].format(value)
        case instant if instant in _INSTANTS:
            ends = [(f"{value} = '{sign}infinity'", f"{sign}{_FOR_EVER}") for sign in ("", "-")]
            arrow, sql = pa.timestamp("ns"), f"({first_of(ends, _INSTANTS[instant].format(value))})"
        case "decimal":
            arrow, sql = pa.decimal128(*(size for _, size in children_of(sql_type))), value
        case "interval":
            minutes = f"hour({value})::HUGEINT * 60 + minute({value})"
            nanoseconds = f"(({minutes}) * 60000000 + microsecond({value})) * 1000"
            parts = [f"year({value}) * 12 + month({value})", f"day({value})", nanoseconds]
            arrow, sql = pa.month_day_nano_interval(), _struct(f"{value} IS NULL", parts)
        case "list" | "array":
            # An item's SQL refers to nothing else, so an inner lambda may hide the outer's name.
            sql, field = _form("item", children_of(sql_type)[0][1], tags)
            arrow, sql = pa.list_(field), f"list_transform({value}, lambda item: {sql})"
        case "map":
            entries = list_type(DuckDBPyType(dict(children_of(sql_type))))
            sql, field = _form(f"map_entries({value})", entries, tags)
            arrow = pa.map_(field.type.value_type[0].with_nullable(False), field.type.value_type[1])
        case "struct" | "tuple":
            fields = [
                _form(f"struct_extract_at({value}, {n})", field_type, tags, field_name)
                for n, (field_name, field_type) in enumerate(children_of(sql_type), 1)
            ]
            arrow = pa.struct(field for _, field in fields)
            sql = _struct(f"{value} IS NULL", [sql for sql, _ in fields])
        case "union":
            members = [
                _form(f"union_extract({value}, {literal(tag)})", member_type, tags, tag)
                for tag, member_type in children_of(sql_type)[1:]
            ]
            sqls, types = (
                [sql for sql, _ in members],
                {member.name: member.type for _, member in members},
            )
            if not tags:
                is_null = " AND ".join(f"{sql} IS NULL" for sql in sqls)
                return _struct(is_null, sqls), metadata.mixed_field(name, types)
            arrow = pa.struct({"": pa.string(), **types})
            sql = _struct(f"{value} IS NULL", [AS_TEXT.format(f"union_tag({value})"), *sqls])
        case _:
            raise ValueError(f"its type, {sql_type}, is not supported")
    return sql, pa.field(name, arrow)


def _struct(is_null: str, fields: list[str]) -> str:
    entries = ", ".join(f"'f{n}': {field}" for n, field in enumerate(fields or ["true"]))
    return f"({first_of([(is_null, 'NULL')], f'{{{entries}}}')})"


def children_of(sql_type: DuckDBPyType) -> list[tuple[str, Any]]:
    """A nested type's children, without DuckDB's annotation, which is too wide to use."""
    return sql_type.children
