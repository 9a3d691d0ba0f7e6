"""What a comparison found, as frozen data. Only the names that `arrowdiff` exports are public."""

from arrowdiff.result.causes import AcceptedRule, Cause, Explanation
from arrowdiff.result.outcome import (
    ColumnChanges,
    ConstraintChange,
    Gate,
    NotCompared,
    Recheck,
    Result,
    SchemaEntry,
    SideFacts,
)
from arrowdiff.result.profiles import Breakdown, ColumnProfile, Gaps, Group, Transition
from arrowdiff.result.rows import Sample, Spelt, Status, Summary, Value
from arrowdiff.result.statistics import Bin, ColumnStats, SideStats

__all__ = [
    "AcceptedRule",
    "Bin",
    "Breakdown",
    "Cause",
    "ColumnChanges",
    "ColumnProfile",
    "ColumnStats",
    "ConstraintChange",
    "Explanation",
    "Gaps",
    "Gate",
    "Group",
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
    "Transition",
    "Value",
]
