"""One number for each row's key. Equal keys get the same, in any encoding and any process."""

import hashlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from arrowdiff.engine.columns.buffers import (
    TEXTS,
    Fingerprints,
    Indexes,
    bytes_and_edges,
    from_numpy,
    integers,
    take,
    to_mask,
    to_numpy,
)
from arrowdiff.engine.queries import project
from arrowdiff.engine.resources.workspace import Workspace

ODD_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_INT64_DIGITS = 18
_LONGEST_SHORT_TEXT = 48
_BLOCK_ROWS = 1 << 14
_WORD = np.dtype("<u4")
# Any numbers without a pattern serve, if every process has the same.
_FACTORS = (
    np.frombuffer(hashlib.shake_128(b"").digest(8 * (1 + _LONGEST_SHORT_TEXT // 4)), "<u8") | 1
)


class Fingerprinter:
    """Mixes a key's integers, and hashes of its other values. The high bits are mixed best."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def of(self, keys: Sequence[pa.Array]) -> pa.Array:
        mixed = np.zeros(len(keys[0]), np.uint64)
        for values in self._as_integers(keys):
            np.add(mixed, values, out=mixed, dtype=np.uint64, casting="unsafe")
            mixed *= ODD_MULTIPLIER
        return from_numpy(mixed)

    def _as_integers(self, keys: Sequence[pa.Array]) -> Iterator[NDArray[Any]]:
        others = {
            n: key
            for n, key in enumerate(keys)
            if not isinstance(key, pa.DictionaryArray)
            and key.type not in TEXTS
            and integers(key) is None
        }
        hashed = dict(zip(others, self._hash(list(others.values())), strict=True))
        for n, key in enumerate(keys):
            if isinstance(key, pa.DictionaryArray):
                hashed[n] = take(self._hash_texts(key.dictionary), key.indices)
            elif key.type in TEXTS:
                hashed[n] = self._hash_texts(key)
            values = integers(hashed.pop(n, key))
            assert values is not None
            parts = [values]
            if values.ndim == 2:
                low, high = values.T
                parts = [low, high] if key.type.precision > _INT64_DIGITS else [low]
            for part in parts:
                yield np.where(to_mask(key.is_valid()), part, 0) if key.null_count else part

    def _hash_texts(self, texts: pa.Array) -> pa.Array:
        hashes, too_long = _hash_short_texts(texts)
        if len(too_long):
            long_ones = texts if len(too_long) == len(texts) else take(texts, too_long)
            hashes[too_long] = to_numpy(*self._hash([long_ones]))
        return from_numpy(hashes)

    def _hash(self, columns: list[pa.Array]) -> list[pa.Array]:
        return project(
            self._workspace, columns, lambda column, operands: f"hash({operands.add(column)})"
        )


def _hash_short_texts(texts: pa.Array) -> tuple[Fingerprints, Indexes]:
    """Hash each text, and list the rows that are too long to be hashed this way.

    Doing it in numpy spares a query for each chunk, a twelfth of a comparison with text keys.
    The hash is a sum of the length and of each four bytes, times a factor for their place.
    Zeros add nothing, so padding a text to the width of its neighbours does not change it.
    """
    data, edges = bytes_and_edges(texts)
    lengths = np.diff(edges)
    too_long = np.flatnonzero(lengths > _LONGEST_SHORT_TEXT)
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
