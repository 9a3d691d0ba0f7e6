"""Parts whose keys are stored as the same bytes hold the same keys, in the same order.

Their rows need no matching. A column whose bytes are the same too is not even decoded, until an
answer needs its values.
"""

from collections import defaultdict, deque
from collections.abc import Generator, Hashable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from arrowdiff.engine.columns import arrays
from arrowdiff.engine.columns.buffers import Indexes, batch_of, from_numpy, take, to_numpy
from arrowdiff.engine.equality.twins import can_be_twins, same_values
from arrowdiff.engine.judge import Judge
from arrowdiff.engine.judged import Deferred, Judged, JudgedRows, Pairs
from arrowdiff.engine.matching.keys import Keys
from arrowdiff.engine.resources.prefetch import together
from arrowdiff.engine.scans.scan import Scan
from arrowdiff.plan.plan import LEFT, RIGHT, Plan
from arrowdiff_connectors.interface import Part, StoredColumn

#: This much of both files stays in the processor's cache while it is compared.
_BYTES_AT_ONCE = 1 << 18


@dataclass(frozen=True)
class AlignedParts:
    """Two parts whose rows pair in their order. `changed` are the columns with other bytes."""

    left: Part
    right: Part
    changed: tuple[int, ...]


def aligned_parts(
    plan: Plan, scans: Sequence[Scan], parts: Sequence[Sequence[Part]]
) -> list[AlignedParts]:
    """Find the parts that line up. A small one is not worth the look."""
    budget = scans[LEFT].side.budget
    counts = [{part.rows or 0 for part in own} for own in parts]
    shared_counts = {
        rows for rows in counts[LEFT] & counts[RIGHT] if rows >= budget.first_chunk_rows
    }
    lefts, rights = ([part for part in own if part.rows in shared_counts] for own in parts)
    candidates: dict[Hashable, deque[Part]] = defaultdict(deque)
    for part in rights:
        candidates[_signature(plan, scans[RIGHT], part)].append(part)
    candidates.pop(None, None)
    proposed = []
    for part in lefts if candidates else ():
        if alike := candidates.get(_signature(plan, scans[LEFT], part)):
            proposed.append((part, alike.popleft()))
    jobs = [
        _verified(plan, scans, proposed[first :: budget.workers]) for first in range(budget.workers)
    ]
    with closing(together(jobs, budget.ahead(len(proposed)))) as verified:
        return [pair for found in verified for pair in found]


def _stored(scan: Scan, plan: Plan, part: Part, count: int) -> list[StoredColumn | None]:
    """The bytes of the first `count` carried columns."""
    positions = [column.positions[scan.side.index] or 0 for column in plan.carried[:count]]
    with scan.side.blamed():
        return scan.side.source.stored_columns(part, positions)


def _signature(plan: Plan, scan: Scan, part: Part) -> Hashable:
    """What two parts have in common if their keys are the same bytes. None if it is not known."""
    columns = _stored(scan, plan, part, len(plan.matching))
    return None if None in columns else (part.rows, *map(_outline, filter(None, columns)))


def _outline(column: StoredColumn) -> Hashable:
    return column.meaning, tuple(length for _, length in column.ranges)


def _verified(
    plan: Plan, scans: Sequence[Scan], proposed: Sequence[tuple[Part, Part]]
) -> Generator[list[AlignedParts], None, None]:
    count = len(plan.keys) + len(plan.values)
    # Rows of a repeated key pair by their values, and a condition may keep a row on one side only.
    pairs_in_order = plan.checks_keys and not scans[LEFT].row_filter
    for left, right in proposed:
        columns = zip(
            _stored(scans[LEFT], plan, left, count),
            _stored(scans[RIGHT], plan, right, count),
            strict=True,
        )
        changed = []
        with scans[LEFT].side.blamed():
            for index, (mine, theirs) in enumerate(columns):
                if not (mine and theirs and _are_same_bytes(mine, theirs)):
                    changed.append(index)
                    if index < len(plan.matching) or not pairs_in_order:
                        break
            else:
                yield [AlignedParts(left, right, tuple(changed))]
                continue
        yield []


def _are_same_bytes(left: StoredColumn, right: StoredColumn) -> bool:
    if _outline(left) != _outline(right):
        return False
    if not left.ranges:
        return True
    with pa.OSFile(left.path) as mine, pa.OSFile(right.path) as theirs:
        for (start, length), (their_start, _) in zip(left.ranges, right.ranges, strict=True):
            if min(start, their_start, length) < 0:
                return False
            for done in range(0, length, _BYTES_AT_ONCE):
                size = min(_BYTES_AT_ONCE, length - done)
                piece = mine.read_at(size, start + done)
                if len(piece) != size or piece != theirs.read_at(size, their_start + done):
                    return False
    return True


def compare_aligned(plan: Plan, scans: Sequence[Scan], pairs: Sequence[AlignedParts]) -> JudgedRows:
    """Judge the changed columns row by row. A part's few mismatches lack the others for now."""
    workspace = scans[LEFT].side.workspace
    judge = Judge(plan, Keys(plan, workspace), workspace, keep_identical=False, pair_repeats=False)
    most_bytes = workspace.budget.chunk_bytes(len(plan.carried)) // 16
    for pair in pairs:
        unread = [index for index in plan.value_indexes if index not in pair.changed]
        scan = _scan_of(plan, scans[LEFT], pair.left, unread)
        with closing(_UnreadColumns(scan, unread)) as rest:
            waiting: list[Pairs] = []
            are_many = False
            for twins, doubtful in _sifted(plan, scans, pair):
                yield Judged("identical", twins)
                waiting.append(doubtful)
                if sum(pairs.left.get_total_buffer_size() for pairs in waiting) > most_bytes:
                    yield from map(rest.filled, judge.together(waiting))
                    waiting, are_many = [], True
            yield from map(rest.filled if are_many else rest.deferred, judge.together(waiting))


def _sifted(plan: Plan, scans: Sequence[Scan], pair: AlignedParts) -> Iterator[tuple[int, Pairs]]:
    """For each chunk: how many rows are twins, and the others.

    Those have their numbers in the place of each unread column, for the judge to carry along.
    """
    context = range(len(plan.keys) + len(plan.values), len(plan.carried))
    of_both = [*pair.changed, *context]
    of_left = [*range(len(plan.keys)), *of_both]
    first = 0
    for left, right in _side_by_side(
        _scan_of(plan, scans[LEFT], pair.left, of_left),
        _scan_of(plan, scans[RIGHT], pair.right, of_both),
    ):
        mine = dict(zip(of_left, left.columns, strict=True))
        theirs = mine | dict(zip(of_both, right.columns, strict=True))
        rows = _doubtful_rows(plan, pair.changed, mine, theirs)
        numbers = from_numpy(rows + first)
        lefts, rights = (
            [take(own[at], rows) if at in own else numbers for at in range(len(plan.carried))]
            for own in (mine, theirs)
        )
        doubtful = Pairs(batch_of(lefts), batch_of(rights), frozenset(pair.changed))
        yield left.num_rows - len(rows), doubtful
        first += left.num_rows


def _scan_of(plan: Plan, scan: Scan, part: Part, indexes: Sequence[int]) -> Scan:
    columns = tuple(plan.carried[index] for index in indexes)
    return replace(scan.narrowed(parts=(part,)), columns=columns, order_by=())


def _side_by_side(left: Scan, right: Scan) -> Iterator[tuple[pa.RecordBatch, pa.RecordBatch]]:
    """Two scans of as many rows, in chunks of the same length."""
    with closing(left.chunks()) as lefts, closing(right.chunks()) as rights:
        mine, theirs = next(lefts, None), next(rights, None)
        while mine is not None and theirs is not None:
            length = min(mine.num_rows, theirs.num_rows)
            yield mine[:length], theirs[:length]
            mine = mine[length:] if length < mine.num_rows else next(lefts, None)
            theirs = theirs[length:] if length < theirs.num_rows else next(rights, None)
        assert mine is theirs is None, "a source refuses a part that lacks some of its rows"


def _doubtful_rows(
    plan: Plan, changed: Sequence[int], mine: dict[int, pa.Array], theirs: dict[int, pa.Array]
) -> Indexes:
    twins = np.ones(len(mine[0]), bool)
    for index in changed:
        twins &= can_be_twins(*plan.carried[index].kinds) and same_values(
            mine[index], theirs[index]
        )
    return np.flatnonzero(~twins)


class _UnreadColumns:
    """The columns of a part that are the same bytes on both sides. They are read from the left."""

    def __init__(self, scan: Scan, indexes: Sequence[int]) -> None:
        self._scan, self._indexes = scan, indexes
        self._chunks = scan.chunks()
        self._chunk: pa.RecordBatch | None = None
        #: The number of the row after that chunk.
        self._end = 0

    def filled(self, judged: Judged) -> Judged:
        """The rows with these columns. Each call must ask for later rows than the one before."""
        if judged.left is None or not self._indexes:
            return judged
        return self._with(judged, self._values_at(to_numpy(judged.left[self._indexes[0]])))

    def deferred(self, judged: Judged) -> Judged:
        if judged.left is None or not self._indexes:
            return judged
        rows = to_numpy(judged.left[self._indexes[0]])
        types = (column.fields[LEFT].type for column in self._scan.columns)
        gaps = [arrays.plain(pa.nulls(judged.count, column_type)) for column_type in types]
        return replace(self._with(judged, gaps), deferred=Deferred(rows, self._completed))

    def close(self) -> None:
        self._chunks.close()
        self._chunk = None

    def _completed(self, judged: Judged, rows: Indexes) -> Judged:
        with closing(_UnreadColumns(self._scan, self._indexes)) as anew:
            return self._with(judged, anew._values_at(rows))

    def _values_at(self, rows: Indexes) -> list[pa.Array]:
        taken = []
        while len(rows):
            while self._chunk is None or self._end <= rows[0]:
                self._chunk = next(self._chunks)
                self._end += self._chunk.num_rows
            here, rows = np.split(rows, [np.searchsorted(rows, self._end)])
            taken.append(take(self._chunk, here - (self._end - self._chunk.num_rows)))
        return arrays.concatenate(taken).columns

    def _with(self, judged: Judged, values: Sequence[pa.Array]) -> Judged:
        by_index = dict(zip(self._indexes, values, strict=True))
        left, right = (
            batch_of([by_index.get(index, own) for index, own in enumerate(side.columns)])
            for side in judged.sides
            if side is not None
        )
        return replace(judged, left=left, right=right, deferred=None)
