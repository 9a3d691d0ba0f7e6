"""Sides that are made from a source: by a query, by each key's latest row, and by a condition."""

from collections.abc import Sequence

import pyarrow as pa

from arrowdiff.engine.derive.base import Derivation
from arrowdiff.engine.derive.filtered import Filtered
from arrowdiff.engine.derive.latest import Latest, version_columns
from arrowdiff.engine.resources.workspace import Workspace
from arrowdiff.engine.scans.side import Side
from arrowdiff.engine.scans.where import RowFilter
from arrowdiff.options import SIDES, Options
from arrowdiff_connectors.interface import Option

__all__ = [
    "Derivation",
    "Latest",
    "check_side_options",
    "derivations",
    "is_derived",
    "query_to_run",
]


def is_derived(side: Side, options: Options) -> bool:
    word = SIDES[side.index]
    return bool(options.latest(word) or options.own_where(word) or query_to_run(side, options))


def check_side_options(
    options: Options, schemas: Sequence[pa.Schema], workspace: Workspace
) -> None:
    """Raise if a side lacks a column that its own condition or its latest rows need."""
    for index, (side, schema) in enumerate(zip(SIDES, schemas, strict=True)):
        if names := options.latest(side):
            version_columns(schema, names, Option("latest", side=side))
        if options.own_where(side):
            RowFilter.of_side(index, schema, options, workspace)


def derivations(side: Side, options: Options) -> list[Derivation]:
    """Chain the sources that a side's options ask for. Each reads the one before it."""
    chain: list[Derivation] = []

    def last() -> Side:
        return side.of(chain[-1]) if chain else side

    word = SIDES[side.index]
    if query := query_to_run(side, options):
        from arrowdiff.engine.derive.query import Queried

        chain.append(Queried(side, query))
    if names := options.latest(word):
        chain.append(Latest(last(), names))
    if options.own_where(word):
        chain.append(Filtered(last(), options))
    return chain


def query_to_run(side: Side, options: Options) -> str | None:
    """Give the side's query, unless its source is a database that runs it."""
    query = options.reading(SIDES[side.index]).query or side.source.options.query
    with side.blamed():
        return query if query and not side.source.runs_query() else None
