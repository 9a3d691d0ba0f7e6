"""The canonical values that rows are matched by, and their fingerprints.

A fingerprint can rule a match out. Matches are made on the values.
"""

import numpy as np
import pyarrow as pa

from arrowdiff.engine.columns.buffers import Fingerprints, batch_of, to_numpy, with_column
from arrowdiff.engine.equality import canonical, sort_key
from arrowdiff.engine.equality.casts import key_type
from arrowdiff.engine.matching.fingerprint import Fingerprinter
from arrowdiff.engine.queries import Operands, project
from arrowdiff.engine.resources.workspace import Workspace
from arrowdiff.plan.plan import Plan


class Keys:
    """A keyed chunk holds the carried columns, then the computed keys, then the fingerprint."""

    def __init__(self, plan: Plan, workspace: Workspace) -> None:
        self._columns = plan.matching
        self._workspace = workspace
        self._types = [key_type(column) for column in self._columns]
        self._computed = [n for n, kind in enumerate(self._types) if kind is None]
        # Computed keys are counted from the end, so that a chunk can shed its other columns.
        #: Where in a keyed chunk each key is.
        self.places = list(range(len(self._columns)))
        for offset, n in enumerate(self._computed):
            self.places[n] = offset - len(self._computed) - 1
        self._fingerprinter = Fingerprinter(workspace)

    def attach(self, side: int, chunk: pa.RecordBatch) -> pa.RecordBatch:
        if self._computed:
            chunk = batch_of([*chunk.columns, *self._compute(side, chunk)])
        keys = self.of(with_column(chunk, pa.nulls(chunk.num_rows)))
        return with_column(chunk, self._fingerprinter.of(keys))

    def _compute(self, side: int, chunk: pa.RecordBatch) -> list[pa.Array]:
        def select(n: int, operands: Operands) -> str:
            kinds, loosening = self._columns[n].kinds, self._columns[n].loosening
            return canonical(operands.term(chunk[n], kinds[side]), kinds[1 - side], loosening)

        return project(self._workspace, self._computed, select)

    def without_values(self, chunk: pa.RecordBatch) -> pa.RecordBatch:
        """A keyed chunk cut down to what its keys need."""
        last = range(chunk.num_columns - len(self._computed) - 1, chunk.num_columns)
        return chunk.select([*range(len(self._columns)), *last])

    def of(self, chunk: pa.RecordBatch) -> list[pa.Array]:
        """The canonical values: flat arrays with the same types on both sides."""
        return [
            _as_type(chunk.column(place), kind)
            for place, kind in zip(self.places, self._types, strict=True)
        ]

    def hash_each(self, side: int, chunk: pa.RecordBatch) -> Fingerprints:
        """A row of hashes for each matching column of a chunk that is not yet keyed."""
        keys = self.of(self.attach(side, chunk))
        hashed = project(
            self._workspace, keys, lambda key, operands: f"hash({sort_key([operands.add(key)])})"
        )
        return np.stack(list(map(to_numpy, hashed)))


def fingerprints(chunk: pa.RecordBatch) -> Fingerprints:
    return to_numpy(chunk.column(chunk.num_columns - 1))


def _as_type(array: pa.Array, kind: pa.DataType | None) -> pa.Array:
    if kind is None:
        return array
    if isinstance(array, pa.DictionaryArray):
        is_shared = array.type.value_type == kind
        return array if is_shared else array.cast(pa.dictionary(pa.int32(), kind))
    if pa.types.is_temporal(kind):
        # DuckDB would cut some of these to microseconds, or to days.
        return array.view(pa.int32() if kind.bit_width == 32 else pa.int64())
    return array if array.type == kind else array.cast(kind)
