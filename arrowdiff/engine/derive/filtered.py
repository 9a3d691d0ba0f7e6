"""The rows of one side that meet a condition of its own."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

from arrowdiff.engine.derive.base import Derivation
from arrowdiff.engine.divide.filters import pushdown_for
from arrowdiff.engine.scans.derived import Batches
from arrowdiff.engine.scans.side import Side
from arrowdiff.engine.scans.where import RowFilter
from arrowdiff.options import Options
from arrowdiff_connectors.interface import Pushdown


class Filtered(Derivation):
    step = "where"

    def __init__(self, side: Side, options: Options) -> None:
        super().__init__(side, side.schema())
        self._filter = RowFilter.of_side(side.index, self._schema, options, side.workspace)
        self.uses = [column.positions[side.index] or 0 for column in self._filter.columns]

    def batches_with_pushdown(
        self, columns: Sequence[int], order_by: Sequence[int], pushdown: Pushdown
    ) -> Batches:
        # A stream must give every row, since it cannot be read again to count them.
        is_whole = not self.rereadable or (not pushdown.conditions and pushdown.keys is None)
        own = pushdown_for(self._filter, self.side) if self.rereadable else None
        hints = pushdown if self.rereadable else None
        if own:
            conditions = (*own.conditions, *pushdown.conditions)
            hints = replace(pushdown, conditions=conditions, parts=own.parts)
        read = sorted({*columns, *self.uses})
        wanted, tested = ([read.index(n) for n in positions] for positions in (columns, self.uses))
        seen = kept = 0
        with closing(self.side.batches(read, order_by, hints)) as batches:
            for batch in batches:
                mask = self._filter.mask(self.side.index, batch.select(tested).columns)
                seen, kept = seen + batch.num_rows, kept + mask.true_count
                yield batch.select(wanted).filter(mask)
        if is_whole and self._rows_after is None:
            self._rows_before, self._rows_after = None if own else seen, kept
