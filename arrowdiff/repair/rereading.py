"""Judging the keys of some mismatches again, a page of them at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff.engine.columns import arrays
from arrowdiff.engine.columns.buffers import Mask, from_numpy, to_mask
from arrowdiff.engine.equality import canonical, sort_key
from arrowdiff.engine.judged import Judged, JudgedRows
from arrowdiff.engine.matching.keys import Keys, fingerprints
from arrowdiff.engine.queries import Operands, one_sort_key
from arrowdiff.engine.scans.scan import Scan
from arrowdiff.engine.scans.side import Chunks
from arrowdiff.errors import ArrowDiffError
from arrowdiff.plan.column import Column
from arrowdiff.plan.plan import LEFT, RIGHT, Plan
from arrowdiff.repair.conversion import convert, present
from arrowdiff_connectors.interface import Option

#: Judges two scans under the plan and its accepted rules.
Compare = Callable[[Scan, Scan], JudgedRows]
Page = Sequence[Judged]

_MOST_PAGE_ROWS = 1 << 17
# A page is held as first seen, as read again and as judged again.
_PAGES_IN_MEMORY = 16


def require_unique_key(plan: Plan, purpose: object) -> None:
    if not plan.keys:
        raise ArrowDiffError(purpose, " needs a key. Name it with ", Option("key"), ".")
    if plan.pairs_repeats:
        raise ArrowDiffError(
            purpose,
            " needs a key that names one row, so it cannot go with ",
            Option("duplicates", "pair"),
            ".",
        )


@dataclass(frozen=True)
class _HeldScan(Scan):
    """Rows that were read before, in the plan's carried columns."""

    rows: Callable[[], Iterable[pa.RecordBatch]] = tuple

    def chunks(self) -> Chunks:
        yield from (batch.select(range(len(self.columns))) for batch in self.rows())


class Rereader:
    def __init__(self, plan: Plan, scans: Sequence[Scan], compare: Compare) -> None:
        self._plan, self._scans, self._compare = plan, scans, compare
        self._workspace = scans[LEFT].side.workspace

    def unfiltered(self) -> "Rereader":
        """One that also reads the rows outside `where`."""
        whole = [replace(scan, row_filter=None, pushdown=None) for scan in self._scans]
        return Rereader(self._plan, whole, self._compare)

    def pages(self, mismatches: Iterable[Judged]) -> Iterator[Page]:
        most_bytes = self._workspace.budget.memory // _PAGES_IN_MEMORY
        page: list[Judged] = []
        rows = size = 0
        for judged in mismatches:
            page.append(judged)
            rows += judged.count
            size += sum(side.nbytes for side in judged.sides if side is not None)
            if rows >= _MOST_PAGE_ROWS or size >= most_bytes:
                yield page
                page, rows, size = [], 0, 0
        if page:
            yield page

    def against_other_side(self, side: int, lone: Callable[[], Iterable[Judged]]) -> JudgedRows:
        """Judge rows that only this side had against the other side, which is read once.

        One page of keys goes to the source as a filter. For more, all of it is read, and only the
        rows with a wanted fingerprint are kept.
        """
        other, pages = 1 - side, list(islice(self.pages(lone()), 2))
        if len(pages) < 2:
            for page in pages:
                yield from self.mismatches(self.read(page, (other == LEFT, other == RIGHT)))
            return
        del pages
        keys = Keys(self._plan, self._workspace)

        def rows() -> Iterator[pa.RecordBatch]:
            return (judged.sides[side] for judged in lone())

        def may_be_wanted(chunk: pa.RecordBatch) -> Mask:
            own = fingerprints(keys.attach(other, chunk))
            return wanted[np.searchsorted(wanted, own) % len(wanted)] == own

        wanted = np.concatenate([fingerprints(keys.attach(side, batch)) for batch in rows()])
        wanted.sort()
        scans = list(self._scans)
        scans[side] = _HeldScan(scans[side].side, scans[side].columns, rows=rows)
        scans[other] = replace(scans[other], share=may_be_wanted)
        with closing(self._compare(*scans)) as verdicts:
            for judged in verdicts:
                if judged.status != "identical" and judged.sides[side] is not None:
                    yield judged

    def read(self, page: Page, sides: Sequence[bool]) -> list[Scan]:
        """Hold the rows of the page's keys: read anew on the sides marked true, or as before."""
        keys = self.keys(page)
        held: list[Scan] = []
        for side, scan in enumerate(self._scans):
            rows = [judged.sides[side] for judged in page if judged.sides[side] is not None]
            if sides[side]:
                rows = list(self._read(scan.narrowed(**self._key_hints(page, side)), keys))
            held.append(_HeldScan(scan.side, scan.columns, rows=rows.copy))
        return held

    def mismatches(self, held: Sequence[Scan]) -> list[Judged]:
        with closing(self._compare(*held)) as verdicts:
            return [judged for judged in verdicts if judged.count and judged.status != "identical"]

    def keys(self, page: Page) -> pa.Array:
        """Bytes for each row that are the same exactly where the keys match."""
        sides = [RIGHT if judged.left is None else LEFT for judged in page]
        keys = (
            self._keys_of(judged.sides[side], side)
            for judged, side in zip(page, sides, strict=True)
        )
        return pa.concat_arrays([pa.nulls(0, pa.large_binary()), *keys])

    def keys_in(self, held: Scan) -> pa.Array:
        """As `keys`, for the rows of one side that `read` gave."""
        keys = (self._keys_of(chunk, held.side.index) for chunk in held.chunks())
        return pa.concat_arrays([pa.nulls(0, pa.large_binary()), *keys])

    def digests(self, page: Page) -> pa.Array:
        """A digest for each row of all that was compared of it, on both sides."""

        def of(judged: Judged) -> pa.Array:
            cells = [
                (rows[n], self._plan.carried[n].kinds[side])
                for side, rows in enumerate(judged.sides)
                if rows is not None
                for n in range(self._plan.value_indexes.stop)
            ]
            operands = Operands()
            values = one_sort_key(
                self._workspace, cells, lambda cell, into: [into.term(*cell).sql], operands
            )
            sql = f"SELECT '{judged.status[0]}' || md5({_as_bytes(values)}) FROM chunk"
            return self._workspace.query(sql, chunk=operands.batch())[0]

        return pa.concat_arrays([pa.nulls(0, pa.large_string()), *map(of, page)])

    def _keys_of(self, rows: pa.RecordBatch, side: int) -> pa.Array:
        def parts(n: int, operands: Operands) -> list[str]:
            key = self._plan.keys[n]
            term = operands.term(rows[n], key.kinds[side])
            return [canonical(term, key.kinds[1 - side], key.loosening)]

        operands = Operands()
        key = one_sort_key(self._workspace, range(len(self._plan.keys)), parts, operands)
        sql = f"SELECT {_as_bytes(key)} FROM chunk"
        return self._workspace.query(sql, chunk=operands.batch())[0]

    def _read(self, scan: Scan, keys: pa.Array) -> Iterator[pa.RecordBatch]:
        """Read the rows of these keys, and drop any others that the source sends."""
        with closing(scan.chunks()) as chunks:
            for chunk in chunks:
                wanted = among(self._keys_of(chunk, scan.side.index), keys)
                if wanted.any():
                    yield chunk.filter(from_numpy(wanted))

    def _key_hints(self, page: Page, side: int) -> dict[str, Any]:
        """The page's keys in this side's types, but for those that it could not even hold."""
        used = [n for n, key in enumerate(self._plan.keys) if _has_one_spelling(key, side)]
        if not used:
            return {}
        batches = []
        for judged in page:
            holder = side if judged.sides[side] is not None else 1 - side
            rows, columns, fits = judged.sides[holder], [], np.ones(judged.count, bool)
            assert rows is not None
            for n in used:
                key, values = self._plan.keys[n], arrays.decoded(rows[n])
                columns.append(
                    convert(values, key.kinds[holder], key.fields[side], self._workspace)
                )
                fits &= present(columns[-1], key.kinds[side]) == present(values, key.kinds[holder])
            names = [self._plan.keys[n].fields[side].name for n in used]
            batches.append(pa.RecordBatch.from_arrays(columns, names).filter(from_numpy(fits)))
        positions = (self._plan.keys[n].positions[side] for n in used)
        return {"key_positions": tuple(positions), "keys": pa.Table.from_batches(batches)}


def _as_bytes(key: str) -> str:
    """Add a text to a sort key, since DuckDB makes a short one a number."""
    return sort_key([key, "''"])


def among(values: pa.Array, others: pa.Array) -> Mask:
    return to_mask(pc.is_in(values, others))


def _has_one_spelling(key: Column, side: int) -> bool:
    """Whether the other side's key tells how this side would store it. Text for a date does not."""
    own, other = key.kinds[side].family, key.kinds[1 - side].family
    is_free = own in ("text", "json", "mixed") and other not in ("text", "integer", "null")
    return not key.loosening and (own == other != "json" or not is_free)
