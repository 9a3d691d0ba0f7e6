"""Columns as a statement fetches them.

A misfit is a value that its column's Arrow type cannot hold, such as an infinite date, 24:00 or a
decimal's NaN. A column that holds one is read as a wider type, its fallback.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from operator import itemgetter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.messages import Option, Private
from arrowdiff_connectors.metadata import mixed_field


@dataclass(frozen=True)
class SelectedColumn:
    """A field, the SQL expressions that fetch it, and how their results make it."""

    field: pa.Field
    expressions: Sequence[str]
    build: Callable[[Sequence[pa.Array]], pa.Array] = itemgetter(0)
    #: SQL that is true for a value that the field cannot hold, and the column that can.
    misfit: str = ""
    fallback: "SelectedColumn | None" = None
    #: SQL for the value as the database holds it. It defaults to the only expression.
    cell: str = ""
    #: The database's name for its type, where a filter must know more than the field tells.
    sql_type: str = ""
    #: The bytes of an average value, where the driver cannot size its batches.
    width: float = 0
    #: False where the user has no right to read it.
    readable: bool = True
    #: Why it cannot be read exactly. The comparison must then leave it out.
    refusal: str = ""

    def __post_init__(self) -> None:
        if not self.cell and len(self.expressions) == 1:
            object.__setattr__(self, "cell", self.expressions[0])


def null_column(name: str) -> SelectedColumn:
    return SelectedColumn(
        pa.field(name, pa.null()), ["NULL"], lambda parts: pa.nulls(len(parts[0]))
    )


def refused_column(name: str, reason: str) -> SelectedColumn:
    return SelectedColumn(pa.field(name, pa.null()), [], refusal=reason)


def mixed_column(
    name: str, members: dict[str, pa.DataType], expressions: Sequence[str]
) -> SelectedColumn:
    """A column of several types, with one expression for each."""
    return SelectedColumn(
        mixed_field(name, members),
        expressions,
        lambda parts: pa.StructArray.from_arrays(parts, names=list(members)),
    )


def refuse_misfits(flags: pa.Array) -> None:
    """Raise if a row is flagged with 1: it holds a value that its column's type cannot."""
    if np.from_dlpack(flags).any():
        raise SourceError(
            "its values changed in kind while they were read. Compare a copy at rest."
        )


def select_list(columns: Iterable[SelectedColumn]) -> str:
    return ", ".join(expression for column in columns for expression in column.expressions)


def build_all(columns: Iterable[SelectedColumn], results: Iterable[pa.Array]) -> list[pa.Array]:
    """Make the columns from the results of their expressions. Further results are left out."""
    parts = iter(results)
    return [column.build([next(parts) for _ in column.expressions]) for column in columns]


def assemble(fetched: pa.RecordBatch, columns: Sequence[SelectedColumn]) -> pa.RecordBatch:
    arrays = build_all(columns, fetched.columns)
    for column, array in zip(columns, arrays, strict=True):
        try:
            array.validate(full=True)  # drivers pass on whatever bytes a text value holds
        except pa.ArrowInvalid as error:
            raise SourceError(
                f"column {column.field.name!r} holds a value that is not a valid {array.type}",
                Private(f" ({error})", ""),
                ". Cast it to binary or text in a query, or set ",
                Option("ignore", column.field.name),
                ".",
            ) from error
    return pa.RecordBatch.from_arrays(arrays, names=[column.field.name for column in columns])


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


def or_nanoseconds(column: SelectedColumn, is_finer: str, is_far: str, text: str) -> SelectedColumn:
    """Let a time or timestamp, which its driver gives in microseconds, fall back to its text.

    `text` is SQL for `YYYY-MM-DD HH:MM:SS.FFFFFFFFF` in UTC, or for the time alone. It is parsed
    as nanoseconds, and stays text where `is_far` says that those cannot hold it.
    """
    kind = column.field.type
    is_time = pa.types.is_time(kind)
    finer = pa.time64("ns") if is_time else pa.timestamp("ns", kind.tz)

    def build(parts: Sequence[pa.Array]) -> pa.Array:
        texts = pc.utf8_slice_codeunits(parts[0].cast(pa.string()), 0, 18 if is_time else 29)
        if is_time:  # Arrow parses no time of day, only a timestamp
            texts = pc.utf8_replace_slice(texts, 0, 0, "1970-01-01 ")
        return texts.cast(pa.timestamp("ns")).cast(finer)

    parsed = SelectedColumn(column.field.with_type(finer), [text], build)
    return replace(column, misfit=is_finer, fallback=or_text(parsed, is_far, text))


def decimal_type(precision: int, scale: int) -> pa.DataType | None:
    """The Arrow decimal of that size, if there is one."""
    if not 0 <= scale <= precision <= 76 or not precision:
        return None
    return (pa.decimal128 if precision <= 38 else pa.decimal256)(precision, scale)


def flag(conditions: Iterable[str]) -> str:
    """SQL that is 1 where any of the conditions holds, and else 0."""
    return f"CASE {' '.join(f'WHEN {condition} THEN 1' for condition in conditions)} ELSE 0 END"
