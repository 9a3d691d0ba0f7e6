"""A patch for PostgreSQL. Literals take their column's type, so no search path matters."""

from collections.abc import Collection, Sequence
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff_connectors.databases.catalogue import CatalogueEntry
from arrowdiff_connectors.databases.postgresql.effects import block, read_effects
from arrowdiff_connectors.definitions import TableDefinition
from arrowdiff_connectors.patching import (
    Effects,
    Framing,
    Name,
    Patching,
    Stage,
    StoredColumn,
    Values,
    texts,
)
from arrowdiff_connectors.patching.texts import has_room, join
from arrowdiff_connectors.quoting import literal
from arrowdiff_connectors.support.buffers import Mask, to_numpy

# Values that were read as text were read under the same settings.
_OPENING = """BEGIN ISOLATION LEVEL READ COMMITTED;
SET LOCAL client_encoding = 'UTF8';
SET LOCAL DateStyle = 'ISO';
SET LOCAL IntervalStyle = 'postgres';
SET LOCAL TimeZone = 'UTC';
SET LOCAL bytea_output = 'hex';
SET LOCAL extra_float_digits = 3;
SET LOCAL array_nulls = on;
SET LOCAL xmloption = content;
SET LOCAL standard_conforming_strings = on;
SET LOCAL arrowdiff.passed = 0;
SET CONSTRAINTS ALL DEFERRED;
"""
_PASSED = "current_setting('arrowdiff.passed')::bigint"
# psql can be set to undo only the statement that failed. A held cursor is read by the COMMIT
# itself, which then fails too.
_CLOSING = f"""CLOSE ALL;
DECLARE arrowdiff_end CURSOR WITH HOLD FOR SELECT CASE WHEN {_PASSED} <> {{}}
  THEN concat('Nothing was changed.')::int END;
COMMIT;
CLOSE ALL;
"""
_WRITTEN = """(SELECT coalesce(sum(n_tup_ins + n_tup_upd + n_tup_del), 0)::text
  FROM pg_stat_xact_user_tables WHERE (schemaname, relname) NOT IN (VALUES {}))"""
_SPECIALS = {"instant": "^-?infinity$", "time": "^24:00:00$", "decimal": "^(?i:nan)$"}
# In days since 1970.
_FIRST_DAY, _LAST_DATE = -2_440_588, 2_145_042_905
_LONGEST_NAME = 63


class PostgresFraming(Framing):
    """Statements go in blocks, each of which takes one round trip."""

    opening = _OPENING
    after_writes = "SET CONSTRAINTS ALL IMMEDIATE;\n"

    def checks(self, conditions: Sequence[str], stage: Stage) -> str:
        asserts = "".join(
            f"IF ({condition}) IS NOT TRUE THEN RAISE '%', failure; END IF;\n"
            for condition in conditions
        )
        count = f"({_PASSED} + {len(conditions)})::text"
        body = f"{asserts}PERFORM set_config('arrowdiff.passed', {count}, true);\n"
        return block(body, f"DECLARE failure text = '{stage.failure}';\n")

    def writes(self, statements: Sequence[str]) -> str:
        return block(super().writes(statements))

    def watch_others(self, tables: Collection[Name]) -> tuple[str, list[str]]:
        """This catches what no catalogue shows, such as a default whose function writes."""
        names = ", ".join(f"({', '.join(map(literal, table))})" for table in sorted(tables))
        written = _WRITTEN.format(names)
        start = block(f"PERFORM set_config('arrowdiff.written', {written}, true);\n")
        return start, [f"{written} = current_setting('arrowdiff.written')"]

    def closing(self, checks: int) -> str:
        return _CLOSING.format(checks)


class PostgresPatching(Patching):
    framing = PostgresFraming()
    after_insert_columns = " OVERRIDING SYSTEM VALUE"

    def effects(self, table: CatalogueEntry, definition: TableDefinition) -> Effects:
        return read_effects(self.dialect, table, definition)

    def one_row(self, table: str, identities: pa.Array, cells: pa.Array) -> pa.Array:
        """The lock keeps others from changing the row, and from referring to it."""
        rows = join("SELECT ", cells, f" FROM {table} WHERE ", identities, " FOR UPDATE")
        return join("ARRAY(", rows, ") = '{t}'")

    def quoted(self, text: pa.Array) -> pa.Array:
        return texts.in_quotes(text, _escaped)

    def spell(self, values: Values, column: StoredColumn) -> pa.Array:
        text = _text(values)
        if values.family in ("bool", "integer", "decimal"):
            return text
        # Money's own text depends on the locale.
        cast = {"money": "::numeric", "money[]": "::numeric[]"}.get(column.definition.type)
        return join(self.quoted(text), cast) if cast else self.quoted(text)

    def same(self, column: StoredColumn, literals: pa.Array, is_key: bool) -> pa.Array:
        cell, declared = column.sql, column.definition.type
        if declared in ("money", "money[]"):
            return join(f"{cell}::{declared.replace('money', 'numeric')} = ", literals)
        if column.family == "text":
            exact = join(f'{cell}::text COLLATE "C" = ', literals)
            return join(f"{cell} = ", literals, " AND ", exact) if is_key else exact
        if column.family in ("json", "interval", "list", "struct"):
            # JSON has no =, and for an interval it takes 30 days for a month.
            is_texts = column.family == "list" and pa.types.is_string(column.field.type.value_type)
            cast = "text[]" if is_texts else "text"
            typed = join("coalesce(", literals, f", {cell})::{cast}")
            return join(f'{cell}::{cast} COLLATE "C" = ', typed)
        return join(f"{cell} = ", literals)

    def is_null(self, column: StoredColumn) -> str:
        # IS NULL is also true of a composite whose members all are.
        is_composite = column.family == "struct"
        return f"num_nulls({column.sql}) = 1" if is_composite else super().is_null(column)

    def specials(self, column: StoredColumn) -> str:
        return _SPECIALS.get(column.family, "")

    def beyond(self, values: Values, declared: str, column: StoredColumn) -> Mask:
        array = values.array
        sizes = texts.sizes_in(declared)
        match values.family:
            case "text":
                return _beyond_text(array, declared, column.definition.labels if declared else ())
            case "json":
                nul = r"\x00|(?:^|[^\\])(?:\\\\)*\\u0000" if declared == "jsonb" else r"\x00"
                return texts.matches(array.storage, nul)
            case "number" if declared == "money":
                return texts.failing(array, lambda text: _is_money(Decimal(text)))
            case "number" if sizes:
                return texts.failing(
                    array, lambda text: Decimal(text).is_nan() or has_room(Decimal(text), *sizes)
                )
            case "integer" if declared == "oid":
                return to_numpy(array) >> 32 != 0
            case "instant" | "time" | "interval":
                is_finer = texts.finer_than(values, sizes[0] if sizes else 6)
                if values.family != "instant":
                    return is_finer
                return is_finer | texts.outside_days(values, _FIRST_DAY, _LAST_DATE)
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
    letters = (
        _escape(letter) if texts.is_odd(letter) else letter for letter in text.replace("'", "''")
    )
    return f"E'{''.join(letters)}'"


def _escape(character: str) -> str:
    """Python's escapes are PostgreSQL's, but for \\x, which there is a byte."""
    is_ascii = character.isascii()
    return character.encode("unicode_escape").decode() if is_ascii else f"\\U{ord(character):08x}"


def _text(values: Values) -> pa.Array:
    """The values as their type's input function takes them."""
    match values.family:
        case "binary":
            return join("\\x", texts.hex_digits(values.array))
        case "list":
            [items] = values.items()
            return join("{", values.joined(_item(items, "NULL"), ","), "}")
        case "struct":
            inside = join(*(_item(member, "") for member in values.members()), separator=",")
            return texts.only(join("(", inside, ")"), values.present())
    return texts.plain_text(values, eras=True)


def _item(values: Values, null: str) -> pa.Array:
    escaped = pc.replace_substring_regex(_text(values), r'(["\\])', r"\\\1")
    return texts.or_else(join('"', escaped, '"'), null)
