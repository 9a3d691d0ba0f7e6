"""Digits in a file without types are text where the other side says so: 1.10 is then not 1.1."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import replace

import pyarrow as pa

from arrowdiff.engine.columns.buffers import batch_of
from arrowdiff.engine.scans.derived import Batches, Derived
from arrowdiff.errors import ArrowDiffError
from arrowdiff.options import EVERY_COLUMN, POSITION, Options
from arrowdiff.plan.column import Column
from arrowdiff.plan.kinds import MEASURES, Kind, kind_of
from arrowdiff.plan.pairing import fold
from arrowdiff.plan.plan import LEFT, RIGHT, paired_columns
from arrowdiff_connectors import Source
from arrowdiff_connectors.interface import Pushdown, metadata


def digits_against_text(schemas: Sequence[pa.Schema], options: Options) -> list[list[int]]:
    """For each side, the columns that were read as numbers while the other side declares text."""
    columns: Sequence[Column] = ()
    if any(metadata.inferred_from(field) == "text" for schema in schemas for field in schema):
        with suppress(ArrowDiffError):  # the plan will say what is wrong
            columns = paired_columns(schemas, options)[0]
    return [
        [column.positions[side] or 0 for column in columns if _is_text(column, side, options)]
        for side in (LEFT, RIGHT)
    ]


def _is_text(column: Column, side: int, options: Options) -> bool:
    if not column.on_both_sides:
        return False
    try:
        own, other = column.kinds[side], column.kinds[1 - side]
    except ArrowDiffError:
        return False
    holds_codes = _holds_codes(own, other, column.fields[side], column.fields[1 - side])
    # Rows are matched by one value each, and text cannot be both a spelling and a number there.
    meets_some_text = _declares_some_text(other) and not _may_match_rows(column, options)
    if not (holds_codes or (own.is_number_from_text and meets_some_text)):
        return False
    # A tolerance says that these are quantities. One for all columns does not say so of codes.
    measured = set(map(fold, (*options.tolerance, *options.rel_tolerance)))
    if own.family == "integer":
        measured.discard(EVERY_COLUMN)
    return not measured & {EVERY_COLUMN, fold(column.name)}


def _may_match_rows(column: Column, options: Options) -> bool:
    """Whether the column may be part of the key. Without a key, every column is."""
    if not isinstance(options.key, tuple):
        return options.key is not POSITION
    return not options.key or fold(column.name) in map(fold, options.key)


def _holds_codes(own: Kind, other: Kind, own_field: pa.Field, other_field: pa.Field) -> bool:
    """Whether the numbers of a file without types stand for text."""
    is_declared = other.inferred != "text" or metadata.is_quoted(other_field)
    meets_text = other.family == "text" and is_declared
    # Among numbers, text such as "1.10" shows that the whole column holds codes.
    if own.is_number_from_text:
        return meets_text or metadata.is_spelt(other_field)
    if own.family == "json" or (own.family == "mixed" and own.inferred == "json"):
        return other.is_number_from_text and metadata.is_spelt(own_field)
    if own.family != "mixed" or own.inferred != "text":
        return False
    meets_digits = other.family == "text" or other.is_number_from_text
    return meets_text or (meets_digits and metadata.is_spelt(own_field))


def _declares_some_text(kind: Kind) -> bool:
    """Whether it is a mixed column of a typed source, such as SQLite, with text in it."""
    is_mixed = kind.family == "mixed" and not kind.inferred
    return is_mixed and any(member.family == "text" for member in kind.children)


def with_texts(schema: pa.Schema, positions: Collection[int]) -> pa.Schema:
    return _with_fields(schema, {at: _as_text(schema[at]) for at in positions})


def _as_text(field: pa.Field) -> pa.Field:
    if metadata.holds(field) != "mixed":
        return metadata.inferred_field(pa.field(field.name, pa.string()))
    members = {
        member.name: pa.string() if kind_of(member).family in MEASURES else member.type
        for member in field.type
    }
    return metadata.inferred_field(metadata.mixed_field(field.name, members))


def _spelt(values: pa.Array, kind: pa.DataType) -> pa.Array:
    if values.type != pa.json_():
        return values.cast(kind)
    from pyarrow.compute import replace_substring_regex

    # A string with an escape keeps its quotes. It is no plain number either way.
    return replace_substring_regex(values.storage, r'^"([^\\]*)"$', r"\1")


def _with_fields(schema: pa.Schema, fields: Mapping[int, pa.Field]) -> pa.Schema:
    return pa.schema([fields.get(position, field) for position, field in enumerate(schema)])


class AsSpelt(Derived):
    """Some columns of numbers are text: as they are written, or else in their shortest form."""

    def __init__(self, source: Source, positions: Collection[int]) -> None:
        schema = source.schema()
        self._written = {at for at in positions if source.notations(at) is not None}
        # A decimal is padded to its type's scale. Declared as a number, it is schema drift.
        unknown = {
            at: metadata.inferred_field(schema[at], "json")
            for at in positions
            if at not in self._written and pa.types.is_decimal(schema[at].type)
        }
        self._texts = frozenset(positions).difference(unknown)
        written = {at: pa.field(schema[at].name, pa.string()) for at in self._written}
        schema = _with_fields(schema, unknown | written)
        super().__init__(source, with_texts(schema, self._texts))

    def batches(self, columns: Sequence[int], order_by: Sequence[int]) -> Batches:
        return self.batches_with_pushdown(columns, order_by, Pushdown())

    def batches_with_pushdown(
        self, columns: Sequence[int], order_by: Sequence[int], pushdown: Pushdown
    ) -> Batches:
        return self.spelt_batches(columns, (), pushdown)

    def spelt_batches(
        self, columns: Sequence[int], spelt: Sequence[int], pushdown: Pushdown
    ) -> Batches:
        if self._texts.intersection(pushdown.key_positions):
            pushdown = Pushdown()
        tests = tuple(test for test in pushdown.conditions if test.position not in self._texts)
        pushdown = replace(pushdown, conditions=tests)
        typed = [at for at in columns if at not in self._written]
        written = [at for at in columns if at in self._written]
        if written or spelt:
            batches = self._source.spelt_batches(typed, [*written, *spelt], pushdown)
        else:
            batches = self._source.read_with_pushdown(typed, (), pushdown)
        with closing(batches):
            for batch in batches:
                found = dict(zip([*typed, *written], batch.columns, strict=False))
                own = [
                    _spelt(found[at], self._schema[at].type) if at in self._texts else found[at]
                    for at in columns
                ]
                yield batch_of([*own, *batch.columns[len(columns) :]])
