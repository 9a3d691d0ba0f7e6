"""Rows in fewer bytes, for as long as they wait in a bucket. It costs less than moving them."""

from collections.abc import Container, Sequence
from itertools import count, groupby

import numpy as np
import pyarrow as pa

from arrowdiff.engine.columns import arrays
from arrowdiff.engine.columns.buffers import (
    batch_of,
    from_bytes,
    from_numpy,
    integers,
    take,
    with_nulls_of,
)

_MOST_WORDS = 1 << 12


class Packer:
    """Whole numbers get the narrowest type so far, and encoded text one set of codes.

    One thread at a time may pack, while any number unpack.
    """

    def __init__(self) -> None:
        self.types: list[pa.DataType] = []
        self._widths: dict[int, int] = {}
        self._words: dict[int, dict[bytes, int]] = {}

    def pack(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        self.types = self.types or [arrays.plain_type(kind) for kind in batch.schema.types]
        return batch_of([self._packed(n, array) for n, array in enumerate(batch.columns)])

    def unpack(self, batch: pa.RecordBatch, but: Container[int] = ()) -> pa.RecordBatch:
        """Restore the columns' types, except for those in `but`."""
        return batch_of(
            [
                array if n in but else self._unpacked(n, array)
                for n, array in enumerate(batch.columns)
            ]
        )

    def is_coded(self, column: int) -> bool:
        return column in self._words

    def join(self, batches: Sequence[pa.RecordBatch]) -> pa.RecordBatch:
        """Packed batches as one, though the early ones may be narrower than the late."""
        if len(batches) == 1:
            return batches[0]
        schemas = [schema for schema, _ in groupby(batch.schema for batch in batches)]
        if len(schemas) == 1:
            return pa.concat_batches(batches)
        types = [
            plain if plain in seen else max(seen, key=lambda kind: kind.bit_width)
            for plain, *seen in zip(self.types, *(packed.types for packed in schemas), strict=True)
        ]
        schema = batch_of([pa.nulls(0, kind) for kind in types]).schema
        return pa.concat_batches(
            [
                batch
                if batch.schema == schema
                else batch_of(list(map(self._widened, count(), batch.columns, types)))
                for batch in batches
            ]
        )

    def _widened(self, column: int, array: pa.Array, kind: pa.DataType) -> pa.Array:
        if kind == self.types[column]:
            return arrays.decoded(self._unpacked(column, array))
        return array if array.type == kind else array.cast(kind)

    def _packed(self, column: int, array: pa.Array) -> pa.Array:
        if isinstance(array, pa.DictionaryArray):
            return self._coded(column, array)
        values = None if pa.types.is_unsigned_integer(array.type) else integers(array)
        if values is None:
            return array
        if values.ndim == 2:
            values, high = np.ascontiguousarray(values[:, 0]), values[:, 1]
            if (high != values >> 63).any():
                return array
        needed = max(int(values.max()), ~int(values.min())).bit_length() // 8 + 1
        width = self._widths[column] = max(
            self._widths.get(column, 1), 1 << (needed - 1).bit_length()
        )
        if width >= array.type.byte_width:
            return array
        return with_nulls_of(array, from_numpy(values.astype(f"i{width}")))

    def _coded(self, column: int, array: pa.DictionaryArray) -> pa.Array:
        words = self._words.setdefault(column, {})
        if len(words) > _MOST_WORDS:
            return arrays.decoded(array)
        # As bytes, since text that is not UTF-8 must come through too.
        own = array.dictionary.cast(pa.large_binary()).to_pylist()
        codes = [words.setdefault(word, len(words)) for word in own]
        return take(
            from_numpy(np.array(codes, np.int8 if len(words) < 128 else np.int16)), array.indices
        )

    def _unpacked(self, column: int, array: pa.Array) -> pa.Array:
        kind = self.types[column]
        if array.type == kind or not pa.types.is_signed_integer(array.type):
            return array
        if self.is_coded(column):
            words = from_bytes(list(self._words[column]))
            words = (
                words.view(kind)
                if kind == pa.large_string()
                else words.cast(pa.binary()).view(kind)
            )
            return arrays.compact(
                pa.DictionaryArray.from_arrays(array.cast(pa.int32()), words, safe=False)
            )
        narrow = integers(array)
        assert narrow is not None
        if kind.byte_width == 16:
            values = np.empty((len(narrow), 2), np.int64)
            values[:, 0], values[:, 1] = narrow, narrow >> (8 * narrow.itemsize - 1)
        else:
            values = narrow.astype(f"i{kind.byte_width}")
        return with_nulls_of(
            array, pa.Array.from_buffers(kind, len(array), [None, pa.py_buffer(values)])
        )


def alike_when_narrow(packers: Sequence[Packer], sides: Sequence[pa.RecordBatch]) -> set[int]:
    """The columns of two packed batches whose integers stand for the same values on both."""
    columns = zip(
        *(packer.types for packer in packers), *(rows.schema.types for rows in sides), strict=True
    )
    return {
        n
        for n, (left, right, *packed) in enumerate(columns)
        if (left == right or all(map(pa.types.is_integer, (left, right))))
        and all(map(pa.types.is_signed_integer, packed))
        and not any(packer.is_coded(n) for packer in packers)
    }
