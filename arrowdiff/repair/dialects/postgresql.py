"""PostgreSQL. Literals have no type, and take their column's, so no search path matters."""

from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff.engine.columns import arrays
from arrowdiff.engine.columns.buffers import Mask, text_scalar, to_numpy
from arrowdiff.engine.columns.formatting import join
from arrowdiff.plan.kinds import Kind
from arrowdiff.repair.conversion import has_room
from arrowdiff.repair.dialects import texts
from arrowdiff.repair.dialects.base import STALE, PatchDialect, StoredColumn, both
from arrowdiff.repair.masks import only, present

# Values that were read as text were read under the same settings.
_OPENING = """BEGIN;
SET LOCAL client_encoding = 'UTF8';
SET LOCAL DateStyle = 'ISO';
SET LOCAL IntervalStyle = 'postgres';
SET LOCAL TimeZone = 'UTC';
SET LOCAL bytea_output = 'hex';
SET LOCAL extra_float_digits = 3;
SET LOCAL array_nulls = on;
SET LOCAL xmloption = content;
SET CONSTRAINTS ALL DEFERRED;
"""
_BLOCK = """DO {tag}
#variable_conflict use_column
DECLARE met int;
BEGIN
{statements}EXCEPTION WHEN no_data_found OR too_many_rows THEN
RAISE '%', {message};
END {tag};
"""
_SPECIALS = {"instant": "^-?infinity$", "time": "^24:00:00$", "decimal": "^(?i:nan)$"}
# In days since 1970.
_FIRST_DAY, _LAST_DATE = -2_440_588, 2_145_042_905
_LONGEST_NAME = 63


class PostgresPatch(PatchDialect):
    opening = _OPENING
    after_insert_columns = " OVERRIDING SYSTEM VALUE"

    def closing(self, statements: int) -> str:
        return "COMMIT;\n"

    def checked(
        self, statements: pa.Array, table: str, guards: pa.Array, is_insert: bool
    ) -> pa.Array:
        return join(statements, " RETURNING 1 INTO STRICT met;\n")

    def block(self, table: str, statements: str) -> str:
        message = _escaped(f"{STALE}: a row of {table} is not as it was. Nothing was changed.")
        tag = "$patch$"
        while tag in statements or tag in message:
            tag = f"{tag[:-1]}_$"
        return _BLOCK.format(tag=tag, statements=statements, message=message)

    def quoted(self, text: pa.Array) -> pa.Array:
        return texts.in_quotes(text, _escaped)

    def spell(self, array: pa.Array, kind: Kind, column: StoredColumn) -> pa.Array:
        text = _text(array, kind)
        if kind.family in ("bool", "integer", "decimal"):
            return text
        # Money's own text depends on the locale.
        cast = {"money": "::numeric", "money[]": "::numeric[]"}.get(column.definition.type)
        return join(self.quoted(text), cast) if cast else self.quoted(text)

    def same(self, column: StoredColumn, literals: pa.Array, is_key: bool) -> pa.Array:
        cell, kind, declared = column.sql, column.kind, column.definition.type
        if declared in ("money", "money[]"):
            return join(f"{cell}::{declared.replace('money', 'numeric')} = ", literals)
        if kind.family == "text":
            exact = join(f'{cell}::text COLLATE "C" = ', literals)
            return both(join(f"{cell} = ", literals), exact) if is_key else exact
        if kind.family in ("json", "interval", "list", "struct"):
            # JSON has no =, and for an interval it takes 30 days for a month.
            cast = "text[]" if kind.name == "list<string>" else "text"
            typed = join("coalesce(", literals, f", {cell})::{cast}")
            return join(f'{cell}::{cast} COLLATE "C" = ', typed)
        return join(f"{cell} = ", literals)

    def is_null(self, column: StoredColumn) -> str:
        # IS NULL is also true of a composite whose members all are.
        is_composite = column.kind.family == "struct"
        return f"num_nulls({column.sql}) = 1" if is_composite else super().is_null(column)

    def specials(self, column: StoredColumn) -> str:
        return _SPECIALS.get(column.kind.family, "")

    def beyond(self, array: pa.Array, kind: Kind, declared: str, column: StoredColumn) -> Mask:
        sizes = texts.sizes_in(declared)
        match kind.family:
            case "text":
                return _beyond_text(array, declared, column.definition.labels if declared else ())
            case "json":
                nul = r"\x00|(?:^|[^\\])(?:\\\\)*\\u0000" if declared == "jsonb" else r"\x00"
                return texts.matches(array.storage, nul)
            case "number" if declared == "money":
                return texts.failing(array, lambda it: _is_money(Decimal(it)))
            case "number" if sizes:
                return texts.failing(
                    array, lambda it: Decimal(it).is_nan() or has_room(Decimal(it), *sizes)
                )
            case "integer" if declared == "oid":
                return to_numpy(array) >> 32 != 0
            case "instant" | "time" | "interval":
                is_finer = texts.finer_than(array, kind, sizes[0] if sizes else 6)
                if kind.family != "instant":
                    return is_finer
                return is_finer | texts.outside_days(array, kind, _FIRST_DAY, _LAST_DATE)
        return np.zeros(len(array), bool)


def _beyond_text(text: pa.Array, declared: str, labels: tuple[str, ...]) -> Mask:
    found = texts.matches(text, r"\x00")
    if labels:
        return texts.not_among(text, labels)
    if declared == "name":
        return found | (to_numpy(pc.binary_length(text)) > _LONGEST_NAME)
    if declared.startswith(("character(", "bpchar")):
        found |= texts.matches(text, " $")
    if declared.startswith("bit"):
        found |= texts.matches(text, "[^01]")
    if declared.startswith(("character", "bit")) and (sizes := texts.sizes_in(declared)):
        lengths = to_numpy(pc.utf8_length(text))
        found |= lengths != sizes[0] if declared.startswith("bit(") else lengths > sizes[0]
    return found


def _is_money(number: Decimal) -> bool:
    return has_room(number, 19, 2) and -(2**63) <= number * 100 < 2**63


def _escaped(text: str) -> str:
    """An E string means the same whatever standard_conforming_strings is."""
    letters = (_escape(it) if texts.is_odd(it) else it for it in text.replace("'", "''"))
    return f"E'{''.join(letters)}'"


def _escape(character: str) -> str:
    """Python's escapes are PostgreSQL's, but for \\x, which there is a byte."""
    is_ascii = character.isascii()
    return character.encode("unicode_escape").decode() if is_ascii else f"\\U{ord(character):08x}"


def _text(array: pa.Array, kind: Kind) -> pa.Array:
    """What the type's input function takes."""
    match kind.family:
        case "binary":
            return join("\\x", texts.hex_digits(array))
        case "list":
            items = arrays.map_items(array, lambda it: _item(it, kind.children[0], "NULL"))
            return join("{", pc.binary_join(items, text_scalar(",")), "}")
        case "struct":
            members = [_item(*it, "") for it in zip(array.flatten(), kind.children, strict=True)]
            inside = pc.binary_join_element_wise(*members, text_scalar(","))
            return only(join("(", inside, ")"), present(array, kind))
    return texts.plain_text(array, kind, eras=True)


def _item(array: pa.Array, kind: Kind, null: str) -> pa.Array:
    escaped = pc.replace_substring_regex(_text(array, kind), r'(["\\])', r"\\\1")
    return pc.coalesce(join('"', escaped, '"'), text_scalar(null))
