"""Where one byte occurs in a text, at a bit for each byte.

A list of the positions costs several times as much where the byte is common, as a delimiter is.
"""

import numpy as np

from arrowdiff_connectors.support.buffers import Vector

_ONE = np.uint64(1)


class Marks:
    def __init__(self, data: Vector, byte: int) -> None:
        self._mask = data == byte
        # A word of zeros at the end lets a read start at any place in the text.
        self._words = np.zeros(len(data) // 64 + 2, "<u8")
        bits = np.packbits(self._mask, bitorder="little")
        self._words.view(np.uint8)[: len(bits)] = bits

    def positions(self) -> Vector:
        marked = np.flatnonzero(self._words != 0)
        words = self._words.take(marked)
        if (words & (words - _ONE)).any():  # some word has two
            return np.flatnonzero(self._mask)
        return 64 * marked + _lowest_bit(words)

    def counts(self, edges: Vector) -> Vector:
        """How many lie between each edge and the next."""
        if not self._words.any():
            return np.zeros(len(edges) - 1, np.int32)
        words = edges >> 6
        up_to_the_next_word = np.bitwise_count(self._words).cumsum(dtype=np.int32).take(words)
        after = np.bitwise_count(self._words.take(words) >> (edges & 63).astype(np.uint64))
        return np.diff(up_to_the_next_word - after)

    def first_from(self, starts: Vector) -> Vector:
        """The first position at or after each start. There must be one."""
        from_each_byte = np.ndarray(self._words.nbytes - 7, "<u8", self._words, strides=(1,))
        windows = from_each_byte[starts >> 3] >> (starts & 7).astype(np.uint64)
        found = starts + _lowest_bit(windows)
        if len(far := np.flatnonzero(windows == 0)):
            positions = self.positions()
            found[far] = positions.take(np.searchsorted(positions, starts.take(far)))
        return found


def _lowest_bit(words: Vector) -> Vector:
    return np.bitwise_count(~words & (words - _ONE))
