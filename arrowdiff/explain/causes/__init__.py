"""The kinds of cause. Most are steps, which chain and hold within a slice as they are."""

from arrowdiff.explain.causes.affix import Affix
from arrowdiff.explain.causes.case import Case
from arrowdiff.explain.causes.decoding import Decoding
from arrowdiff.explain.causes.float_noise import FloatNoise
from arrowdiff.explain.causes.key_format import KeyFormat
from arrowdiff.explain.causes.linear import Linear
from arrowdiff.explain.causes.null_fill import NullFill
from arrowdiff.explain.causes.postgresql_text import PostgresqlText
from arrowdiff.explain.causes.precision import Float32, Float64, SignificantDigits, Wrap
from arrowdiff.explain.causes.recode import Recode
from arrowdiff.explain.causes.rename import Rename
from arrowdiff.explain.causes.replacement import Replacement
from arrowdiff.explain.causes.rounding import Rounding
from arrowdiff.explain.causes.same_value import JsonText, ListOrder, UuidText
from arrowdiff.explain.causes.segment import Segment
from arrowdiff.explain.causes.spelling import Spelling
from arrowdiff.explain.causes.swap import Swap
from arrowdiff.explain.causes.time_number import TimeAsInterval, TimeNumber
from arrowdiff.explain.causes.time_precision import TimePrecision
from arrowdiff.explain.causes.time_zone import TimeZone
from arrowdiff.explain.causes.truncation import Truncation
from arrowdiff.explain.causes.type_change import TypeChange
from arrowdiff.explain.causes.whitespace import Whitespace
from arrowdiff.explain.rule import Rule
from arrowdiff.explain.step import Step

#: The most specific first: of two that explain the same cells, the earlier is the cause.
STEPS: tuple[type[Step], ...] = (
    *(Rounding, Float32, Float64, SignificantDigits, FloatNoise, Wrap),
    *(TimePrecision, TimeZone, TimeNumber, TimeAsInterval, Linear),
    *(Case, JsonText, Whitespace, Spelling, Decoding, ListOrder, UuidText, PostgresqlText),
    *(Affix, Truncation, Replacement, NullFill, Recode),
)
OTHER_RULES: tuple[type[Rule], ...] = (Swap, Rename, Segment, KeyFormat, TypeChange)

__all__ = [
    "OTHER_RULES",
    "STEPS",
    "KeyFormat",
    "NullFill",
    "Recode",
    "Rename",
    "Segment",
    "Swap",
    "TypeChange",
]
