"""Moving along both sides in step, for as long as their rows meet."""

from collections.abc import Callable, Generator, Iterator, Sequence
from typing import Protocol

import pyarrow as pa

from arrowdiff.engine.judged import PROGRESS, Judged, Pairs
from arrowdiff.engine.matching.sieve import Sifted, only
from arrowdiff.plan.plan import LEFT, RIGHT

# How many chunks' worth of rows may go by mostly unmatched before the order is given up on.
_PATIENCE = 6

#: Given both windows, the side that is behind in key order, if both sides are sorted.
Behind = Callable[[pa.RecordBatch, pa.RecordBatch], int | None]


class Sifter(Protocol):
    def sift(self, left: pa.RecordBatch, right: pa.RecordBatch) -> Sifted: ...


class Pool(Protocol):
    """Where the rows go that find no partner in the window."""

    def add(self, chunk: pa.RecordBatch) -> None: ...


def in_step(
    sides: Sequence[Iterator[pa.RecordBatch]],
    sieve: Sifter,
    pools: Sequence[Pool],
    behind: Behind,
) -> Generator[Judged | Pairs, None, None]:
    """Sieve both sides chunk by chunk, until one ends or their orders part."""
    windows: list[pa.RecordBatch | None] = [None, None]
    largest = 1
    strikes = 0.0
    while strikes < _PATIENCE:
        windows = [
            w if w is not None and len(w) else next(s, None)
            for w, s in zip(windows, sides, strict=True)
        ]
        left, right = windows
        if left is None or right is None:
            break
        largest = max(largest, len(left), len(right))
        # In step, the rows beyond the shorter window have no partner in it.
        length = min(len(left), len(right))
        length += length // 16 + 16
        sifted = sieve.sift(left[:length], right[:length])
        if not sifted.met and length < max(len(left), len(right)):
            sifted = sieve.sift(left, right)
        yield from sifted.found or [PROGRESS]

        lagging = behind(left, right) if 2 * sifted.met < max(*sifted.reach, 1) else None
        done = list(sifted.reach)
        if not sifted.met:
            shorter = RIGHT if len(right) < len(left) else LEFT
            side = shorter if lagging is None else lagging
            done[side] = len((left, right)[side])
        for side, window in enumerate((left, right)):
            unmatched = sifted.unmatched[side][: done[side]]
            if unmatched.any():
                pools[side].add(only(window[: done[side]], unmatched))
            windows[side] = window[done[side] :]
        if lagging is None:
            strikes = max(0.0, strikes + (sum(done) - 4 * sifted.met) / largest)

    for side, rest in enumerate(windows):
        if rest is not None:
            pools[side].add(rest)
