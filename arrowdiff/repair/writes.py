"""The writes of several tables, in an order that their foreign keys allow."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa

from arrowdiff.engine.columns.buffers import Indexes, take, to_numpy
from arrowdiff.repair.order import Links, parents_first, row_parents, rows_in_order
from arrowdiff.repair.table_patch import (
    FIRST_LINK,
    STILL_THERE,
    WRITE,
    TablePatch,
    referring_columns,
)
from arrowdiff_connectors.interface import patching

_ROWS_SORTED_AT_ONCE = 1 << 14

Batches = Iterator[tuple[TablePatch, pa.RecordBatch]]


class WriteOrder:
    """Tables go by their place among the patches."""

    def __init__(self, patches: Sequence[TablePatch]) -> None:
        self._patches = patches
        self._place_of = {
            name: n for n, patch in enumerate(patches) for name in patch.effects.tables
        }
        #: Each foreign key among the tables, after the places of its child and its parent.
        self._keys = [
            (n, self._place_of[key.parent], key)
            for n, patch in enumerate(patches)
            for key in patch.effects.references
            if key.child in patch.effects.tables and key.parent in self._place_of
        ]
        self._parents: dict[int, set[int]] = {n: set() for n in range(len(patches))}
        #: A row that others refer to can go only after they were moved to another parent.
        self._late: set[int] = set()
        for child, parent, key in self._keys:
            self._parents[child].add(parent)
            if patches[child].updated_columns.intersection(key.columns):
                self._late.add(parent)
        self._groups = parents_first(self._parents)
        for group in reversed(self._groups):
            if self._late.intersection(group):
                self._late.update(group, *(self._parents[n] for n in group))

    def deletes_child_first(self, key: patching.Reference, operation: str) -> bool:
        """Whether the child's deletes are sure to come before this operation on the parent."""
        child, parent = self._place_of[key.child], self._place_of[key.parent]
        if operation == "update":
            return child not in self._late
        return not any(child in group and parent in group for group in self._groups)

    def batches(self) -> Batches:
        """Deletes and updates go first where they can, since they free unique values."""
        for group in reversed(self._groups):
            if not self._late.intersection(group):
                yield from self._in_order(group, "delete")
        for group in self._groups:
            may_refer_to_new_rows = any(self._parents[n].intersection(group) for n in group)
            for operation in (
                ("insert", "update") if may_refer_to_new_rows else ("update", "insert")
            ):
                yield from self._in_order(group, operation)
        for group in reversed(self._groups):
            if self._late.intersection(group):
                yield from self._in_order(group, "delete")

    def _in_order(self, group: Sequence[int], operation: str) -> Batches:
        """Rows are inserted after their parents, and deleted before them."""
        group = [n for n in group if self._patches[n].rows[operation]]
        parents = [] if operation == "update" else self._row_parents(group, operation)
        if not parents:
            for patch in (self._patches[n] for n in group):
                yield from ((patch, batch) for batch in _read(patch, operation))
            return
        order = rows_in_order(parents)
        if operation == "delete":
            order = order[::-1]
        pieces = [
            (n, at, len(batch))
            for n in group
            for at, batch in enumerate(_read(self._patches[n], operation))
        ]
        owners, places, sizes = map(np.array, zip(*pieces, strict=True))
        starts = np.cumsum(sizes) - sizes
        readers = {n: _reader(self._patches[n], operation) for n in group}
        for start in range(0, len(order), _ROWS_SORTED_AT_ONCE):
            rows = order[start : start + _ROWS_SORTED_AT_ONCE]
            homes = np.searchsorted(starts, rows, side="right") - 1
            found = []
            for home in np.unique(homes):
                batch = readers[owners[home]].get_batch(places[home])
                found.append(
                    take(batch.select([WRITE, STILL_THERE]), rows[homes == home] - starts[home])
                )
            ordered = take(pa.concat_batches(found), np.argsort(np.argsort(homes, kind="stable")))
            edges = [0, *np.flatnonzero(np.diff(owners[homes])) + 1, len(rows)]
            for first, end in pairwise(edges):
                yield self._patches[owners[homes[first]]], ordered[first:end]

    def _row_parents(self, group: Sequence[int], operation: str) -> list[Indexes]:
        """For each foreign key inside the group, find every row's parent among the group's rows."""

        def links(n: int, columns: tuple[str, ...]) -> Links:
            patch = self._patches[n]
            if columns not in patch.links:
                return np.zeros(patch.rows[operation], np.uint64)
            at = FIRST_LINK + patch.links.index(columns)
            return np.concatenate([to_numpy(batch[at]).copy() for batch in _read(patch, operation)])

        edges = np.cumsum([0, *(self._patches[n].rows[operation] for n in group)])
        starts = dict(zip(group, edges, strict=False))
        found = []
        for child, parent, key in self._keys:
            if child in group and parent in group:
                referred = links(parent, tuple(sorted(key.parent_columns)))
                own = row_parents(links(child, referring_columns(key)), referred)
                parents = np.full(edges[-1], -1)
                parents[starts[child] :][: len(own)] = np.where(own < 0, -1, own + starts[parent])
                found.append(parents)
        return found


def _reader(patch: TablePatch, operation: str) -> pa.ipc.RecordBatchFileReader:
    return pa.ipc.open_file(pa.OSFile(str(patch.writes_file(operation))))


def _read(patch: TablePatch, operation: str) -> Iterator[pa.RecordBatch]:
    reader = _reader(patch, operation)
    return map(reader.get_batch, range(reader.num_record_batches))
