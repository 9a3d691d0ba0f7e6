"""The writes of several tables, in an order that their foreign keys allow."""

from collections.abc import Iterator, Mapping, Sequence, Set
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise, product

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from arrowdiff.engine.columns.buffers import Indexes, take, to_numpy
from arrowdiff.repair.references import n_left_over
from arrowdiff.repair.table_patch import (
    FIRST_LINK,
    STILL_THERE,
    WRITE,
    TablePatch,
    referring_columns,
)
from arrowdiff_connectors import patching

_ROWS_SORTED_AT_ONCE = 1 << 14

Batches = Iterator[tuple[TablePatch, pa.RecordBatch]]
#: For each row, a hash of the values by which it is linked, or 0. A collision can only misorder.
Links = NDArray[np.uint64]

_NEW, _OPEN, _DONE = range(3)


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
            for key in patch.effects.own_keys
            if key.parent in self._place_of
        ]
        self._parents: dict[int, set[int]] = {n: set() for n in range(len(patches))}
        for child, parent, _ in self._keys:
            self._parents[child].add(parent)
        self._groups = parents_first(self._parents)
        #: The tables whose deletes come last.
        self._late: set[int] = set()
        for group in reversed(self._groups):
            if any(self._must_wait(*link) for link in self._keys if link[1] in group):
                self._late.update(group)

    def _must_wait(self, child: int, parent: int, key: patching.Reference) -> bool:
        """Whether a parent's row can go only after a row that refers to it was moved elsewhere."""
        counts, own = self._patches[parent].references, self._patches[child]
        if key in counts.unread:
            return child in self._late or not own.updated_columns.isdisjoint(key.columns)
        if (broken := counts.broken.get((key, "delete"))) is None:
            return False
        deleted = own.references.dropped.get((key, "delete"))
        return child in self._late or not deleted or n_left_over(broken, [deleted]) > 0

    def deletes_first(self, table: patching.Name) -> bool:
        """Whether the table's deletes come before every insert and update."""
        return self._place_of[table] not in self._late

    def deletes_child_first(self, key: patching.Reference, operation: str) -> bool:
        """Whether the child's deletes are sure to come before this operation on the parent."""
        if operation == "update":
            return self.deletes_first(key.child)
        child, parent = self._place_of[key.child], self._place_of[key.parent]
        return not any(child in group and parent in group for group in self._groups)

    def cycles(self) -> Iterator[tuple[str, list[TablePatch]]]:
        """The operations and tables for whose rows no order satisfies the database."""
        for group, operation in product(self._groups, ("insert", "update", "delete")):
            group = [n for n in group if self._patches[n].rows[operation]]
            parents = self._row_parents(group, operation, only_strict=True)
            if parents and not _is_in_order(rows_in_order(parents), parents):
                yield operation, [self._patches[n] for n in group]

    def batches(self) -> Batches:
        """Deletes and updates go first where they can, since they free unique values."""
        for group in reversed(self._groups):
            if not self._late.intersection(group):
                yield from self._in_order(group, "delete")
        for group in self._groups:
            may_refer_to_new_rows = any(self._parents[n].intersection(group) for n in group)
            operations = ("insert", "update") if may_refer_to_new_rows else ("update", "insert")
            for operation in operations:
                yield from self._in_order(group, operation)
        for group in reversed(self._groups):
            if self._late.intersection(group):
                yield from self._in_order(group, "delete")

    def _in_order(self, group: Sequence[int], operation: str) -> Batches:
        """Rows are inserted after their parents, and deleted before them.

        For an update, a row's parent is the one that gives up a unique value that it needs.
        """
        group = [n for n in group if self._patches[n].rows[operation]]
        order = self._row_order(group, operation)
        if order is None:
            for patch in (self._patches[n] for n in group):
                yield from ((patch, batch) for batch in _read(patch, operation))
            return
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

    def _row_order(self, group: Sequence[int], operation: str) -> Indexes | None:
        """Parents first, or None for any order. A cycle is broken at a key that allows it."""
        for only_strict in (False, True):
            if not (parents := self._row_parents(group, operation, only_strict)):
                break
            if _is_in_order(order := rows_in_order(parents), parents):
                return order
        return None

    def _row_parents(
        self, group: Sequence[int], operation: str, only_strict: bool
    ) -> list[Indexes]:
        """For each key inside the group, find every row's parent among the group's rows."""

        def hashes(n: int, place: int) -> Links:
            batches = _read(self._patches[n], operation)
            return np.concatenate([to_numpy(batch[FIRST_LINK + place]).copy() for batch in batches])

        def links(n: int, columns: tuple[str, ...]) -> Links:
            patch = self._patches[n]
            if columns not in patch.links:
                return np.zeros(patch.rows[operation], np.uint64)
            return hashes(n, patch.links.index(columns))

        def by_unique_keys() -> Iterator[tuple[int, int, Indexes]]:
            for n in group:
                keys = self._patches[n].unique_keys
                for at, key in enumerate(keys):
                    if not self._patches[n].updated_columns.isdisjoint(key):
                        yield n, n, row_parents(hashes(n, len(keys) + at), hashes(n, at))

        def by_foreign_keys() -> Iterator[tuple[int, int, Indexes]]:
            for child, parent, key in self._keys:
                counts = key.is_strict(operation) or not only_strict
                if child in group and parent in group and counts:
                    referred = links(parent, tuple(sorted(key.parent_columns)))
                    yield child, parent, row_parents(links(child, referring_columns(key)), referred)

        edges = np.cumsum([0, *(self._patches[n].rows[operation] for n in group)])
        starts = dict(zip(group, edges, strict=False))
        found = []
        for child, parent, own in by_unique_keys() if operation == "update" else by_foreign_keys():
            parents = np.full(edges[-1], -1)
            parents[starts[child] :][: len(own)] = np.where(own < 0, -1, own + starts[parent])
            found.append(parents)
        return found


def _is_in_order(order: Indexes, parents: Sequence[Indexes]) -> bool:
    places = np.argsort(order)
    return all(((by_key < 0) | (places[by_key] <= places)).all() for by_key in parents)


def _reader(patch: TablePatch, operation: str) -> pa.ipc.RecordBatchFileReader:
    return pa.ipc.open_file(pa.OSFile(str(patch.writes_file(operation))))


def _read(patch: TablePatch, operation: str) -> Iterator[pa.RecordBatch]:
    reader = _reader(patch, operation)
    return map(reader.get_batch, range(reader.num_record_batches))


def parents_first(parents: Mapping[int, Set[int]]) -> list[list[int]]:
    """Put tables in groups, each after those that it refers to. A group's tables form a cycle."""
    group_of = {table: table for table in parents}
    while True:
        graph: dict[int, set[int]] = {group: set() for group in group_of.values()}
        for table, group in group_of.items():
            graph[group] |= {group_of[parent] for parent in parents[table]} - {group}
        try:
            order = list(TopologicalSorter(graph).static_order())
        except CycleError as error:
            cycle = error.args[1]
            group_of |= {table: cycle[0] for table, group in group_of.items() if group in cycle}
        else:
            return [[table for table in parents if group_of[table] == group] for group in order]


def row_parents(references: Links, keys: Links) -> Indexes:
    """For each reference, the place of its key, or -1."""
    order = np.argsort(keys)
    at = np.searchsorted(keys, references, sorter=order)
    found = np.append(keys[order], np.uint64(0))[at]
    return np.where((found == references) & (references != 0), np.append(order, -1)[at], -1)


def rows_in_order(parents: Sequence[Indexes]) -> Indexes:
    """Rows after those that they refer to. A cycle is cut anywhere.

    For each foreign key, `parents` holds every row's parent among the rows, or -1.
    """
    rows = np.arange(len(parents[0]))
    if all((by_key <= rows).all() for by_key in parents):
        return rows
    states = bytearray(len(rows))

    def walk() -> Iterator[int]:
        for start in range(len(rows)):
            path = [start] if states[start] == _NEW else []
            while path:
                row = path[-1]
                states[row] = _OPEN
                above = [int(by_key[row]) for by_key in parents if by_key[row] not in (-1, row)]
                waiting = [parent for parent in above if states[parent] == _NEW]
                if waiting:
                    path.append(waiting[0])
                    continue
                states[row] = _DONE
                yield path.pop()

    return np.fromiter(walk(), np.intp, len(rows))
