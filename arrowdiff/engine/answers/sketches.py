"""Summaries of a column that take one pass and a fixed amount of memory."""

import math
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from arrowdiff.engine.columns.buffers import Fingerprints, from_numpy, to_numpy
from arrowdiff.result import Bin

_MOST_BINS = 24


class DistinctCount:
    """Estimates a distinct count from the smallest hashes: a k-minimum-values sketch."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._smallest: Fingerprints = np.empty(0, np.uint64)
        self.is_estimate = False

    def add(self, hashes: Fingerprints) -> None:
        if self.is_estimate:
            hashes = hashes[hashes < self._smallest[-1]]
        merged = np.sort(to_numpy(pc.unique(from_numpy(np.concatenate([self._smallest, hashes])))))
        self.is_estimate |= len(merged) > self._capacity
        self._smallest = merged[: self._capacity].copy()

    def count(self) -> int:
        if not self.is_estimate:
            return len(self._smallest)
        return round((self._capacity - 1) * 2.0**64 / float(self._smallest[-1]))


class Histogram:
    """Exact counts in bins whose width is a power of two, and doubles as the range grows."""

    def __init__(self, whole_numbers: bool) -> None:
        self.exponent = 0 if whole_numbers else -1000
        self.counts: Counter[int] = Counter()

    def add(self, finite: NDArray[np.float64]) -> None:
        if not len(finite):
            return
        low, high = float(finite.min()), float(finite.max())
        # A bin's number must stay small enough to be exact in a double.
        self.widen(math.frexp(max(abs(low), abs(high)))[1] - 50)
        if high > low:
            self.widen(math.frexp(high / _MOST_BINS - low / _MOST_BINS)[1] - 1)
        bins = np.floor(np.ldexp(finite, -self.exponent)).astype(np.int64)
        first = int(bins.min())
        counts = np.bincount(bins - first).tolist()
        self.counts.update({first + n: count for n, count in enumerate(counts) if count})
        _fit([self])

    def widen(self, exponent: int) -> None:
        if exponent > self.exponent:
            merged: Counter[int] = Counter()
            for number, count in self.counts.items():
                merged[number >> (exponent - self.exponent)] += count
            self.exponent, self.counts = exponent, merged


def shared_bins(sides: Sequence[Histogram], spell: Callable[[float], str]) -> tuple[Bin, ...]:
    """Both sides' counts in the same bins, each labelled with where it begins."""
    numbers = _fit(sides)
    left, right = sides
    return tuple(
        Bin(f"from {spell(float(n) * 2.0**left.exponent)}", left.counts[n], right.counts[n])
        for n in numbers
    )


def _fit(histograms: Sequence[Histogram]) -> range:
    exponent = max(histogram.exponent for histogram in histograms)
    while True:
        for histogram in histograms:
            histogram.widen(exponent)
        numbers = [number for histogram in histograms for number in histogram.counts]
        span = max(numbers, default=-1) - min(numbers, default=0)
        if span < _MOST_BINS:
            return range(min(numbers, default=0), max(numbers, default=-1) + 1)
        exponent += max(1, (span // _MOST_BINS).bit_length() - 1)
