"""One pass over both sides, from their chunks to judged rows.

Rows first meet in a window that moves along both sides. Those that find no partner there go into
buckets, and meet when both sides have ended. Order decides only how soon rows meet.
"""

from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing

import pyarrow as pa

from arrowdiff.engine import arrays
from arrowdiff.engine.buckets import MOST_LEVELS, Buckets, bucket_count, grouped
from arrowdiff.engine.judge import Judge
from arrowdiff.engine.keys import Keys
from arrowdiff.engine.prefetch import Prefetch, together
from arrowdiff.engine.side import Chunks, Side, side_by_side
from arrowdiff.engine.sieve import Sieve, only
from arrowdiff.engine.uniqueness import KeyCheck, joined_ends, rises
from arrowdiff.engine.verdicts import Judged, Pairs, one_sided
from arrowdiff.engine.window import in_step
from arrowdiff.engine.workspace import Workspace
from arrowdiff.errors import ArrowDiffError
from arrowdiff.options import Options
from arrowdiff.plan.plan import LEFT, RIGHT, Plan

Verdicts = Generator[Judged, None, None]

#: Says nothing but that the work goes on, so that the consumer can show progress or stop.
_HEARTBEAT = Judged("identical", 0)
_BUCKETS_FOR_UNKNOWN_SIZE = 64
# Rows are taken from a bucket at random, which slows down once it outgrows the caches.
_QUICKEST_BUCKET_BYTES = 48 << 20
_MOST_WINDOWS_UNJUDGED = 32
_CHUNKS_AHEAD = 1


class Flow:
    def __init__(
        self,
        sides: Sequence[Side],
        plan: Plan,
        options: Options,
        workspace: Workspace,
        keep_identical: bool = False,
    ) -> None:
        self._sides, self._plan, self._options = sides, plan, options
        self._workspace, self._budget = workspace, workspace.budget
        self._keys = Keys(plan, workspace)
        pair_repeats = bool(plan.keys) and options.duplicates == "pair"
        self._sieve = Sieve(plan, self._keys, keep_identical, pair_repeats)
        self._judge = Judge(plan, self._keys, workspace, keep_identical, pair_repeats)
        self._checks: list[KeyCheck] = []
        if plan.keys and not pair_repeats:
            self._checks = [KeyCheck(side, plan, self._keys, workspace) for side in sides]

    def run(self) -> Verdicts:
        with ExitStack() as stack:
            feeds = [
                stack.enter_context(
                    closing(
                        Prefetch(
                            self._keyed(side), self._budget.ahead(_CHUNKS_AHEAD), side.source.cancel
                        )
                    )
                )
                for side in self._sides
            ]
            rows = [side.estimated_rows() for side in self._sides]
            yield from self._match(
                feeds, None if None in rows else sum(filter(None, rows)), level=0
            )

    def _keyed(self, side: Side) -> Chunks:
        with closing(side.chunks(self._plan.carried, self._plan.keys)) as chunks:
            for chunk in chunks:
                keyed = self._keys.attach(side.index, chunk)
                if self._checks:
                    self._checks[side.index].add(keyed)
                yield keyed
        if self._checks:
            self._checks[side.index].finish(self._options.hide_values)

    def _match(
        self, feeds: Sequence[Iterator[pa.RecordBatch]], rows: int | None, level: int
    ) -> Verdicts:
        """Judge every row of two streams of keyed chunks, which hold about `rows` in all."""
        pools: list[Buckets] = []

        def set_aside(side: int, chunk: pa.RecordBatch) -> None:
            pools[side].add(chunk)

        firsts = [next(feed, None) for feed in feeds]
        feeds = [_after(first, feed) for first, feed in zip(firsts, feeds, strict=True)]
        pools += self._make_pools([first for first in firsts if first is not None], rows, level)
        del firsts
        with closing(pools[LEFT]), closing(pools[RIGHT]):
            if self._options.sieve:
                behind = self._behind if level == 0 else lambda *_: None
                yield from self._judged(in_step(feeds, self._sieve, set_aside, behind))
            drains = [_added(feed, pool) for feed, pool in zip(feeds, pools, strict=True)]
            yield from side_by_side(self._sides, drains)
            yield from self._settle(pools, level)

    def _make_pools(
        self, firsts: list[pa.RecordBatch], rows: int | None, level: int
    ) -> list[Buckets]:
        budget = self._budget
        count = min(_BUCKETS_FOR_UNKNOWN_SIZE, budget.most_buckets)
        if rows is not None and firsts:
            row_bytes = max(first.nbytes / first.num_rows for first in firsts)
            size = min(budget.bucket_bytes, _QUICKEST_BUCKET_BYTES)
            count = bucket_count(rows * row_bytes, size, budget.most_buckets)
        keep_bytes = 0 if level else budget.unmatched_bytes
        return [Buckets(self._workspace, count, keep_bytes, level) for _ in self._sides]

    def _behind(self, left: pa.RecordBatch, right: pa.RecordBatch) -> int | None:
        if not self._checks or not all(check.rising for check in self._checks):
            return None
        ends = (self._keys.of(window[-1:]) for window in (left, right))
        return LEFT if rises(joined_ends(*ends)) else RIGHT

    def _judged(self, found: Iterable[Judged | Pairs]) -> Verdicts:
        """A query has a fixed cost, so pairs wait for company: none at first, then ever more."""
        most_bytes = self._budget.chunk_bytes(len(self._plan.carried)) // 2
        waiting: list[Pairs] = []
        rows = size = judged_rows = age = 0
        for item in found:
            if isinstance(item, Judged):
                yield item
                age += bool(waiting)
            elif item.among is not None:
                yield from self._judge.compare([item])
            else:
                waiting.append(item)
                rows, size = rows + len(item.left), size + item.left.get_total_buffer_size()
            if waiting and (
                rows > judged_rows or size > most_bytes or age > _MOST_WINDOWS_UNJUDGED
            ):
                yield from self._judge.compare(waiting)
                judged_rows += rows
                waiting, rows, size, age = [], 0, 0, 0
        if waiting:
            yield from self._judge.compare(waiting)

    def _settle(self, pools: list[Buckets], level: int) -> Verdicts:
        """Judge the rows that were set aside, now that there are no more."""
        if not any(pool.is_sorted for pool in pools):
            yield from self._settle_in_memory([pool.loose for pool in pools])
            return
        for pool in pools:
            pool.sort()
        sizes = [sum(both) for both in zip(*(pool.sizes for pool in pools), strict=True)]
        fitting: list[range] = []
        oversized: list[range] = []
        for group in grouped(sizes, self._budget.bucket_bytes // 4):
            fits = sum(sizes[bucket] for bucket in group) <= self._budget.bucket_bytes
            (fitting if fits else oversized).append(group)

        def work(groups: list[range]) -> Generator[list[Judged], None, None]:
            for group in groups:
                yield list(
                    self._settle_in_memory([pool.read(group, at_once=True) for pool in pools])
                )

        workers = self._budget.workers
        jobs = [work(fitting[n::workers]) for n in range(workers)]
        for judged in together(jobs, self._budget.ahead(1)):
            yield from judged
        for group in oversized:
            yield from self._settle_oversized(pools, group.start, level)

    def _settle_oversized(self, pools: list[Buckets], bucket: int, level: int) -> Verdicts:
        """Split the bucket again. Copies of one row cancel as the window passes over them."""
        streams = [pool.read([bucket]) for pool in pools]
        sizes = [pool.sizes[bucket] for pool in pools]
        if not all(sizes):
            for side, stream in enumerate(streams):
                yield from (one_sided(side, self._judge.carried(rows)) for rows in stream)
        elif level + 1 < MOST_LEVELS:
            rows = sum(pool.rows * pool.sizes[bucket] // sum(pool.sizes) for pool in pools)
            yield from self._match(streams, rows, level + 1)
        elif sum(sizes) <= self._budget.one_key_bytes:
            yield from self._settle_in_memory(streams)
        else:
            raise ArrowDiffError(
                f"the rows of one key need {sum(sizes) // 10**6 + 1}MB to be paired, which is more "
                "than half of memory_limit. Add a column to --key, or raise --memory-limit."
            )

    def _settle_in_memory(self, sides: Sequence[Iterable[pa.RecordBatch]]) -> Verdicts:
        parts = [arrays.concatenate(pieces) if (pieces := list(side)) else None for side in sides]
        del pieces
        left, right = parts
        if left is None or right is None:
            for side, rows in enumerate(parts):
                if rows is not None:
                    yield one_sided(side, self._judge.carried(rows))
            return
        del parts
        if self._options.sieve:
            sifted = self._sieve.sift(left, right)
            left, right = only(left, sifted.unmatched[LEFT]), only(right, sifted.unmatched[RIGHT])
            yield from self._judged(sifted.found)
        yield from self._judge.join(left, right)


def _after(
    first: pa.RecordBatch | None, rest: Iterator[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    if first is not None:
        yield first
        del first
        # `yield from` would close `rest` too, from whichever thread drops this generator.
        for chunk in rest:  # noqa: UP028
            yield chunk


def _added(chunks: Iterator[pa.RecordBatch], pool: Buckets) -> Verdicts:
    for chunk in chunks:
        pool.add(chunk)
        yield _HEARTBEAT
