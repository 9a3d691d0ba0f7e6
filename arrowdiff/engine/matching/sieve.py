"""The sieve: pairs rows up and drops twins, so that the judge sees only the residue.

It compares values, not hashes, and knows no tolerance. When in doubt it lets a pair through.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from arrowdiff.engine.columns.buffers import Indexes, Mask, count_true, take
from arrowdiff.engine.equality.twins import can_be_twins, in_one_type, shareable_columns
from arrowdiff.engine.judged import Judged, Pairs, with_shared, without_shared
from arrowdiff.engine.matching.alignment import Alignment
from arrowdiff.engine.matching.keys import Keys, fingerprints
from arrowdiff.engine.matching.partners import NO_PARTNER, propose_partners
from arrowdiff.plan.plan import LEFT, RIGHT, Plan

#: Gives a side's rows their own types back.
Unpack = Callable[[int, pa.RecordBatch], pa.RecordBatch]


def as_they_are(_side: int, rows: pa.RecordBatch) -> pa.RecordBatch:
    return rows


@dataclass(frozen=True)
class Sifted:
    """What became of two keyed chunks. `unmatched` is a mask for each side."""

    found: list[Judged | Pairs]
    unmatched: tuple[Mask, Mask]
    #: For each side, how many of its rows lie up to the last one that met its key.
    reach: tuple[int, int]
    met: int


class Sieve:
    def __init__(self, plan: Plan, keys: Keys, *, keep_identical: bool, pair_repeats: bool) -> None:
        self._carried = range(len(plan.carried))
        self._keep_identical, self._pair_repeats = keep_identical, pair_repeats
        values = plan.value_indexes if plan.keys else ()
        self._keys = keys.places
        self._comparable = [n for n in values if can_be_twins(*plan.carried[n].kinds)]
        self._always_doubtful = frozenset(values) - frozenset(self._comparable)
        self._shareable = shareable_columns(plan) if plan.keys else frozenset()
        # Columns that have differed are likely to again, so they are compared row by row at once.
        self._changed_before: frozenset[int] = frozenset()

    def sift(
        self, left: pa.RecordBatch, right: pa.RecordBatch, unpack: Unpack = as_they_are
    ) -> Sifted:
        partners = propose_partners(fingerprints(left), fingerprints(right))
        met = partners != NO_PARTNER
        if not met.any():
            return Sifted([], (~met, np.ones(right.num_rows, bool)), (0, 0), 0)
        twins = np.zeros_like(met) if self._always_doubtful else met.copy()
        doubtful = set(self._always_doubtful)
        alignment = Alignment(partners, met)
        for place, same in self._doubts(left, right, alignment, met):
            twins &= same
            if place in self._keys:
                met &= same
            else:
                doubtful.add(place)

        def paired(mask: Mask | None) -> tuple[pa.RecordBatch, pa.RecordBatch]:
            """Take the marked rows and their partners. Columns that agree are copied once."""
            shared = self._shareable - doubtful
            rows = alignment.partners if mask is None else partners[mask]
            mine = left if mask is None else only(left, mask)
            theirs = with_shared(take(without_shared(right, shared), rows), mine, shared)
            return unpack(LEFT, mine), unpack(RIGHT, theirs)

        kept = (
            [rows.select(self._carried) for rows in paired(twins)] if self._keep_identical else []
        )
        found: list[Judged | Pairs] = [Judged("identical", count_true(twins), *kept)]
        # Rows of a repeated key can only be paired once all of them are known.
        matched = twins if self._pair_repeats else met
        residue = matched & ~twins
        if 2 * np.count_nonzero(residue) > len(residue):
            found.append(Pairs(*paired(None), frozenset(doubtful), among=residue))
        elif residue.any():
            found.append(Pairs(*paired(residue), frozenset(doubtful)))
        unmatched_right = np.ones(right.num_rows, bool)
        unmatched_right[partners[matched]] = False
        count = count_true(met)
        return Sifted(found, (~matched, unmatched_right), _reach(partners, met), count)

    def _doubts(
        self, left: pa.RecordBatch, right: pa.RecordBatch, alignment: Alignment, met: Mask
    ) -> Iterator[tuple[int, Mask | bool]]:
        """Each column in which rows that `met` may differ, keys first, and where they do not."""
        lefts, rights = left.columns, right.columns
        pairs = {}
        for place in (*self._keys, *self._comparable):
            if (pair := in_one_type(lefts[place], rights[place])) is None:
                yield place, False
            else:
                pairs[place] = pair
        if alignment.is_in_runs:
            unchanged = [place for place in pairs if place not in self._changed_before]
            if unchanged and not alignment.all_alike([pairs[place] for place in unchanged]):
                changed = {place for place in unchanged if not alignment.all_alike([pairs[place]])}
                self._changed_before |= changed
                unchanged = [place for place in unchanged if place not in changed]
            for place in unchanged:
                del pairs[place]
        for place, (mine, theirs) in pairs.items():
            same = alignment.same_values(mine, theirs)
            if same is False or (same is not True and (met > same).any()):
                yield place, same


def _reach(partners: Indexes, met: Mask) -> tuple[int, int]:
    if not met.any():
        return 0, 0
    return len(met) - int(met[::-1].argmax()), int(partners.max(where=met, initial=0)) + 1


def only(rows: pa.RecordBatch, mask: Mask) -> pa.RecordBatch:
    return rows if mask.all() else take(rows, np.flatnonzero(mask))
