"""A patch for DuckDB. A nested value is built of text, which the column's type then parses."""

from collections.abc import Sequence
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff_connectors.databases.catalogue import CatalogueEntry
from arrowdiff_connectors.databases.duckdb.effects import read_effects
from arrowdiff_connectors.definitions import TableDefinition
from arrowdiff_connectors.patching import (
    Effects,
    Framing,
    Patching,
    Stage,
    StoredColumn,
    Values,
    texts,
)
from arrowdiff_connectors.patching.texts import join
from arrowdiff_connectors.quoting import texts_in
from arrowdiff_connectors.support.buffers import Mask

_SPECIALS = {"instant": "^-?infinity$", "time": "^24:00:00$"}
_RANGES = {"HUGEINT": (-(2**127), 2**127), "UHUGEINT": (0, 2**128)}
_FROM_PLAIN = {"VARIANT": ("CAST(", " AS JSON)"), "GEOMETRY": ("st_geomfromwkb(", ")")}


class DuckdbFraming(Framing):
    """Any error undoes the transaction, and fails each statement after it."""

    def checks(self, conditions: Sequence[str], stage: Stage) -> str:
        return "".join(
            f"SET VARIABLE arrowdiff = if({condition}, true, error('{stage.failure}'));\n"
            for condition in conditions
        )


class DuckdbPatching(Patching):
    framing = DuckdbFraming()
    sees_own_deletes = False

    def effects(self, table: CatalogueEntry, definition: TableDefinition) -> Effects:
        return read_effects(self.dialect, table, definition)

    def quoted(self, text: pa.Array) -> pa.Array:
        return texts.in_quotes(text, lambda odd: texts.concatenation(odd, "chr"))

    def seen(self, values: Values, column: StoredColumn) -> pa.Array:
        if column.family == "mixed":
            return self.spell(values, column)
        return super().seen(values, column)

    def spell(self, values: Values, column: StoredColumn) -> pa.Array:
        if values.family in ("bool", "integer"):
            return texts.plain_text(values)
        literals = self._expression(values)
        if around := _FROM_PLAIN.get(column.definition.type.partition("(")[0]):
            return join(around[0], literals, around[1])
        return literals

    def _expression(self, values: Values) -> pa.Array:
        match values.family:
            case "binary":
                return join("from_hex('", texts.hex_digits(values.array), "')")
            case "list" | "map":
                lists = [
                    join("[", values.joined(self._or_null(items), ", "), "]")
                    for items in values.items()
                ]
                if values.family == "list":
                    return lists[0]
                return join("map(", join(*lists, separator=", "), ")")
            case "struct":
                if fields := list(map(self._or_null, values.members())):
                    rows = join("row(", join(*fields, separator=", "), ")")
                else:
                    rows = texts.or_else(texts.no_texts(len(values)), "{}")
                return texts.only(rows, values.present())
            case "mixed":
                members = zip(values.array.type, values.members(), strict=True)
                unions = (
                    join(f"union_value({self.name(tag.name)} := ", self._expression(member), ")")
                    for tag, member in members
                )
                return pc.coalesce(*unions)
        return self.quoted(texts.plain_text(values))

    def _or_null(self, values: Values) -> pa.Array:
        return texts.or_else(self._expression(values), "NULL")

    def same(self, column: StoredColumn, literals: pa.Array, is_key: bool) -> pa.Array:
        cell, family, declared = column.sql, column.family, column.definition.type
        if declared == "VARIANT":
            return join(f"encode({cell}::JSON::VARCHAR) = encode(", literals, "::VARCHAR)")
        if family in ("list", "map", "struct", "mixed", "interval") or declared.startswith("GEOM"):
            typed = join("CAST(", literals, f" AS {declared})")
            return join(f"encode({cell}::VARCHAR) = encode(", typed, "::VARCHAR)")
        if family in ("text", "json"):
            exact = join(f"encode({cell}::VARCHAR) = encode(", literals, ")")
            is_indexed = is_key and declared == "VARCHAR"
            return join(f"{cell} = ", literals, " AND ", exact) if is_indexed else exact
        return join(f"{cell} = ", literals)

    def specials(self, column: StoredColumn) -> str:
        return _SPECIALS.get(column.family, "")

    def beyond(self, values: Values, declared: str, column: StoredColumn) -> Mask:
        array = values.array
        if values.family == "interval":
            return texts.finer_than(values, 6)
        if values.family == "number":
            return texts.failing(array, lambda text: _is_whole(Decimal(text), declared))
        if declared.startswith("ENUM("):
            return texts.not_among(array, texts_in(declared))
        if declared == "BIT":
            return ~texts.matches(array, "^[01]+$")
        return np.zeros(len(array), bool)


def _is_whole(number: Decimal, declared: str) -> bool:
    low, high = _RANGES.get(declared, (-np.inf, np.inf))
    return number.is_finite() and number == number.to_integral_value() and low <= int(number) < high
