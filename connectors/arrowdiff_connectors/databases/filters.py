"""A pushdown as SQL, which may keep too many rows and never too few.

A test is left out wherever the database might judge it otherwise than the comparison does.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, ClassVar

import pyarrow as pa

from arrowdiff_connectors.databases.columns import SelectedColumn
from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.metadata import NUMBER_PATTERN, holds
from arrowdiff_connectors.pushdown import Condition, Pushdown

#: For each key column, a value as `texts_of` spells it.
Key = tuple[str, ...]

_EXACT_NUMBERS = frozenset({"integer", "decimal"})
_KINDS = {
    "integer": pa.types.is_integer,
    "decimal": pa.types.is_decimal,
    "float": pa.types.is_floating,
    "boolean": pa.types.is_boolean,
    "text": pa.types.is_string,
    "binary": pa.types.is_binary,
    "date": pa.types.is_date32,
    "time": pa.types.is_time,
    "timestamp": lambda kind: pa.types.is_timestamp(kind) and not kind.tz,
    "instant": pa.types.is_timestamp,
    "uuid": lambda kind: kind == pa.uuid(),
}
_DAY = r"(?!0000)\d{4}-\d\d-\d\d"
_TIME = r"(?!24)\d\d:\d\d:\d\d(?:\.\d+)?"
# What every database reads alike.
_PLAIN = {
    "number": NUMBER_PATTERN,
    "date": _DAY,
    "time": _TIME,
    "timestamp": f"{_DAY} {_TIME}",
    "instant": f"{_DAY} {_TIME}",
}


@dataclass(frozen=True)
class Operand:
    """A column's value in SQL, and the kind of the values that it is held against."""

    sql: str
    kind: str


class Filters:
    """Standard SQL, for whole and decimal numbers only. A database extends it."""

    kinds: ClassVar[frozenset[str]] = _EXACT_NUMBERS
    #: How long a list of keys may be in one statement, in bytes.
    most_bytes: ClassVar[int | None] = None
    _MOST_LISTED = 1000

    def __init__(self, dialect: Any) -> None:
        self.dialect = dialect

    def operand(
        self, column: SelectedColumn, kind: str, texts: Sequence[str], ordered: bool
    ) -> Operand | None:
        """The column as SQL to hold these values against, or None to send no test.

        It may match more rows than exact equality would. If `ordered`, it must sort exactly as
        the comparison does.
        """
        return Operand(column.expressions[0], kind)

    def literal(self, kind: str, text: str) -> str:
        """A value as SQL. Databases agree only on how to write a number."""
        if kind not in _EXACT_NUMBERS:
            raise SourceError(f"its connector has no literal for {kind} values to filter by.")
        return text

    def membership(self, operands: Sequence[Operand], keys: Sequence[Key]) -> str:
        """SQL that holds for these keys. Some warehouses limit a list, or cannot compare rows."""
        tests = []
        for operand, texts in zip(operands, zip(*keys, strict=True), strict=True):
            is_number = operand.kind in _EXACT_NUMBERS
            distinct = sorted(set(texts), key=Decimal if is_number else None)
            values = [self.literal(operand.kind, text) for text in distinct]
            if len(values) <= self._MOST_LISTED:
                tests.append(f"{operand.sql} IN ({', '.join(values)})")
            elif is_number:  # a range of other values would depend on the collation
                tests.append(f"{operand.sql} BETWEEN {values[0]} AND {values[-1]}")
        return " AND ".join(tests) or "1 = 1"

    def clauses(self, columns: Sequence[SelectedColumn], pushdown: Pushdown) -> list[str]:
        """The WHERE condition of each statement to run. No row meets two of them."""
        tests = (self._test(columns[test.position], test) for test in pushdown.conditions)
        shared = list(filter(None, tests))
        parts: list[list[str]] = [[]]
        if pushdown.keys is not None and pushdown.key_positions:
            parts = list(self._keys([columns[at] for at in pushdown.key_positions], pushdown.keys))
        return [" AND ".join([*shared, *part]) for part in parts]

    def _test(self, column: SelectedColumn, condition: Condition) -> str | None:
        operator = condition.operator
        if operator in ("is null", "is not null"):
            is_plain = kind_of(column.field) in self.kinds and column.readable
            return f"{column.cell} {operator.upper()}" if is_plain else None
        operand, texts = self._spelt(column, condition.values, ordered=operator != "in")
        values = [text for text in texts if text is not None]
        if operand is None or not values:
            return None
        if operator == "in":
            return self.membership([operand], [(text,) for text in values])
        return f"{operand.sql} {operator} {self.literal(operand.kind, values[0])}"

    def _keys(self, columns: Sequence[SelectedColumn], keys: pa.Table) -> Iterator[list[str]]:
        """Keys are grouped by where their NULLs are, since no list matches a NULL."""
        if not keys.num_rows:
            return
        spelt = [
            (column, operand, texts)
            for column, values in zip(columns, keys.columns, strict=True)
            for operand, texts in [self._spelt(column, values.combine_chunks(), ordered=False)]
            if operand
        ]
        if not spelt:
            yield []
        groups: dict[tuple[bool, ...], list[Key]] = defaultdict(list)
        for key in dict.fromkeys(zip(*(texts for *_, texts in spelt), strict=True)):
            present = tuple(text for text in key if text is not None)
            groups[tuple(text is None for text in key)].append(present)
        for nulls, group in groups.items():
            missing, given = [], []
            for (column, operand, _), is_null in zip(spelt, nulls, strict=True):
                if is_null:
                    missing.append(column)
                else:
                    given.append((column, operand))
            for tests in self._lists(given, group) if given else [[]]:
                yield [*(f"{column.cell} IS NULL" for column in missing), *tests]

    def _lists(
        self, columns: Sequence[tuple[SelectedColumn, Operand]], keys: list[Key]
    ) -> Iterator[list[str]]:
        """Yield the tests of each statement, halving a list of keys that is too long for one.

        A collation could match a row in both halves, so each is also held to its own range of one
        column's exact values.
        """
        listed = self.membership([operand for _, operand in columns], keys)
        if self.most_bytes is None or len(listed.encode()) <= self.most_bytes:
            yield [listed]
            return
        at = max(range(len(columns)), key=lambda at: len({key[at] for key in keys}))
        column, kind = columns[at][0], kind_of(columns[at][0].field)
        is_numeric = kind in ("integer", "decimal", "number", "float")
        values = sorted({key[at] for key in keys}, key=Decimal if is_numeric else None)
        ordered = self.operand(column, kind, values, ordered=True)
        if ordered is None or len(values) == 1 or kind == "float":  # 0.0 equals -0.0
            yield []
            return
        lower = set(values[: len(values) // 2])
        middle = self.literal(kind, values[len(lower)])
        for operator, is_lower in (("<", True), (">=", False)):
            half = [key for key in keys if (key[at] in lower) is is_lower]
            for tests in self._lists(columns, half):
                yield [f"{ordered.sql} {operator} {middle}", *tests]

    def _spelt(
        self, column: SelectedColumn, values: pa.Array, ordered: bool
    ) -> tuple[Operand | None, list[str | None]]:
        kind = kind_of(column.field)
        if kind not in self.kinds or not column.readable:
            return None, []
        texts = texts_of(values, kind) if values.type == column.field.type else None
        if texts is None:
            return None, []
        present = [text for text in texts if text is not None]
        return self.operand(column, kind, present, ordered), texts


def kind_of(field: pa.Field) -> str:
    return holds(field) or next((kind for kind, test in _KINDS.items() if test(field.type)), "")


def texts_of(values: pa.Array, kind: str) -> list[str | None] | None:
    """Each value as exact text: bytes in hexadecimal, an instant in UTC. None if one has none."""
    try:
        values.validate(full=True)
        if kind == "instant":
            values = values.cast(pa.timestamp(values.type.unit))
        if kind in ("date", "time", "timestamp", "instant", "integer", "boolean"):
            values = values.cast(pa.string())
    except pa.ArrowInvalid:
        return None
    spell = {"binary": bytes.hex, "decimal": "{:f}".format}.get(kind, str)
    texts = [None if value is None else spell(value) for value in values.to_pylist()]
    if kind in _PLAIN:
        plain = re.compile(_PLAIN[kind])
        if not all(text is None or plain.fullmatch(text) for text in texts):
            return None
    return texts
