"""Hashing short texts in numpy, which spares a query for each chunk of keys.

With text keys, or with none, that saves about a twelfth of a whole comparison.
"""

import hashlib

import numpy as np
import pyarrow as pa

from arrowdiff.engine.columns.buffers import Fingerprints, Indexes, bytes_and_edges

LONGEST = 48
_BLOCK_ROWS = 1 << 14
_WORD = np.dtype("<u4")
# Any numbers without a pattern serve, if every process has the same.
_FACTORS = np.frombuffer(hashlib.shake_128(b"").digest(8 * (1 + LONGEST // 4)), "<u8") | 1


def hash_short_texts(texts: pa.Array) -> tuple[Fingerprints, Indexes]:
    """A hash for each text, and the rows that are too long for theirs to count.

    It is a sum of the length and of each four bytes, times a factor for their place. Zeros add
    nothing, so a text's hash does not depend on how far its neighbours make it be padded.
    """
    data, edges = bytes_and_edges(texts)
    lengths = np.diff(edges)
    too_long = np.flatnonzero(lengths > LONGEST)
    lengths[too_long] = 0
    hashes = (lengths.astype(np.uint64) + 1) * _FACTORS[0]
    words = -(-int(lengths.max(initial=0)) // _WORD.itemsize)
    width, factors = words * _WORD.itemsize, _FACTORS[1 : 1 + words]
    if not width:
        return hashes, too_long
    if lengths.min() == width:
        return hashes + data.view(_WORD).reshape(-1, words) @ factors, too_long
    padded = np.concatenate([data, np.zeros(width, np.uint8)])
    from_each_byte = np.ndarray(len(data) + 1, f"V{width}", padded, strides=(1,))
    masks = (np.tri(width + 1, width, -1, np.uint8) * 255).view(_WORD)
    for start in range(0, len(texts), _BLOCK_ROWS):
        block = slice(start, start + _BLOCK_ROWS)
        rows = from_each_byte[edges[:-1][block]].view(_WORD).reshape(-1, words)
        rows &= masks.take(lengths[block], axis=0)
        hashes[block] += rows @ factors
    return hashes, too_long
