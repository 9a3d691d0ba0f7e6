"""Judging the rows that were set aside in buckets, once no more can come."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from itertools import chain

import numpy as np
import pyarrow as pa

from arrowdiff.engine.columns import arrays
from arrowdiff.engine.columns.packing import alike_when_narrow
from arrowdiff.engine.judge import Judge
from arrowdiff.engine.judged import Judged, Pairs, one_sided
from arrowdiff.engine.matching.buckets import MOST_LEVELS, Buckets, grouped
from arrowdiff.engine.matching.keys import fingerprints
from arrowdiff.engine.matching.sieve import Sieve, Unpack, as_they_are, only
from arrowdiff.engine.resources.budget import Budget
from arrowdiff.engine.resources.prefetch import together
from arrowdiff.errors import ArrowDiffError
from arrowdiff.plan.plan import LEFT, RIGHT
from arrowdiff_connectors.interface import Option

Found = Iterator[Judged | Pairs]

#: One for each status.
_VERDICTS_OF_A_BUCKET = 4


class KeyTooCommonError(ArrowDiffError):
    """The rows of one key do not fit in memory, where they would be paired."""


class Unmatched:
    def __init__(
        self, pools: Sequence[Buckets], sieve: Sieve | None, judge: Judge, budget: Budget
    ) -> None:
        self._pools, self._sieve, self._judge, self._budget = pools, sieve, judge, budget

    def judge(self) -> Generator[Judged, None, list[int]]:
        """Judge the buckets that fit in memory, and return those that must be split again."""
        pools, budget, decide = self._pools, self._budget, self._judge.decide
        if not any(pool.is_sorted for pool in pools):
            yield from decide(self._in_memory([_joined(pool.loose) for pool in pools]))
            return []
        for pool in pools:
            pool.sort()
        sizes = (pools[LEFT].sizes + pools[RIGHT].sizes).tolist()
        fitting: list[range] = []
        oversized: list[range] = []
        for group in grouped(sizes, budget.bucket_bytes // 4):
            fits = sum(sizes[bucket] for bucket in group) <= budget.bucket_bytes
            (fitting if fits else oversized).append(group)

        shares = (fitting[first :: budget.workers] for first in range(budget.workers))
        jobs = [decide(chain.from_iterable(map(self._fitting, groups))) for groups in shares]
        yield from together(jobs, budget.ahead(_VERDICTS_OF_A_BUCKET))
        to_split = []
        for bucket in (group.start for group in oversized):
            if pools[LEFT].level + 1 < MOST_LEVELS and all(pool.sizes[bucket] for pool in pools):
                to_split.append(bucket)
            else:
                yield from decide(self._unsplittable(bucket))
        return to_split

    def _fitting(self, buckets: range) -> Found:
        """Match some buckets. Twins are found while packed, so only the residue is unpacked."""
        packers = [pool.packer for pool in self._pools]
        sides = [pool.read_packed(buckets) for pool in self._pools]
        narrow = () if any(side is None for side in sides) else alike_when_narrow(packers, sides)
        sides = [
            None if rows is None else packer.unpack(rows, but=narrow)
            for packer, rows in zip(packers, sides, strict=True)
        ]
        return self._in_memory(sides, lambda side, rows: packers[side].unpack(rows))

    def _unsplittable(self, bucket: int) -> Found:
        pools = self._pools
        streams = [pool.read(bucket) for pool in pools]
        sizes = [int(pool.sizes[bucket]) for pool in pools]
        if not all(sizes):
            for side, stream in enumerate(streams):
                yield from (one_sided(side, self._judge.carried(rows)) for rows in stream)
        elif sum(sizes) <= self._budget.one_key_bytes:
            yield from self._in_memory(list(map(_joined, streams)))
        else:
            raise KeyTooCommonError(
                f"the rows of one key need {sum(sizes) // 10**6 + 1}MB to be paired, which is more "
                "than half of the limit. Add a column to ",
                Option("key"),
                ", or raise ",
                Option("memory_limit"),
                ".",
            )

    def _in_memory(self, sides: list[pa.RecordBatch | None], unpack: Unpack = as_they_are) -> Found:
        """Match two batches. It empties `sides`, so that the twins are freed before the join."""
        right, left = sides.pop(), sides.pop()
        if left is None or right is None:
            for side, rows in enumerate((left, right)):
                if rows is not None:
                    yield one_sided(side, self._judge.carried(unpack(side, rows)))
            return
        if self._sieve:
            sifted = self._sieve.sift(left, right, unpack)
            left, right = only(left, sifted.unmatched[LEFT]), only(right, sifted.unmatched[RIGHT])
            yield from sifted.found
        left, right = unpack(LEFT, left), unpack(RIGHT, right)
        if self._sieve and not np.isin(fingerprints(left), fingerprints(right)).any():
            yield from self._judge.one_sided([left, right])
        else:
            yield from self._judge.join(left, right)


def _joined(batches: Iterable[pa.RecordBatch]) -> pa.RecordBatch | None:
    return arrays.concatenate(pieces) if (pieces := list(batches)) else None
