"""Databases whose columns have one type each, though Arrow's like of it may hold fewer values.

Infinite dates, 24:00 and a decimal's NaN are such misfits. One aggregate in the database finds
the columns that hold any, and only those are read as a wider type.
"""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from typing import ClassVar

import pyarrow as pa

from arrowdiff_connectors.databases.dialect import (
    Dialect,
    Fetch,
    SessionT,
    mixed_column,
    refuse_misfits,
    select_list,
)
from arrowdiff_connectors.databases.selected import SelectedColumn
from arrowdiff_connectors.databases.targets import Target
from arrowdiff_connectors.source import Batches


class TypedDialect(Dialect[SessionT]):
    #: The driver's options for a statement that reads rows.
    read_options: ClassVar[Mapping[str, str]] = {}

    def surveyed(
        self, target: Target, declared: Sequence[SelectedColumn], where: str
    ) -> list[SelectedColumn]:
        columns = list(declared)
        doubtful = {at: column.fallback for at, column in enumerate(columns) if column.fallback}
        if doubtful:
            checks = ", ".join(f"max({mark([columns[at].misfit])})" for at in doubtful)
            [found] = self.session.rows(f"SELECT {checks} FROM {self.rows_where(target, where)}")
            for (at, fallback), has_misfits in zip(doubtful.items(), found, strict=True):
                if int(has_misfits or 0):
                    columns[at] = replace(fallback, cell=columns[at].cell)
        return columns

    def fetch(self, request: Fetch) -> Batches:
        misfits = [it.misfit for it in request.columns if it.misfit and not request.steady]
        sql = f"SELECT {select_list(request.columns)}"
        if misfits:
            sql += f", {mark(misfits)}"
        sql += f" FROM {self.rows_where(request.target, request.where)}{self.order_by(request)}"
        with closing(self.session.stream(sql, self.read_options)) as batches:
            for batch in filter(len, batches):
                if misfits:
                    refuse_misfits(batch.columns[-1].cast(pa.int32()))
                yield batch


def cast_column(field: pa.Field, expression: str, *steps: pa.DataType) -> SelectedColumn:
    """A column that Arrow casts to its type, by way of the steps. A cast that loses raises."""

    def build(parts: Sequence[pa.Array]) -> pa.Array:
        [array] = parts
        for kind in (*steps, field.type):
            array = array.cast(kind)
        return array

    return SelectedColumn(field, [expression], build)


def or_text(column: SelectedColumn, misfit: str, text: str) -> SelectedColumn:
    """Let a column fall back to a mixed one, whose misfits are the result of `text`."""
    if not misfit:
        return column
    values = [f"CASE WHEN {misfit} THEN NULL ELSE {value} END" for value in column.expressions]
    mixed = mixed_column(
        column.field.name,
        {"value": column.field.type, "text": pa.string()},
        [*values, f"CASE WHEN {misfit} THEN {text} END"],
    )

    def build(parts: Sequence[pa.Array]) -> pa.Array:
        return mixed.build([column.build(parts[:-1]), parts[-1].cast(pa.string())])

    return replace(column, misfit=misfit, fallback=replace(mixed, build=build))


def decimal_type(precision: int, scale: int) -> pa.DataType | None:
    """The Arrow decimal of that size, if there is one."""
    if not 0 <= scale <= precision <= 76 or not precision:
        return None
    return (pa.decimal128 if precision <= 38 else pa.decimal256)(precision, scale)


def mark(conditions: Iterable[str]) -> str:
    return f"CASE {' '.join(f'WHEN {condition} THEN 1' for condition in conditions)} ELSE 0 END"
