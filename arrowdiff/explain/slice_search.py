"""Searching a sample for the conditions that set some rows apart from the others."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from arrowdiff.engine.columns.buffers import Indexes, Mask, count_true
from arrowdiff.explain.conditions import MOST_CONDITIONS

NULL_RANK = 0
LEAST_PURITY = 0.9
_BEAM = 6
_MOST_VALUES = 5
_LEAST_COVERAGE = 0.2


@dataclass(frozen=True)
class Test:
    """A condition on the ranks of one column's values: some ranks, or a range of them.

    `cost` is the logarithm of how many such conditions there are to choose from.
    """

    column: int
    cost: float
    ranks: tuple[int, ...] = ()
    low: int | None = None
    high: int | None = None

    def passes(self, ranks: Indexes) -> Mask:
        if self.ranks:
            return np.any([ranks == rank for rank in self.ranks], axis=0)
        inside = ranks >= (self.low or NULL_RANK + 1)
        return inside if self.high is None else inside & (ranks <= self.high)


@dataclass(frozen=True)
class Slice:
    tests: tuple[Test, ...]
    inside: Mask
    hits: int = 0
    misses: int = 0

    @property
    def cost(self) -> float:
        return sum(test.cost for test in self.tests)


class SliceSearch:
    """`targets` marks the rows to set apart. `weights` says how many rows each stands for.

    Ranges are tried only on the columns that `ordered` marks.
    """

    def __init__(
        self,
        ranks: Sequence[Indexes],
        ordered: Sequence[bool],
        targets: Mask,
        weights: NDArray[np.float64],
    ) -> None:
        self._ranks, self._ordered, self._targets = ranks, ordered, targets
        self._weights, self._target_weights = weights, weights * targets
        self._n_targets = count_true(targets)

    def best(self) -> Slice | None:
        """The pure slice with the most targets, and of those the plainest."""
        beam = [Slice((), np.ones(len(self._targets), bool))]
        pure: list[Slice] = []
        least = max(3, _LEAST_COVERAGE * np.count_nonzero(self._targets))
        for _ in range(MOST_CONDITIONS):
            grown = {
                frozenset(piece.tests): piece
                for parent in beam
                for piece in self._narrowed(parent)
                if piece.hits >= least
            }
            pure += [piece for piece in grown.values() if self._is_pure(piece)]
            open_ended = [piece for piece in grown.values() if piece.misses]
            beam = sorted(open_ended, key=self._merit, reverse=True)[:_BEAM]
        best = max(pure, key=self._merit, default=None)
        return best if best and self._merit(best) > 0 else None

    def _is_pure(self, piece: Slice) -> bool:
        weights = self._target_weights, self._weights
        of_targets, of_all = (np.sum(part, where=piece.inside) for part in weights)
        return bool(of_targets >= LEAST_PURITY * of_all)

    def _merit(self, piece: Slice) -> float:
        """How much better the slice predicts the targets than chance, less what it took to say."""
        hits, misses, targets = piece.hits, piece.misses, self._n_targets
        others = len(self._targets) - targets
        inside, outside = _entropy(hits, misses), _entropy(targets - hits, others - misses)
        if hits * others <= misses * targets:
            return -piece.cost
        return _entropy(targets, others) - inside - outside - piece.cost

    def _narrowed(self, parent: Slice) -> Iterator[Slice]:
        rows = np.flatnonzero(parent.inside)
        targets = self._targets[rows]
        for column, ranks in enumerate(self._ranks):
            if all(test.column != column for test in parent.tests):
                for test in self._tests(column, ranks[rows], targets):
                    inside = parent.inside & test.passes(ranks)
                    hits = count_true(inside & self._targets)
                    yield Slice((*parent.tests, test), inside, hits, count_true(inside) - hits)

    def _tests(self, column: int, ranks: Indexes, targets: Mask) -> Iterator[Test]:
        hits = np.bincount(ranks[targets], minlength=ranks.max() + 1)
        misses = np.bincount(ranks[~targets], minlength=len(hits))
        choices = max(2, count_true(hits + misses > 0))
        one = math.log(len(self._ranks)) + math.log(choices)
        gains = hits / hits.sum() - misses / max(1, int(misses.sum()))
        held = np.flatnonzero(hits)
        best = held[np.argsort(-gains[held], kind="stable")[:_MOST_VALUES]].tolist()
        yield Test(column, one, ranks=(best[0],))
        best = [rank for rank in best if gains[rank] > 0 and rank != NULL_RANK]
        for size in range(2, len(best) + 1):
            yield Test(column, one + (size - 1) * math.log(choices), tuple(sorted(best[:size])))

        if not self._ordered[column]:
            return
        # One range is wide, to be narrowed by other columns; one shuns every other row.
        for scores in (gains, hits - 4.0 * misses):
            totals = np.cumsum(np.concatenate([[0], scores[1:]]))
            high = int(np.argmax(totals - np.minimum.accumulate(totals)))
            used = np.flatnonzero(hits[: high + 1])
            used = used[used > np.argmin(totals[: high + 1])]
            if len(used) > 1:
                low, high = int(used[0]), int(used[-1])
                if misses[1:low].any() and misses[high + 1 :].any():
                    yield Test(column, one + math.log(choices) / 2 + 1, low=low, high=high)
                elif misses[1:low].any():
                    yield Test(column, one + 0.5, low=low)
                elif misses[high + 1 :].any():
                    yield Test(column, one + 0.5, high=high)


def _entropy(one: int, other: int) -> float:
    return -sum(count * math.log(count / (one + other)) for count in (one, other) if count)
