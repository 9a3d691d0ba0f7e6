"""What a comparison found, as frozen data. Only the names that `arrowdiff` exports are public."""

from arrowdiff.result.causes import AcceptedRule, Cause, Explanation
from arrowdiff.result.outcome import (
    ColumnChanges,
    NotCompared,
    Result,
    SchemaEntry,
    SideFacts,
    Summary,
)
from arrowdiff.result.samples import Sample, Spelt, Status, Value
from arrowdiff.result.statistics import Bin, ColumnStats, SideStats

__all__ = [
    "AcceptedRule",
    "Bin",
    "Cause",
    "ColumnChanges",
    "ColumnStats",
    "Explanation",
    "NotCompared",
    "Result",
    "Sample",
    "SchemaEntry",
    "SideFacts",
    "SideStats",
    "Spelt",
    "Status",
    "Summary",
    "Value",
]
