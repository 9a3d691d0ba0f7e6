"""The one place that turns two whole tables into pairs of scans, and judges those."""

from arrowdiff.engine.compare import compare
from arrowdiff.engine.judged import JudgedRows
from arrowdiff.engine.scans.scan import Scan
from arrowdiff.plan.plan import Plan


def compare_tables(plan: Plan, left: Scan, right: Scan, keep_identical: bool) -> JudgedRows:
    """With nothing better to go on, the whole tables are the one pair."""
    return compare(plan, left, right, keep_identical)
