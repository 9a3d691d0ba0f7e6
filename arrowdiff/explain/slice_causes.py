"""The slices that the missing, new and changed rows fall in."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import pyarrow as pa

from arrowdiff.engine.answers.ledger import Ledger
from arrowdiff.engine.answers.sampling import Reservoir, sample_changes
from arrowdiff.engine.columns.buffers import count_true, from_numpy
from arrowdiff.engine.inputs import Inputs
from arrowdiff.explain.causes import Segment
from arrowdiff.explain.causes.rows.segment import in_any
from arrowdiff.explain.concentration import Concentration
from arrowdiff.explain.near_twins import first_rows, likely_edits
from arrowdiff.explain.rule import with_note
from arrowdiff.explain.segment_search import LEAST_ROWS, BaseSamples, SegmentSearch
from arrowdiff.plan.plan import LEFT, RIGHT, Plan
from arrowdiff.result import Cause, Status

ONE_SIDED: tuple[Status, ...] = ("left_only", "right_only")
_SAMPLE_CELLS = 200
_MOST_COLUMNS_LOCATED = 6


def rows_of(ledger: Ledger, status: Status) -> Iterator[pa.RecordBatch]:
    """The mismatches of one status. A pair gives its left row."""
    for judged in ledger.replay(status):
        yield judged.right if status == "right_only" else judged.left


class SliceCauses:
    def __init__(self, inputs: Inputs, plan: Plan, ledger: Ledger, bases: BaseSamples) -> None:
        self._inputs, self._workspace = inputs, inputs.workspace
        self._plan, self._ledger, self._bases = plan, ledger, bases
        self._rows = partial(rows_of, ledger)

    def find(self, has_new_rows: bool) -> dict[Segment, Cause]:
        """Search each status for slices. Skip the right-only rows unless `has_new_rows`."""
        counts = self._ledger.counts
        statuses = [status for status in (*ONE_SIDED, "different") if counts[status] >= LEAST_ROWS]
        if "right_only" in statuses and not has_new_rows:
            statuses.remove("right_only")
        bases = self._bases.of(RIGHT if status == "right_only" else LEFT for status in statuses)
        found: list[tuple[Segment, Cause]] = []
        for status in statuses:
            bystanders = partial(self._rows, "left_only") if status == "different" else tuple
            base = bases[RIGHT if status == "right_only" else LEFT]
            search = SegmentSearch(
                status, partial(self._rows, status), bystanders, base, self._plan, self._inputs
            )
            found += search.run()
        if "different" in statuses and len(self._ledger.changes) > 1:
            found += self._slices_of_columns([segment for segment, _ in found], bases[LEFT])
        changed = self._changed_slices([segment for segment, cause in found if cause.acceptable])
        causes = dict(found)
        for segment in set(changed):
            note = f", but rows like them are {'missing' if segment.side else 'new'}: they changed"
            cause = with_note(causes[segment], note)
            causes[segment] = replace(cause, n_explained=0, acceptable=False)
        return causes

    def _slices_of_columns(
        self, known: Sequence[Segment], base: Reservoir
    ) -> Iterator[tuple[Segment, Cause]]:
        """Search single columns for slices, which other columns' changes would hide."""
        plan, workspace, ledger = self._plan, self._workspace, self._ledger
        suspects = [
            n
            for n, count in ledger.changes.items()
            if LEAST_ROWS <= count < min(0.9 * base.seen, ledger.counts["different"])
        ]
        if not suspects or (base_rows := base.sample()) is None:
            return
        sample = sample_changes(
            ledger, plan, workspace, _SAMPLE_CELLS, workspace.budget.whole_memory // 32
        )
        concentration = Concentration(sample.left, base_rows, plan)
        scores = {n: concentration.of(sample.differs[n]) for n in suspects if n in sample.differs}
        known = [segment for segment in known if segment.status == "different"]
        is_located, searches = in_any(known, sample.left, LEFT, plan, workspace), 0
        for n in sorted(scores, key=lambda n: -scores[n]):
            if scores[n] <= 0 or searches == _MOST_COLUMNS_LOCATED:
                return
            if is_located[sample.differs[n]].mean() >= 0.9:
                continue
            searches += 1
            changed, lost = partial(self._rows_changed_in, n), partial(self._rows, "left_only")
            search = SegmentSearch("different", changed, lost, base, plan, self._inputs)
            for segment, cause in search.run():
                is_located |= in_any([segment], sample.left, LEFT, plan, workspace)
                name = plan.carried[n].name
                yield segment, replace(with_note(cause, f" in {name}"), column=name)

    def _rows_changed_in(self, index: int) -> Iterator[pa.RecordBatch]:
        for judged in self._ledger.replay("different"):
            if index in judged.differs and judged.left is not None:
                yield judged.left.filter(from_numpy(judged.differs[index]))

    def _changed_slices(self, segments: list[Segment]) -> list[Segment]:
        """Find the slices that only look lost or new, as when their keys changed."""
        plan, workspace = self._plan, self._workspace
        sides = [first_rows(self._rows(status), workspace) for status in ONE_SIDED]
        if not segments or sides[LEFT] is None or sides[RIGHT] is None:
            return []
        keyless = replace(plan, keys=(), values=plan.keys + plan.values)
        # Rows that agree only in columns of few values are no sign of anything.
        edits = likely_edits(sides, keyless, workspace, only_unique=True)

        def count(segment: Segment, rows: pa.RecordBatch | None, side: int) -> int:
            return 0 if rows is None else count_true(in_any([segment], rows, side, plan, workspace))

        def have_changed(segment: Segment) -> bool:
            """Its rows are back on the other side, in the same slice or nearly the same."""
            back = count(segment, sides[1 - segment.side], 1 - segment.side)
            edited = count(segment, edits.sides[segment.side] if edits else None, segment.side)
            return 2 * max(back, edited) >= count(segment, sides[segment.side], segment.side) > 0

        changed = list(filter(have_changed, segments))
        returned = {
            other
            for segment in changed
            for other in segments
            if other.side != segment.side and (rows := sides[other.side]) is not None
            for inside in [in_any([segment], rows, other.side, plan, workspace)]
            if count(other, rows.filter(from_numpy(inside)), other.side)
        }
        return [*changed, *returned]
