"""Choosing the few rows that a report shows. The choice does not depend on row order."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import islice, zip_longest

import numpy as np
import pyarrow as pa

from arrowdiff.engine.columns import arrays
from arrowdiff.engine.columns.buffers import batch_of, from_numpy
from arrowdiff.engine.columns.formatting import as_values
from arrowdiff.engine.judged import Judged
from arrowdiff.engine.queries import Operands, natural_order, one_sort_key
from arrowdiff.engine.resources.workspace import Workspace
from arrowdiff.plan.plan import LEFT, RIGHT, Plan
from arrowdiff.result import Sample, Status, Value

Replay = Callable[[], Iterable[Judged]]
_STATUS_ORDER = ("different", "left_only", "right_only", "identical")
#: The place of a status in that order, and of a changed column by its rarity.
_Group = tuple[int, int]

_BYTES_OF_A_QUERY = 8 << 20
_MOST_ON_A_PAGE, _FEWEST_ON_A_PAGE = 1000, 20
# As Python objects. A thousand pairs of rows of 200 numbers just fit.
_BYTES_OF_A_PAGE, _BYTES_OF_A_CELL = 20 * 10**6, 40


def rows_for_a_page(mismatches: Iterable[Judged]) -> int:
    """How many sample rows an HTML page can carry. Larger rows make that fewer."""
    rows = size = 0
    for judged in mismatches:
        rows += judged.count
        for side in filter(None, judged.sides):
            size += side.nbytes + _BYTES_OF_A_CELL * judged.count * side.num_columns
    return max(_FEWEST_ON_A_PAGE, min(_MOST_ON_A_PAGE, _BYTES_OF_A_PAGE * rows // max(size, 1)))


def choose_samples(
    replay: Replay, changes: Mapping[int, int], plan: Plan, workspace: Workspace, limit: int
) -> tuple[Sample, ...]:
    """The lowest keys of each changed column and each one-sided status, taken in turn.

    A row counts toward its least often changed column, so that a rare change is not crowded out.
    """
    if not limit:
        return ()
    by_rarity = sorted(changes, key=lambda n: (changes[n], n))
    best: dict[_Group, list[tuple[bytes, int, int]]] = {}
    turns = limit
    for status, rows in _candidates(replay(), by_rarity, plan):
        for rank, key, number, row in _lowest(status, rows, plan, workspace, turns):
            best.setdefault((_STATUS_ORDER.index(status), rank), []).append((key, number, row))
        turns = _turns_needed(list(map(len, best.values())), limit)
        for candidates in best.values():
            candidates.sort()
            del candidates[turns:]

    queues = [[(group[0], *item) for item in best[group]] for group in _in_order_of_need(best)]
    in_turn = (item for items in zip_longest(*queues) for item in items if item)
    chosen = sorted(islice(in_turn, limit))
    wanted: dict[int, list[int]] = {}
    for _, _, number, row in chosen:
        wanted.setdefault(number, []).append(row)
    samples = {}
    for number, judged in enumerate(replay()):
        if rows := sorted(wanted.get(number, ())):
            own = judged.where(np.isin(np.arange(judged.count), rows))
            for row, sample in zip(rows, as_samples(own.completed(), plan), strict=True):
                samples[number, row] = sample
    return tuple(samples[number, row] for _, _, number, row in chosen)


def _candidates(
    mismatches: Iterable[Judged], by_rarity: Sequence[int], plan: Plan
) -> Iterator[tuple[Status, pa.RecordBatch]]:
    """Each row's matching columns, its column's rank, its batch's number and its own.

    Small batches are joined, since a query has a fixed cost.
    """
    waiting: dict[Status, list[pa.RecordBatch]] = defaultdict(list)
    sizes: Counter[Status] = Counter()
    for number, judged in enumerate(mismatches):
        ranks = np.zeros(judged.count, np.intp)
        for rank, n in reversed(list(enumerate(by_rarity))):
            if n in judged.differs:
                ranks[judged.differs[n]] = rank
        status, places = judged.status, (np.full(judged.count, number), np.arange(judged.count))
        rows: pa.RecordBatch = judged.sides[_side_of(status)]
        keys = rows.columns[: len(plan.matching)]
        waiting[status].append(batch_of([*keys, *map(from_numpy, (ranks, *places))]))
        sizes[status] += waiting[status][-1].get_total_buffer_size()
        if sizes[status] > _BYTES_OF_A_QUERY:
            yield status, arrays.concatenate(waiting.pop(status))
            del sizes[status]
    for status, batches in waiting.items():
        yield status, arrays.concatenate(batches)


def _side_of(status: Status) -> int:
    return RIGHT if status == "right_only" else LEFT


def _turns_needed(lengths: Sequence[int], limit: int) -> int:
    """Count the turns that fill the sample. No group has to keep more rows than that."""
    return bisect_left(range(limit), limit, key=lambda n: sum(min(n, length) for length in lengths))


def _in_order_of_need(groups: Collection[_Group]) -> list[_Group]:
    """Order the groups: the most changed column, each other status, then the rarest columns."""
    columns = sorted(group for group in groups if not group[0])
    statuses = sorted(group for group in groups if group[0])
    return [*columns[-1:], *statuses, *columns[:-1]]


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


def sort_keys(judged: Judged, plan: Plan, workspace: Workspace) -> pa.Array:
    operands = Operands()
    side = _side_of(judged.status)
    key = _sort_key(judged.sides[side], side, plan, workspace, operands)
    return workspace.query(f"SELECT {key} FROM judged", judged=operands.batch())[0]


def _sort_key(
    rows: pa.RecordBatch, side: int, plan: Plan, workspace: Workspace, operands: Operands
) -> str:
    ordered_by = natural_order(plan.carried, rows, side)
    return one_sort_key(workspace, range(len(plan.matching)), ordered_by, operands)


def _lowest(
    status: Status, candidates: pa.RecordBatch, plan: Plan, workspace: Workspace, limit: int
) -> Iterator[tuple[int, bytes, int, int]]:
    """For each rank, the lowest keys and where their rows are."""
    operands = Operands()
    rank, number, row = map(operands.add, candidates.columns[-3:])
    key = _sort_key(candidates, _side_of(status), plan, workspace, operands)
    count = min(limit, candidates.num_rows)
    lowest = workspace.query(
        f"SELECT g, unnest(min_by({{key: key, n: n, r: r}}, key, {count}), recursive := true) "
        f"FROM (SELECT {rank} AS g, {number} AS n, {row} AS r, {key} AS key FROM judged) "
        "GROUP BY g",
        judged=operands.batch(),
    )
    return zip(*(column.to_pylist() for column in lowest.columns), strict=True)
