"""A DuckDB relation in the caller's process."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from arrowdiff_connectors.databases.columns import SelectedColumn, assemble, flag, select_list
from arrowdiff_connectors.databases.duckdb.types import exact_columns, may_be_infinite, may_wrap
from arrowdiff_connectors.databases.link import driver_errors
from arrowdiff_connectors.options import ReadOptions
from arrowdiff_connectors.source import Batches, Source
from arrowdiff_connectors.support.caching import cached_property

_BATCH_ROWS = 1 << 15
# A relation does not tell its connection, and a connection allows one open result.
_ANY_CONNECTION = object()
_TOO_LARGE = "error('a value is too large for Arrow. Cast its column to VARCHAR.')"
_INFINITE = (
    "Column {!r} has infinite dates, which a relation gives as the furthest that Arrow counts. "
    "To compare them with those of a database, cast the column to VARCHAR."
)


class RelationSource(Source):
    """Its schema comes from the types alone, since looking at the values would run the query."""

    def __init__(
        self, location: Any, options: ReadOptions | None = None, temp_dir: Path | None = None
    ) -> None:
        super().__init__(location, options, temp_dir)
        self.name = "duckdb.DuckDBPyRelation"
        self.shared_connection = _ANY_CONNECTION

    def schema(self) -> pa.Schema:
        return pa.schema([column.field for column in self._columns])

    def renew_snapshot(self) -> bool:
        return True  # each read runs it again

    def batches(self, columns: Sequence[int], order_by: Sequence[int]) -> Batches:
        wanted = [self._columns[position] for position in columns]
        dated = list(filter(may_be_infinite, wanted))
        flags = [flag([column.misfit]) for column in dated]
        expressions = ", ".join([*map(_guarded, wanted), *flags])
        with (
            driver_errors(),
            self.location.project(expressions).to_arrow_reader(_BATCH_ROWS) as reader,
        ):
            for batch in reader:
                for column, infinite in zip(dated, batch.columns[len(wanted) :], strict=True):
                    warning = _INFINITE.format(column.field.name)
                    if np.from_dlpack(infinite).any() and warning not in self.warnings:
                        self.warnings.append(warning)
                yield assemble(batch, wanted)

    @cached_property
    def _columns(self) -> list[SelectedColumn]:
        relation = self.location
        with driver_errors():
            return exact_columns(
                relation.columns,
                [str(kind) for kind in relation.types],
                lambda cells: relation.project(cells).limit(0).to_arrow_table().schema,
            )


def _guarded(column: SelectedColumn) -> str:
    value = select_list([column])
    return (
        f"CASE WHEN {column.misfit} THEN {_TOO_LARGE} ELSE {value} END"
        if may_wrap(column)
        else value
    )
