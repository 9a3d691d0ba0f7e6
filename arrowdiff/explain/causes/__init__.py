"""The kinds of cause. Most are steps, which chain and hold within a slice as they are."""

from arrowdiff.explain.causes.columns import (
    EmptyTable,
    OneSidedConstraint,
    Rename,
    Swap,
    TypeChange,
)
from arrowdiff.explain.causes.formulas import Derived, Formula
from arrowdiff.explain.causes.named_values import NullFill, Placeholder, Recode
from arrowdiff.explain.causes.numbers.float_noise import FloatNoise
from arrowdiff.explain.causes.numbers.linear import Linear
from arrowdiff.explain.causes.numbers.precision import Float32, Float64, SignificantDigits, Wrap
from arrowdiff.explain.causes.numbers.rounding import Rounding
from arrowdiff.explain.causes.rows.key_format import KeyFormat
from arrowdiff.explain.causes.rows.repeated import Repeated
from arrowdiff.explain.causes.rows.segment import Segment
from arrowdiff.explain.causes.text.affix import Affix
from arrowdiff.explain.causes.text.binary import Base64, Hex, ZeroPadding
from arrowdiff.explain.causes.text.decoding import Decoding
from arrowdiff.explain.causes.text.postgresql_text import PostgresqlText
from arrowdiff.explain.causes.text.replacement import Replacement
from arrowdiff.explain.causes.text.same_value import JsonText, ListOrder, UuidText
from arrowdiff.explain.causes.text.spelling import Spelling
from arrowdiff.explain.causes.text.tidying import Case, Truncation, Whitespace
from arrowdiff.explain.causes.times.as_numbers import TimeAsInterval, TimeNumber
from arrowdiff.explain.causes.times.precision import TimePrecision
from arrowdiff.explain.causes.times.zones import TimeZone
from arrowdiff.explain.rule import Rule
from arrowdiff.explain.step import Step

#: The most specific first: of two that explain the same cells, the earlier is the cause.
STEPS: tuple[type[Step], ...] = (
    *(Rounding, Float32, Float64, SignificantDigits, FloatNoise, Wrap),
    *(TimePrecision, TimeZone, TimeNumber, TimeAsInterval, Linear),
    *(Case, JsonText, Whitespace, Spelling, Decoding, ListOrder, UuidText, PostgresqlText),
    *(Base64, Hex, ZeroPadding, Affix, Truncation, Replacement),
    *(Formula, Placeholder, NullFill, Recode),
)
OTHER_RULES: tuple[type[Rule], ...] = (
    EmptyTable,
    Swap,
    Derived,
    Rename,
    Segment,
    Repeated,
    KeyFormat,
    TypeChange,
    OneSidedConstraint,
)

__all__ = [
    "OTHER_RULES",
    "STEPS",
    "Derived",
    "Formula",
    "KeyFormat",
    "NullFill",
    "OneSidedConstraint",
    "Placeholder",
    "Recode",
    "Rename",
    "Repeated",
    "Segment",
    "Swap",
    "TypeChange",
]
