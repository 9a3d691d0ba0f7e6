"""Values as text, as JSON and as Python objects, with nothing rounded away."""

import json
import uuid
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff.engine.columns import arrays
from arrowdiff.engine.columns.buffers import from_texts, text_scalar
from arrowdiff.engine.equality.sql_form import check_text, sql_form
from arrowdiff.plan import kinds
from arrowdiff.plan.kinds import Kind
from arrowdiff.result import Spelt, Value

_TEXT = pa.large_string()
_NO_TEXT = pa.nulls(1, _TEXT)[0]


def as_text(array: pa.Array, kind: Kind) -> pa.LargeStringArray:
    """Spell each value: a zoned timestamp in UTC, a nested value as JSON, and NULL as NULL."""
    array = arrays.decoded(array)
    match kind.family:
        case "mixed":
            return _first_member(array, kind, as_text)
        case "list" | "struct" | "map":
            return _nested_json(array, kind)
        case "json":
            return array.storage.cast(_TEXT)
        case "binary":
            return each(array, lambda value: "0x" + value.hex())
        case "uuid":
            return each(array.storage, lambda value: str(uuid.UUID(bytes=value)))
        case "interval":
            return each(sql_form(array, kind), spell_interval)
        case "duration":
            return join(array.view(pa.int64()).cast(_TEXT), f" {array.type.unit}")
        case "float" if array.type == pa.float16():
            array = array.cast(pa.float32())
        case "decimal" if kind.scale > 6:
            # Arrow would write a small value with an exponent.
            return each(array, "{:f}".format)
        case "instant" | "time" if not pa.types.is_date32(array.type):
            return _spell_time(array)
    return array.cast(_TEXT)


def as_json(array: pa.Array, kind: Kind) -> pa.LargeStringArray:
    """JSON text for each value, and NULL for NULL. Numbers keep every digit."""
    if kind.family == "mixed":
        return _first_member(array, kind, as_json)
    text = as_text(array, kind)
    if kind.family == "text":
        return _quoted(text, kind)
    if kind.family == "number":
        text = pc.replace_substring_regex(text, r"^(-?)\.", r"\10.")
    if kind.family in ("float", "number"):
        not_finite = pc.match_substring(text, "n", ignore_case=kind.family == "number")
        return pc.if_else(not_finite, join('"', text, '"'), text) if not_finite.true_count else text
    if kind.family in kinds.NUMBERS | kinds.NESTED | {"json", "null"}:
        return text
    return join('"', text, '"')


def as_valid_json(array: pa.Array, kind: Kind) -> pa.LargeStringArray:
    """As `as_json`, but a value that only claims to be JSON is given as a string."""

    def checked(text: str) -> str:
        try:
            json.loads(text, parse_int=str)
        except (ValueError, RecursionError):
            return json_string(text)
        return text

    texts = as_json(array, kind)
    return each(texts, checked) if any(part.family == "json" for part in kind.walk()) else texts


def as_values(array: pa.Array, kind: Kind) -> list[Value]:
    array = arrays.decoded(array)
    if kind.family == "mixed":
        members = map(as_values, array.flatten(), kind.children)
        return [next((v for v in row if v is not None), None) for row in zip(*members, strict=True)]
    if kind.family in ("null", "bool", "integer", "decimal", "text"):
        check_text(array, kind)
        return array.to_pylist()
    parse = {"float": float, "number": Decimal}.get(kind.family, Spelt)
    return [text and parse(text) for text in as_text(array, kind).to_pylist()]


def join(*parts: pa.Array | str) -> pa.LargeStringArray:
    """The parts end to end, or NULL where any is NULL."""
    texts = [text_scalar(part) if isinstance(part, str) else part for part in parts]
    return pc.binary_join_element_wise(*texts, text_scalar(""))


def or_null(json_texts: pa.Array) -> pa.LargeStringArray:
    return pc.coalesce(json_texts, text_scalar("null")) if json_texts.null_count else json_texts


def json_string(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def each(array: pa.Array, spell: Callable[[Any], str]) -> pa.LargeStringArray:
    texts = from_texts(["" if value is None else spell(value) for value in array.to_pylist()])
    return pc.if_else(array.is_valid(), texts, _NO_TEXT)


def _first_member(
    mixed: pa.StructArray, kind: Kind, spell: Callable[[pa.Array, Kind], pa.Array]
) -> pa.LargeStringArray:
    return pc.coalesce(*map(spell, mixed.flatten(), kind.children), pa.nulls(len(mixed), _TEXT))


def spell_interval(parts: dict[str, int]) -> str:
    seconds = Decimal(parts["f2"]).scaleb(-9).normalize()
    return f"{parts['f0']} months {parts['f1']} days {seconds:f} seconds"


def _spell_time(array: pa.Array) -> pa.LargeStringArray:
    zoned = getattr(array.type, "tz", None)
    if zoned or pa.types.is_date64(array.type):
        array = array.view(pa.timestamp(getattr(array.type, "unit", "ms")))
    text = pc.replace_substring_regex(array.cast(_TEXT), r"(\.\d*[1-9])0+$|\.0+$", r"\1")
    return join(text, "Z") if zoned else text


def _quoted(text: pa.Array, kind: Kind) -> pa.LargeStringArray:
    check_text(text, kind)
    quoted = join('"', text, '"')
    needs_escapes = pc.match_substring_regex(text, r'["\\\x00-\x1f]')
    if not needs_escapes.true_count:
        return quoted
    return pc.replace_with_mask(
        quoted, needs_escapes, each(text.filter(needs_escapes), json_string)
    )


def _nested_json(array: pa.Array, kind: Kind) -> pa.LargeStringArray:
    def entry(entries: pa.StructArray) -> pa.Array:
        (keys, values), (key_kind, value_kind) = entries.flatten(), kind.children
        return join(
            _quoted(as_text(keys, key_kind), kind), ":", or_null(as_json(values, value_kind))
        )

    if kind.family == "struct":
        parts: list[pa.Array | str] = []
        for name, field, child in zip(
            kind.child_names, array.flatten(), kind.children, strict=True
        ):
            parts += [f"{',' if parts else ''}{json_string(name)}:", or_null(as_json(field, child))]
        return pc.if_else(array.is_valid(), join("{", *parts, "}"), _NO_TEXT)
    if kind.family == "map":
        return join("{", pc.binary_join(arrays.map_items(array, entry), text_scalar(",")), "}")
    items = arrays.map_items(array, lambda items: or_null(as_json(items, kind.children[0])))
    return join("[", pc.binary_join(items, text_scalar(",")), "]")
