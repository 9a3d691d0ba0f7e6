"""Files and row groups that both sides have hold only twins."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace

from arrowdiff.engine.divide.key_ranges import by_key_ranges, on_whole_sides
from arrowdiff.engine.judged import PROGRESS, Judged, JudgedRows
from arrowdiff.engine.matching.uniqueness import DuplicateKeyError, check_keys
from arrowdiff.engine.resources.prefetch import together
from arrowdiff.engine.scans.scan import Scan
from arrowdiff.plan.plan import LEFT, RIGHT, Plan
from arrowdiff_connectors.interface import Part

_PROGRESS_AHEAD = 64


def without_shared_parts(plan: Plan, left: Scan, right: Scan) -> JudgedRows | None:
    compared = (*plan.keys, *plan.values, *(left.row_filter.columns if left.row_filter else ()))
    if any(column.positions[LEFT] != column.positions[RIGHT] for column in compared):
        return None
    if not (lefts := _parts(left)) or not (rights := _parts(right)):
        return None
    identities = [Counter(part.identity for part in parts) for parts in (lefts, rights)]
    both = identities[LEFT] & identities[RIGHT]
    del both[None]
    if not both:
        return None
    own = [tuple(_without(parts, both.copy())) for parts in (lefts, rights)]
    unshared = {part.name for part in own[LEFT]}
    shared = tuple(part for part in lefts if part.name not in unshared)
    return _compare(plan, (left, right), own, shared)


def _parts(scan: Scan) -> Sequence[Part]:
    chosen = scan.pushdown.parts if scan.pushdown else None
    return scan.side.parts(None) if chosen is None else chosen


def _without(parts: Sequence[Part], counts: Counter[Hashable]) -> Iterator[Part]:
    for part in parts:
        counts[part.identity] -= 1
        if counts[part.identity] < 0:
            yield part


def _compare(
    plan: Plan, scans: Sequence[Scan], own: Sequence[tuple[Part, ...]], shared: tuple[Part, ...]
) -> JudgedRows:
    """Compare the unshared parts, count the shared ones, and check the keys of both.

    If the left's keys are unique, only a key that it lacks can repeat one of a shared part. So the
    right's keys are read only if it has such a key.
    """
    budget = scans[LEFT].side.budget
    checks = [(PROGRESS for _ in check_keys(plan, scan)) for scan in scans if plan.checks_keys]
    left, right = (scan.narrowed(parts=parts) for scan, parts in zip(scans, own, strict=True))
    rest = by_key_ranges(plan, left, right, keep_identical=False)
    # Jobs take turns, which must not hold this one back: it is the longest.
    ahead = [together([check], budget.ahead(_PROGRESS_AHEAD)) for check in checks[:1]]
    jobs = [rest, _counted(plan, scans[LEFT], shared), *ahead]
    has_new_keys = False
    try:
        with closing(together(jobs, budget.ahead(2))) as verdicts:
            for judged in verdicts:
                has_new_keys |= judged.status == "right_only"
                yield judged
    except DuplicateKeyError:
        yield from on_whole_sides(plan, scans)
        raise
    if has_new_keys and checks:
        yield from checks[RIGHT]


def _counted(plan: Plan, scan: Scan, parts: tuple[Part, ...]) -> JudgedRows:
    counts = [part.rows for part in parts]
    if None not in counts and not scan.row_filter:
        yield Judged("identical", sum(filter(None, counts)))
        return
    with closing(replace(scan.narrowed(parts=parts), columns=plan.matching[:1]).chunks()) as chunks:
        yield from (Judged("identical", chunk.num_rows) for chunk in chunks)
