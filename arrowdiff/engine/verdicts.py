"""Rows on their way through the engine: pairs that await the judge, and judged rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from arrowdiff.engine.buffers import Mask, from_numpy
from arrowdiff.result import Status


@dataclass(frozen=True)
class Pairs:
    """Aligned rows with the same keys. Columns that are not `doubtful` hold the same values."""

    left: pa.RecordBatch
    right: pa.RecordBatch
    doubtful: frozenset[int]


@dataclass(frozen=True)
class Judged:
    """Rows of one status, in the plan's carried columns.

    A side is None where it lacks the rows. Identical rows are only counted, unless asked for.
    `differs` says, for each column with a difference, in which rows.
    """

    status: Status
    count: int
    left: pa.RecordBatch | None = None
    right: pa.RecordBatch | None = None
    differs: Mapping[int, Mask] = field(default_factory=dict)

    @property
    def sides(self) -> tuple[pa.RecordBatch | None, pa.RecordBatch | None]:
        return self.left, self.right

    def where(self, mask: Mask) -> "Judged":
        if mask.all():
            return self
        wanted = from_numpy(mask)
        left, right = (None if side is None else side.filter(wanted) for side in self.sides)
        differs = {n: rows[mask] for n, rows in self.differs.items() if rows[mask].any()}
        return Judged(self.status, int(np.count_nonzero(mask)), left, right, differs)


def one_sided(side: int, rows: pa.RecordBatch) -> Judged:
    if side == 0:
        return Judged("left_only", rows.num_rows, left=rows)
    return Judged("right_only", rows.num_rows, right=rows)


def split_pairs(
    left: pa.RecordBatch, right: pa.RecordBatch, differs: Mapping[int, Mask], keep_identical: bool
) -> list[Judged]:
    """Sort pairs into the different and the identical."""
    different = np.zeros(left.num_rows, bool)
    for rows in differs.values():
        different |= rows
    differs = {n: rows for n, rows in differs.items() if rows.any()}
    judged = [Judged("different", left.num_rows, left, right, differs).where(different)]
    if keep_identical:
        judged.append(Judged("identical", left.num_rows, left, right).where(~different))
    else:
        judged.append(Judged("identical", left.num_rows - judged[0].count))
    return [rows for rows in judged if rows.count]
