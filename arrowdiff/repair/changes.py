"""The inserts, updates and deletes that would give the right side the left side's rows."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace

import numpy as np
import pyarrow as pa

from arrowdiff.engine.answers.ledger import Ledger
from arrowdiff.engine.columns import arrays
from arrowdiff.engine.columns.buffers import Mask, count_true, text_scalar
from arrowdiff.engine.judged import Judged, JudgedRows
from arrowdiff.engine.scans.derived import underlying
from arrowdiff.engine.scans.scan import Scan
from arrowdiff.plan.pairing import unique_names
from arrowdiff.plan.plan import LEFT, RIGHT, Plan
from arrowdiff.repair import refusals
from arrowdiff.repair.conversion import either, present
from arrowdiff.repair.rereading import Compare, Rereader
from arrowdiff.repair.target import Predict, Target
from arrowdiff_connectors.interface import Option
from arrowdiff_connectors.replicas import Feed

OPERATIONS = {"left_only": "insert", "different": "update", "right_only": "delete"}

# As SQL, a row takes several times its own bytes, and some words for each cell.
_PIECES_IN_MEMORY, _BYTES_A_CELL = 96, 40
_LARGEST_PIECE = 8 << 20


class Changes:
    def __init__(
        self,
        plan: Plan,
        scans: Sequence[Scan],
        compare: Compare,
        ledger: Ledger,
        predict: Predict | None,
    ) -> None:
        self.target = target = Target(plan, scans, predict)
        self._plan, self._ledger = plan, ledger
        #: Reads rows outside `where`. Only a unique key says that they are the same rows.
        self._outside = None
        if target.where_columns and target.key_is_unique:
            for scan in scans:
                scan.side.require_rereading("a patch of the rows that meet a condition")
            self._outside = Rereader(plan, scans, compare).unfiltered()
        #: The feeds that may bring rows yet, and whose progress the left side cannot tell.
        self._lagging = []
        with target.side.blamed():
            replica = target.side.source.replica_of(underlying(scans[LEFT].side.source))
        if replica:
            others = (feed for feed in replica.feeds if feed not in replica.followed)
            self._lagging = [feed for feed in others if not feed.is_idle]
        if not plan.keys:
            ledger.finish()
            if next(ledger.replay(), None):
                problem = f"{target.side}, differs, and a patch needs a key. Name it with "
                target.refuse("key", problem, Option("key"), ".")
        keys_and_written = sorted({*range(len(plan.keys)), *target.written})
        self._fields = {n: target.field(n) for n in keys_and_written}
        names = [field.name for field in self._fields.values()]
        operation = unique_names([f"{plan.options.prefix}op"], reserved=names)[0]
        self.schema = pa.schema([pa.field(operation, pa.string()), *self._fields.values()])

    def refuse(self) -> None:
        """Raise the refusals that were met so far, if there are any."""
        refusals.refuse(self.target.refusals.values())

    def checked_pieces(self) -> JudgedRows:
        yield from self.pieces()
        self.refuse()

    def pieces(self) -> JudgedRows:
        """Yield the rows to mend, a few at a time. Call `refuse` after using the last."""
        for judged in self._mismatches() if self._plan.keys else ():
            if self._lagging:
                self._refuse_lag(self._lagging[0])
            self.target.check(judged)
            yield from self._split(judged)

    def batches(self, judged: Judged) -> list[pa.RecordBatch]:
        """The rows as data. After a refusal they are only searched for further ones."""
        operation = text_scalar(OPERATIONS[judged.status]).cast(pa.string())
        columns = [self._column(judged, n) for n in self._fields]
        if self.target.refusals:
            return []
        columns = [pa.repeat(operation, judged.count), *columns]
        return [pa.RecordBatch.from_arrays(columns, schema=self.schema)]

    def _refuse_lag(self, feed: Feed) -> None:
        advice = "Let it catch up, or compare it with the database that it follows."
        if feed.needs:
            advice = f"Your user may not see whether it is a replica, and needs {feed.needs}."
        self.target.refuse(
            "replica",
            f"{self.target.side}, may have rows yet to apply from {feed.name}, which a patch "
            f"would collide with. {advice}",
        )

    def _column(self, judged: Judged, n: int) -> pa.Array:
        """An update keeps the right side's value wherever no difference counts."""
        target, changed = self.target, judged.differs.get(n)
        if judged.right is not None and changed is None:
            return target.values(judged, n, RIGHT)
        if target.table:
            target.literals(judged, n, changed)  # a declared type may hold less than Arrow's
        new = target.values(judged, n, LEFT, changed)
        if changed is None:
            return new
        return either(changed, new, target.values(judged, n, RIGHT, ~changed))

    def _mismatches(self) -> Iterator[Judged]:
        """A row that meets `where` on one side only may be on both. It then needs an update."""
        if self._outside is None:
            yield from self._ledger.replay()
            return
        self._ledger.finish()
        yield from self._ledger.replay("different")
        for side in (RIGHT, LEFT):
            yield from self._one_sided(side, has_key=False)
            yield from self._with_partners(self._outside, side)

    def _with_partners(self, outside: Rereader, side: int) -> Iterator[Judged]:
        """Judge one side's lone rows against all of the other side."""
        unmended = sum(judged.count for judged in self._one_sided(side))
        verdicts = outside.against_other_side(side, lambda: self._one_sided(side))
        # The read has to end before the rows are used, since their user may query the source.
        with closing(Ledger(verdicts, self.target.workspace)) as found:
            found.finish()
            for judged in found.replay():
                unmended -= count_true(self._mends_where(judged))
                yield judged
        if unmended:
            names = " or ".join(repr(column.name) for column in self.target.where_columns)
            self.target.refuse(
                "where",
                f"a row of {self.target.side}, meets ",
                Option("where"),
                f" on one side only, but no difference in {names} counts, so no patch would "
                "mend that. Compare what the condition tests, with no tolerance or rule.",
            )

    def _one_sided(self, side: int, has_key: bool = True) -> Iterator[Judged]:
        """The rows that only one side has. A key with a NULL is unique in no table."""
        for judged in self._ledger.replay("left_only" if side == LEFT else "right_only"):
            rows, is_whole = judged.sides[side], np.ones(judged.count, bool)
            assert rows is not None
            for n, key in enumerate(self._plan.keys):
                is_whole &= present(arrays.decoded(rows[n]), key.kinds[side])
            if (wanted := is_whole == has_key).any():
                yield judged.where(wanted)

    def _mends_where(self, judged: Judged) -> Mask:
        """Mark the rows that will meet `where` on both sides, or on neither."""
        mends = np.full(judged.count, judged.status != "different")
        for column in self.target.where_columns:
            mends |= judged.differs.get(self._plan.index_of.get(column.name, -1), False)
        return mends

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
