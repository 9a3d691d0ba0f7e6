"""Summaries of a column that take one pass and a fixed amount of memory."""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from arrowdiff.engine.columns.buffers import Fingerprints, from_numpy, to_numpy
from arrowdiff.result import Bin

_MOST_BINS = 20
_MOST_RANGES = 1024
_ALL_BUT_SIGN = np.int64(2**63 - 1)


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
    """Exact counts of the doubles that share their leading bits, whatever the order of rows.

    It drops as few bits as leave `_MOST_RANGES` ranges, so an outlier or a long tail does not
    crowd all other values into one.
    """

    def __init__(self) -> None:
        self.dropped_bits = 0
        self.ranges: NDArray[np.int64] = np.empty(0, np.int64)
        self.counts: NDArray[np.int64] = np.empty(0, np.int64)

    def add(self, finite: NDArray[np.float64]) -> None:
        if not len(finite):
            return
        # Adding zero turns -0.0 into 0.0.
        ranges = _in_order((finite + 0.0).view(np.int64)) >> self.dropped_bits
        ranges, counts = np.unique(ranges, return_counts=True)
        ranges, counts = np.append(self.ranges, ranges), np.append(self.counts, counts)
        order = np.argsort(ranges, kind="stable")
        self.ranges, self.counts = ranges[order], counts[order]
        self.widen(self.dropped_bits)
        while len(self.ranges) > _MOST_RANGES:
            self.widen(self.dropped_bits + 1)

    def widen(self, dropped_bits: int) -> None:
        ranges = self.ranges >> (dropped_bits - self.dropped_bits)
        self.dropped_bits = dropped_bits
        if len(ranges):
            firsts = _firsts(ranges)
            self.ranges, self.counts = ranges[firsts], np.add.reduceat(self.counts, firsts)


def shared_bins(sides: Sequence[Histogram], spell: Callable[[float], str]) -> tuple[Bin, ...]:
    """Each side's counts between the quantiles of both. A label says where its bin begins."""
    dropped_bits = max(side.dropped_bits for side in sides)
    for side in sides:
        side.widen(dropped_bits)
    ranges = np.union1d(*(side.ranges for side in sides))
    counts = np.zeros((2, len(ranges)), np.int64)
    for own, side in zip(counts, sides, strict=True):
        own[np.searchsorted(ranges, side.ranges)] = side.counts
    if len(ranges) > _MOST_BINS:
        both = counts.sum(axis=0)
        # A range is placed by its middle, so that a very common value gets a bin of its own.
        firsts = _firsts((2 * both.cumsum() - both) * _MOST_BINS // (2 * both.sum()))
        ranges, counts = ranges[firsts], np.add.reduceat(counts, firsts, axis=1)
    starts = _in_order(ranges << dropped_bits).view(np.float64).tolist()
    return tuple(
        Bin(f"from {spell(start)}", left, right)
        for start, left, right in zip(starts, *counts.tolist(), strict=True)
    )


def _in_order(bits: NDArray[np.int64]) -> NDArray[np.int64]:
    """Turn the bits of doubles into integers that sort as the doubles do, or back again."""
    return bits ^ ((bits >> 63) & _ALL_BUT_SIGN)


def _firsts(ordered: NDArray[np.int64]) -> NDArray[np.intp]:
    """Where each run of equal numbers begins."""
    return np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1]))
