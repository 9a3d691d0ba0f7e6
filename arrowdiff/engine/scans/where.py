"""The `where` condition. DuckDB evaluates it for every source, so that it has one meaning."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import duckdb
import pyarrow as pa

from arrowdiff.engine.columns import arrays
from arrowdiff.engine.columns.buffers import batch_of
from arrowdiff.engine.columns.formatting import as_text
from arrowdiff.engine.equality import literal
from arrowdiff.engine.equality.sql_form import at_most_128_bits
from arrowdiff.engine.resources.workspace import Workspace
from arrowdiff.errors import ArrowDiffError
from arrowdiff.options import SIDES
from arrowdiff.plan.column import Column
from arrowdiff.plan.plan import LEFT, RIGHT, Plan

Node = dict[str, Any]

_OWN_NAME = re.compile(r'when casting from source column "?c(\d+)"?')
_A_TIME = re.compile(r'"\d{4}-\d\d-\d\d|"(DATE|TIMESTAMP[A-Z_ ]*|current_date|now|today)"', re.I)
_TIME_FUNCTIONS = {"year", "quarter", "month", "week", "day", "hour", "minute", "second"}
_TIME_FUNCTIONS |= {"dayofweek", "date_part", "date_trunc", "date_diff", "strftime"}
_READ_AS_TEXT = ("text", "mixed", "number", "null")


class RowFilter:
    def __init__(self, condition: str, plan: Plan, workspace: Workspace, hide_values: bool) -> None:
        self._hide_values = hide_values
        self._workspace = workspace
        workspace.use_utc()
        try:
            self._condition = str(duckdb.SQLExpression(condition))
        except duckdb.Error as error:
            raise ArrowDiffError(f"where must be one SQL condition. {error}") from None
        select = literal(f"SELECT {self._condition}")
        tree = workspace.query(f"SELECT json_serialize_sql({select})::VARCHAR")[0][0].as_py()
        nodes = list(_nodes(json.loads(tree)))
        if any(node["class"] == "SUBQUERY" for node in nodes):
            raise ArrowDiffError(
                "where cannot hold a subquery. Use --left-query and --right-query."
            )
        self._names = list({name.lower(): name for name in _column_names(nodes)}.values())
        times = {name.lower() for node in nodes for name in _used_as_times(node)}
        self.columns = [plan.column(name, "where") for name in self._names]
        if not self.columns:
            raise ArrowDiffError("where names no column. Put text in 'single quotes' only.")
        for column in self.columns:
            if not column.on_both_sides:
                raise ArrowDiffError(f"where names {column.name!r}, which only one side has.")
        self._types = [
            self._shared_type(column, name.lower() in times)
            for name, column in zip(self._names, self.columns, strict=True)
        ]
        for side in (LEFT, RIGHT):
            self.mask(side, [_empty(column, side) for column in self.columns])

    def mask(self, side: int, columns: Sequence[pa.Array]) -> pa.BooleanArray:
        values, selected = [], []
        for n, (array, column) in enumerate(zip(columns, self.columns, strict=True)):
            as_typed = column.kinds[side].family in _READ_AS_TEXT
            values.append(as_text(array, column.kinds[side]) if as_typed else _typed(array))
            name = self._names[n].replace('"', '""')
            selected.append(f'c{n}{f"::{self._types[n]}" if as_typed else ""} AS "{name}"')
        sql = f"SELECT ({self._condition}) AND true FROM (SELECT {', '.join(selected)} FROM chunk)"
        try:
            mask = self._workspace.query(sql, chunk=batch_of(values)).column(0)
        except (duckdb.ProgrammingError, duckdb.DataError, duckdb.PermissionException) as error:
            reason = str(error).partition("\n")[0]
            reason = _OWN_NAME.sub(lambda it: f"in {self._names[int(it[1])]!r}", reason)
            if self._hide_values and len(values[0]):
                reason = "a value does not suit the condition, and values are hidden."
            raise ArrowDiffError(f"where fails on the {SIDES[side]} side: {reason}") from error
        if len(mask) != len(values[0]):
            raise ArrowDiffError("where must give one answer for each row.")
        return mask

    def _shared_type(self, column: Column, used_as_time: bool) -> str:
        """Where only one side knows the type, the other side's text is read as that type."""
        for side, kind in enumerate(column.kinds):
            if kind.family not in _READ_AS_TEXT:
                chunk = batch_of([_typed(_empty(column, side))])
                with self._workspace.relation("FROM chunk", chunk=chunk) as relation:
                    sql_type = str(relation.types[0])
                # A narrower type would round the text.
                return "DECIMAL(38, 18)" if kind.family in ("integer", "decimal") else sql_type
        if used_as_time:
            return "TIMESTAMPTZ"
        return "DOUBLE" if "number" in (kind.family for kind in column.kinds) else "VARCHAR"


def _typed(array: pa.Array) -> pa.Array:
    return at_most_128_bits(arrays.decoded(array))


def _empty(column: Column, side: int) -> pa.Array:
    return arrays.plain(pa.nulls(0, column.fields[side].type))


def _nodes(tree: Any) -> Iterator[Node]:
    """Every expression in DuckDB's syntax tree."""
    if isinstance(tree, dict) and "class" in tree:
        yield tree
    if isinstance(tree, dict | list):
        for child in tree.values() if isinstance(tree, dict) else tree:
            yield from _nodes(child)


def _column_names(nodes: Iterable[Node]) -> list[str]:
    return [node["column_names"][0] for node in nodes if node["class"] == "COLUMN_REF"]


def _used_as_times(node: Node) -> list[str]:
    """Text files declare no dates, so the condition has to say which of their columns hold some."""
    below = list(_nodes(list(node.values())))
    nested = {id(it) for child in below for it in _nodes(list(child.values()))}
    operands = [child for child in below if id(child) not in nested]
    others = json.dumps([operand for operand in operands if operand["class"] != "COLUMN_REF"])
    compares = node["class"] in ("COMPARISON", "BETWEEN", "OPERATOR") and _A_TIME.search(others)
    is_time_function = str(node.get("function_name")).lower() in _TIME_FUNCTIONS
    return _column_names(operands) if compares or is_time_function else []
