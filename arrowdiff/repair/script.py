"""A patch as one SQL file. Statements wait on disk until every table has passed its refusals."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
import pyarrow as pa

from arrowdiff.engine.columns.buffers import Indexes, batch_of, bytes_and_edges, take, to_numpy
from arrowdiff.engine.judged import Judged
from arrowdiff.engine.resources.budget import Budget
from arrowdiff.engine.resources.spool import Piece
from arrowdiff.engine.resources.workspace import Workspace
from arrowdiff.errors import ArrowDiffError
from arrowdiff.options import Options
from arrowdiff.repair.changes import OPERATIONS
from arrowdiff.repair.dialects.base import PatchDialect
from arrowdiff.repair.order import Links, parents_first, row_parents, rows_in_order
from arrowdiff.repair.statements import Statements
from arrowdiff.repair.target import Target
from arrowdiff.reports.text.wording import counted
from arrowdiff_connectors.interface import ForeignKey, Option, TableDefinition

_STATEMENTS_IN_A_BLOCK = 500
_BYTES_IN_A_BLOCK = 1 << 20
_ROWS_SORTED_AT_ONCE = 1 << 14

Name = tuple[str, ...]


@dataclass
class _Table:
    definition: TableDefinition
    sql: str
    #: By operation. A piece holds statements, and then a hash for each of `linked`.
    pieces: dict[str, list[Piece]] = field(default_factory=lambda: defaultdict(list))
    #: The columns that refer to a row, or by which a row can be referred to.
    linked: list[tuple[str, ...]] = field(default_factory=list)
    updated_columns: set[str] = field(default_factory=set)


class Script:
    def __init__(self, options: Options) -> None:
        self._workspace = Workspace(Budget.of(options), options.temp_dir)
        self._spool = self._workspace.spool()
        self._dialect: PatchDialect | None = None
        self._tables: dict[Name, _Table] = {}
        self._count = 0

    def add(self, target: Target, pieces: Iterable[Judged]) -> None:
        if not target.dialect or not (definition := target.definition) or definition.is_view:
            raise ArrowDiffError(
                "a patch in SQL needs a table of PostgreSQL, MySQL, SQLite or DuckDB, and "
                f"{target.side}, is none. To get the changes as data, give ",
                Option("patch", "changes.parquet"),
                ".",
            )
        if not definition.transactional:
            raise ArrowDiffError(
                f"{target.side}, cannot undo a patch that fails. Move it to InnoDB."
            )
        if definition.name in self._tables:
            raise ArrowDiffError(f"{target.side}, is compared twice, but can take only one patch.")
        self._dialect, statements = target.dialect, Statements(target)
        table = self._tables[definition.name] = _Table(definition, statements.table)
        keys = definition.primary_key, *definition.unique_keys
        table.linked = [tuple(sorted(key)) for key in keys if key]
        table.linked += map(_referring, definition.foreign_keys)
        for judged in pieces:
            texts, links = statements.of(judged, table.linked)
            piece = self._spool.add(batch_of([texts, *links]))
            table.pieces[OPERATIONS[judged.status]].append(piece)
            table.updated_columns.update(target.stored[n].definition.name for n in judged.differs)
            self._count += judged.count

    def texts(self) -> Iterator[str]:
        yield f"-- Written by arrowdiff: {counted(self._count, 'statement')} in one transaction.\n"
        if (dialect := self._dialect) is None or not self._count:
            return
        yield dialect.opening
        for table, statements in self._runs():
            yield from (dialect.block(table.sql, text) for text in _in_blocks(statements))
        yield dialect.closing(self._count)

    def close(self) -> None:
        self._workspace.close()

    def _runs(self) -> Iterator[tuple[_Table, pa.Array]]:
        """Deletes and updates go first where they can, since they free unique values."""
        parents = {
            name: {key.parent for key in table.definition.foreign_keys}
            for name, table in self._tables.items()
        }
        groups = parents_first(parents)
        # A row that others refer to can go only after they were moved to another parent.
        late = {
            key.parent
            for table in self._tables.values()
            for key in table.definition.foreign_keys
            if table.updated_columns.intersection(key.columns)
        }
        for group in reversed(groups):
            if late.intersection(group):
                late.update(group, *(parents[name] for name in group))
        self._refuse_linked_deletes()
        for group in (it for it in reversed(groups) if not late.intersection(it)):
            yield from self._in_order(group, "delete")
        for group in groups:
            may_refer_to_new_rows = any(parents[name].intersection(group) for name in group)
            for operation in ("insert", "update")[:: 1 if may_refer_to_new_rows else -1]:
                yield from self._in_order(group, operation)
        for group in (it for it in reversed(groups) if late.intersection(it)):
            yield from self._in_order(group, "delete")

    def _in_order(self, names: Sequence[Name], operation: str) -> Iterator[tuple[_Table, pa.Array]]:
        """Rows are inserted after their parents, and deleted before them."""
        tables = [self._tables[name] for name in names]
        pieces = [(table, piece) for table in tables for piece in table.pieces[operation]]
        parents = [] if operation == "update" else self._parents(tables, operation)
        if not parents:
            yield from ((table, self._spool.read(piece)[0]) for table, piece in pieces)
            return
        order = rows_in_order(parents)[:: -1 if operation == "delete" else 1]
        ends = np.cumsum([len(self._spool.read(piece)) for _, piece in pieces])
        owners = np.array([tables.index(table) for table, _ in pieces])
        for start in range(0, len(order), _ROWS_SORTED_AT_ONCE):
            rows = order[start : start + _ROWS_SORTED_AT_ONCE]
            homes = np.searchsorted(ends, rows, side="right")
            parts = []
            for home in np.unique(homes):
                texts = self._spool.read(pieces[home][1])[0]
                parts.append(take(texts, rows[homes == home] - (ends[home] - len(texts))))
            places = np.argsort(np.argsort(homes, kind="stable"))
            texts = take(pa.concat_arrays(parts), places)
            edges = [0, *np.flatnonzero(np.diff(owners[homes])) + 1, len(rows)]
            for first, end in pairwise(edges):
                yield tables[owners[homes[first]]], texts[first:end]

    def _parents(self, tables: Sequence[_Table], operation: str) -> list[Indexes]:
        """For each foreign key among these tables, every row's parent among the rows."""

        def links(table: _Table, columns: tuple[str, ...]) -> Links:
            at = table.linked.index(columns) if columns in table.linked else None
            pieces = map(self._spool.read, table.pieces[operation])
            hashes = [to_numpy(it[1 + (at or 0)]) * (at is not None) for it in pieces]
            return np.concatenate([np.zeros(0, np.uint64), *hashes])

        names = [table.definition.name for table in tables]
        keys = [
            (child, names.index(key.parent), key)
            for child, table in enumerate(tables)
            for key in table.definition.foreign_keys
            if key.parent in names and table.pieces[operation]
        ]
        if not keys:
            return []
        sizes = [sum(len(self._spool.read(it)) for it in t.pieces[operation]) for t in tables]
        starts = np.cumsum([0, *sizes])
        found = []
        for child, parent, key in keys:
            referred = links(tables[parent], tuple(sorted(key.parent_columns)))
            own = row_parents(links(tables[child], _referring(key)), referred)
            found.append(np.full(starts[-1], -1))
            found[-1][starts[child] : starts[child + 1]] = np.where(
                own < 0, -1, own + starts[parent]
            )
        return found

    def _refuse_linked_deletes(self) -> None:
        assert self._dialect
        tables = list(self._tables.values())
        if not self._dialect.sees_own_deletes and any(
            (parents >= 0).any() for parents in self._parents(tables, "delete")
        ):
            raise ArrowDiffError(
                "DuckDB cannot delete a row in the transaction that deletes those which refer to "
                "it. Patch the referring tables first, with ",
                Option("include_tables"),
                ".",
            )


def _referring(key: ForeignKey) -> tuple[str, ...]:
    """Its columns, in the order of the names that they refer to."""
    return tuple(own for _, own in sorted(zip(key.parent_columns, key.columns, strict=True)))


def _in_blocks(statements: pa.Array) -> Iterator[str]:
    letters, edges = bytes_and_edges(statements)
    start = 0
    while start < len(statements):
        fitting = int(np.searchsorted(edges, edges[start] + _BYTES_IN_A_BLOCK))
        end = min(max(fitting, start + 1), start + _STATEMENTS_IN_A_BLOCK, len(statements))
        yield letters[edges[start] : edges[end]].tobytes().decode()
        start = end
