"""Comparing two runs."""

import os

from arrowdiff.options import SIDES
from arrowdiff.runs.comparing.differences import compare
from arrowdiff.runs.comparing.rules import explain
from arrowdiff.runs.comparing.rules.evidence import Evidence
from arrowdiff.runs.comparing.run_diff import Difference, NotCompared, RunDiff
from arrowdiff.runs.receipt import Receipt
from arrowdiff.runs.store import Folder, load


def diff(
    left: Receipt | str | os.PathLike[str] = "previous",
    right: Receipt | str | os.PathLike[str] = "latest",
    *,
    store: Folder | None = None,
    name: str | None = None,
) -> RunDiff:
    """Compare two runs. Each is a receipt, or anything that `load` takes."""
    left, right = (
        run if isinstance(run, Receipt) else load(run, store=store, name=name)
        for run in (left, right)
    )
    found = list(compare(left, right))
    differences = tuple(finding for finding in found if isinstance(finding, Difference))
    not_compared = tuple(finding for finding in found if isinstance(finding, NotCompared))
    warnings = [
        f"In the {side} run: {warning}"
        for side, run in zip(SIDES, (left, right), strict=True)
        for warning in run.warnings
    ]
    if left.id == right.id:
        warnings.insert(0, "Both sides are the same run.")
    explanations = explain(Evidence(left, right, differences, not_compared))
    return RunDiff(left, right, explanations, differences, not_compared, tuple(warnings))
