"""An order of tables, and of rows, that the foreign keys allow."""

from collections.abc import Iterator, Mapping, Sequence, Set
from graphlib import CycleError, TopologicalSorter
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from arrowdiff.engine.columns.buffers import Indexes

Name = TypeVar("Name")
#: For each row, a hash of the values by which it is linked, or 0. A collision can only misorder.
Links = NDArray[np.uint64]

_NEW, _OPEN, _DONE = range(3)


def parents_first(parents: Mapping[Name, Set[Name]]) -> list[list[Name]]:
    """Tables in groups, each after those that it refers to. A group's tables form a cycle."""
    names = list(parents)
    number = {name: n for n, name in enumerate(names)}
    group = list(range(len(names)))
    while True:
        graph: dict[int, set[int]] = {own: set() for own in group}
        for n, name in enumerate(names):
            graph[group[n]] |= {
                group[number[parent]] for parent in parents[name] if parent in number
            }
            graph[group[n]].discard(group[n])
        try:
            order = list(TopologicalSorter(graph).static_order())
        except CycleError as error:
            cycle = error.args[1]
            group = [cycle[0] if own in cycle else own for own in group]
        else:
            return [[name for name in names if group[number[name]] == own] for own in order]


def row_parents(references: Links, keys: Links) -> Indexes:
    """For each reference, the place of its key, or -1."""
    order = np.argsort(keys)
    at = np.searchsorted(keys, references, sorter=order)
    found = np.append(keys[order], np.uint64(0))[at]
    return np.where((found == references) & (references != 0), np.append(order, -1)[at], -1)


def rows_in_order(parents: Sequence[Indexes]) -> Indexes:
    """Rows after those that they refer to. A cycle is left to the database, which may defer it.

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
