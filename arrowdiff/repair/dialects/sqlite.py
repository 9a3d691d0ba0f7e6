"""SQLite, where a column holds any class of value, but its affinity converts some."""

import math

import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff.engine.columns.buffers import from_numpy, to_mask, to_numpy
from arrowdiff.engine.columns.formatting import join
from arrowdiff.engine.resources.workspace import Workspace
from arrowdiff.plan.kinds import Kind, kind_of
from arrowdiff.repair.conversion import convert
from arrowdiff.repair.dialects import texts
from arrowdiff.repair.dialects.base import STALE, PatchDialect, StoredColumn, both
from arrowdiff.repair.masks import only
from arrowdiff_connectors.interface import metadata

# The shell goes on after an error, and outside a transaction it would keep each statement. So the
# one check comes last, and every statement names a table that exists only in this transaction.
_OPENING = f"""BEGIN;
PRAGMA defer_foreign_keys = ON;
CREATE TEMP TABLE arrowdiff_patch (met, expected,
  CONSTRAINT "{STALE}. Nothing was changed." CHECK (met = expected));
INSERT INTO arrowdiff_patch VALUES (0, NULL);
CREATE TEMP VIEW arrowdiff_met AS SELECT met FROM arrowdiff_patch;
CREATE TEMP TRIGGER arrowdiff_met INSTEAD OF INSERT ON arrowdiff_met
  BEGIN UPDATE arrowdiff_patch SET met = met + (new.met = 1); END;
"""
_CLOSING = """UPDATE OR ROLLBACK arrowdiff_patch SET expected = {};
DROP VIEW IF EXISTS temp.arrowdiff_met;
DROP TABLE IF EXISTS temp.arrowdiff_patch;
COMMIT;
"""
_CLASSES = {"integer": pa.int64(), "real": pa.float64(), "text": pa.string(), "blob": pa.binary()}
_STRICT = {"INT": "integer", "INTEGER": "integer", "REAL": "real", "TEXT": "text", "BLOB": "blob"}
# The classes that each affinity keeps as they are, with the rules in SQLite's order.
_AFFINITIES = (
    (("INT",), ("integer", "real", "text", "blob")),
    (("CHAR", "CLOB", "TEXT"), ("text", "blob")),
    (("BLOB",), ()),
    (("REAL", "FLOA", "DOUB"), ("real", "text", "blob")),
)
_READS_AS_A_NUMBER = r"^[\s\v]*[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?[\s\v]*(\x00|$)"
_LARGEST_SHIFT = 62


class SqlitePatch(PatchDialect):
    opening = _OPENING
    # A table's own ON CONFLICT clause could replace another row.
    insert, update = "INSERT OR ABORT", "UPDATE OR ABORT"

    def closing(self, statements: int) -> str:
        return _CLOSING.format(statements)

    def checked(
        self, statements: pa.Array, table: str, guards: pa.Array, is_insert: bool
    ) -> pa.Array:
        ending = (
            " AND (SELECT 1 FROM arrowdiff_patch); INSERT INTO arrowdiff_met SELECT changes();\n"
        )
        return join(statements, ending)

    def quoted(self, text: pa.Array) -> pa.Array:
        return texts.in_quotes(text, lambda it: texts.concatenation(it, "char"))

    def spell(self, array: pa.Array, kind: Kind, column: StoredColumn) -> pa.Array:
        match kind.family:
            case "text":
                return self.quoted(array)
            case "binary":
                return join("X'", texts.hex_digits(array), "'")
            case "float":
                return _floats(array)
        return array.cast(pa.large_string())

    def same(self, column: StoredColumn, literals: pa.Array, is_key: bool) -> pa.Array:
        plain = join(f"{column.sql} = ", literals)
        if column.kind.family not in ("text", "mixed"):
            return plain
        exact = join(f"{column.sql} COLLATE BINARY = ", literals)
        return both(plain, exact) if is_key else exact

    def new(
        self, array: pa.Array, kind: Kind, column: StoredColumn, workspace: Workspace
    ) -> pa.Array:
        def stored_as(classes: list[str]) -> pa.Array:
            field = metadata.mixed_field("", {name: _CLASSES[name] for name in classes})
            for member in field.type:
                if member.type == array.type and kind_of(member).family == kind.family:
                    return self.spell(array, kind, column)
            return self.seen(convert(array, kind, field, workspace), kind_of(field), column)

        classes, converts_text = _classes(column)
        literals = stored_as(classes)
        if converts_text:
            # The quotes of a plain literal, or what stands between the parts of another, are gone.
            text = convert(array, kind, pa.field("", pa.large_string()), workspace)
            is_text = texts.matches(literals, "^['(]")
            if (is_number := is_text & texts.matches(text, _READS_AS_A_NUMBER)).any():
                numbers = stored_as([name for name in classes if name in ("integer", "real")])
                literals = pc.if_else(from_numpy(is_number), numbers, literals)
        return literals


def _classes(column: StoredColumn) -> tuple[list[str], bool]:
    """The classes that the column holds, and whether it makes a number of text that spells one."""
    declared = column.definition.type.upper()
    if column.table.strict:
        return [_STRICT[declared]] if declared in _STRICT else list(_CLASSES), False
    for words, classes in _AFFINITIES:
        if any(word in declared for word in words):
            return list(classes or _CLASSES), "real" in classes
    return list(_CLASSES), bool(declared)


def _floats(array: pa.Array) -> pa.Array:
    """SQLite may read a fraction as its neighbour. Whole numbers and one division are exact."""
    text = array.cast(pa.large_string())
    is_short = texts.matches(text, r"^-?[0-9.]{1,15}$")
    parts = pc.extract_regex(text, r"^(?P<sign>-?)(?P<whole>\d+)\.?(?P<fraction>\d*)$")
    sign, whole, fraction = parts.flatten()
    places = pc.binary_length(fraction).cast(pa.large_string())
    divided = join(sign, whole, fraction, "/1e", places)
    is_whole = from_numpy(to_numpy(pc.binary_length(fraction)) == 0)
    literals = only(pc.if_else(is_whole, join(text, ".0"), divided), is_short)
    # NaN would be stored as NULL.
    return texts.respelt(literals, ~is_short & to_mask(pc.equal(array, array)), array, _in_binary)


def _in_binary(number: float) -> str:
    if math.isinf(number):
        return "9e999" if number > 0 else "-9e999"
    mantissa, exponent = math.frexp(number)
    sql, exponent = f"CAST({int(mantissa * 2**53)} AS REAL)", exponent - 53
    steps, rest = divmod(abs(exponent), _LARGEST_SHIFT)
    operator = "*" if exponent > 0 else "/"
    return sql + "".join(f"{operator}(1<<{shift})" for shift in [rest, *[_LARGEST_SHIFT] * steps])
