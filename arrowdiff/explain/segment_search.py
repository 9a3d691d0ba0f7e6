"""Finding the slices that rows of one status fall in, judged against the rows that do not."""

import math
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from decimal import Decimal
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff.engine.answers.sampling import Reservoir
from arrowdiff.engine.columns import arrays
from arrowdiff.engine.columns.buffers import (
    Indexes,
    Mask,
    batch_of,
    count_true,
    from_numpy,
    take,
    to_mask,
    to_numpy,
)
from arrowdiff.engine.columns.formatting import as_values
from arrowdiff.engine.equality.sql_form import sql_form
from arrowdiff.engine.inputs import Inputs
from arrowdiff.engine.matching.keys import Keys, fingerprints
from arrowdiff.engine.scans.side import side_by_side
from arrowdiff.explain.causes.rows.repeated import Rows
from arrowdiff.explain.causes.rows.segment import Segment, in_any
from arrowdiff.explain.conditions import ORDERED_FAMILIES, Condition, Constant
from arrowdiff.explain.conditions import columns as tested_by
from arrowdiff.explain.slice_search import LEAST_PURITY, NULL_RANK, SliceSearch, Test
from arrowdiff.plan.kinds import Kind
from arrowdiff.plan.plan import LEFT, RIGHT, Plan
from arrowdiff.result import Cause, Status, Value

T = TypeVar("T")

LEAST_ROWS = 3
_TARGET_ROWS = 4_000
_BASE_ROWS = 16_000
_MOST_SEGMENTS = 3
_MOST_ROUNDS = 3
_MOST_COLUMNS = 60
_TEXTS_LOOKED_AT = 200
_NEARLY_ALL = 0.9
#: Chance must be this much less likely than the number of slices that could have been tried.
_MARGIN = math.log(1_000)


class BaseSamples:
    """A sample of each side's rows, taken when it is first needed.

    The sides that are `due` anyway are read beside the first that is asked for.
    """

    def __init__(self, inputs: Inputs, plan: Plan, due: Sequence[int]) -> None:
        self._inputs, self._plan, self._due = inputs, plan, due
        self._taken: dict[int, Reservoir] = {}

    def of(self, sides: Iterable[int]) -> dict[int, Reservoir]:
        inputs, scans = self._inputs, self._inputs.scans(self._plan, self._plan.carried)

        def read(side: int) -> Generator[bool, None, None]:
            sample = Reservoir(_BASE_ROWS, inputs.workspace.budget.whole_memory // 32)
            with closing(scans[side].chunks()) as chunks:
                for chunk in chunks:
                    sample.add(chunk)
                    yield True
            self._taken[side] = sample

        if missing := sorted({*sides, *self._due} - set(self._taken)):
            jobs = side_by_side([inputs.sides[n] for n in missing], list(map(read, missing)))
            with closing(jobs):
                deque(reporting(jobs, inputs.reporter("Sampling rows")), maxlen=0)
        return self._taken


def reporting(items: Iterator[T], report: Callable[[], None]) -> Iterator[T]:
    for item in items:
        report()
        yield item


def _every_row(rows: pa.RecordBatch) -> Mask:
    return np.ones(len(rows), bool)


class SegmentSearch:
    """Finds slices that hold the `targets`. `bystanders` count neither for nor against one.

    `at_risk` marks the rows that could have been targets, where not all could.
    """

    def __init__(
        self,
        status: Status,
        targets: Rows,
        bystanders: Rows,
        base: Reservoir,
        plan: Plan,
        inputs: Inputs,
        at_risk: Callable[[pa.RecordBatch], Mask] = _every_row,
    ) -> None:
        self._at_risk = at_risk
        self._status, self._targets, self._bystanders = status, targets, bystanders
        self._side = RIGHT if status == "right_only" else LEFT
        self._base, self._plan, self._inputs = base, plan, inputs
        self._keys = Keys(plan, inputs.workspace)
        self._found: list[Segment] = []
        self._columns = [
            n
            for n, column in enumerate(plan.keys + plan.values)
            if column.kinds[self._side].family in ORDERED_FAMILIES
        ]

    def run(self) -> Iterator[tuple[Segment, Cause]]:
        if (base := self._base.sample()) is None or not (at_risk := self._at_risk(base)).any():
            return
        others = self._untouched(base.filter(from_numpy(at_risk)))
        while others is not None and len(self._found) < _MOST_SEGMENTS:
            if (found := self._next_segment(others)) is None:
                return
            self._found.append(found[0])
            yield found

    def _next_segment(self, others: pa.RecordBatch) -> tuple[Segment, Cause] | None:
        """A guess is checked on all rows, and those that it gets wrong join the sample."""
        targets = self._sample(self._targets(), lambda rows: ~self._in_any(self._found, rows))
        if targets.seen < LEAST_ROWS or (sample := targets.sample()) is None:
            return None
        rate = targets.seen / (targets.seen + len(others) * self._base.weight)
        # Where nearly every row changed, the few that did not are the news.
        if self._status == "different" and rate >= _NEARLY_ALL:
            return None
        parts = [(sample, True, targets.weight), (others, False, self._base.weight)]
        best: tuple[Segment, Cause] | None = None
        for _ in range(_MOST_ROUNDS):
            guessed = self._guess(parts)
            if guessed is None or (best and guessed[0] == best[0]):
                break
            segment, cost = guessed
            missed = self._sample(
                self._targets(),
                lambda rows: ~self._in_any([*self._found, segment], rows),  # noqa: B023
            )
            explained = targets.seen - missed.seen
            if missed.seen and len(sample) < targets.seen and len(parts) == 2:
                # The edge of a range lies among the rows that the sample left out.
                parts.append((missed.sample(), True, 1))
                if (wider := self._guess(parts)) and wider[0] != segment:
                    continue
            total, inside = self._check(segment, explained)
            exceptions = total - explained
            if self._is_proven(explained, exceptions, rate, cost):
                best = segment, segment.cause(explained, exceptions)
            if not exceptions or (survivors := self._untouched(inside)) is None:
                break
            parts.append((survivors, False, exceptions / len(survivors)))
        return best

    def _guess(
        self, parts: Sequence[tuple[pa.RecordBatch, bool, float]]
    ) -> tuple[Segment, float] | None:
        rows = arrays.concatenate([part[0] for part in parts])
        sizes = [len(part[0]) for part in parts]
        targets, weights = (np.repeat([part[n] for part in parts], sizes) for n in (1, 2))
        ranks = {n: self._ranks(rows, n) for n in self._columns}
        columns = sorted(ranks, key=lambda n: -_contrast(ranks[n], targets))[:_MOST_COLUMNS]
        columns.sort()
        kinds = [self._plan.carried[n].kinds[self._side] for n in columns]
        spread = take(rows, np.arange(0, len(rows), len(rows) // _TEXTS_LOOKED_AT + 1))
        ordered = [
            _has_ranges(spread.column(n), kind) for n, kind in zip(columns, kinds, strict=True)
        ]
        found = SliceSearch([ranks[n] for n in columns], ordered, targets, weights).best()
        if found is None:
            return None
        conditions = []
        for test in sorted(found.tests, key=lambda test: test.column):
            n = columns[test.column]
            conditions.append(self._condition(test, n, rows.column(n), ranks[n]))
        segment = Segment(self._status, conditions)  # type: ignore[arg-type]
        closed = [self._closed(condition, segment) for condition in conditions]
        return replace(segment, conditions=closed), found.cost

    def _closed(self, condition: Condition, segment: Segment) -> Condition:
        """End an open range at the last target inside, so that a saved slice cannot grow."""
        if ("min" in condition) == ("max" in condition):
            return condition
        n = self._plan.index_of[str(condition["column"])]
        end = "max" if "min" in condition else "min"
        pick = np.argmax if end == "max" else np.argmin
        last: list[pa.RecordBatch] = []
        for batch in self._targets():
            if len(inside := batch.filter(from_numpy(self._in_any([segment], batch)))):
                rows = arrays.concatenate([*last, inside])
                last = [take(rows, pick(self._ranks(rows, n), keepdims=True))]
        if not last:
            return condition | {end: condition["min" if end == "max" else "max"]}
        value = as_values(last[0].column(n), self._plan.carried[n].kinds[self._side])[0]
        ends = condition | {end: _constant(value)}
        return {name: ends[name] for name in ("column", "min", "max")}

    def _check(self, segment: Segment, explained: int) -> tuple[int, pa.RecordBatch | None]:
        """How many of the side's rows lie in the slice, and if some are exceptions, a sample."""
        report = self._inputs.reporter("Checking a cause")

        def inside(rows: pa.RecordBatch) -> Mask:
            report()
            found = self._in_any([segment], rows) & ~self._in_any(self._found, rows)
            if found.any():
                found[found] = self._at_risk(rows.filter(from_numpy(found)))
            return found

        bystanders = self._sample(self._bystanders(), inside).seen
        if self._at_risk is _every_row:
            tested = {n for known in (segment, *self._found) for n in tested_by(known.conditions)}
            with closing(self._rows_with(tested)) as chunks:
                if sum(count_true(inside(rows)) for rows in chunks) - bystanders == explained:
                    return explained, None
        with closing(self._rows_with({column.name for column in self._plan.carried})) as chunks:
            sample = self._sample(chunks, inside)
        return sample.seen - bystanders, sample.sample()

    def _rows_with(self, names: set[str]) -> Generator[pa.RecordBatch, None, None]:
        """The side's rows, with NULL in place of the other columns, which are not read."""
        carried = self._plan.carried
        scan = self._inputs.scans(
            self._plan, [column for column in carried if column.name in names]
        )
        with closing(scan[self._side].chunks()) as chunks:
            for chunk in chunks:
                read, unread = iter(chunk.columns), pa.nulls(len(chunk))
                yield batch_of(
                    [next(read) if column.name in names else unread for column in carried]
                )

    def _is_proven(self, explained: int, exceptions: int, rate: float, cost: float) -> bool:
        if explained < max(LEAST_ROWS, LEAST_PURITY * (explained + exceptions)):
            return False
        purity = explained / (explained + exceptions)
        surprise = explained * math.log(purity / rate)
        if exceptions:
            surprise += exceptions * math.log((1 - purity) / (1 - rate))
        return purity > rate and surprise > cost + _MARGIN

    def _untouched(self, rows: pa.RecordBatch | None) -> pa.RecordBatch | None:
        """Those of the rows that are neither targets nor bystanders."""
        if rows is None:
            return None
        hashes = from_numpy(fingerprints(self._keys.attach(self._side, rows)))
        touched = np.zeros(len(rows), bool)
        for stream in (self._targets, self._bystanders):
            for batch in filter(len, stream()):
                theirs = from_numpy(fingerprints(self._keys.attach(self._side, batch)))
                touched |= to_mask(pc.is_in(hashes, theirs.filter(pc.is_in(theirs, hashes))))
        return None if touched.all() else take(rows, np.flatnonzero(~touched))

    def _sample(
        self, batches: Iterable[pa.RecordBatch], wanted: Callable[[pa.RecordBatch], Mask]
    ) -> Reservoir:
        reservoir = Reservoir(_TARGET_ROWS, self._inputs.workspace.budget.whole_memory // 64)
        for batch in batches:
            reservoir.add(batch, wanted(batch))
        return reservoir

    def _in_any(self, segments: Sequence[Segment], rows: pa.RecordBatch) -> Mask:
        return in_any(segments, rows, self._side, self._plan, self._inputs.workspace)

    def _ranks(self, rows: pa.RecordBatch, n: int) -> Indexes:
        return ranks_of(rows.column(n), self._plan.carried[n].kinds[self._side])

    def _condition(self, test: Test, n: int, array: pa.Array, ranks: Indexes) -> Condition:
        column = self._plan.carried[n]

        def value(rank: int) -> Constant:
            row = int(np.argmax(ranks == rank))
            return _constant(as_values(array[row : row + 1], column.kinds[self._side])[0])

        condition: Condition = {"column": column.name}
        if test.ranks == (NULL_RANK,):
            return condition | {"is_null": True}
        if test.ranks:
            return condition | {"values": [value(rank) for rank in test.ranks]}
        ends = (("min", test.low), ("max", test.high))
        return condition | {end: value(rank) for end, rank in ends if rank is not None}


def ranks_of(array: pa.Array, kind: Kind) -> Indexes:
    """Each value's place among the distinct ones, from 1."""
    values = sql_form(array, kind)
    if kind.family in ("number", "decimal"):
        values = values.cast(pa.float64(), safe=False)
    ranks = to_numpy(pc.rank(values, tiebreaker="dense")).astype(np.intp)
    return np.where(to_mask(values.is_valid()), ranks, NULL_RANK)


def _has_ranges(array: pa.Array, kind: Kind) -> bool:
    """Whether order means something: not in names, but in texts that differ only in digits."""
    if kind.family != "text":
        return True
    texts = sql_form(array, kind).drop_null()
    shapes = pc.value_counts(pc.replace_substring_regex(texts, r"\d+", "0"))
    counts = to_numpy(shapes.field("counts"))
    return len(texts) > 0 and bool(
        "0" in shapes.field("values")[int(counts.argmax())].as_py()
        and counts.max() >= _NEARLY_ALL * len(texts)
    )


def _contrast(ranks: Indexes, targets: Mask) -> float:
    """How far the targets' values lie from the others', to rank the columns of a wide table."""
    size = int(ranks.max()) + 1
    shares = [np.bincount(ranks[rows], minlength=size) / rows.sum() for rows in (targets, ~targets)]
    return float(np.abs(np.cumsum(shares[0] - shares[1])).max())


def _constant(value: Value) -> Constant:
    """The value in a type that TOML can hold."""
    if isinstance(value, Decimal) and value.is_finite():
        if value == value.to_integral_value() and abs(value) < 2**63:
            return int(value)
        return float(value) if Decimal(repr(float(value))) == value else str(value)
    if isinstance(value, int | float) and abs(value) < 2**63:
        return value
    return str(value)
