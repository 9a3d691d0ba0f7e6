"""What a comparison found, as frozen data. Only the names that `arrowdiff` exports are public."""

from arrowdiff.result.causes import AcceptedRule, Cause, Explanation
from arrowdiff.result.outcome import (
    ColumnChanges,
    NotCompared,
    Result,
    SchemaEntry,
    SideFacts,
)
from arrowdiff.result.profiles import Breakdown, ColumnProfile, Gaps, Group, Transition
from arrowdiff.result.recheck import Recheck
from arrowdiff.result.samples import Sample, Spelt, Status, Value
from arrowdiff.result.statistics import Bin, ColumnStats, SideStats
from arrowdiff.result.summary import Summary

__all__ = [
    "AcceptedRule",
    "Bin",
    "Breakdown",
    "Cause",
    "ColumnChanges",
    "ColumnProfile",
    "ColumnStats",
    "Explanation",
    "Gaps",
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
