"""Even samples of a stream of rows, in bounded memory."""

from collections.abc import Callable, Iterable

import numpy as np
import pyarrow as pa

from arrowdiff.engine.answers.ledger import Ledger
from arrowdiff.engine.columns import arrays
from arrowdiff.engine.columns.buffers import Mask, take
from arrowdiff.engine.judged import Judged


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
    rows: int,
    most_bytes: int,
    on_rows: Callable[[Judged], None] | None = None,
    complete: bool = True,
) -> Judged:
    """Sample the changed pairs, so that each column has about `rows` changes, or all it has.

    `on_rows` sees every batch, which spares it a replay of its own.
    """
    changes, total = ledger.changes, ledger.counts["different"]
    random = np.random.default_rng(0)
    parts: list[Judged] = []
    for judged in ledger.replay("different", complete=complete):
        if on_rows:
            on_rows(judged)
        row_bytes = sum(side.nbytes for side in judged.sides if side is not None) / judged.count
        # One draw serves all columns, so together they never take more than the rarest does.
        room = most_bytes / row_bytes
        wanted = max(8, min(rows, max(room / len(changes), room * min(changes.values()) / total)))
        draws = random.random(judged.count)
        picked = np.zeros(judged.count, bool)
        for n, mask in judged.differs.items():
            picked |= mask & (draws < wanted / changes[n])
        picked[0] |= not parts
        if picked.any():
            parts.append(judged.where(picked))
    return joined(parts)
