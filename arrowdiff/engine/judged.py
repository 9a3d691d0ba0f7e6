"""Rows on their way through the engine: pairs that await the judge, and judged rows."""

from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from arrowdiff.engine.columns.buffers import Indexes, Mask, batch_of, count_true, from_numpy
from arrowdiff.result import Status


@dataclass(frozen=True)
class Pairs:
    """Aligned rows with the same keys. Columns that are not `doubtful` hold the same values.

    Where nearly all the rows of two chunks are such pairs, `among` marks them, to spare a copy.
    """

    left: pa.RecordBatch
    right: pa.RecordBatch
    doubtful: frozenset[int]
    among: Mask | None = None


@dataclass(frozen=True)
class Deferred:
    """Where to read the columns that some pairs have alike, and hold as NULL so far."""

    #: The number of each pair in its part.
    rows: Indexes
    read: Callable[["Judged", Indexes], "Judged"]


@dataclass(frozen=True)
class Judged:
    """Rows of one status, in the plan's carried columns.

    A side is None where it lacks the rows. Identical rows are only counted, unless asked for.
    `differs` says, for each column with a difference, in which rows. The `shared` columns are the
    very same arrays on both sides, so they are copied, stored and decoded once.
    """

    status: Status
    count: int
    left: pa.RecordBatch | None = None
    right: pa.RecordBatch | None = None
    differs: Mapping[int, Mask] = field(default_factory=dict)
    shared: frozenset[int] = frozenset()
    #: Only the ledger takes such rows, and it completes them unless it is told not to.
    deferred: Deferred | None = None

    def completed(self) -> "Judged":
        return self.deferred.read(self, self.deferred.rows) if self.deferred else self

    @property
    def sides(self) -> tuple[pa.RecordBatch | None, pa.RecordBatch | None]:
        return self.left, self.right

    def where(self, mask: Mask) -> "Judged":
        if mask.all():
            return self
        wanted = from_numpy(mask)
        left, right = (
            None if side is None else side.filter(wanted)
            for side in (self.left, without_shared(self.right, self.shared))
        )
        differs = {n: kept for n, rows in self.differs.items() if (kept := rows[mask]).any()}
        right = with_shared(right, left, self.shared)
        deferred = self.deferred and replace(self.deferred, rows=self.deferred.rows[mask])
        return Judged(self.status, wanted.true_count, left, right, differs, self.shared, deferred)


JudgedRows = Generator[Judged, None, None]

#: Says nothing but that the work goes on, so that the consumer can show progress or stop.
PROGRESS = Judged("identical", 0)


def without_shared(right: pa.RecordBatch | None, shared: frozenset[int]) -> pa.RecordBatch | None:
    if right is None or not shared:
        return right
    return right.select([n for n in range(right.num_columns) if n not in shared])


def with_shared(
    own: pa.RecordBatch | None, left: pa.RecordBatch | None, shared: frozenset[int]
) -> pa.RecordBatch | None:
    """The right side again, from its own columns and the left's."""
    if own is None or left is None or not shared:
        return own
    rest = iter(own.columns)
    return batch_of(
        [column if n in shared else next(rest) for n, column in enumerate(left.columns)]
    )


def one_sided(side: int, rows: pa.RecordBatch) -> Judged:
    if side == 0:
        return Judged("left_only", rows.num_rows, left=rows)
    return Judged("right_only", rows.num_rows, right=rows)


def split_pairs(pairs: Judged, keep_identical: bool, among: Mask | None = None) -> list[Judged]:
    """Sort pairs into the different and the identical, by their `differs`."""
    among = np.ones(pairs.count, bool) if among is None else among
    different = np.zeros(pairs.count, bool)
    for rows in pairs.differs.values():
        different |= rows
    differs = {n: rows for n, rows in pairs.differs.items() if rows.any()}
    judged = []
    if (changed := among & different).any():
        judged.append(replace(pairs, status="different", differs=differs).where(changed))
    if (same := among & ~different).any() and keep_identical:
        judged.append(replace(pairs, status="identical", differs={}).where(same))
    elif same.any():
        judged.append(Judged("identical", count_true(same)))
    return judged
