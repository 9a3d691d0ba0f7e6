"""One pass over both sides, from their chunks to judged rows.

Rows first meet in a window that moves along both sides. Those that find no partner there go into
buckets, and meet when both sides have ended. Order decides only how soon rows meet.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing

import pyarrow as pa

from arrowdiff.engine.judge import Judge
from arrowdiff.engine.judged import PROGRESS, JudgedRows
from arrowdiff.engine.matching.buckets import Buckets
from arrowdiff.engine.matching.keys import Keys
from arrowdiff.engine.matching.sieve import Sieve
from arrowdiff.engine.matching.uniqueness import KeyCheck, joined_ends, rises
from arrowdiff.engine.matching.window import in_step
from arrowdiff.engine.resources.prefetch import Prefetch
from arrowdiff.engine.scans.scan import Scan
from arrowdiff.engine.scans.side import Chunks, estimated_total, side_by_side
from arrowdiff.engine.unmatched import Unmatched
from arrowdiff.plan.plan import LEFT, RIGHT, Plan

_CHUNKS_AHEAD = 1
_VERDICTS_AHEAD = 5


def compare(
    plan: Plan, left: Scan, right: Scan, keep_identical: bool = False, one_of: int = 1
) -> JudgedRows:
    """Judge every row of two scans of the plan's carried columns, in `one_of` passes at once."""
    return _Pass(plan, (left, right), keep_identical, one_of).run()


class _Pass:
    def __init__(
        self, plan: Plan, scans: Sequence[Scan], keep_identical: bool, one_of: int
    ) -> None:
        self._scans, self._sides = scans, [scan.side for scan in scans]
        self._workspace = workspace = scans[LEFT].side.workspace
        self._budget = workspace.budget.shared_among(one_of)
        self._keys = Keys(plan, workspace)
        manner = {"keep_identical": keep_identical, "pair_repeats": plan.pairs_repeats}
        self._sieve = Sieve(plan, self._keys, **manner) if plan.options.sieve else None
        self._judge = Judge(plan, self._keys, workspace, **manner)
        self._readers = ExitStack()
        self._checks = [KeyCheck(scan, plan, self._keys) for scan in scans if plan.checks_keys]

    def run(self) -> JudgedRows:
        ahead = self._budget.ahead(_CHUNKS_AHEAD)
        with self._readers:
            feeds = [
                Prefetch(self._readers, self._keyed(scan), ahead, scan.side.source.cancel)
                for scan in self._scans
            ]
            total = estimated_total(self._sides)
            if total and total > self._budget.chunk_rows:
                self._workspace.warm_up()
            yield from self._match(feeds, total, level=0)

    def _keyed(self, scan: Scan) -> Chunks:
        side = scan.side.index
        with closing(scan.chunks()) as chunks:
            for chunk in chunks:
                keyed = self._keys.attach(side, chunk)
                if self._checks:
                    self._checks[side].add(keyed)
                yield keyed
        if self._checks:
            self._checks[side].finish()

    def _match(
        self, feeds: Sequence[Iterator[pa.RecordBatch]], rows: int | None, level: int
    ) -> JudgedRows:
        """Judge every row of two streams of keyed chunks, which hold about `rows` in all."""
        firsts = [next(feed, None) for feed in feeds]
        row_bytes = max(0 if first is None else first.nbytes / first.num_rows for first in firsts)
        feeds = [_after(first, feed) for first, feed in zip(firsts, feeds, strict=True)]
        del firsts
        count = self._budget.bucket_count(None if rows is None else rows * row_bytes)
        keep_bytes = 0 if level else self._budget.unmatched_bytes
        pools = [Buckets(self._workspace, count, keep_bytes, level) for _ in feeds]
        with closing(pools[LEFT]), closing(pools[RIGHT]):
            if self._sieve:
                behind = self._behind if level == 0 else lambda *_: None
                found = in_step(feeds, self._sieve, pools, behind)
                yield from self._ahead_once_dense(self._judge.decide(found))
            drains = [_added(feed, pool) for feed, pool in zip(feeds, pools, strict=True)]
            yield from side_by_side(self._sides, drains)
            unmatched = Unmatched(pools, self._sieve, self._judge, self._budget)
            for bucket in (yield from unmatched.judge()):
                # Copies of one row cancel as the window passes over them again.
                share = sum(
                    int(pool.rows * (pool.sizes[bucket] / pool.sizes.sum())) for pool in pools
                )
                yield from self._match([pool.read(bucket) for pool in pools], share, level + 1)

    def _ahead_once_dense(self, verdicts: JudgedRows) -> JudgedRows:
        """Judge in another thread once most rows differ, since the caller's is then busy."""
        for judged in verdicts:
            yield judged
            if judged.left is not None and 4 * judged.count > self._budget.chunk_rows:
                break
        else:
            return
        with ExitStack() as stack:
            try:
                for judged in Prefetch(stack, verdicts, self._budget.ahead(_VERDICTS_AHEAD)):
                    yield judged
            except BaseException:
                # That thread may be waiting for a source, and is waited for in turn.
                self._readers.close()
                raise

    def _behind(self, left: pa.RecordBatch, right: pa.RecordBatch) -> int | None:
        if not self._checks or not all(check.rising for check in self._checks):
            return None
        ends = (self._keys.of(window[-1:]) for window in (left, right))
        return LEFT if rises(joined_ends(*ends)) else RIGHT


def _after(
    first: pa.RecordBatch | None, rest: Iterator[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    if first is not None:
        yield first
        del first
        # `yield from` would close `rest` too, from whichever thread drops this generator.
        for chunk in rest:  # noqa: UP028
            yield chunk


def _added(chunks: Iterator[pa.RecordBatch], pool: Buckets) -> JudgedRows:
    for chunk in chunks:
        pool.add(chunk)
        yield PROGRESS
