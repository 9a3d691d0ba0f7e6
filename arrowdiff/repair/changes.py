"""The inserts, updates and deletes that would give the right side the left side's rows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from arrowdiff.engine.answers.ledger import Ledger
from arrowdiff.engine.columns.buffers import text_scalar
from arrowdiff.engine.judged import Judged, JudgedRows
from arrowdiff.engine.scans.scan import Scan
from arrowdiff.plan.pairing import unique_names
from arrowdiff.plan.plan import LEFT, RIGHT, Plan
from arrowdiff.repair.masks import either
from arrowdiff.repair.rereading import Compare, Rereader
from arrowdiff.repair.target import Target

OPERATIONS = {"left_only": "insert", "different": "update", "right_only": "delete"}

# As SQL, a row takes a few times its own bytes, and some words for each cell.
_PIECES_IN_MEMORY, _BYTES_A_CELL = 64, 40
_LARGEST_PIECE = 8 << 20


class Changes:
    def __init__(self, plan: Plan, scans: Sequence[Scan], compare: Compare) -> None:
        self.target = Target(plan, [scan.side for scan in scans])
        self._plan = plan
        self._unfiltered = None
        row_filter, keys = scans[LEFT].row_filter, {key.name for key in plan.keys}
        if row_filter and not all(column.name in keys for column in row_filter.columns):
            for scan in scans:
                scan.side.require_rereading("a patch of the rows that meet a condition")
            whole = [replace(scan, row_filter=None, narrowing=None) for scan in scans]
            self._unfiltered = Rereader(plan, whole, compare)
        keys_and_written = sorted({*range(len(plan.keys)), *self.target.written})
        self._fields = {n: self.target.field(n) for n in keys_and_written}
        names = [field.name for field in self._fields.values()]
        operation = unique_names([f"{plan.options.prefix}op"], reserved=names)[0]
        self.schema = pa.schema([pa.field(operation, pa.string()), *self._fields.values()])

    def pieces(self, ledger: Ledger) -> JudgedRows:
        """The rows to mend, a few at a time."""
        for judged in self._mismatches(ledger):
            self.target.check(judged)
            yield from self._split(judged)

    def batches(self, judged: Judged) -> list[pa.RecordBatch]:
        operation = text_scalar(OPERATIONS[judged.status]).cast(pa.string())
        columns = [self._column(judged, n) for n in self._fields]
        columns = [pa.repeat(operation, judged.count), *columns]
        return [pa.RecordBatch.from_arrays(columns, schema=self.schema)]

    def _column(self, judged: Judged, n: int) -> pa.Array:
        """An update keeps the right side's value wherever no difference counts."""
        target, changed = self.target, judged.differs.get(n)
        if judged.right is not None and changed is None:
            return target.values(judged, n, RIGHT)
        if target.dialect:
            target.literals(judged, n, changed)  # a declared type may hold less than Arrow's
        new = target.values(judged, n, LEFT, changed)
        if changed is None:
            return new
        return either(changed, new, target.values(judged, n, RIGHT, ~changed))

    def _mismatches(self, ledger: Ledger) -> Iterator[Judged]:
        """A row that meets `where` on one side only is on both: it needs an update."""
        if self._unfiltered is None:
            yield from ledger.replay()
            return
        ledger.finish()
        yield from ledger.replay("different")
        for lacking, rows in enumerate((ledger.replay("right_only"), ledger.replay("left_only"))):
            for page in self._unfiltered.pages(rows):
                yield from self._unfiltered.again(page, (lacking == LEFT, lacking == RIGHT))

    def _split(self, judged: Judged) -> Iterator[Judged]:
        most = min(self.target.workspace.budget.memory // _PIECES_IN_MEMORY, _LARGEST_PIECE)
        size = sum(side.nbytes for side in judged.sides if side is not None)
        size += judged.count * len(self._plan.carried) * _BYTES_A_CELL
        step = max(1, judged.count * most // size)
        for start in range(0, judged.count, step):
            rows = slice(start, start + step)
            left, right = (None if side is None else side[rows] for side in judged.sides)
            differs = {n: mask[rows] for n, mask in judged.differs.items() if np.any(mask[rows])}
            count = min(step, judged.count - start)
            yield replace(judged, count=count, left=left, right=right, differs=differs)
