"""DuckDB's own values, in the form that equality is written for, and as JSON."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import pyarrow as pa
from duckdb.sqltypes import DuckDBPyType

from arrowdiff.engine.columns.formatting import json_string
from arrowdiff.engine.equality import Term, literal, numbers
from arrowdiff.engine.equality.terms import first_of, function
from arrowdiff.plan import kinds
from arrowdiff.plan.kinds import Kind, kind_of
from arrowdiff.quantities import NANOSECONDS

# Beyond any finite instant, in nanoseconds.
_FOR_EVER = 10**30
_MICROSECONDS = "epoch_us({}::TIMESTAMP)::HUGEINT * 1000"
_INSTANTS = {
    "date": f"({{}} - DATE '1970-01-01')::HUGEINT * {NANOSECONDS['day']}",
    **dict.fromkeys(("timestamp", "timestamp_s", "timestamp_ms"), _MICROSECONDS),
    "timestamp with time zone": "epoch_us({})::HUGEINT * 1000",
    **dict.fromkeys(("timestamp_ns", "timestamptz_ns"), "epoch_ns({})::HUGEINT"),
}
# An explicit collation overrides the connection's, and the round trip sheds the column's.
_TEXT = '(decode(encode({}::VARCHAR)) COLLATE "binary")'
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
    **dict.fromkeys(("varchar", "enum", "bit", "time with time zone"), (pa.string(), _TEXT)),
    "json": (pa.json_(), _TEXT),
    "variant": (pa.json_(), _TEXT.format("{}::JSON")),
    "blob": (pa.binary(), "{}"),
    "geometry": (pa.binary(), "st_aswkb({})"),
    "uuid": (pa.uuid(), "unhex(replace({}::VARCHAR, '-', ''))"),
    "time": (pa.time64("us"), "epoch_us({})"),
    "time_ns": (pa.time64("ns"), "epoch_ns({})"),
}


def term_of(value: str, sql_type: DuckDBPyType, keep_tags: bool) -> Term:
    """Raises ValueError for a type that cannot be compared.

    With `keep_tags` a UNION's tag is part of its value. Without, it can equal a plain value.
    """
    name = "json" if str(sql_type) == "JSON" else sql_type.id
    children = _children(sql_type)
    if name in _FLAT:
        arrow, template = _FLAT[name]
        return Term(template.format(value), _kind(arrow))
    if name in _INSTANTS:
        ends = [(f"{value} = '{sign}infinity'", f"{sign}{_FOR_EVER}") for sign in ("", "-")]
        return Term(f"({first_of(ends, _INSTANTS[name].format(value))})", _kind(pa.timestamp("ns")))
    match name:
        case "decimal":
            return Term(value, _kind(pa.decimal128(*(size for _, size in children))))
        case "interval":
            minutes = f"hour({value})::HUGEINT * 60 + minute({value})"
            nanoseconds = f"(({minutes}) * 60000000 + microsecond({value})) * 1000"
            parts = [f"year({value}) * 12 + month({value})", f"day({value})", nanoseconds]
            return Term(_struct(f"{value} IS NULL", parts), _kind(pa.month_day_nano_interval()))
        case "list" | "array":
            return _list(value, children[0][1], keep_tags)
        case "map":
            entry = DuckDBPyType(dict(children))
            entries = _list(f"map_entries({value})", entry, keep_tags)
            return replace(entries, kind=kinds.map_of(*entries.kind.children[0].children))
        case "struct" | "tuple":
            fields = [
                (field, term_of(f"struct_extract_at({value}, {n})", field_type, keep_tags))
                for n, (field, field_type) in enumerate(children, 1)
            ]
            return _record("struct", f"{value} IS NULL", fields)
        case "union":
            members = [
                (tag, term_of(f"union_extract({value}, {literal(tag)})", member_type, keep_tags))
                for tag, member_type in children[1:]
            ]
            if keep_tags:
                tag = Term(as_text(f"union_tag({value})"), kinds.TEXT)
                return _record("struct", f"{value} IS NULL", [("", tag), *members])
            return _record("mixed", " AND ".join(f"{it} IS NULL" for _, it in members), members)
    raise ValueError(f"its type, {sql_type}, is not supported")


def as_text(value: str) -> str:
    """Text that no collation applies to."""
    return _TEXT.format(value)


def as_json(value: str, sql_type: DuckDBPyType) -> str:
    """JSON text. `to_json` alone respells decimals and FLOATs, and leaves NaN bare."""
    children = _children(sql_type)

    def joined(items: str, spell: Callable[[str], str]) -> str:
        return f"array_to_string(list_transform({items}, {function(spell)}), ',')"

    def entry(it: str) -> str:
        return f"to_json({it}.key::VARCHAR) || ':' || {as_json(f'{it}.value', children[1][1])}"

    match sql_type.id:
        case "float" | "double":
            spelt = numbers.spelt(term_of(value, sql_type, keep_tags=False))
            text = first_of([(f"isfinite({value})", spelt)], f"""'"' || {spelt} || '"'""")
        case "decimal":
            text = rf"regexp_replace({value}::VARCHAR, '^(-?)\.', '\10.')"
        case "list" | "array":
            text = f"'[' || {joined(value, lambda it: as_json(it, children[0][1]))} || ']'"
        case "map":
            text = f"'{{' || {joined(f'map_entries({value})', entry)} || '}}'"
        case "struct" if children:
            fields = ", ".join(
                f"{literal(json_string(name) + ':')} || "
                + as_json(f"struct_extract_at({value}, {n})", field_type)
                for n, (name, field_type) in enumerate(children, 1)
            )
            text = f"'{{' || concat_ws(',', {fields}) || '}}'"
        case _:
            text = f"to_json({value})::VARCHAR"
    return f"({first_of([(f'{value} IS NULL', literal('null'))], text)})"


def _children(sql_type: DuckDBPyType) -> list[tuple[str, Any]]:
    has_children = sql_type.id in ("decimal", "list", "array", "map", "struct", "tuple", "union")
    return list(sql_type.children) if has_children else []


def _kind(arrow: pa.DataType) -> Kind:
    return kind_of(pa.field("", arrow))


def _list(value: str, item_type: DuckDBPyType, keep_tags: bool) -> Term:
    items = []

    def item(variable: str) -> str:
        items.append(term_of(variable, item_type, keep_tags))
        return items[0].sql

    return Term(f"list_transform({value}, {function(item)})", kinds.list_of(items[0].kind))


def _struct(is_null: str, fields: list[str]) -> str:
    entries = ", ".join(f"'f{n}': {field}" for n, field in enumerate(fields or ["true"]))
    return f"({first_of([(is_null, 'NULL')], f'{{{entries}}}')})"


def _record(family: str, is_null: str, fields: list[tuple[str, Term]]) -> Term:
    children = tuple(replace(term.kind, tagged=family == "mixed") for _, term in fields)
    # Equality takes two kinds of one name to have one layout.
    layout = ", ".join(f"{name!r}: {term.kind.name}" for name, term in fields)
    kind = Kind(
        family, f"{family}<{layout}>", children=children, child_names=tuple(n for n, _ in fields)
    )
    return Term(_struct(is_null, [term.sql for _, term in fields]), kind)
