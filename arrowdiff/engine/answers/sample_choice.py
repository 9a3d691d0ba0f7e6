"""Choosing the few rows that a report shows. The choice does not depend on row order."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice, zip_longest

import numpy as np
import pyarrow as pa

from arrowdiff.engine.columns.buffers import Indexes, from_numpy
from arrowdiff.engine.columns.formatting import as_values
from arrowdiff.engine.judged import Judged
from arrowdiff.engine.queries import Operands, natural_order, one_sort_key
from arrowdiff.engine.resources.workspace import Workspace
from arrowdiff.plan.plan import LEFT, RIGHT, Plan
from arrowdiff.result import Sample, Value

Replay = Callable[[], Iterable[Judged]]
_STATUS_ORDER = ("different", "left_only", "right_only", "identical")


def choose_samples(
    replay: Replay, changes: Mapping[int, int], plan: Plan, workspace: Workspace, limit: int
) -> tuple[Sample, ...]:
    """The lowest keys of each changed column and each one-sided status, taken in turn.

    A row counts toward its least often changed column, so that a rare change is not crowded out.
    """
    if not limit:
        return ()
    by_rarity = sorted(changes, key=lambda n: (changes[n], n))
    best: dict[tuple[int, int], list[tuple[bytes, int, int]]] = {}
    for number, judged in enumerate(replay()):
        groups = np.zeros(judged.count, np.intp)
        for rank, n in reversed(list(enumerate(by_rarity))):
            if n in judged.differs:
                groups[judged.differs[n]] = rank
        for group, key, row in _lowest(judged, groups, plan, workspace, limit):
            best.setdefault((_STATUS_ORDER.index(judged.status), group), []).append(
                (key, number, row)
            )
        for candidates in best.values():
            candidates.sort()
            del candidates[limit:]

    queues = [[(group[0], *item) for item in best[group]] for group in sorted(best)]
    in_turn = (item for items in zip_longest(*queues) for item in items if item)
    chosen = sorted(islice(in_turn, limit))
    wanted: dict[int, list[int]] = {}
    for _, _, number, row in chosen:
        wanted.setdefault(number, []).append(row)
    samples = {}
    for number, judged in enumerate(replay()):
        if rows := sorted(wanted.get(number, ())):
            picked = as_samples(judged.where(np.isin(np.arange(judged.count), rows)), plan)
            samples.update({(number, row): it for row, it in zip(rows, picked, strict=True)})
    return tuple(samples[number, row] for _, _, number, row in chosen)


def as_samples(judged: Judged, plan: Plan) -> list[Sample]:
    keys = len(plan.keys)
    sides = [
        [None] * judged.count if rows is None else _as_tuples(rows, plan, side)
        for side, rows in enumerate(judged.sides)
    ]
    differs = sorted(judged.differs.items())
    columns = tuple(column.name for column in plan.carried[keys:])
    return [
        Sample(
            judged.status,
            (left or right or ())[:keys],
            left and left[keys:],
            right and right[keys:],
            tuple(n - keys for n, mask in differs if mask[row]),
            columns,
        )
        for row, (left, right) in enumerate(zip(*sides, strict=True))
    ]


def _as_tuples(rows: pa.RecordBatch, plan: Plan, side: int) -> list[tuple[Value, ...] | None]:
    columns = (as_values(rows[n], column.kinds[side]) for n, column in enumerate(plan.carried))
    return list(zip(*columns, strict=True))


def _lowest(
    judged: Judged, groups: Indexes, plan: Plan, workspace: Workspace, limit: int
) -> Iterator[tuple[int, bytes, int]]:
    side = RIGHT if judged.left is None else LEFT
    rows = judged.sides[side]
    assert rows is not None
    ordered_by = natural_order(plan.carried, rows, side)
    operands = Operands()
    group, number = (operands.add(from_numpy(it)) for it in (groups, np.arange(judged.count)))
    key = one_sort_key(workspace, range(len(plan.matching)), ordered_by, operands)
    count = min(limit, judged.count)
    lowest = workspace.query(
        f"SELECT g, unnest(min_by({{key: key, n: n}}, key, {count}), recursive := true) "
        f"FROM (SELECT {group} AS g, {number} AS n, {key} AS key FROM judged) GROUP BY g",
        judged=operands.batch(),
    )
    return zip(*(column.to_pylist() for column in lowest.columns), strict=True)
