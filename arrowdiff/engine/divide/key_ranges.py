"""Sources that are sorted by their key are cut into ranges, each with a pass of its own."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowdiff.engine.columns import arrays
from arrowdiff.engine.columns.buffers import Mask, from_numpy, from_texts, to_mask
from arrowdiff.engine.compare import compare
from arrowdiff.engine.judged import PROGRESS, JudgedRows
from arrowdiff.engine.matching.uniqueness import DuplicateKeyError, check_keys
from arrowdiff.engine.resources.prefetch import together
from arrowdiff.engine.scans.scan import Scan
from arrowdiff.plan.plan import LEFT, Plan
from arrowdiff_connectors.interface import Condition, Part

_VERDICTS_AHEAD = 4
_FEWEST_CHUNKS_IN_A_RANGE = 4


def by_key_ranges(plan: Plan, left: Scan, right: Scan, keep_identical: bool) -> JudgedRows:
    """Run a pass for each range of the key, or one pass if the sides cannot be cut."""
    if not (cuts := _cuts(plan, (left, right))):
        return compare(plan, left, right, keep_identical)
    passes = [
        compare(plan, _within(left, *ends), _within(right, *ends), keep_identical, len(cuts) + 1)
        for ends in pairwise([None, *cuts, None])
    ]
    return _all_at_once(plan, (left, right), passes)


def _all_at_once(plan: Plan, scans: Sequence[Scan], passes: list[JudgedRows]) -> JudgedRows:
    try:
        with closing(together(passes, _VERDICTS_AHEAD)) as verdicts:
            yield from verdicts
    except DuplicateKeyError:
        yield from on_whole_sides(plan, scans)
        raise


def on_whole_sides(plan: Plan, scans: Sequence[Scan]) -> JudgedRows:
    """Raise the error of a repeated key anew, so that it counts the repeats of a whole side."""
    for scan in scans:
        yield from (PROGRESS for _ in check_keys(plan, scan))


def _cuts(plan: Plan, scans: Sequence[Scan]) -> list[Any]:
    """Values of the first key column that part the left side's rows evenly."""
    budget = scans[LEFT].side.budget
    if budget.passes < 2 or not plan.keys or (key := plan.keys[0]).loosening:
        return []
    families = {kind.family for kind in key.kinds}
    is_one_type = len({arrays.plain_type(field.type) for field in key.fields}) == 1
    if families not in ({"integer"}, {"text"}) and not (families == {"instant"} and is_one_type):
        return []
    lefts, rights = (_sorted_parts(scan, key.positions[scan.side.index]) for scan in scans)
    if not lefts or not rights:
        return []
    rows = list(accumulate(rows for _, _, rows in lefts))
    count = min(budget.passes, rows[-1] // (_FEWEST_CHUNKS_IN_A_RANGE * budget.chunk_rows))
    places = np.searchsorted(rows, np.arange(1, count) * rows[-1] / max(count, 1), side="right")
    # Within both sides' values, a cut fits both sides' types.
    inside = (lefts[n][0] for n in places if n < len(lefts))
    return sorted({cut for cut in inside if max(lefts[0][0], rights[0][0]) < cut <= rights[-1][1]})


def _sorted_parts(scan: Scan, position: int | None) -> list[tuple[Any, Any, int]]:
    """Each part's least and greatest key and its rows, unless parts overlap."""
    parts: list[Part] = [part for part in scan.side.parts(position) if part.rows != 0]
    if scan.pushdown and scan.pushdown.parts is not None:
        chosen = {part.name for part in scan.pushdown.parts}
        parts = [part for part in parts if part.name in chosen]
    known = sorted((*part.bounds, part.rows) for part in parts if part.bounds and part.rows)
    is_sorted = all(one[1] <= other[0] for one, other in pairwise(known))
    return known if is_sorted and len(known) == len(parts) else []


def _within(scan: Scan, low: Any, high: Any) -> Scan:
    key, side = scan.columns[0], scan.side.index
    arrow = arrays.plain_type(key.fields[side].type)
    ends: list[tuple[Any, pa.Array]] = [
        (operator, _as_array(end, arrow))
        for operator, end in ((">=", low), ("<", high))
        if end is not None
    ]

    def share(chunk: pa.RecordBatch) -> Mask:
        """Mark the rows in the range. A NULL that the statistics hid goes to the first range."""
        values, own = arrays.decoded(chunk[0]), np.ones(chunk.num_rows, bool)
        for operator, end in ends:
            own &= to_mask(pc.greater_equal(values, end[0])) == (operator == ">=")
        return own

    hints = (Condition(key.positions[side] or 0, *end) for end in ends)
    conditions = (*(scan.pushdown.conditions if scan.pushdown else ()), *hints)
    return replace(scan.narrowed(conditions=conditions), share=share)


def _as_array(value: Any, arrow: pa.DataType) -> pa.Array:
    if pa.types.is_temporal(arrow):
        return from_numpy(np.array([value], f"int{arrow.bit_width}")).view(arrow)
    return from_texts([str(value)]).cast(arrow)
