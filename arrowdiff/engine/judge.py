"""The judge: DuckDB SQL that alone says what is different.

It has two forms. `decide` is a projection over rows that are already paired. `join` pairs the
rest by their keys, and hands those pairs to the projection. Only row numbers and verdicts come
back from DuckDB, so the rows keep their own types.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa

from arrowdiff.engine.columns import arrays
from arrowdiff.engine.columns.buffers import Indexes, from_numpy, take, to_mask, to_numpy
from arrowdiff.engine.equality import canonical, equal
from arrowdiff.engine.equality.twins import shareable_columns
from arrowdiff.engine.judged import (
    Judged,
    JudgedRows,
    Pairs,
    one_sided,
    split_pairs,
    with_shared,
    without_shared,
)
from arrowdiff.engine.matching.keys import Keys
from arrowdiff.engine.matching.repeats import EqualRepeats
from arrowdiff.engine.queries import Operands, natural_order, one_sort_key, project
from arrowdiff.engine.resources.workspace import Workspace
from arrowdiff.plan.column import EXACT
from arrowdiff.plan.plan import LEFT, RIGHT, Plan

_MOST_WINDOWS_UNJUDGED = 32


class Judge:
    def __init__(
        self,
        plan: Plan,
        keys: Keys,
        workspace: Workspace,
        *,
        keep_identical: bool,
        pair_repeats: bool,
    ) -> None:
        self._plan, self._keys, self._workspace = plan, keys, workspace
        self._keep_identical, self._pair_repeats = keep_identical, pair_repeats
        self._shareable = shareable_columns(plan)
        self._equal_repeats = EqualRepeats(plan, keys, workspace) if pair_repeats else None

    def carried(self, chunk: pa.RecordBatch) -> pa.RecordBatch:
        return chunk.select(range(len(self._plan.carried)))

    def decide(self, found: Iterable[Judged | Pairs]) -> JudgedRows:
        """Judge paired rows. A query has a fixed cost, so they go in ever larger batches."""
        most_bytes = self._workspace.budget.chunk_bytes(len(self._plan.carried)) // 6
        waiting: list[Pairs] = []
        rows = size = judged_rows = age = 0
        for item in found:
            if isinstance(item, Judged):
                yield item
                if waiting:
                    age += 1
            elif item.among is not None:
                yield from self._compare([item])
            else:
                waiting.append(item)
                rows, size = rows + len(item.left), size + item.left.get_total_buffer_size()
            if waiting and (
                rows > judged_rows or size > most_bytes or age > _MOST_WINDOWS_UNJUDGED
            ):
                yield from self._compare(waiting)
                judged_rows += rows
                waiting, rows, size, age = [], 0, 0, 0
        if waiting:
            yield from self._compare(waiting)

    def together(self, batches: Sequence[Pairs]) -> list[Judged]:
        """Judge these pairs now, so that their mismatches come as one batch."""
        batches = [pairs for pairs in batches if pairs.left.num_rows]
        return self._compare(batches) if batches else []

    def _compare(self, batches: Sequence[Pairs]) -> list[Judged]:
        """Judge batches of pairs in one query. A batch that has `among` must be the only one."""
        doubtful = sorted(frozenset().union(*(pairs.doubtful for pairs in batches)))
        shared = self._shareable.difference(doubtful)
        left = arrays.concatenate([self.carried(pairs.left) for pairs in batches])
        own = [without_shared(self.carried(pairs.right), shared) for pairs in batches]
        right = with_shared(arrays.concatenate(own), left, shared)
        assert right is not None

        def differ(n: int, operands: Operands) -> str:
            column = self._plan.carried[n]
            terms = map(operands.term, (left.column(n), right.column(n)), column.kinds)
            return f"NOT {equal(next(terms), next(terms), column.loosening)}"

        answers = project(self._workspace, doubtful, differ)
        differs = dict(zip(doubtful, map(to_mask, answers), strict=True))
        pairs = Judged("different", left.num_rows, left, right, differs, shared)
        return split_pairs(pairs, self._keep_identical, batches[0].among)

    def join(self, left: pa.RecordBatch, right: pa.RecordBatch) -> Iterator[Judged]:
        """Judge keyed chunks that hold every unmatched row of their keys."""
        sides = [left, right]
        if not self._plan.keys:
            yield from self._pair_off(sides, by_values=False, doubtful=())
        else:
            if repeats := self._equal_repeats:
                yield from self._pair_off(sides, by_values=True, doubtful=())
                if repeats.are_possible and all(side.num_rows for side in sides):
                    yield from self._take_pairs(
                        sides, *repeats.find(sides), self._plan.value_indexes
                    )
            yield from self._pair_off(sides, by_values=False, doubtful=self._plan.value_indexes)
        yield from self.one_sided(sides)

    def one_sided(self, sides: Sequence[pa.RecordBatch]) -> Iterator[Judged]:
        """Report two keyed chunks that have no key in common as one-sided."""
        for side, rows in enumerate(sides):
            for part in self._in_chunks(np.arange(rows.num_rows)):
                yield one_sided(side, take(self.carried(rows), part))

    def _pair_off(
        self, sides: list[pa.RecordBatch], by_values: bool, doubtful: Sequence[int]
    ) -> Iterator[Judged]:
        """Judge the rows that have a partner, and leave the others in `sides`."""
        if not all(side.num_rows for side in sides):
            return
        selects, tables = zip(
            *(self._numbered(n, sides[n], by_values) for n in (0, 1)), strict=True
        )
        found = self._workspace.query(
            f"SELECT l.n, r.n FROM ({selects[LEFT]}) l JOIN ({selects[RIGHT]}) r USING (key, copy) "
            "ORDER BY l.n",
            side0=tables[LEFT],
            side1=tables[RIGHT],
        )
        lefts, rights = map(to_numpy, found.columns)
        yield from self._take_pairs(sides, lefts, rights, doubtful)

    def _take_pairs(
        self, sides: list[pa.RecordBatch], lefts: Indexes, rights: Indexes, doubtful: Sequence[int]
    ) -> Iterator[Judged]:
        """Judge these rows against each other, and remove them from `sides`."""
        for part in self._in_chunks(np.arange(len(lefts))):
            left, right = take(sides[LEFT], lefts[part]), take(sides[RIGHT], rights[part])
            yield from self._compare([Pairs(left, right, frozenset(doubtful))])
        for side, paired in enumerate((lefts, rights)):
            unpaired = np.ones(sides[side].num_rows, bool)
            unpaired[paired] = False
            sides[side] = sides[side].filter(from_numpy(unpaired))

    def _numbered(
        self, side: int, rows: pa.RecordBatch, by_values: bool
    ) -> tuple[str, pa.RecordBatch]:
        """A query for each row's number, its key, and which copy of that key it is."""
        carried, operands = self._plan.carried, Operands()

        def matched_by(item: pa.Array | int, operands: Operands) -> list[str]:
            if not isinstance(item, int):
                return [operands.add(item)]
            kinds = carried[item].kinds
            return [canonical(operands.term(rows[item], kinds[side]), kinds[1 - side], EXACT)]

        number = operands.add(from_numpy(np.arange(rows.num_rows)))
        values = self._plan.value_indexes if self._pair_repeats else ()
        matched = [*self._keys.of(rows), *(values if by_values else ())]
        key = one_sort_key(self._workspace, matched, matched_by, operands)
        order = [number]
        if values and not by_values:
            ordered_by = natural_order(carried, rows, side)
            order.insert(0, one_sort_key(self._workspace, values, ordered_by, operands))
        copy = "1"
        if self._pair_repeats or not self._plan.keys:
            copy = f"row_number() OVER (PARTITION BY {key} ORDER BY {', '.join(order)})"
        return (
            f"SELECT {number} AS n, {key} AS key, {copy} AS copy FROM side{side}",
            operands.batch(),
        )

    def _in_chunks(self, indexes: Indexes) -> Iterator[Indexes]:
        step = self._workspace.budget.chunk_rows
        return (indexes[start : start + step] for start in range(0, len(indexes), step))
