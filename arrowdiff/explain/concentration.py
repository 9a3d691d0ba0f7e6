"""A quick test of whether some rows crowd into a slice, since a search for one reads the table."""

import math

import numpy as np
import pyarrow as pa

from arrowdiff.engine.columns import arrays
from arrowdiff.engine.columns.buffers import Mask
from arrowdiff.explain.conditions import ORDERED_FAMILIES
from arrowdiff.explain.segment_search import ranks_of
from arrowdiff.plan.plan import LEFT, Plan

_BINS = 32
_MOST_COLUMNS = 256
_MOST_ROWS = 200


class Concentration:
    """Compares some of the left rows in `sample` with `base`, an even sample of the left side."""

    def __init__(self, sample: pa.RecordBatch, base: pa.RecordBatch, plan: Plan) -> None:
        bins: list[np.typing.NDArray[np.uint8]] = []
        shares = []
        for n, column in enumerate((*plan.keys, *plan.values)):
            if column.kinds[LEFT].family in ORDERED_FAMILIES and len(bins) < _MOST_COLUMNS:
                both = arrays.concatenate([sample.select([n]), base.select([n])]).column(0)
                ranks = ranks_of(both, column.kinds[LEFT])
                counts = np.bincount(ranks[len(sample) :], minlength=ranks.max() + 1)
                bin_of = np.minimum((np.cumsum(counts) - counts) * _BINS // len(base), _BINS - 1)
                bins.append(bin_of[ranks[: len(sample)]].astype(np.uint8))
                shares.append(np.bincount(bin_of, counts, _BINS) / len(base))
        self._bins = np.array(bins, np.uint8).reshape(len(bins), len(sample))
        shares_array = np.array(shares).reshape(len(bins), _BINS)
        self._shares = np.maximum(shares_array, 0.5 / len(base))
        # The G statistic that rows picked at random pass, in any column, once in a hundred times.
        freedom, odds = (shares_array > 0).sum(axis=1) - 1, math.log(100 * max(1, len(bins)))
        self._by_chance = freedom / 2 + np.sqrt(freedom * odds) + odds

    def of(self, rows: Mask) -> float:
        """How unevenly these rows spread over some column's values. Above 0 is beyond chance."""
        picked = np.flatnonzero(rows)
        picked = picked[:: len(picked) // _MOST_ROWS + 1]
        places = self._bins[:, picked] + _BINS * np.arange(len(self._bins))[:, None]
        hits = np.bincount(places.ravel(), minlength=self._shares.size).reshape(-1, _BINS)
        gains = hits * np.log(np.maximum(hits, 1) / (max(1, len(picked)) * self._shares))
        return float((gains.sum(axis=1) - self._by_chance).max(initial=-np.inf))
