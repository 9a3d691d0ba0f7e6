"""The gap in each numeric column's sum, split into changed, lost and new rows."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pyarrow as pa

from arrowdiff.engine.answers.breakdown import MOST_VALUES, distinct_values, grouping_values
from arrowdiff.engine.answers.ledger import Ledger
from arrowdiff.engine.answers.sums import added, exact_sum, is_numeric
from arrowdiff.engine.cells import PairedRows
from arrowdiff.engine.columns.buffers import Mask, from_numpy, to_numpy
from arrowdiff.engine.judged import Judged, JudgedRows
from arrowdiff.engine.resources.workspace import Workspace
from arrowdiff.engine.scans.scan import Scan, read_through
from arrowdiff.plan.column import Column
from arrowdiff.plan.plan import LEFT, RIGHT, Plan
from arrowdiff.result import Total, Value
from arrowdiff.result.totals import EXACTLY, most_moved_first

_MOST_GROUPS = 20
# A float equals the decimal that is its shortest spelling, though the two lie this far apart.
_FLOAT_SPACING = {16: Decimal("1e-3"), 32: Decimal("1e-7"), 64: Decimal("1e-15")}


class _Sums:
    """One column's sums over some rows. Each list holds the left side's and the right side's."""

    def __init__(self) -> None:
        self.paired = [Decimal(0), Decimal(0)]
        self.alone = [Decimal(0), Decimal(0)]

    def add(self, side: int, amount: Decimal, is_paired: bool) -> None:
        sums = self.paired if is_paired else self.alone
        sums[side] = EXACTLY.add(sums[side], amount)

    def of_side(self, side: int) -> Decimal:
        return EXACTLY.add(self.paired[side], self.alone[side])

    def total(self, column: Column) -> Total:
        return Total(
            column.name,
            changed=EXACTLY.subtract(self.paired[RIGHT], self.paired[LEFT]),
            left_only=EXACTLY.minus(self.alone[LEFT]),
            right_only=self.alone[RIGHT],
            of_floats=any(member.bits for kind in column.kinds for member in kind.walk()),
        )


class Totals:
    """Gathers sums from the reads that a comparison makes anyway."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._columns = {
            n: plan.carried[n] for n in plan.value_indexes if is_numeric(plan.carried[n])
        }
        self._mismatches: dict[int, _Sums] = defaultdict(_Sums)
        self._set_aside: dict[int, _Sums] = defaultdict(_Sums)
        self._sides: list[dict[str, Decimal]] = []
        self._splits: dict[int, _Split] = {}

    def add_changed(self, judged: Judged) -> None:
        for n in self._columns.keys() & judged.differs.keys():
            mask = judged.differs[n]
            wanted = None if mask.all() else from_numpy(mask)
            for side, rows in enumerate(judged.sides):
                assert rows is not None
                cells = rows.column(n) if wanted is None else rows.column(n).filter(wanted)
                amount = exact_sum(cells, self._columns[n].kinds[side])
                self._mismatches[n].add(side, amount, is_paired=True)

    def add_lost_and_new(self, ledger: Ledger) -> None:
        if self._columns:
            for judged in ledger.replay("left_only", "right_only"):
                self._add_one_sided(judged, self._mismatches)

    def around_rules(
        self, verdicts: JudgedRows, apply_rules: Callable[[JudgedRows], JudgedRows]
    ) -> JudgedRows:
        """Apply rules to a pass, and add up the one-sided rows that go in and do not come out."""

        def counted(stream: JudgedRows, sign: int) -> JudgedRows:
            with closing(stream):
                for judged in stream:
                    self._add_one_sided(judged, self._set_aside, sign)
                    yield judged

        return counted(apply_rules(counted(verdicts, 1)), -1)

    def start_sides(self) -> None:
        self._sides = [defaultdict(Decimal), defaultdict(Decimal)]

    def add_chunk(self, scan: Scan, chunk: pa.RecordBatch) -> None:
        """Add a chunk of a whole side. The two sides may come from two threads."""
        side = scan.side.index
        sums = self._sides[side]
        for column, array in zip(scan.columns, chunk.columns, strict=True):
            if self._plan.index_of.get(column.name) in self._columns:
                amount = exact_sum(array, column.kinds[side])
                sums[column.name] = EXACTLY.add(sums[column.name], amount)

    def read_sides(self, scans: Sequence[Scan], on_progress: Callable[[], None]) -> None:
        """Add up both sides, where no statistics are gathered that would read them."""
        self.start_sides()
        read_through(scans, self.add_chunk, on_progress)

    def moved_columns(self) -> dict[int, Column]:
        """The columns with a changed cell, or with a number in a lost or a new row."""
        return {n: column for n, column in self._columns.items() if n in self._mismatches}

    def splitting(self, all_rows: JudgedRows, ledger: Ledger, workspace: Workspace) -> JudgedRows:
        """Pass all rows on, and add them up for the values of `by` whose sums moved most."""
        moved = self.moved_columns()
        with closing(all_rows):
            if moved:
                self._splits = _choose_groups(ledger, moved, self._plan, workspace)
            for judged in all_rows:
                texts = grouping_values(judged, self._plan, workspace).text
                for split in self._splits.values():
                    split.add(judged, texts)
                yield judged

    @property
    def has_sides(self) -> bool:
        return bool(self._sides)

    def report(self, with_sides: bool) -> tuple[Total, ...]:
        """The totals. Those of the sides are there if asked for, or if the groups give them."""
        totals = []
        for n, column in self.moved_columns().items():
            total, set_aside = self._mismatches[n].total(column), self._set_aside[n]
            split = self._splits.get(n)
            if with_sides:
                left, right = (sums[column.name] for sums in self._sides)
                total = _completed(total, column, left, right, set_aside)
            elif split:
                every = [*split.every_row, set_aside]
                left, right = (
                    added(sums.of_side(side) for sums in every) for side in (LEFT, RIGHT)
                )
                total = _completed(total, column, left, right, set_aside)
            totals.append(split.of(total) if split else total)
        return most_moved_first(totals)

    def _add_one_sided(self, judged: Judged, sums: dict[int, _Sums], sign: int = 1) -> None:
        if judged.status not in ("left_only", "right_only") or not judged.count:
            return
        side = LEFT if judged.status == "left_only" else RIGHT
        rows = judged.sides[side]
        assert rows is not None
        for n, column in self._columns.items():
            if rows.column(n).null_count < judged.count:
                amount = EXACTLY.multiply(sign, exact_sum(rows.column(n), column.kinds[side]))
                sums[n].add(side, amount, is_paired=False)


def _completed(
    mismatches: Total, column: Column, left: Decimal, right: Decimal, set_aside: _Sums
) -> Total:
    """Widen the total of the mismatches to all rows, given the sum of each side."""
    gap = EXACTLY.subtract(right, left)
    forgiven = EXACTLY.subtract(gap, mismatches.gap)
    left_only = EXACTLY.subtract(mismatches.left_only, set_aside.alone[LEFT])
    right_only = EXACTLY.add(mismatches.right_only, set_aside.alone[RIGHT])
    changed = EXACTLY.subtract(gap, EXACTLY.add(left_only, right_only))
    widths = {kind.bits for kind in column.kinds}
    if len(widths) > 1:
        noise = EXACTLY.multiply(_FLOAT_SPACING[min(widths - {0})], left.copy_abs())
        if forgiven.copy_abs() <= noise:
            forgiven, changed = Decimal(0), EXACTLY.subtract(changed, forgiven)
    return Total(
        column.name, changed, left_only, right_only, left, right, forgiven, mismatches.of_floats
    )


class _Split:
    """One column's sums for a few values of `by`, and in the last place for all the others."""

    def __init__(self, index: int, column: Column, values: dict[str | None, Value]) -> None:
        self._index, self._column, self._values = index, column, values
        self.every_row = [_Sums() for _ in range(len(values) + 1)]
        self._mismatches = [_Sums() for _ in range(len(values) + 1)]
        self._has_others = False

    def add(self, judged: Judged, texts: pa.Array) -> None:
        places = {text: place for place, text in enumerate(self._values)}
        encoded = texts.dictionary_encode(null_encoding="encode")
        of_texts = [places.get(text, len(places)) for text in encoded.dictionary.to_pylist()]
        of_rows = np.array(of_texts)[to_numpy(encoded.indices)]
        self._has_others |= len(places) in of_texts
        for place in set(of_texts):
            inside = of_rows == place
            self._add_rows(self.every_row[place], judged, inside)
            if judged.status in ("left_only", "right_only"):
                self._add_rows(self._mismatches[place], judged, inside)
            elif self._index in judged.differs:
                changed = inside & judged.differs[self._index]
                self._add_rows(self._mismatches[place], judged, changed)

    def _add_rows(self, sums: _Sums, judged: Judged, mask: Mask) -> None:
        wanted, is_paired = from_numpy(mask), judged.status in ("identical", "different")
        for side, rows in enumerate(judged.sides):
            if rows is not None:
                cells = rows.column(self._index).filter(wanted)
                sums.add(side, exact_sum(cells, self._column.kinds[side]), is_paired)

    def of(self, total: Total) -> Total:
        """The total with its groups, the largest gap first."""
        column = self._column
        *chosen, others = (
            _completed(
                some.total(column), column, every.of_side(LEFT), every.of_side(RIGHT), _Sums()
            )
            for some, every in zip(self._mismatches, self.every_row, strict=True)
        )
        values = self._values.values()
        groups = (replace(group, value=value) for group, value in zip(chosen, values, strict=True))
        ordered = sorted(groups, key=lambda group: group.gap.copy_abs(), reverse=True)
        return replace(total, groups=tuple(ordered), others=others if self._has_others else None)


def _choose_groups(
    ledger: Ledger, columns: dict[int, Column], plan: Plan, workspace: Workspace
) -> dict[int, _Split]:
    """For each column, find roughly the values of `by` under which its sum moved most."""
    values: dict[str | None, Value] = {}
    gaps: dict[int, dict[str | None, float]] = {n: defaultdict(float) for n in columns}
    for judged in ledger.replay():
        places, found = distinct_values(grouping_values(judged, plan, workspace))
        values |= found
        if len(values) > MOST_VALUES:
            return {}  # the breakdown refuses such a column
        rows, texts = PairedRows(judged, plan, workspace), list(found)
        for n, column in columns.items():
            mismatching = judged.differs.get(n) if judged.status == "different" else slice(None)
            if mismatching is None:
                continue
            left, right = (
                0.0 if batch is None else np.nan_to_num(rows.values(column.name, side).numbers)
                for side, batch in enumerate(judged.sides)
            )
            moves = np.bincount(places[mismatching], np.subtract(right, left)[mismatching])
            for place in np.unique(places[mismatching]).tolist():
                gaps[n][texts[place]] += moves[place]
    splits = {}
    for n, own in gaps.items():
        largest = sorted(own.items(), key=lambda group: (-abs(group[1]), group[0] or ""))
        chosen = {text: values[text] for text, _ in largest[:_MOST_GROUPS]}
        splits[n] = _Split(n, columns[n], chosen)
    return splits
