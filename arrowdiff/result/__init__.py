"""What a comparison found, as frozen data. Only the names that `arrowdiff` exports are public."""

from arrowdiff.result.causes import AcceptedRule, Cause, Explanation
from arrowdiff.result.profiles import Breakdown, ColumnProfile, Gaps, Group, Moves, Transition
from arrowdiff.result.result import (
    ColumnChanges,
    ConstraintChange,
    DerivedRows,
    Gate,
    NotCompared,
    Recheck,
    Result,
    SchemaEntry,
    SideFacts,
)
from arrowdiff.result.rows import Sample, Spelt, Status, Summary, Value
from arrowdiff.result.statistics import Bin, ColumnStats, SideStats
from arrowdiff.result.totals import Total

__all__ = [
    "AcceptedRule",
    "Bin",
    "Breakdown",
    "Cause",
    "ColumnChanges",
    "ColumnProfile",
    "ColumnStats",
    "ConstraintChange",
    "DerivedRows",
    "Explanation",
    "Gaps",
    "Gate",
    "Group",
    "Moves",
    "NotCompared",
    "Recheck",
    "Result",
    "Sample",
    "SchemaEntry",
    "SideFacts",
    "SideStats",
    "Spelt",
    "Status",
    "Summary",
    "Total",
    "Transition",
    "Value",
]
