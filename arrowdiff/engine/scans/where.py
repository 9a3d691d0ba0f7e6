"""The `where` condition. DuckDB evaluates it for every source, so that it has one meaning."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff.engine.columns import arrays
from arrowdiff.engine.columns.buffers import Mask, batch_of, from_numpy, to_mask
from arrowdiff.engine.columns.formatting import as_text
from arrowdiff.engine.equality.readings import (
    UNTYPED,
    converted,
    from_text,
    has_bare_scalars,
    in_one_form,
    model_side,
    untyped_text,
)
from arrowdiff.engine.equality.sql_form import at_most_128_bits
from arrowdiff.engine.queries import Operands, are_equal, project
from arrowdiff.engine.resources.workspace import Workspace
from arrowdiff.engine.scans.syntax import Node, column_names, nodes, parsed, written
from arrowdiff.errors import ArrowDiffError
from arrowdiff.options import SIDES, Options
from arrowdiff.plan.column import Column
from arrowdiff.plan.kinds import Kind, kind_of
from arrowdiff.plan.plan import LEFT, RIGHT, Plan, own_columns
from arrowdiff.quantities import NANOSECONDS
from arrowdiff_connectors.interface import Option, quoting

# These stay text, so that a comparison without a condition does not compile them.
_OWN_NAME = r'when casting from source column "?c(\d+)"?'
_A_TIME = r'(?i)"\d{4}-\d\d-\d\d|"(DATE|TIMESTAMP[A-Z_ ]*|current_date|now|today)"'
_TIME_OF_DAY = r'"\d{4}-\d\d?-\d\d?[ T]+\d\d?:\d'
_OFFSET = _TIME_OF_DAY + r'[\d:.]* *[^\d:. "]'
_COMPARISONS = ("COMPARISON", "BETWEEN", "OPERATOR")
_TIME_FUNCTIONS = {"year", "quarter", "month", "week", "day", "hour", "minute", "second"}
_TIME_FUNCTIONS |= {"dayofweek", "date_part", "date_trunc", "date_diff", "strftime"}
_NOW = {
    **dict.fromkeys(
        ("now", "current_timestamp", "get_current_timestamp", "transaction_timestamp"),
        "TIMESTAMPTZ",
    ),
    **dict.fromkeys(("localtimestamp", "current_localtimestamp"), "TIMESTAMP"),
    **dict.fromkeys(("today", "current_date"), "DATE"),
    **dict.fromkeys(("localtime", "current_localtime"), "TIME"),
    **dict.fromkeys(("current_time", "get_current_time"), "TIMETZ"),
}
_BY_CHANCE = {"random", "uuid", "uuidv4", "uuidv7", "gen_random_uuid"}
_TELLS_EQUAL_VALUES_APART = (
    ' tells apart values that are equal between text and JSON, such as 1.1 and "1.10", so it could'
    " keep a row on one side only. Test the value as a number, or give each side a query."
)


class RowFilter:
    """A condition on both sides' rows, or with `side`, on that side's alone."""

    def __init__(
        self,
        options: Options,
        find: Callable[[str], Column],
        names: Iterable[str],
        workspace: Workspace,
        side: int | None = None,
    ) -> None:
        self._option = Option("where", side="" if side is None else SIDES[side])
        self._hide_values, self._workspace = options.hide_values, workspace
        condition = getattr(options, self._option.full_name)
        workspace.use_utc()
        try:
            self.tree = parsed(str(duckdb.SQLExpression(condition)), workspace)
        except duckdb.Error as error:
            raise ArrowDiffError(self._option, f" must be one SQL condition. {error}") from None
        times = {name.lower() for node in nodes(self.tree) for name in _used_as_times(node)}
        self._stop_the_clock(options.now, names)
        every = list(nodes(self.tree))
        if any(node["class"] == "SUBQUERY" for node in every):
            queries = Option("query", side="left"), " and ", Option("query", side="right")
            raise ArrowDiffError(self._option, " cannot hold a subquery. Use ", *queries, ".")
        if any(
            node["class"] == "WINDOW" or node.get("function_name") in _BY_CHANCE for node in every
        ):
            raise ArrowDiffError(
                self._option, " must depend on the row alone: no window, no chance."
            )
        self._names = list({name.lower(): name for name in column_names(every)}.values())
        self._as_times = [name.lower() in times for name in self._names]
        self.columns = tuple(map(find, self._names))
        if not self.columns:
            raise ArrowDiffError(
                self._option, " names no column. Put text in 'single quotes' only."
            )
        for column in self.columns:
            if not column.on_both_sides:
                holder = SIDES[1 - column.positions.index(None)]
                raise ArrowDiffError(
                    self._option,
                    f" names {column.name!r}, which only one side has. To test that side, use ",
                    Option("where", side=holder),
                    ".",
                )
        self._read_times_whole()
        self._condition = written(self.tree, workspace)
        self._models = [model_side(column.kinds) for column in self.columns]
        self._types = list(map(self._sql_type, self.columns, self._models))
        for tested in (LEFT, RIGHT) if side is None else (side,):
            self.mask(tested, [_nulls(column, tested) for column in self.columns])

    @classmethod
    def of_plan(cls, plan: Plan, workspace: Workspace) -> "RowFilter":
        names = (column.name for column in plan.all_columns)
        return cls(plan.options, lambda name: plan.column(name, "where"), names, workspace)

    @classmethod
    def of_side(
        cls, side: int, schema: pa.Schema, options: Options, workspace: Workspace
    ) -> "RowFilter":
        find = own_columns(schema, side, f"{SIDES[side]}_where")
        return cls(options, find, schema.names, workspace, side)

    def column_in(self, test: Node) -> Column | None:
        """The one column that a part of the condition is about."""
        names = {name.lower() for name in column_names(nodes(test))}
        own = [
            column
            for column, name in zip(self.columns, self._names, strict=True)
            if name.lower() in names
        ]
        return own[0] if len(own) == 1 else None

    def reads_as_time(self, column: Column) -> bool:
        return self._as_times[self.columns.index(column)]

    def passes(self, test: Node, side: int, values: pa.Array) -> Mask:
        """Which values of its one column meet a part of the condition."""
        tested = self.column_in(test)
        columns = [
            values if column == tested else _nulls(column, side, len(values))
            for column in self.columns
        ]
        return to_mask(self.mask(side, columns, written(test, self._workspace)))

    def mask(self, side: int, columns: Sequence[pa.Array], condition: str = "") -> pa.BooleanArray:
        """Mark the rows that meet the condition, or the part of it that is given."""
        condition = condition or self._condition
        mask = self._mask(condition, side, columns)
        if (bare := self._bare_scalars(side, columns)).any():
            scalars = [array.filter(from_numpy(bare)) for array in columns]
            kept = np.logical_or(
                *(self._mask(condition, side, scalars, as_boolean) for as_boolean in (False, True))
            )
            if (mask[bare] & ~kept).any():
                raise ArrowDiffError(self._option, _TELLS_EQUAL_VALUES_APART)
            mask[bare] = kept
        return from_numpy(mask)

    def _bare_scalars(self, side: int, columns: Sequence[pa.Array]) -> Mask:
        """Mark the rows in which JSON meets text in a value that is no object or list."""
        bare = np.zeros(len(columns[0]), bool)
        for array, column in zip(columns, self.columns, strict=True):
            if has_bare_scalars(column.kinds):
                text = as_text(array, column.kinds[side])
                bare |= to_mask(pc.invert(pc.match_substring_regex(text, r"^\s*[\[{]")))
        return bare

    def _mask(
        self, condition: str, side: int, columns: Sequence[pa.Array], as_boolean: bool | None = None
    ) -> Mask:
        """Evaluate the condition. Unless `as_boolean` is None, bare scalars are unified first."""
        own = [
            (array, column.kinds[side]) for array, column in zip(columns, self.columns, strict=True)
        ]
        fits = np.ones(len(columns[0]), bool)
        alike = [self._like_the_model(n, side, array, fits) for n, array in enumerate(columns)]
        mask = to_mask(self._evaluate(condition, side, alike, as_boolean))
        if not fits.all():
            rest = [(array.filter(from_numpy(~fits)), kind) for array, kind in own]
            mask[~fits] = to_mask(self._evaluate(condition, side, rest, as_boolean))
        return mask

    def _like_the_model(
        self, n: int, side: int, array: pa.Array, fits: Mask
    ) -> tuple[pa.Array, Kind]:
        """Convert a column to the model's type, and clear `fits` where that changes a value."""
        column, model = self.columns[n], self._models[n]
        kind = column.kinds[side]
        if model is None or kind.name == column.kinds[model].name:
            return array, kind
        wanted, arrow_type = column.kinds[model], _typed(_nulls(column, model)).type
        (result,) = project(
            self._workspace,
            [array],
            lambda values, operands: converted(
                values, kind, wanted, self._types[n] or "", operands.add
            ),
        )
        if wanted.tick:
            result = result.cast(f"int{arrow_type.bit_width}", safe=False).view(arrow_type)
        result_kind = kind_of(pa.field("", result.type))
        fits &= are_equal(self._workspace, (array, result), (kind, result_kind))
        return result, result_kind

    def _evaluate(
        self,
        condition: str,
        side: int,
        columns: Sequence[tuple[pa.Array, Kind]],
        as_boolean: bool | None,
    ) -> pa.BooleanArray:
        operands, selected, count = Operands(), [], len(columns[0][0])
        owners: list[str] = []
        for n, (array, kind) in enumerate(columns):
            if kind.family in UNTYPED:
                text = untyped_text(array, kind, operands.add)
                sql = from_text(text, self.columns[n].kinds, self._types[n], self._as_times[n])
                if as_boolean is not None and has_bare_scalars(self.columns[n].kinds):
                    sql = f"arrowdiff_json_bare({text}, {as_boolean})::JSON"
            else:
                sql = operands.add(in_one_form(_typed(array)))
            owners += [self._names[n]] * (len(operands) - len(owners))
            selected.append(f"{sql} AS {quoting.identifier(self._names[n])}")
        if as_boolean is not None:
            condition = f"TRY({condition})"
        sql = f"SELECT ({condition}) AND true FROM (SELECT {', '.join(selected)} FROM chunk)"
        try:
            mask = self._workspace.query(sql, chunk=operands.batch()).column(0)
        except (duckdb.ProgrammingError, duckdb.DataError, duckdb.PermissionException) as error:
            reason = str(error).partition("\n")[0]
            reason = re.sub(_OWN_NAME, lambda found: f"in {owners[int(found[1])]!r}", reason)
            if self._hide_values and count:
                reason = "a value does not suit the condition, and values are hidden."
            raise ArrowDiffError(
                self._option, f" fails on the {SIDES[side]} side: {reason}"
            ) from error
        if len(mask) != count:
            raise ArrowDiffError(self._option, " must give one answer for each row.")
        return mask

    def _sql_type(self, column: Column, model: int | None) -> str | None:
        if model is None:
            return None
        chunk = batch_of([_typed(_nulls(column, model))])
        with self._workspace.relation("FROM chunk", chunk=chunk) as relation:
            return str(relation.types[0])

    def _read_times_whole(self) -> None:
        """Cast time literals to TIMESTAMPTZ, or DuckDB would drop an offset or a time of day."""
        kinds = {
            name.lower(): column.kinds
            for name, column in zip(self._names, self.columns, strict=True)
        }
        cast = parsed("'1970-01-01'::TIMESTAMPTZ", self._workspace)
        for node in [part for part in nodes(self.tree) if part["class"] in _COMPARISONS]:
            operands = _operands(node)
            names = column_names(
                nodes([operand for operand in operands if operand["class"] != "CAST"])
            )
            ticks = {
                kind.tick
                for name in names
                for kind in kinds[name.lower()]
                if kind.family == "instant"
            }
            lossy = _TIME_OF_DAY if NANOSECONDS["day"] in ticks else _OFFSET
            for constant in operands:
                is_constant = constant["class"] == "CONSTANT"
                if ticks and is_constant and re.search(lossy, json.dumps(constant)):
                    whole = cast | {"child": dict(constant)}
                    constant.clear()
                    constant.update(whole)

    def _stop_the_clock(self, moment: datetime, names: Iterable[str]) -> None:
        """Replace `now()` and its like by a constant, since each chunk has a query of its own."""
        now = f"'{moment.isoformat()}'::TIMESTAMPTZ"
        own_names = {name.lower() for name in names}
        for node in list(nodes(self.tree)):
            name = str(node.get("function_name") or node.get("column_names", [""])[0]).lower()
            if name in _NOW and (node["class"] == "FUNCTION" or name not in own_names):
                constant = parsed(f"{now}::TIMESTAMP::{_NOW[name]}", self._workspace)
                node.clear()
                node.update(constant)


def _typed(array: pa.Array) -> pa.Array:
    return at_most_128_bits(arrays.decoded(array))


def _nulls(column: Column, side: int, count: int = 0) -> pa.Array:
    return arrays.plain(pa.nulls(count, column.fields[side].type))


def _operands(node: Node) -> list[Node]:
    below = list(nodes(list(node.values())))
    nested = {id(inner) for child in below for inner in nodes(list(child.values()))}
    return [child for child in below if id(child) not in nested]


def _used_as_times(node: Node) -> list[str]:
    """Name the columns that an expression treats as times, since a text file declares none."""
    operands = _operands(node)
    others = json.dumps([operand for operand in operands if operand["class"] != "COLUMN_REF"])
    compares = node["class"] in _COMPARISONS and re.search(_A_TIME, others)
    is_time_function = str(node.get("function_name")).lower() in _TIME_FUNCTIONS
    return column_names(operands) if compares or is_time_function else []
