"""Parts that both sides have hold only twins: the same file, the same bytes or the same lines."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace

from arrowdiff.engine.columns.buffers import batch_of
from arrowdiff.engine.divide.key_ranges import by_key_ranges, on_whole_sides
from arrowdiff.engine.divide.same_bytes import AlignedParts, aligned_parts, compare_aligned
from arrowdiff.engine.judged import PROGRESS, Judged, JudgedRows
from arrowdiff.engine.matching.uniqueness import DuplicateKeyError, KeyRead
from arrowdiff.engine.resources.prefetch import together
from arrowdiff.engine.scans.scan import Scan
from arrowdiff.plan.plan import LEFT, RIGHT, Plan
from arrowdiff_connectors.interface import Part

_PROGRESS_AHEAD = 64


def without_shared_parts(plan: Plan, left: Scan, right: Scan) -> JudgedRows | None:
    scans = left, right
    if not (lefts := _parts(left)) or not (rights := _parts(right)):
        return None
    same = _identities_of_both(plan, left, lefts, rights)
    own = [list(_without(parts, same.copy())) for parts in (lefts, rights)]
    aligned = [] if _tests_other_columns(plan, left) else aligned_parts(plan, scans, own)
    if not same and not aligned:
        return None
    paired = {pair.left.name for pair in aligned}, {pair.right.name for pair in aligned}
    rest = [
        tuple(part for part in parts if part.name not in names)
        for parts, names in zip(own, paired, strict=True)
    ]
    changed = [pair for pair in aligned if pair.changed]
    compared = {part.name for part in rest[LEFT]} | {pair.left.name for pair in changed}
    shared = tuple(part for part in lefts if part.name not in compared)
    return _compare(plan, scans, rest, changed, shared, tuple(lefts))


def _parts(scan: Scan) -> Sequence[Part]:
    chosen = scan.pushdown.parts if scan.pushdown else None
    return scan.side.parts(None) if chosen is None else chosen


def _tests_other_columns(plan: Plan, scan: Scan) -> bool:
    """Whether a condition is about a column whose bytes are not compared."""
    compared = (*plan.keys, *plan.values)
    tested = scan.row_filter.columns if scan.row_filter else ()
    return not {column.positions for column in tested} <= {column.positions for column in compared}


def _identities_of_both(
    plan: Plan, left: Scan, lefts: Sequence[Part], rights: Sequence[Part]
) -> Counter[Hashable]:
    tested = left.row_filter.columns if left.row_filter else ()
    compared = (*plan.keys, *plan.values, *tested)
    if any(column.positions[LEFT] != column.positions[RIGHT] for column in compared):
        return Counter()
    read = {
        column.positions[LEFT] for column in (*(plan.keys if plan.checks_keys else ()), *tested)
    }
    if any(part.columns is not None and (tested or not read <= part.columns) for part in lefts):
        return Counter()
    both = Counter(part.identity for part in lefts) & Counter(part.identity for part in rights)
    del both[None]
    return both


def _without(parts: Sequence[Part], counts: Counter[Hashable]) -> Iterator[Part]:
    for part in parts:
        counts[part.identity] -= 1
        if counts[part.identity] < 0:
            yield part


def _compare(
    plan: Plan,
    scans: Sequence[Scan],
    rest: Sequence[tuple[Part, ...]],
    changed: Sequence[AlignedParts],
    shared: tuple[Part, ...],
    lefts: tuple[Part, ...],
) -> JudgedRows:
    """Compare the rest and the changed columns, count the shared parts, and check all keys.

    The right side's keys are the left's, less some and with some new ones. So both sides' keys are
    unique if the left's are, together with the new ones.
    """
    workspace = scans[LEFT].side.workspace
    budget = workspace.budget
    jobs = [_counted(plan, scans[LEFT], shared)]
    if any(rest):
        left, right = (scan.narrowed(parts=parts) for scan, parts in zip(scans, rest, strict=True))
        jobs.insert(0, by_key_ranges(plan, left, right, keep_identical=False))
    workers = min(budget.workers, len(changed))
    jobs += [compare_aligned(plan, scans, changed[first::workers]) for first in range(workers)]
    keys = KeyRead(plan, scans[LEFT].narrowed(parts=lefts)) if plan.checks_keys else None
    if keys:
        # Jobs take turns, which must not hold this one back: it is the longest.
        jobs.append(together([(PROGRESS for _ in keys.read())], budget.ahead(_PROGRESS_AHEAD)))
    try:
        with (
            closing(together(jobs, budget.ahead(2))) as verdicts,
            closing(workspace.spool()) as spool,
        ):
            new_keys = []
            for judged in verdicts:
                if keys and judged.status == "right_only" and judged.right is not None:
                    keyed = keys.keys.attach(RIGHT, judged.right.select(range(len(plan.keys))))
                    new_keys.append(spool.add(batch_of(keyed.columns[-1:])))
                yield judged
            is_in_doubt = (
                keys and new_keys and keys.check.may_repeat_with(map(spool.read, new_keys))
            )
            if keys and not new_keys:
                keys.check.finish()
    except DuplicateKeyError:
        yield from on_whole_sides(plan, scans)
        raise
    if is_in_doubt:
        yield from on_whole_sides(plan, scans)


def _counted(plan: Plan, scan: Scan, parts: tuple[Part, ...]) -> JudgedRows:
    counts = [part.rows for part in parts]
    if None not in counts and not scan.row_filter:
        yield Judged("identical", sum(filter(None, counts)))
        return
    with closing(replace(scan.narrowed(parts=parts), columns=plan.matching[:1]).chunks()) as chunks:
        yield from (Judged("identical", chunk.num_rows) for chunk in chunks)
