"""A patch for MySQL and MariaDB."""

import re
from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff_connectors.databases.catalogue import CatalogueEntry
from arrowdiff_connectors.databases.mysql.catalogue import LOSSLESS_CHARSETS
from arrowdiff_connectors.databases.mysql.effects import read_effects, read_keys
from arrowdiff_connectors.databases.mysql.filters import hex_literal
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
from arrowdiff_connectors.patching.texts import has_room, join
from arrowdiff_connectors.quoting import identifier, texts_in
from arrowdiff_connectors.support.buffers import Mask, to_numpy

_MODES = "STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,NO_BACKSLASH_ESCAPES,ALLOW_INVALID_DATES"
# With autocommit off, nothing is kept after a deadlock either, where the client goes on.
# Under SERIALIZABLE, each check locks what it has read.
_OPENING = f"""SET NAMES utf8mb4;
SET @arrowdiff_mode = @@sql_mode, @arrowdiff_zone = @@time_zone;
SET @arrowdiff_autocommit = @@autocommit, @arrowdiff_safe = @@sql_safe_updates;
SET sql_mode = '{_MODES}';
SET time_zone = '+00:00', autocommit = 0, sql_safe_updates = 0, sql_auto_is_null = 0;
SET @arrowdiff_passed = 0, @arrowdiff_stage = 0;
SET TRANSACTION ISOLATION LEVEL SERIALIZABLE;
START TRANSACTION;
"""
# Outside a stored program there is no IF, and no way to raise an error but to cause one.
_CLOSING = f"""SET @arrowdiff_end = IF(@arrowdiff_stage = {len(Stage)}, 'COMMIT', 'DO 0');
PREPARE arrowdiff_end FROM @arrowdiff_end;
EXECUTE arrowdiff_end;
ROLLBACK;
SET sql_mode = @arrowdiff_mode, time_zone = @arrowdiff_zone;
SET autocommit = @arrowdiff_autocommit, sql_safe_updates = @arrowdiff_safe;
SET sql_mode = CASE GREATEST(@arrowdiff_stage, {Stage.SCHEMA})
  WHEN {Stage.SCHEMA} THEN '{Stage.SCHEMA.failure}'
  WHEN {Stage.BEFORE} THEN '{Stage.BEFORE.failure}'
  WHEN {Stage.AFTER} THEN '{Stage.AFTER.failure}'
  ELSE @@sql_mode END;
"""
_MOST_BYTES = {"tiny": 2**8 - 1, "": 2**16 - 1, "medium": 2**24 - 1, "long": 2**32 - 1}
_CODECS = {
    **{"ascii": "ascii", "latin2": "iso8859_2", "latin5": "iso8859_9", "latin7": "iso8859_13"},
    **{"greek": "iso8859_7", "hebrew": "iso8859_8", "koi8r": "koi8_r", "koi8u": "koi8_u"},
    **{name: name for name in ("cp1250", "cp1251", "cp1256", "cp1257", "cp850", "cp852", "cp866")},
    **{name: name for name in ("big5", "cp932", "euckr", "gb2312", "gbk", "sjis")},
}
# MySQL's latin1 is Windows-1252 with its five gaps filled.
_LATIN1 = "".join(bytes([n]).decode("cp1252", "ignore") or chr(n) for n in range(0x80, 0xA0))
_UNKNOWN_TO = {
    "latin1": rf"[^\x00-\x7f\xa0-\xff{_LATIN1}]",
    **dict.fromkeys(("utf8", "utf8mb3", "ucs2"), r"[\x{10000}-\x{10FFFF}]"),
}
_ESCAPES = {"0": "\0", "n": "\n", "r": "\r"}
_ZERO_DATE = r"^(0000-\d\d-\d\d|\d{4}-00-\d\d|\d{4}-\d\d-00)( 00:00:00(\.0+)?)?$"


class MysqlFraming(Framing):
    """Variables count the checks that pass, and the stages in which all did."""

    opening = _OPENING
    gate = f"@arrowdiff_stage = {Stage.AFTER}"

    def checks(self, conditions: Sequence[str], stage: Stage) -> str:
        return "".join(
            f"SET @arrowdiff_passed = @arrowdiff_passed + (({condition}) IS TRUE);\n"
            for condition in conditions
        )

    def verdict(self, stage: Stage, checks: int) -> str:
        has_passed = f"@arrowdiff_stage = {stage} AND @arrowdiff_passed = {checks}"
        return f"SET @arrowdiff_stage = @arrowdiff_stage + ({has_passed});\n"

    def closing(self, checks: int) -> str:
        return _CLOSING


class MysqlPatching(Patching):
    framing = MysqlFraming()
    from_nothing = " FROM DUAL"

    def __init__(self, dialect: Any) -> None:
        super().__init__(dialect)
        #: Each database's foreign keys are read once, since MariaDB opens every table to find them.
        self._keys: dict[str, list[tuple[str, ...]]] = {}

    def effects(self, table: CatalogueEntry, definition: TableDefinition) -> Effects:
        if table.schema not in self._keys:
            self._keys[table.schema] = read_keys(self.dialect, table.schema)
        return read_effects(self.dialect, definition, self._keys[table.schema])

    def name(self, *parts: str) -> str:
        return identifier(*parts, mark="`")

    def as_text(self, cell: str) -> str:
        return f"HEX(CAST({cell} AS BINARY))"

    def quoted(self, text: pa.Array) -> pa.Array:
        return texts.in_quotes(text, hex_literal)

    def spell(self, values: Values, column: StoredColumn) -> pa.Array:
        if values.family == "struct":  # text that the server cannot convert
            charset, stored = values.members()
            return join("_", charset.array.cast(pa.large_string()), " ", self.spell(stored, column))
        if values.family == "binary":
            return join("X'", texts.hex_digits(values.array), "'")
        if values.family == "float":
            # Without an exponent it is a decimal. A FLOAT is compared as its double.
            text = values.array.cast(pa.float64()).cast(pa.large_string())
            return pc.replace_substring_regex(text, "^([^e]*)$", r"\1e0")
        text = texts.plain_text(values, zone="")
        return text if values.family in ("integer", "decimal", "number") else self.quoted(text)

    def same(self, column: StoredColumn, literals: pa.Array, is_key: bool) -> pa.Array:
        cell, family = column.sql, column.family
        if column.definition.type == "json":
            # MySQL stores a document in a spelling of its own. MariaDB's JSON is a longtext.
            literals = join("CONVERT(CAST(", literals, " AS JSON) USING utf8mb4)")
        if family in ("text", "json"):
            exact = join(f"CONVERT({cell} USING utf8mb4) = CAST(", literals, " AS BINARY)")
            if (charset := column.definition.charset) and charset not in LOSSLESS_CHARSETS:
                # As UTF-8, a code that the server cannot convert would pass for a question mark.
                stored = join(f"CAST({cell} AS BINARY) = CAST(CONVERT(", literals)
                decoded = join(f"CONVERT({cell} USING utf8mb4) <=> CAST(CONVERT(", literals)
                exact = join(
                    stored,
                    f" USING {charset}) AS BINARY) AND ",
                    decoded,
                    " USING utf8mb4) AS BINARY)",
                )
            is_indexed = is_key and family == "text"
            return join(f"{cell} = ", literals, " AND ", exact) if is_indexed else exact
        if family == "float":
            cell += " * 1e0"  # or a DOUBLE(m, d) is compared to d places
        elif family == "binary" and not is_key:
            cell = f"CAST({cell} AS BINARY)"  # a geometry has no =
        elif column.definition.type.startswith("bit"):
            cell = f"CAST({cell} AS UNSIGNED)"
        return join(f"{cell} = ", literals)

    def specials(self, column: StoredColumn) -> str:
        return _ZERO_DATE if column.family == "instant" else ""

    def beyond(self, values: Values, declared: str, column: StoredColumn) -> Mask:
        array = values.array
        name, sizes = re.split(r"\W", declared)[0], texts.sizes_in(declared)
        match values.family:
            case "text" | "binary":
                return _beyond_string(array, name, declared, column.definition.charset)
            case "integer":
                return _beyond_integer(to_numpy(array), name, declared)
            case "float" | "decimal" | "number":
                return _beyond_number(values, declared)
            case "time":
                return texts.finer_than(values, sizes[0] if sizes else 0)
            case "instant":
                is_finer = texts.finer_than(values, sizes[0] if sizes else 0)
                if name != "timestamp":
                    return is_finer | texts.outside_days(values, date.min, date.max)
                seconds = to_numpy(array) // 10**6
                return is_finer | (seconds < 1) | (seconds >= 2**31)
        return np.zeros(len(array), bool)


def _beyond_integer(values: np.ndarray, name: str, declared: str) -> Mask:
    if name == "year":
        return (values != 0) & ((values < 1901) | (values > 2155))
    if name == "bit":
        return values > 2 ** texts.sizes_in(declared)[0] - 1
    if name == "mediumint":
        return (
            values >= 2**24 if "unsigned" in declared else (values < -(2**23)) | (values >= 2**23)
        )
    return np.zeros(len(values), bool)


def _beyond_number(values: Values, declared: str) -> Mask:
    array = values.array
    found = np.zeros(len(array), bool)
    if "unsigned" in declared:
        found |= texts.matches(array.cast(pa.string()), "^-.*[1-9]")
    if values.family == "float":
        found |= ~np.isfinite(to_numpy(array))
        if sizes := texts.sizes_in(declared):
            found |= texts.failing(
                array.cast(pa.string()), lambda text: has_room(Decimal(text), *sizes)
            )
    return found


def _beyond_string(array: pa.Array, name: str, declared: str, charset: str) -> Mask:
    if name in ("enum", "set"):
        labels = [
            re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), label)
            for label in texts_in(declared)
        ]
        if name == "enum":
            return texts.not_among(array, labels)
        # A set comes back in the order of its labels.
        return texts.failing(
            array,
            lambda text: text == ",".join(label for label in labels if label in text.split(",")),
        )
    found = np.zeros(len(array), bool)
    if charset in _UNKNOWN_TO:
        found |= texts.matches(array, _UNKNOWN_TO[charset])
    elif codec := _CODECS.get(charset):
        found |= texts.failing(
            array, lambda text: text.encode(codec, "replace").decode(codec) == text
        )
    is_counted_in_bytes = not charset or (name.endswith("text") and charset.startswith("utf8"))
    lengths = to_numpy((pc.binary_length if is_counted_in_bytes else pc.utf8_length)(array))
    if name.endswith(("text", "blob")):
        return found | (lengths > _MOST_BYTES[name[:-4]])
    if name == "char":
        found |= texts.matches(array, " $")
    if sizes := texts.sizes_in(declared):
        found |= lengths != sizes[0] if name == "binary" else lengths > sizes[0]
    return found
