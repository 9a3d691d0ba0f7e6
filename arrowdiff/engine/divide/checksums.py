"""Checksums as a sieve: a bucket whose count and sum agree holds twins, and need not be fetched."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import replace

import numpy as np
import pyarrow as pa

from arrowdiff.engine.columns import arrays
from arrowdiff.engine.columns.buffers import Mask, to_numpy
from arrowdiff.engine.compare import compare
from arrowdiff.engine.equality.digests import common_form, spelt
from arrowdiff.engine.judged import PROGRESS, Judged, JudgedRows
from arrowdiff.engine.queries import Operands
from arrowdiff.engine.scans.derived import Derived
from arrowdiff.engine.scans.scan import Scan
from arrowdiff.engine.scans.side import side_by_side
from arrowdiff.errors import listing
from arrowdiff.plan.plan import LEFT, RIGHT, Plan
from arrowdiff_connectors.interface import BucketSum, Digest, Form, Message, Option

Sums = dict[int, BucketSum | None]

# A bucket's sum takes about as many bytes as a short row.
_ROWS_IN_A_BUCKET = 64
_FEWEST_BUCKETS, _USUAL_BUCKETS, _MOST_BUCKETS = 1 << 6, 1 << 14, 1 << 17


def by_checksums(
    plan: Plan, left: Scan, right: Scan, note: Callable[[str], None]
) -> JudgedRows | None:
    scans, types = (left, right), []
    for side in (left.side, right.side):
        with side.blamed():
            types.append(None if side.is_cached else side.source.checksum_types())
    forms: list[Form | None] = []
    if types == [None, None]:
        reason = Message("neither side is PostgreSQL or MySQL, on a connection of its own")
        if any(isinstance(scan.side.source, Derived) for scan in scans):
            reason = Message(reason, " and with its rows as they are")
    elif left.row_filter:
        reason = Message("they cannot go with ", Option("where"))
    elif not all(scan.side.source.rereadable or scan.side.is_cached for scan in scans):
        reason = Message("a side can be read only once")
    else:
        columns = (*plan.keys, *plan.values)
        for column in columns:
            own = [
                names and names[at or 0] for names, at in zip(types, column.positions, strict=True)
            ]
            forms.append(common_form(column, own, plan.checks_keys and column in plan.keys))  # type: ignore[arg-type]
        if all(forms):
            return _ChecksumSieve(
                plan, scans, list(filter(None, forms)), [names is not None for names in types]
            ).run(note)
        names = [repr(column.name) for column, form in zip(columns, forms, strict=True) if not form]
        reason = Message(f"the sides have no safe common spelling for {listing(names)}")
    note(_streamed(reason))
    return None


def _streamed(reason: str) -> Message:
    return Message("Every row was fetched, and no checksum was relied on: ", reason, ".")


class _ChecksumSieve:
    def __init__(
        self, plan: Plan, scans: Sequence[Scan], forms: Sequence[Form], can_sum: Sequence[bool]
    ) -> None:
        self._plan, self._scans, self._forms, self._can_sum = plan, scans, forms, can_sum
        self._workspace = scans[LEFT].side.workspace
        rows = max(scan.side.estimated_rows() or 0 for scan in scans)
        wanted = 1 << (rows // _ROWS_IN_A_BUCKET).bit_length() if rows else _USUAL_BUCKETS
        self._n_buckets = min(max(wanted, _FEWEST_BUCKETS), _MOST_BUCKETS)
        self._sums: list[Sums] = [{}, {}]

    def run(self, note: Callable[[str], None]) -> JudgedRows:
        sides = [scan.side for scan in self._scans]
        yield from side_by_side(sides, [self._sum(LEFT), self._sum(RIGHT)])
        left, right = self._sums
        twins = {
            bucket: total.rows
            for bucket, total in left.items()
            if total and total == right.get(bucket)
        }
        others = tuple(sorted({*left, *right} - {*twins}))
        if len(others) > len(twins):
            note(_streamed("most buckets differ"))
            yield from compare(self._plan, self._scans[LEFT], self._scans[RIGHT])
            return
        note(
            f"The verdict rests on checksums: {sum(twins.values()):,} rows lie in buckets whose "
            "128-bit sums agree, and were not compared value by value."
        )
        yield Judged("identical", sum(twins.values()))
        if others:
            yield from compare(self._plan, self._within(LEFT, others), self._within(RIGHT, others))

    def _digest(self, side: int) -> Digest:
        positions = (column.positions[side] or 0 for column in self._plan.carried)
        cells = tuple(zip(positions, self._forms, strict=False))
        return Digest(cells, len(self._plan.matching), self._n_buckets)

    def _sum(self, side: int) -> JudgedRows:
        scan = self._scans[side]
        if not self._can_sum[side]:
            yield from self._sum_here(side)
            return
        # Where two buckets agree, keys that are unique in one are so in the other.
        count_keys = self._plan.checks_keys and side == self._can_sum.index(True)
        with scan.side.blamed():
            self._sums[side] = scan.side.source.bucket_sums(self._digest(side), count_keys)

    def _sum_here(self, side: int) -> Generator[Judged, None, None]:
        totals = np.zeros((4, self._n_buckets), np.uint64)
        with closing(self._scans[side].chunks()) as chunks:
            for chunk in chunks:
                operands = Operands()
                bucket, row = self._bucket(side, chunk, operands), self._hash(side, chunk, operands)
                halves = (f"coalesce(('0x' || r[{at}:{at + 15}])::UBIGINT, 0)" for at in (1, 17))
                buckets, *parts = self._workspace.query(
                    f"SELECT b, 1::UBIGINT, {', '.join(halves)}, (r IS NULL)::UBIGINT"
                    f" FROM (SELECT {bucket} AS b, {row} AS r FROM chunk)",
                    chunk=operands.batch(),
                ).columns
                for total, part in zip(totals, parts, strict=True):
                    np.add.at(total, to_numpy(buckets), to_numpy(part))
                yield PROGRESS
        self._sums[side] = {
            bucket: None if unspelt else BucketSum(rows, high, low)
            for bucket, (rows, high, low, unspelt) in enumerate(totals.T.tolist())
            if rows
        }

    def _within(self, side: int, buckets: tuple[int, ...]) -> Scan:
        if self._can_sum[side]:
            return self._scans[side].narrowed(buckets=(self._digest(side), buckets))

        def share(chunk: pa.RecordBatch) -> Mask:
            operands = Operands()
            sql = f"SELECT {self._bucket(side, chunk, operands)} FROM chunk"
            return np.isin(to_numpy(self._workspace.query(sql, chunk=operands.batch())[0]), buckets)

        return replace(self._scans[side], share=share)

    def _bucket(self, side: int, chunk: pa.RecordBatch, operands: Operands) -> str:
        key = self._hash(side, chunk, operands, len(self._plan.matching))
        return f"coalesce(('0x' || {key}[1:7])::INTEGER & {self._n_buckets - 1}, 0)"

    def _hash(
        self, side: int, chunk: pa.RecordBatch, operands: Operands, count: int | None = None
    ) -> str:
        # The rows decide a query's length, so it must read a column even if all are NULL.
        operands.add(pa.nulls(chunk.num_rows))
        cells = [
            spelt(arrays.decoded(chunk[n]), self._plan.carried[n].kinds[side], form, operands.add)
            for n, form in enumerate(self._forms[:count])
        ]
        return f"sha256({_joined(cells)})"


def _joined(cells: Sequence[str]) -> str:
    """Concatenate the cells as a balanced tree, since DuckDB limits an expression's depth."""
    if len(cells) == 1:
        return f"({cells[0]} || ',')"
    return f"({_joined(cells[: len(cells) // 2])} || {_joined(cells[len(cells) // 2 :])})"
