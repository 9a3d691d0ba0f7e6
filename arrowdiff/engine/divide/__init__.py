"""The one place that turns two whole tables into pairs of scans, and judges those.

Each shortcut gives the answer of the plain pass, and gives None where it does not apply.
"""

from collections.abc import Callable

from arrowdiff.engine.divide.key_ranges import by_key_ranges
from arrowdiff.engine.divide.shared_parts import without_shared_parts
from arrowdiff.engine.judged import JudgedRows
from arrowdiff.engine.scans.scan import Scan
from arrowdiff.plan.plan import Plan


def compare_tables(
    plan: Plan, left: Scan, right: Scan, keep_identical: bool, note: Callable[[str], None]
) -> JudgedRows:
    """Judge both sides by the best shortcut. Those that skip twins cannot `keep_identical`.

    Some pairs may be `deferred`.
    """
    shortcut = None
    if plan.options.sieve and not keep_identical:
        if plan.options.checksums:
            from arrowdiff.engine.divide.checksums import by_checksums

            shortcut = by_checksums(plan, left, right, note)
        shortcut = shortcut or without_shared_parts(plan, left, right)
    return shortcut or by_key_ranges(plan, left, right, keep_identical)
