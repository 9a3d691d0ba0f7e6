"""Lines that two text files both have, byte for byte, are set aside before anything is parsed.

The files are then left with a part of twins, which `shared_parts` counts, and a part with the rest.
"""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff.engine.columns.buffers import (
    Mask,
    batch_of,
    bytes_and_edges,
    count_true,
    from_numpy,
    take,
    to_mask,
    to_numpy,
)
from arrowdiff.engine.matching.alignment import Alignment
from arrowdiff.engine.matching.buckets import Buckets
from arrowdiff.engine.matching.fingerprint import ODD_MULTIPLIER, Fingerprinter
from arrowdiff.engine.matching.keys import fingerprints
from arrowdiff.engine.matching.partners import NO_PARTNER, propose_partners
from arrowdiff.engine.matching.sieve import Sifted, only
from arrowdiff.engine.matching.window import in_step
from arrowdiff.engine.resources.prefetch import Prefetch, together
from arrowdiff.engine.resources.spool import Piece
from arrowdiff.engine.resources.workspace import Workspace
from arrowdiff.plan.plan import LEFT, RIGHT
from arrowdiff_connectors import SourceError

if TYPE_CHECKING:
    from arrowdiff_connectors.interface import TwinLines

Batches = Generator[pa.RecordBatch, None, None]

_BLOCKS_AHEAD = 2
#: How many of the last unmatched lines are looked at, to tell shuffled files from unlike ones.
_BYTES_OF_A_PROBE = 24 << 20
#: Lines are parsed in blocks of about this size, since each call has a fixed cost.
_BYTES_OF_A_BLOCK = 4 << 20
_WORDS_AT_THE_START, _WORDS_AT_THE_END = 4, 2


def set_twin_lines_aside(
    twins: "TwinLines", workspace: Workspace, on_progress: Callable[[], None]
) -> None:
    """After any fault the sources are left unread, and their own scans then say what is wrong."""
    with closing(twins), suppress(SourceError, OSError), ExitStack() as stack:
        matcher = _Matcher(twins, workspace, stack)
        for _ in matcher.run():
            on_progress()
        if not matcher.n_twins:
            return
        rests = [twins.parse_rest(side, matcher.rest[side].blocks()) for side in (LEFT, RIGHT)]
        with closing(together(rests, workspace.budget.ahead(_BLOCKS_AHEAD))) as steps:
            for _ in steps:
                on_progress()
        twins.finish()
    # The next pass runs in other threads, which would not reuse what these have freed.
    pa.default_memory_pool().release_unused()


class _Lines:
    """Lines that wait, in their order."""

    def __init__(self, workspace: Workspace) -> None:
        self._spool = workspace.spool()
        self._pieces: list[Piece] = []

    def add(self, chunk: pa.RecordBatch) -> None:
        if chunk.num_rows:
            self._pieces.append(self._spool.add(chunk.select([0])))

    def latest(self, most_bytes: int) -> pa.Array:
        chunks = (self._spool.read(piece)[0] for piece in reversed(self._pieces))
        return next(_joined(chunks, most_bytes), pa.nulls(0, pa.string()))

    def blocks(self) -> Iterator[pa.Array]:
        return _joined((self._spool.read(piece)[0] for piece in self._pieces), _BYTES_OF_A_BLOCK)

    def close(self) -> None:
        self._pieces = []
        self._spool.close()


class _Matcher:
    def __init__(self, twins: "TwinLines", workspace: Workspace, stack: ExitStack) -> None:
        self._twins, self._workspace, self._stack = twins, workspace, stack
        self._budget = workspace.budget
        self.n_twins = 0
        #: Each side's lines that have no twin.
        self.rest = self._new_lines()
        self._workers = stack.enter_context(ThreadPoolExecutor(self._budget.workers, "arrowdiff"))
        self._checks: deque[Future[Any]] = deque()

    def run(self) -> Iterator[object]:
        """Match the lines in step for as long as their order allows, and then by bucket."""
        ahead = self._budget.ahead(1)
        feeds = [Prefetch(self._stack, self._chunks(side), ahead) for side in (LEFT, RIGHT)]
        yield from in_step(feeds, self, self.rest, lambda *_: None)
        left, right = (lines.latest(_BYTES_OF_A_PROBE) for lines in self.rest)
        if _twins_among(left, right)[LEFT].any():
            yield from self._by_bucket(feeds)
        elif self.n_twins:
            for feed, lines in zip(feeds, self.rest, strict=True):
                yield from map(lines.add, feed)
        self._keep_checked(leaving=0)

    def sift(self, left: pa.RecordBatch, right: pa.RecordBatch) -> Sifted:
        masks = _twins_in(left, right)
        count = count_true(masks[LEFT])
        if not count:
            return Sifted([], (~masks[LEFT], ~masks[RIGHT]), (0, 0), 0)
        ends = [len(mask) - int(mask[::-1].argmax()) for mask in masks]
        self._check(left[0][: ends[LEFT]], masks[LEFT][: ends[LEFT]])
        return Sifted([], (~masks[LEFT], ~masks[RIGHT]), (ends[LEFT], ends[RIGHT]), count)

    def _chunks(self, side: int) -> Batches:
        with closing(self._twins.lines(side)) as blocks:
            yield from (batch_of([lines, _glances(lines)]) for lines in blocks if len(lines))

    def _new_lines(self) -> list[_Lines]:
        return [self._stack.enter_context(closing(_Lines(self._workspace))) for _ in (LEFT, RIGHT)]

    def _check(self, lines: pa.Array, is_twin: Mask) -> None:
        self.n_twins += count_true(is_twin)
        if self._budget.threads == 1:
            self._twins.keep(self._twins.checked(lines, is_twin))
            return
        self._checks.append(self._workers.submit(self._twins.checked, lines, is_twin))
        self._keep_checked(leaving=self._budget.workers + 1)

    def _check_in_blocks(self, lines: pa.Array, is_twin: Mask) -> None:
        """A check takes several times the size of its lines, and a bucket may be large."""
        step = 1 + len(lines) * 2 * _BYTES_OF_A_BLOCK // lines.nbytes
        for start in range(0, len(lines), step):
            self._check(lines[start : start + step], is_twin[start : start + step])

    def _keep_checked(self, leaving: int) -> None:
        while len(self._checks) > leaving:
            self._twins.keep(self._checks.popleft().result())

    def _by_bucket(self, feeds: Sequence[Iterator[pa.RecordBatch]]) -> Iterator[object]:
        budget, waiting, self.rest = self._budget, self.rest, self._new_lines()
        count = budget.bucket_count(self._twins.size)
        pools = [
            self._stack.enter_context(closing(Buckets(self._workspace, count, keep_bytes=0)))
            for _ in feeds
        ]
        fills = list(map(self._filled, pools, waiting, feeds))
        yield from together(fills, budget.ahead(_BLOCKS_AHEAD))
        numbers = [range(first, count, budget.workers) for first in range(budget.workers)]
        jobs = [(self._matched(pools, bucket) for bucket in own) for own in numbers]
        for bucket, found in together(jobs, budget.ahead(1)):
            if found is None:  # many copies of one line; the sieve pairs them
                for pool, lines in zip(pools, self.rest, strict=True):
                    yield from map(lines.add, pool.read(bucket))
                continue
            twins, is_twin, *unmatched = found
            self._check_in_blocks(twins, is_twin)
            for lines, rows in zip(self.rest, unmatched, strict=True):
                lines.add(rows)
            yield bucket

    def _filled(
        self, pool: Buckets, waiting: _Lines, feed: Iterator[pa.RecordBatch]
    ) -> Generator[int, None, None]:
        fingerprinter = Fingerprinter(self._workspace)
        for blocks in (waiting.blocks(), (chunk[0] for chunk in feed)):
            for lines in blocks:
                pool.add(batch_of([lines, fingerprinter.of([lines])]))
                yield len(lines)
        waiting.close()
        pool.sort()

    def _matched(self, pools: Sequence[Buckets], bucket: int) -> tuple[int, Any]:
        """The bucket's left lines, which of them are twins, and each side's others."""
        sizes = [int(pool.sizes[bucket]) for pool in pools]
        if not all(sizes) or sum(sizes) > self._budget.bucket_bytes:
            return bucket, None
        left, right = (pool.packer.unpack(pool.read_packed([bucket])) for pool in pools)
        masks = _twins_in(left, right)
        return bucket, (left[0], masks[LEFT], only(left, ~masks[LEFT]), only(right, ~masks[RIGHT]))


def _glances(lines: pa.Array) -> pa.Array:
    """Fingerprint each line by its length, its start and its end, which is cheaper than a hash.

    Twins nearly always get the same, and that is all that is asked of it.
    """
    data, edges = bytes_and_edges(lines)
    mixed = np.diff(edges).astype(np.uint64)
    width = 8 * (_WORDS_AT_THE_END + _WORDS_AT_THE_START)
    if len(data) >= width:
        # One read at an edge gives the end of a line and the start of the next.
        from_each_byte = np.ndarray(len(data) - width + 1, f"V{width}", data, strides=(1,))
        places = (edges - 8 * _WORDS_AT_THE_END).clip(0, len(data) - width)
        words = from_each_byte[places].view(np.uint64).reshape(len(edges), -1).T
        for word in (*words[_WORDS_AT_THE_END:, :-1], *words[:_WORDS_AT_THE_END, 1:]):
            mixed += word
            mixed *= ODD_MULTIPLIER
    return from_numpy(mixed)


def _twins_in(left: pa.RecordBatch, right: pa.RecordBatch) -> tuple[Mask, Mask]:
    """As `_twins_among`, for lines with fingerprints. Those propose most of the twins."""
    partners = propose_partners(fingerprints(left), fingerprints(right))
    met = partners != NO_PARTNER
    of_left = met & Alignment(partners, met).same_values(left[0], right[0])
    of_right = np.zeros(right.num_rows, bool)
    of_right[partners[of_left]] = True
    lefts, rights = np.flatnonzero(~of_left), np.flatnonzero(~of_right)
    of_left[lefts], of_right[rights] = _twins_among(take(left[0], lefts), take(right[0], rights))
    return of_left, of_right


def _twins_among(left: pa.Array, right: pa.Array) -> tuple[Mask, Mask]:
    """Pair lines that are the same bytes. Each has at most one twin, so a repeat stays one."""
    found = pc.index_in(left, right)
    rows = np.flatnonzero(to_mask(found.is_valid()))
    partners = np.full(len(right), -1, np.int32)
    partners[to_numpy(found).take(rows)[::-1]] = rows[::-1]
    of_left, of_right = np.zeros(len(left), bool), partners >= 0
    of_left[partners[of_right]] = True
    return of_left, of_right


def _joined(chunks: Iterable[pa.Array], least_bytes: int) -> Iterator[pa.Array]:
    held: list[pa.Array] = []
    size = 0
    for chunk in chunks:
        held.append(chunk)
        size += chunk.nbytes
        if size >= least_bytes:
            yield pa.concat_arrays(held)
            held, size = [], 0
    if held:
        yield pa.concat_arrays(held)
