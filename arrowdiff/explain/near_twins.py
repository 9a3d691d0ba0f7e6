"""Without a key: pairing removed rows with the added rows that are nearly the same."""

from collections.abc import Iterable, Iterator
from itertools import combinations

import numpy as np
import pyarrow as pa

from arrowdiff.engine.columns import arrays
from arrowdiff.engine.columns.buffers import Fingerprints, Indexes, take
from arrowdiff.engine.judged import Judged
from arrowdiff.engine.matching.keys import Keys
from arrowdiff.engine.matching.partners import NO_PARTNER, propose_partners
from arrowdiff.engine.resources.workspace import Workspace
from arrowdiff.plan.plan import LEFT, RIGHT, Plan

MOST_ROWS = 200_000
_MOST_COLUMNS_FOR_TWO_EDITS = 24


def likely_edits(
    sides: list[pa.RecordBatch | None], plan: Plan, workspace: Workspace, only_unique: bool = False
) -> Judged | None:
    """Pairs that differ in one column, or in two of at least five."""
    left, right = sides
    width = len(plan.values)
    if left is None or right is None or width < 2:
        return None
    keys = Keys(plan, workspace)
    hashes = [keys.hash_each(side, rows) for side, rows in enumerate((left, right))]
    # An odd multiplier for each column keeps a value in one from standing in for one in another.
    weights = np.random.default_rng(0).integers(1 << 63, size=(width, 1), dtype=np.uint64) * 2 + 1
    hashes = [side * weights for side in hashes]
    totals = [side.sum(axis=0) for side in hashes]
    free = [np.arange(len(left)), np.arange(len(right))]
    paired: list[list[Indexes]] = [[], []]

    def partners(edited: tuple[int, ...]) -> Indexes:
        rests: list[Fingerprints] = [
            totals[side][free[side]] - sum(hashes[side][n, free[side]] for n in edited)
            for side in (LEFT, RIGHT)
        ]
        if only_unique and 2 * _count_distinct(rests[LEFT]) < len(rests[LEFT]):
            return np.full(len(rests[LEFT]), NO_PARTNER)
        return propose_partners(*rests)

    for choices in _edits(width):
        # The columns that pair the most rows go first, since chance pairs only a few.
        for edited in sorted(
            choices, key=lambda columns: -np.count_nonzero(partners(columns) != NO_PARTNER)
        ):
            found = partners(edited)
            met = np.flatnonzero(found != NO_PARTNER)
            for side, rows in enumerate((met, found[met])):
                paired[side].append(free[side][rows])
                free[side] = np.delete(free[side], rows)

    lefts, rights = map(np.concatenate, paired)
    if not len(lefts):
        return None
    differs = {n: hashes[LEFT][n, lefts] != hashes[RIGHT][n, rights] for n in range(width)}
    differs = {n: mask for n, mask in differs.items() if mask.any()}
    return Judged("different", len(lefts), take(left, lefts), take(right, rights), differs)


def _count_distinct(hashes: Fingerprints) -> int:
    """Count by sorting, which is several times as fast as `np.unique`."""
    return 1 + int(np.count_nonzero(np.diff(np.sort(hashes))))


def _edits(width: int) -> Iterator[list[tuple[int, ...]]]:
    yield [(n,) for n in range(width)]
    if 5 <= width <= _MOST_COLUMNS_FOR_TWO_EDITS:
        yield list(combinations(range(width), 2))


def first_rows(batches: Iterable[pa.RecordBatch], workspace: Workspace) -> pa.RecordBatch | None:
    kept, rows, size = [], 0, 0
    for batch in batches:
        kept.append(batch)
        rows, size = rows + len(batch), size + batch.nbytes
        if rows >= MOST_ROWS or size >= workspace.budget.whole_memory // 16:
            break
    return arrays.concatenate(kept)[:MOST_ROWS] if kept else None
