"""What the sources that choose or compute a side's rows have in common."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from copy import copy
from typing import ClassVar

import pyarrow as pa

from arrowdiff.engine.resources.spool import Piece
from arrowdiff.engine.scans.derived import Batches, Derived, WithSpellings
from arrowdiff.engine.scans.side import Side
from arrowdiff.options import SIDES
from arrowdiff.result import DerivedRows
from arrowdiff_connectors.interface import Option, Pushdown


class Derivation(Derived):
    """A source made from a `Side`, whose chunk sizes, copy on disk and errors it inherits."""

    #: The option that asks for it, without its side.
    step: ClassVar[str]

    def __init__(self, side: Side, schema: pa.Schema) -> None:
        super().__init__(side.source, schema)
        self.side, self.workspace = side, side.workspace
        self.rereadable = side.can_reread
        self.option = Option(self.step, side=SIDES[side.index])
        #: The positions of the columns by which it chooses rows.
        self.uses: Sequence[int] = ()
        #: How many rows it was given and how many it gave, as far as a whole read has shown.
        self._rows_before: int | None = None
        self._rows_after: int | None = None
        #: The rows of an earlier read, where they were costly to make.
        self._stored: StoredRows | None = None

    def renew_snapshot(self) -> bool:
        if is_live := super().renew_snapshot():
            self.side.drop_cache()
            self._stored = None
        return is_live

    def count_rows(self) -> int:
        if self._rows_after is None:
            self._rows_after = sum(map(len, self.batches(sorted(self.uses)[:1] or [0], ())))
        return self._rows_after

    def report(self) -> DerivedRows:
        """Say how many rows went in and came out. If no read has shown that, count now."""
        rows_after = self.count_rows()
        if self._rows_before is None:
            self._rows_before = self.side.count_rows()
        return DerivedRows(self.option.full_name, self._rows_before, rows_after)

    def spelt_batches(
        self, columns: Sequence[int], spelt: Sequence[int], pushdown: Pushdown
    ) -> Batches:
        """Choose the same rows again, from the source with its spellings."""
        again = copy(self)
        again.side = self.side.of(WithSpellings(self.side.source, spelt))
        again._stored = None
        spellings = range(len(self._schema), len(self._schema) + len(spelt))
        return again.batches_with_pushdown([*columns, *spellings], (), pushdown)


class StoredRows:
    """Rows that were costly to make, kept in a spool so that every read gets the same."""

    def __init__(self, side: Side, columns: Sequence[int], batches: Batches) -> None:
        self._columns, self._spool = list(columns), side.workspace.spool()
        self._pieces: list[Piece] = []
        self.count = 0
        with closing(batches):
            for batch in batches:
                self._pieces.append(self._spool.add(batch))
                self.count += batch.num_rows

    def has(self, columns: Iterable[int]) -> bool:
        return set(columns) <= set(self._columns)

    def read(self, columns: Sequence[int]) -> Batches:
        place_of = {position: place for place, position in enumerate(self._columns)}
        places = [place_of[position] for position in columns]
        for piece in self._pieces:
            yield self._spool.read(piece).select(places)
