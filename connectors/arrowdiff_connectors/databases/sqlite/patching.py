"""A patch for SQLite, where a column holds any class of value, but its affinity converts some."""

import math
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff_connectors.databases.catalogue import CatalogueEntry
from arrowdiff_connectors.databases.sqlite.effects import read_effects
from arrowdiff_connectors.databases.sqlite.reading import STORAGE_CLASSES
from arrowdiff_connectors.definitions import TableDefinition
from arrowdiff_connectors.metadata import mixed_field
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
from arrowdiff_connectors.support.buffers import from_numpy, to_mask, to_numpy

# The shell goes on after an error, and outside a transaction it would keep each statement. So the
# one error comes last, and every statement names a table that exists only in this transaction.
# The savepoint begins one even where the database was too busy for the BEGIN.
_OPENING = f"""BEGIN IMMEDIATE;
SAVEPOINT arrowdiff;
PRAGMA defer_foreign_keys = ON;
CREATE TEMP TABLE arrowdiff_patch (passed, stage, failed,
  CONSTRAINT "{Stage.SCHEMA.failure}" CHECK (failed <> {Stage.SCHEMA}),
  CONSTRAINT "{Stage.BEFORE.failure}" CHECK (failed <> {Stage.BEFORE}),
  CONSTRAINT "{Stage.AFTER.failure}" CHECK (failed <> {Stage.AFTER}));
INSERT INTO arrowdiff_patch VALUES (0, 0, NULL);
"""
_CLOSING = """UPDATE OR ROLLBACK arrowdiff_patch SET failed = stage;
DROP TABLE IF EXISTS temp.arrowdiff_patch;
COMMIT;
"""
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


class SqliteFraming(Framing):
    """A temporary row counts the checks that pass, and the stages in which all did."""

    opening = _OPENING
    gate = f"(SELECT stage = {Stage.AFTER} FROM arrowdiff_patch)"

    def checks(self, conditions: Sequence[str], stage: Stage) -> str:
        return "".join(
            f"UPDATE arrowdiff_patch SET passed = passed + 1 WHERE {condition};\n"
            for condition in conditions
        )

    def verdict(self, stage: Stage, checks: int) -> str:
        has_passed = f"stage = {stage} AND passed = {checks}"
        return f"UPDATE arrowdiff_patch SET stage = stage + 1 WHERE {has_passed};\n"

    def closing(self, checks: int) -> str:
        return _CLOSING


class SqlitePatching(Patching):
    framing = SqliteFraming()
    # A table's own ON CONFLICT clause could replace another row.
    insert, update = "INSERT OR ABORT", "UPDATE OR ABORT"
    has_fixed_types = False

    def effects(self, table: CatalogueEntry, definition: TableDefinition) -> Effects:
        return read_effects(self.dialect, table, definition)

    def as_text(self, cell: str) -> str:
        return f"hex(quote({cell}))"

    def one_row(self, table: str, identities: pa.Array, cells: pa.Array) -> pa.Array:
        """Of several rows, a subquery would silently take the first."""
        return super().one_row(table, identities, join("count(*) = 1 AND ", cells))

    def quoted(self, text: pa.Array) -> pa.Array:
        return texts.in_quotes(text, lambda odd: texts.concatenation(odd, "char"))

    def spell(self, values: Values, column: StoredColumn) -> pa.Array:
        match values.family:
            case "text":
                return self.quoted(values.array)
            case "binary":
                return join("X'", texts.hex_digits(values.array), "'")
            case "float":
                return _floats(values.array)
        return values.array.cast(pa.large_string())

    def same(self, column: StoredColumn, literals: pa.Array, is_key: bool) -> pa.Array:
        """A column that held only numbers may be given text, so each has the collation."""
        exact = join(f"{column.sql} COLLATE BINARY = ", literals)
        if is_key and column.family in ("text", "mixed"):
            return join(f"{column.sql} = ", literals, " AND ", exact)
        return join(f"{column.sql} = ", literals) if is_key else exact

    def new(self, values: Values, column: StoredColumn) -> pa.Array:
        def stored_as(classes: list[str]) -> pa.Array:
            types = {name: STORAGE_CLASSES[name] for name in classes}
            if values.array.type in types.values() and values.family != "number":
                return self.spell(values, column)
            return self.seen(values.converted(mixed_field("", types)), column)

        classes, converts_text = _classes(column)
        literals = stored_as(classes)
        if converts_text:
            # The quotes of a plain literal, or what stands between the parts of another, are gone.
            text = values.converted(pa.field("", pa.large_string())).array
            is_text = texts.matches(literals, "^['(]")
            if (is_number := is_text & texts.matches(text, _READS_AS_A_NUMBER)).any():
                numbers = stored_as([name for name in classes if name in ("integer", "real")])
                literals = pc.if_else(from_numpy(is_number), numbers, literals)
        return literals


def _classes(column: StoredColumn) -> tuple[list[str], bool]:
    """The classes that the column holds, and whether it makes a number of text that spells one."""
    declared = column.definition.type.upper()
    if column.table.strict:
        return [_STRICT[declared]] if declared in _STRICT else list(STORAGE_CLASSES), False
    for words, classes in _AFFINITIES:
        if any(word in declared for word in words):
            return list(classes or STORAGE_CLASSES), "real" in classes
    return list(STORAGE_CLASSES), bool(declared)


def _floats(array: pa.Array) -> pa.Array:
    """SQLite may read a fraction as its neighbour. Whole numbers and one division are exact."""
    text = array.cast(pa.large_string())
    is_short = texts.matches(text, r"^-?[0-9.]{1,15}$")
    parts = pc.extract_regex(text, r"^(?P<sign>-?)(?P<whole>\d+)\.?(?P<fraction>\d*)$")
    sign, whole, fraction = parts.flatten()
    places = pc.binary_length(fraction).cast(pa.large_string())
    divided = join(sign, whole, fraction, "/1e", places)
    is_whole = from_numpy(to_numpy(pc.binary_length(fraction)) == 0)
    literals = texts.only(pc.if_else(is_whole, join(text, ".0"), divided), is_short)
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
