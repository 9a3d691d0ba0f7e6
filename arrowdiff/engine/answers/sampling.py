"""Even samples of a stream of rows, in bounded memory."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache

import numpy as np
import pyarrow as pa

from arrowdiff.engine.answers.ledger import Ledger
from arrowdiff.engine.cells import Doubles
from arrowdiff.engine.columns import arrays
from arrowdiff.engine.columns.buffers import Fingerprints, Mask, take
from arrowdiff.engine.judged import Judged
from arrowdiff.engine.matching.keys import Keys, fingerprints
from arrowdiff.engine.resources.workspace import Workspace
from arrowdiff.plan.plan import LEFT, Plan

_FEWEST_CHANGES = 8


class Reservoir:
    """A seeded random sample of at most `rows` rows, and about `most_bytes`."""

    def __init__(self, rows: int, most_bytes: int) -> None:
        self.seen = 0
        self._rows, self._most_bytes = rows, most_bytes
        self._random = np.random.default_rng(0)
        self._batches: list[pa.RecordBatch] = []
        self._rate = 1.0

    def add(self, batch: pa.RecordBatch, among: Mask | None = None) -> None:
        candidates = np.arange(len(batch)) if among is None else np.flatnonzero(among)
        self.seen += len(candidates)
        picked = candidates[self._random.random(len(candidates)) < self._rate]
        if len(picked):
            self._batches.append(take(batch, picked))
        while (
            (rows := sum(map(len, self._batches))) > self._rows
            or sum(held.get_total_buffer_size() for held in self._batches) > self._most_bytes
        ) and rows > 8:
            whole = arrays.concatenate(self._batches)
            self._batches = [take(whole, np.flatnonzero(self._random.random(rows) < 0.5))]
            self._rate /= 2

    @property
    def weight(self) -> float:
        """How many rows each one in the sample stands for."""
        return self.seen / max(1, sum(map(len, self._batches)))

    def sample(self) -> pa.RecordBatch | None:
        return arrays.concatenate(self._batches) if any(map(len, self._batches)) else None


def joined(parts: Iterable[Judged]) -> Judged:
    """Concatenate batches of pairs that have one status."""
    parts = list(parts)
    left, right = (arrays.concatenate([part.sides[side] for part in parts]) for side in (0, 1))
    differs = {
        n: np.concatenate([part.differs.get(n, np.zeros(part.count, bool)) for part in parts])
        for n in sorted({n for part in parts for n in part.differs})
    }
    return Judged(parts[0].status, len(left), left, right, differs)


def sample_changes(
    ledger: Ledger,
    plan: Plan,
    workspace: Workspace,
    rows: int,
    most_bytes: int,
    on_rows: Callable[[Judged], None] | None = None,
    complete: bool = True,
) -> Judged:
    """Sample the changed pairs, so that each column has about `rows` changes, or all it has.

    While that takes more than `most_bytes`, each column gets half as many. Pairs are drawn by their
    keys, because their order in the ledger varies with the memory at hand.
    `on_rows` sees every batch, which spares it a replay of its own.
    """
    keys = Keys(plan, workspace)
    # Made on first use, since most comparisons need none and `numpy.random` is slow to import.
    generator = cache(lambda: np.random.default_rng(0))

    def draw(pairs: Judged) -> Doubles:
        if plan.pairs_repeats or _lacks_key(pairs, plan):
            return generator().random(pairs.count)
        return _scrambled(fingerprints(keys.attach(LEFT, pairs.left)))

    def thinned(pairs: Judged, draws: Doubles) -> tuple[Judged, Doubles]:
        # One draw serves all columns, so together they never take more than the rarest does.
        picked = np.zeros(pairs.count, bool)
        for n, mask in pairs.differs.items():
            picked |= mask & (draws <= rows / ledger.changes[n])
        return pairs.where(picked), draws[picked]

    parts: list[tuple[Judged, Doubles]] = []
    held = 0
    for judged in ledger.replay("different", complete=complete):
        if on_rows:
            on_rows(judged)
        parts.append(thinned(judged, draw(judged)))
        held += _size(parts[-1][0])
        while held > most_bytes and rows > _FEWEST_CHANGES:
            rows = max(_FEWEST_CHANGES, rows // 2)
            parts = [thinned(*part) for part in parts]
            held = sum(_size(pairs) for pairs, _ in parts)
    if not any(pairs.count for pairs, _ in parts):
        return judged.where(np.arange(judged.count) == 0)
    sample = joined(pairs for pairs, _ in parts if pairs.count)
    if sample.count == ledger.counts["different"]:
        return sample
    order = np.argsort(np.concatenate([draws for _, draws in parts]))
    differs = {n: mask[order] for n, mask in sample.differs.items()}
    return replace(
        sample, left=take(sample.left, order), right=take(sample.right, order), differs=differs
    )


def _lacks_key(pairs: Judged, plan: Plan) -> bool:
    """Whether a key column is still unread, because its bytes are the same in both files."""
    if pairs.left is None or not pairs.deferred:
        return False
    return any(pairs.left[n].null_count for n in range(len(plan.matching)))


def _scrambled(bits: Fingerprints) -> Doubles:
    """Numbers from 0 to 1 that keep no pattern of the keys, by SplitMix64's multipliers."""
    for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(multiplier)
    return bits / 2.0**64


def _size(pairs: Judged) -> int:
    return sum(side.nbytes for side in pairs.sides if side is not None)
