"""The sieve: pairs rows up and drops twins, so that the judge sees only the residue.

It compares values, not hashes, and knows no tolerance. When in doubt it lets a pair through.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from arrowdiff.engine.buffers import Indexes, Mask, take
from arrowdiff.engine.keys import Keys, fingerprints
from arrowdiff.engine.matching import NO_PARTNER, propose_partners
from arrowdiff.engine.twins import can_be_twins, same_values
from arrowdiff.engine.verdicts import Judged, Pairs
from arrowdiff.plan.plan import Plan


@dataclass(frozen=True)
class Sifted:
    """What became of two keyed chunks. `unmatched` is a mask for each side."""

    found: list[Judged | Pairs]
    unmatched: tuple[Mask, Mask]
    #: For each side, how many of its rows lie up to the last one that met its key.
    reach: tuple[int, int]
    met: int


class Sieve:
    def __init__(self, plan: Plan, keys: Keys, keep_identical: bool, pair_repeats: bool) -> None:
        self._keys = keys
        self._carried = range(len(plan.carried))
        self._keep_identical, self._pair_repeats = keep_identical, pair_repeats
        values = plan.value_indexes if plan.keys else ()
        self._comparable = [n for n in values if can_be_twins(*plan.carried[n].kinds)]
        self._always_doubtful = frozenset(values) - frozenset(self._comparable)

    def sift(self, left: pa.RecordBatch, right: pa.RecordBatch) -> Sifted:
        partners = propose_partners(fingerprints(left), fingerprints(right))
        met = partners != NO_PARTNER
        if not met.any():
            return Sifted([], (~met, np.ones(right.num_rows, bool)), (0, 0), 0)
        aligned = _aligned(right, partners, met)
        for left_key, right_key in zip(self._keys.of(left), self._keys.of(aligned), strict=True):
            if (same := same_values(left_key, right_key)) is not True:
                met &= same

        twins = np.zeros_like(met) if self._always_doubtful else met.copy()
        doubtful = set(self._always_doubtful)
        for n in self._comparable:
            same = same_values(left.column(n), aligned.column(n), met)
            if same is False or (same is not True and (met > same).any()):
                doubtful.add(n)
                twins &= same

        found: list[Judged | Pairs] = [self._twins(left, aligned, twins)]
        # Rows of a repeated key can only be paired once all of them are known.
        matched = twins if self._pair_repeats else met
        residue = matched & ~twins
        if 2 * np.count_nonzero(residue) > len(residue):
            found.append(Pairs(left, aligned, frozenset(doubtful), residue))
        elif residue.any():
            found.append(Pairs(only(left, residue), only(aligned, residue), frozenset(doubtful)))
        unmatched_right = np.ones(right.num_rows, bool)
        unmatched_right[partners[matched]] = False
        rows = np.flatnonzero(met)
        reach = (int(rows[-1]) + 1, int(partners[rows].max()) + 1) if len(rows) else (0, 0)
        return Sifted(found, (~matched, unmatched_right), reach, len(rows))

    def _twins(self, left: pa.RecordBatch, right: pa.RecordBatch, twins: Mask) -> Judged:
        count = int(np.count_nonzero(twins))
        if not self._keep_identical:
            return Judged("identical", count)
        left, right = (only(side.select(self._carried), twins) for side in (left, right))
        return Judged("identical", count, left, right)


def _aligned(right: pa.RecordBatch, partners: Indexes, met: Mask) -> pa.RecordBatch:
    """Each left row's partner, and any row for one that has none."""
    first = int(partners[0])
    if met.all() and np.array_equal(partners, np.arange(first, first + len(partners))):
        return right.slice(first, len(partners))
    return take(right, np.maximum(partners, 0))


def only(rows: pa.RecordBatch, mask: Mask) -> pa.RecordBatch:
    return rows if mask.all() else take(rows, np.flatnonzero(mask))
