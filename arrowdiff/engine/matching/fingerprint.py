"""One number for each row's key. Equal keys get the same, in any encoding and any process."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from arrowdiff.engine.columns.buffers import TEXTS, from_numpy, integers, take, to_mask, to_numpy
from arrowdiff.engine.matching.text_hash import hash_short_texts
from arrowdiff.engine.queries import project
from arrowdiff.engine.resources.workspace import Workspace

_ODD_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_INT64_DIGITS = 18


class Fingerprinter:
    """Integers stand for themselves, and the rest is hashed. The high bits are the best."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def of(self, keys: Sequence[pa.Array]) -> pa.Array:
        mixed = np.zeros(len(keys[0]), np.uint64)
        for values in self._as_integers(keys):
            np.add(mixed, values, out=mixed, dtype=np.uint64, casting="unsafe")
            mixed *= _ODD_MULTIPLIER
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
                parts = list(values.T[: 1 + (key.type.precision > _INT64_DIGITS)])
            for part in parts:
                yield np.where(to_mask(key.is_valid()), part, 0) if key.null_count else part

    def _hash_texts(self, texts: pa.Array) -> pa.Array:
        hashes, too_long = hash_short_texts(texts)
        if len(too_long):
            long_ones = texts if len(too_long) == len(texts) else take(texts, too_long)
            hashes[too_long] = to_numpy(*self._hash([long_ones]))
        return from_numpy(hashes)

    def _hash(self, columns: list[pa.Array]) -> list[pa.Array]:
        return project(self._workspace, columns, lambda it, operands: f"hash({operands.add(it)})")
