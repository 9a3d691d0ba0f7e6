"""Queries over many columns. DuckDB's time grows with their square, so they go in groups."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np
import pyarrow as pa

from arrowdiff.engine.columns.buffers import Mask, batch_of, from_numpy, to_mask
from arrowdiff.engine.equality import Term, equal, sort_key, value_order
from arrowdiff.engine.equality.sql_form import sql_form
from arrowdiff.engine.equality.twins import can_be_twins, only_twins_are_equal, same_values
from arrowdiff.engine.resources.workspace import Workspace
from arrowdiff.plan.column import EXACT, Column
from arrowdiff.plan.kinds import Kind

T = TypeVar("T")

_GROUP = 100


class Operands:
    """The arrays that a query reads. Each gets its SQL name as it is added."""

    def __init__(self) -> None:
        self._arrays: list[pa.Array] = []

    def __len__(self) -> int:
        return len(self._arrays)

    def add(self, array: pa.Array) -> str:
        self._arrays.append(array)
        return f"c{len(self._arrays) - 1}"

    def term(self, array: pa.Array, kind: Kind) -> Term:
        return Term(self.add(sql_form(array, kind)), kind)

    def batch(self) -> pa.RecordBatch:
        return batch_of(self._arrays)


def project(
    workspace: Workspace, items: Sequence[T], select: Callable[[T, Operands], str]
) -> list[pa.Array]:
    """For each item, the values of the expression that `select` gives for it."""
    results = []
    for group in _groups(items):
        operands = Operands()
        selected = ", ".join(select(item, operands) for item in group)
        results += workspace.query(f"SELECT {selected} FROM chunk", chunk=operands.batch()).columns
    return results


def are_equal(workspace: Workspace, sides: Sequence[pa.Array], kinds: Sequence[Kind]) -> Mask:
    """Where two arrays agree exactly. Only what the sieve would doubt goes to the judge."""
    found = can_be_twins(*kinds) and same_values(sides[0], sides[1])
    same = np.zeros(len(sides[0]), bool) | found
    if not same.all() and (found is False or not only_twins_are_equal(*kinds)):
        doubtful = [side.filter(from_numpy(~same)) for side in sides]

        def verdict(_: object, operands: Operands) -> str:
            left, right = map(operands.term, doubtful, kinds)
            return equal(left, right, EXACT)

        same[~same] = to_mask(project(workspace, [None], verdict)[0])
    return same


def one_sort_key(
    workspace: Workspace,
    items: Sequence[T],
    parts: Callable[[T, Operands], list[str]],
    operands: Operands,
) -> str:
    """SQL over `operands` for the sort key of all the items' parts, in turn."""

    def of_group(group: Sequence[T], operands: Operands) -> str:
        return sort_key([part for item in group for part in parts(item, operands)])

    if len(items) <= _GROUP:
        return of_group(items, operands)
    keys = (project(workspace, [group], of_group)[0] for group in _groups(items))
    return sort_key(map(operands.add, keys))


def natural_order(
    columns: Sequence[Column], rows: pa.RecordBatch, side: int
) -> Callable[[int, Operands], list[str]]:
    """The parts of `one_sort_key` that order one side's rows by the column at a place."""

    def parts(n: int, operands: Operands) -> list[str]:
        kinds = columns[n].kinds
        return value_order(operands.term(rows[n], kinds[side]), kinds[1 - side], EXACT)

    return parts


def _groups(items: Sequence[T]) -> Iterator[Sequence[T]]:
    return (items[start : start + _GROUP] for start in range(0, len(items), _GROUP))
