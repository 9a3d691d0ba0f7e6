"""DuckDB. A nested value is built of text, which the column's type then parses."""

from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff.engine.columns import arrays
from arrowdiff.engine.columns.buffers import Mask, text_scalar
from arrowdiff.engine.columns.formatting import join
from arrowdiff.plan.kinds import Kind
from arrowdiff.repair.dialects import texts
from arrowdiff.repair.dialects.base import STALE, PatchDialect, StoredColumn, both
from arrowdiff.repair.masks import only, present

_SPECIALS = {"instant": "^-?infinity$", "time": "^24:00:00$"}
_RANGES = {"HUGEINT": (-(2**127), 2**127), "UHUGEINT": (0, 2**128)}
_FROM_PLAIN = {"VARIANT": ("CAST(", " AS JSON)"), "GEOMETRY": ("st_geomfromwkb(", ")")}


class DuckdbPatch(PatchDialect):
    opening = "BEGIN;\n"
    sees_own_deletes = False

    def closing(self, statements: int) -> str:
        return "COMMIT;\n"

    def checked(
        self, statements: pa.Array, table: str, guards: pa.Array, is_insert: bool
    ) -> pa.Array:
        """No function tells how many rows a statement met. An error undoes the transaction."""
        start = f"SET VARIABLE arrowdiff_met = (SELECT error('{STALE}.') FROM {table} WHERE "
        return join(
            start, guards, f" HAVING count(*) <> {int(not is_insert)});\n", statements, ";\n"
        )

    def quoted(self, text: pa.Array) -> pa.Array:
        return texts.in_quotes(text, lambda it: texts.concatenation(it, "chr"))

    def seen(self, array: pa.Array, kind: Kind, column: StoredColumn) -> pa.Array:
        if column.kind.family == "mixed":
            return self.spell(array, kind, column)
        return super().seen(array, kind, column)

    def spell(self, array: pa.Array, kind: Kind, column: StoredColumn) -> pa.Array:
        if kind.family in ("bool", "integer"):
            return texts.plain_text(array, kind)
        literals = self._expression(array, kind)
        if around := _FROM_PLAIN.get(column.definition.type.partition("(")[0]):
            return join(around[0], literals, around[1])
        return literals

    def _expression(self, array: pa.Array, kind: Kind) -> pa.Array:
        def items(part: int | None) -> pa.Array:
            def spell(values: pa.Array) -> pa.Array:
                values = values if part is None else values.flatten()[part]
                return self._or_null(values, kind.children[part or 0])

            return join("[", pc.binary_join(arrays.map_items(array, spell), comma), "]")

        comma = text_scalar(", ")
        match kind.family:
            case "binary":
                return join("from_hex('", texts.hex_digits(array), "')")
            case "list":
                return items(None)
            case "map":
                return join("map(", items(0), ", ", items(1), ")")
            case "struct":
                fields = list(map(self._or_null, array.flatten(), kind.children))
                inside = pc.binary_join_element_wise(*fields or [text_scalar("")], comma)
                rows = (
                    join("row(", inside, ")")
                    if fields
                    else pa.repeat(text_scalar("{}"), len(array))
                )
                return only(rows, present(array, kind))
            case "mixed":
                members = zip(array.type, array.flatten(), kind.children, strict=True)
                return pc.coalesce(
                    *(
                        join(f"union_value({self.name(tag.name)} := ", self._expression(*it), ")")
                        for tag, *it in members
                    )
                )
        return self.quoted(texts.plain_text(array, kind))

    def _or_null(self, array: pa.Array, kind: Kind) -> pa.Array:
        return pc.coalesce(self._expression(array, kind), text_scalar("NULL"))

    def same(self, column: StoredColumn, literals: pa.Array, is_key: bool) -> pa.Array:
        cell, kind, declared = column.sql, column.kind, column.definition.type
        if declared == "VARIANT":
            return join(f"encode({cell}::JSON::VARCHAR) = encode(", literals, "::VARCHAR)")
        if kind.children or kind.family in ("interval", "struct") or declared.startswith("GEOM"):
            typed = join("CAST(", literals, f" AS {declared})")
            return join(f"encode({cell}::VARCHAR) = encode(", typed, "::VARCHAR)")
        if kind.family in ("text", "json"):
            exact = join(f"encode({cell}::VARCHAR) = encode(", literals, ")")
            is_indexed = is_key and declared == "VARCHAR"
            return both(join(f"{cell} = ", literals), exact) if is_indexed else exact
        return join(f"{cell} = ", literals)

    def specials(self, column: StoredColumn) -> str:
        return _SPECIALS.get(column.kind.family, "")

    def beyond(self, array: pa.Array, kind: Kind, declared: str, column: StoredColumn) -> Mask:
        if kind.family == "interval":
            return texts.finer_than(array, kind, 6)
        if kind.family == "number":
            return texts.failing(array, lambda it: _is_whole(Decimal(it), declared))
        if declared.startswith("ENUM("):
            return texts.not_among(array, texts.labels_in(declared))
        if declared == "BIT":
            return ~texts.matches(array, "^[01]+$")
        return np.zeros(len(array), bool)


def _is_whole(number: Decimal, declared: str) -> bool:
    low, high = _RANGES.get(declared, (-np.inf, np.inf))
    return number.is_finite() and number == number.to_integral_value() and low <= int(number) < high
