"""One module for each kind of cause."""

from arrowdiff.explain.causes.case import Case
from arrowdiff.explain.causes.float32 import Float32
from arrowdiff.explain.causes.key_format import KeyFormat
from arrowdiff.explain.causes.linear import Linear
from arrowdiff.explain.causes.null_fill import NullFill
from arrowdiff.explain.causes.recode import Recode
from arrowdiff.explain.causes.rename import Rename
from arrowdiff.explain.causes.rounding import Rounding
from arrowdiff.explain.causes.segment import Segment
from arrowdiff.explain.causes.spelling import Spelling
from arrowdiff.explain.causes.swap import Swap
from arrowdiff.explain.causes.time_precision import TimePrecision
from arrowdiff.explain.causes.time_zone import TimeZone
from arrowdiff.explain.causes.truncation import Truncation
from arrowdiff.explain.causes.type_change import TypeChange
from arrowdiff.explain.causes.whitespace import Whitespace
from arrowdiff.explain.rule import CellRule, Rule

#: The most specific first: of two that explain the same cells, the earlier is the cause.
CELL_RULES: tuple[type[CellRule], ...] = (
    Swap,
    Rounding,
    Float32,
    TimeZone,
    TimePrecision,
    Linear,
    Case,
    Whitespace,
    Spelling,
    Truncation,
    NullFill,
    Recode,
)
_ALL: tuple[type[Rule], ...] = (*CELL_RULES, Rename, Segment, KeyFormat, TypeChange)
RULES = {rule.kind: rule for rule in _ALL}

__all__ = [
    "CELL_RULES",
    "RULES",
    "KeyFormat",
    "NullFill",
    "Recode",
    "Rename",
    "Segment",
    "Swap",
    "TypeChange",
]
