"""Which right row stands beside each left row."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from arrowdiff.engine.columns.buffers import TEXTS, Indexes, Mask, batch_of, from_numpy, take
from arrowdiff.engine.equality.twins import same_values

# Below this length on average, comparing run by run is slower than moving the rows.
_SHORTEST_RUN = 128


class _Runs(NamedTuple):
    lefts: Indexes
    rights: Indexes
    lengths: Indexes
    met: Mask


class Alignment:
    """Lines rows up with their partners. Long runs of partners are compared without a copy."""

    def __init__(self, partners: Indexes, met: Mask) -> None:
        self._met = met
        self._runs: _Runs | None = None
        #: Where most rows met none, those that did. Only they then have a row beside them.
        self._few: Indexes | None = None
        alone = np.flatnonzero(~met)
        if 2 * len(alone) > len(met):
            self._few = np.flatnonzero(met)
            self.partners = partners[self._few]
            return
        # A row that met none gets a stand-in. No two get the same, since it might be a huge one.
        self.partners = partners.copy()
        self.partners[alone] = np.arange(len(alone))
        # A row that met none is a run of its own.
        breaks = (partners[1:] != partners[:-1] + 1) | ~met[:-1]
        if np.count_nonzero(breaks) <= 2 * len(partners) // _SHORTEST_RUN:
            starts = np.concatenate([[0], np.flatnonzero(breaks) + 1])
            lengths = np.diff(starts, append=len(partners))
            self._runs = _Runs(starts, self.partners[starts], lengths, met[starts])

    @property
    def is_in_runs(self) -> bool:
        return self._runs is not None

    def same_values(self, left: pa.Array, right: pa.Array) -> Mask | bool:
        """Which left rows hold their partner's value. One that met none may get either answer."""
        if self._few is None:
            return same_values(left, self._beside(right), self._met)
        same = same_values(take(left, self._few), take(right, self.partners))
        if isinstance(same, bool):
            return same
        spread = self._met.copy()
        spread[self._few] = same
        return spread

    def _beside(self, right: pa.Array) -> pa.Array:
        runs = self._runs
        if runs and len(runs.lengths) == 1:
            return right.slice(int(runs.rights[0]), len(self.partners))
        if runs and right.type in TEXTS:
            return _cut(right, runs.rights, runs.lengths).flatten()
        return take(right, self.partners)

    def all_alike(self, pairs: Sequence[tuple[pa.Array, pa.Array]]) -> bool:
        """Whether, in each pair of columns, all rows that met hold the same value. NaN does not."""
        assert self._runs is not None
        *starts, lengths, met = self._runs
        names = [""] * len(pairs)
        left, right = (
            _cut(pa.StructArray.from_arrays(side, names), at[met], lengths[met])
            for at, side in zip(starts, zip(*pairs, strict=True), strict=True)
        )
        # Unlike an array, a batch lets other threads run while it is compared.
        return batch_of([left]).equals(batch_of([right]))


def _cut(values: pa.Array, starts: Indexes, lengths: Indexes) -> pa.LargeListViewArray:
    return pa.LargeListViewArray.from_arrays(from_numpy(starts), from_numpy(lengths), values)
