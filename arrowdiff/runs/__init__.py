"""Record runs of a pipeline as receipts, and tell why two of them differ.

Only the names listed here are public.
"""

from arrowdiff.runs.comparing.diffing import diff
from arrowdiff.runs.comparing.run_diff import Difference, Explanation, NotCompared, RunDiff
from arrowdiff.runs.receipt import Receipt
from arrowdiff.runs.recording.recorder import Node, Run, record
from arrowdiff.runs.store import history, load

__all__ = [
    "Difference",
    "Explanation",
    "Node",
    "NotCompared",
    "Receipt",
    "Run",
    "RunDiff",
    "diff",
    "history",
    "load",
    "record",
]
