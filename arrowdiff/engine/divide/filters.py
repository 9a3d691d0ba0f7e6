"""What a source may leave out under `where`. The engine applies the whole condition again."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from math import ceil, floor
from typing import Any
from uuid import UUID

import duckdb
import numpy as np
import pyarrow as pa

from arrowdiff.engine.columns import arrays
from arrowdiff.engine.columns.buffers import from_bytes, from_numpy, from_texts
from arrowdiff.engine.resources.workspace import Workspace
from arrowdiff.engine.scans.side import Side
from arrowdiff.engine.scans.syntax import Node, column_names, conjuncts, nodes, parsed, written
from arrowdiff.engine.scans.where import RowFilter
from arrowdiff.errors import ArrowDiffError
from arrowdiff.plan.column import Column
from arrowdiff.plan.kinds import Kind
from arrowdiff_connectors.interface import Condition, Part, Pushdown

# A bound is always included, which at most keeps one value too many.
_OPERATORS = {"COMPARE_EQUAL": "in", "COMPARE_LESSTHAN": "<=", "COMPARE_GREATERTHAN": ">="}
_MIRRORED = {"in": "in", "<=": ">=", ">=": "<="}
_NULL_TESTS: dict[str, Any] = {"OPERATOR_IS_NULL": "is null", "OPERATOR_IS_NOT_NULL": "is not null"}
_EXACT = {"integer", "decimal"}
_MOST_LISTED = 10_000
# Writers cut the statistics of a longer text short.
_LONGEST_WHOLE_TEXT = 31
_CANNOT_PUSH_DOWN = (
    ArrowDiffError,
    duckdb.Error,
    pa.ArrowException,
    ArithmeticError,
    ValueError,
    TypeError,
)


def pushdown_for(row_filter: RowFilter, side: Side) -> Pushdown | None:
    found = conditions_for(row_filter, side.index, side.workspace)
    parts = _partitions(row_filter, side)
    return Pushdown(found, parts=parts) if found or parts is not None else None


def conditions_for(row_filter: RowFilter, side: int, workspace: Workspace) -> tuple[Condition, ...]:
    found: list[Condition] = []
    for test in conjuncts(row_filter.tree):
        column = row_filter.column_in(test)
        if column and all(kind.family in ("bool", "null") for kind in column.kinds):
            with suppress(*_CANNOT_PUSH_DOWN):
                found += _boolean_test(row_filter, test, column, side)
        elif column and _is_read_as_it_is(row_filter, column, side):
            with suppress(*_CANNOT_PUSH_DOWN):
                found += _Test(row_filter, test, column, side, workspace).conditions()
    return tuple(found)


def _boolean_test(row_filter: RowFilter, test: Node, column: Column, side: int) -> list[Condition]:
    """A boolean has three values, so any test of one, such as `NOT deleted`, is tried on each."""
    if column.kinds[side].family != "bool":
        return []
    values = from_numpy(np.array([False, True]))
    passes = row_filter.passes(test, side, pa.concat_arrays([values, pa.nulls(1, pa.bool_())]))
    if passes[2] or passes[0] == passes[1]:
        return []
    return [Condition(column.positions[side] or 0, "in", values.filter(from_numpy(passes[:2])))]


def _is_read_as_it_is(row_filter: RowFilter, column: Column, side: int) -> bool:
    own, other = column.kinds[side].family, column.kinds[1 - side].family
    if own == "text":
        return other in ("text", "null") and not row_filter.reads_as_time(column)
    alike = _EXACT if own in _EXACT else {own} if own in ("instant", "uuid") else set()
    return bool(alike) and other in {*alike, "text", "null", "number", "mixed"}


class _Test:
    """Turns a test of one column against constants into conditions for a source."""

    def __init__(
        self, row_filter: RowFilter, node: Node, column: Column, side: int, workspace: Workspace
    ) -> None:
        self._row_filter, self._node, self._side = row_filter, node, side
        self._workspace, self._position = workspace, column.positions[side] or 0
        self._kind, self._other = column.kinds[side], column.kinds[1 - side]
        self._type = arrays.plain_type(column.fields[side].type)

    def conditions(self) -> Iterator[Condition]:
        node = self._node
        if node["type"] in _NULL_TESTS and _is_column(node["children"][0]):
            yield Condition(self._position, _NULL_TESTS[node["type"]], pa.nulls(0, self._type))
        for operator, constants in _comparisons(node):
            if (values := self._values(operator, constants)) is not None:
                yield Condition(self._position, operator, values)

    def _values(self, operator: str, constants: Sequence[Node]) -> pa.Array | None:
        cast = "epoch_us(item::TIMESTAMPTZ)" if self._kind.tick else "item"
        array, typeof = (parsed(text, self._workspace) for text in ("ARRAY[NULL]", "typeof(NULL)"))
        lists = constants, [typeof | {"children": [constant]} for constant in constants]
        values, names = (written(array | {"children": items}, self._workspace) for items in lists)
        sql = f"SELECT type, item::VARCHAR, ({cast})::VARCHAR"
        sql += f" FROM (SELECT unnest({values}) AS item, unnest({names}) AS type)"
        types, spelt, texts = (column.to_pylist() for column in self._workspace.query(sql).columns)
        if self._kind.family == "text":
            is_text = set(types) == {"VARCHAR"} and None not in texts
            return from_texts(texts).cast(self._type) if is_text else None
        if self._kind.family == "uuid":
            digits = from_bytes([UUID(text).bytes for text in texts]).cast(pa.binary(16))
            return digits.view(self._type) if operator == "in" else None
        # These would not be read here as the test reads them.
        is_fine = self._kind.tick and any(re.search(r"\.\d{7}", text) for text in spelt)
        is_mixed = "VARCHAR" in types and len(set(types)) > 1
        if is_fine or is_mixed or {"FLOAT", "DOUBLE"} & set(types):
            return None
        scale = 1000 if self._kind.tick else 1
        return self._on_the_grid(operator, [Fraction(Decimal(text)) * scale for text in texts])

    def _on_the_grid(self, operator: str, numbers: list[Fraction]) -> pa.Array | None:
        """Round the constants to values of the column's type, or give None if that is unsafe.

        DuckDB may round in a comparison, so the values just beyond must fail the test itself.
        That goes for the other side's type too, since a value may be read in that.
        """
        fine, is_typed = _step(self._kind), self._other.tick or self._other.whole_digits
        coarse = max(fine, _step(self._other)) if is_typed else fine
        ends = {
            coarse * (ceil if operator == "<=" else floor)(number / coarse) for number in numbers
        }
        signs = {"in": (-1, 1), "<=": (1,), ">=": (-1,)}[operator]
        beyond = {end + sign * step for end in ends for sign in signs for step in (fine, coarse)}
        if self._row_filter.passes(self._node, self._side, self._array(beyond - ends)).any():
            return None
        # A text such as '7.5' may be rounded up to an integer.
        if operator == "in" and ends != set(numbers):
            return None
        return self._array(ends)

    def _array(self, numbers: set[Fraction]) -> pa.Array:
        steps = [int(number / _step(self._kind)) for number in sorted(numbers)]
        if self._kind.tick:
            return from_numpy(np.array(steps, f"int{self._type.bit_width}")).view(self._type)
        scale = self._kind.scale
        return from_texts([f"{step}e-{scale}" if scale else str(step) for step in steps]).cast(
            self._type
        )


def _step(kind: Kind) -> Fraction:
    return Fraction(kind.tick) if kind.tick else Fraction(10) ** -kind.scale


def _comparisons(node: Node) -> Iterator[tuple[Any, list[Node]]]:
    operator = _OPERATORS.get(node["type"].removesuffix("OREQUALTO"), "")
    found = []
    if node["class"] == "COMPARISON" and operator:
        found = [
            (node["left"], operator, [node["right"]]),
            (node["right"], _MIRRORED[operator], [node["left"]]),
        ]
    elif node["type"] == "COMPARE_BETWEEN":
        found = [(node["input"], ">=", [node["lower"]]), (node["input"], "<=", [node["upper"]])]
    elif node["type"] == "COMPARE_IN" and len(node["children"]) <= _MOST_LISTED:
        found = [(node["children"][0], "in", node["children"][1:])]
    for subject, operator, constants in found:
        is_collated = any(part["class"] == "COLLATE" for part in nodes(constants))
        if _is_column(subject) and not column_names(nodes(constants)) and not is_collated:
            yield operator, constants


def _is_column(node: Node) -> bool:
    return node["class"] == "COLUMN_REF" and len(node["column_names"]) == 1


def _partitions(row_filter: RowFilter, side: Side) -> tuple[Part, ...] | None:
    """Prune the parts that hold a single text in a column, as partitions do, which fails a test."""
    parts: list[Part] = []
    unwanted = set()
    for test in conjuncts(row_filter.tree):
        column = row_filter.column_in(test)
        if column and column.kinds[side.index].family == "text":
            parts = side.parts(column.positions[side.index])
            texts = {
                part.name: part.bounds[0]
                for part in parts
                if part.bounds and part.bounds[0] == part.bounds[1]
                if len(part.bounds[0].encode()) <= _LONGEST_WHOLE_TEXT
            }
            with suppress(*_CANNOT_PUSH_DOWN):
                if texts:
                    passes = row_filter.passes(test, side.index, from_texts(list(texts.values())))
                    unwanted |= {
                        name for name, is_wanted in zip(texts, passes, strict=True) if not is_wanted
                    }
    return tuple(part for part in parts if part.name not in unwanted) if unwanted else None
